"""The subcommands of `citewell models` that manage local models."""

import time
from pathlib import Path

import click

from citewell import Client
from citewell_cli.errors import CommandError
from citewell_cli.model_commands.gguf import fetch_gguf_manifest
from citewell_cli.options import PATH, pass_client
from citewell_cli.output import print_text
from citewell_cli.progress import show_progress
from citewell_contracts.gateway import local
from citewell_contracts.gateway.local import LocalModelState, LocalModelView, NewManifest, SetStartAtBoot
from citewell_contracts.wire import ById, Nothing

commands = click.Group()
_id_argument = click.argument("model_id", metavar="ID")
_at_boot_option = click.option(
    "--at-boot/--no-at-boot", default=None, help="Load the model when the gateway starts."
)


def _wait_until_idle(client: Client, model: LocalModelView) -> LocalModelView:
    """Poll `model` while it is busy. Raise `CommandError` if it fails or its download is cancelled."""
    with show_progress() as report_progress:
        while model.state.busy:
            report_progress(model.downloaded_bytes, model.total_bytes, f"{model.state.lower()} {model.id}")
            time.sleep(0.3)
            model = client.call(local.GET_LOCAL_MODEL, ById(id=model.id))
    if model.error:
        raise CommandError(model.error.detail)
    if model.state is LocalModelState.NOT_DOWNLOADED:
        raise CommandError(f"The download of {model.id} was cancelled.")
    return model


def _download_and_wait(client: Client, model_id: str) -> LocalModelView:
    return _wait_until_idle(client, client.call(local.DOWNLOAD_LOCAL_MODEL, ById(id=model_id)))


def _set_start_at_boot(client: Client, model: LocalModelView, start_at_boot: bool | None) -> LocalModelView:
    """Save `start_at_boot` unless it is None, and return the resulting model."""
    if start_at_boot is None:
        return model
    return client.call(local.SET_START_AT_BOOT, SetStartAtBoot(id=model.id, start_at_boot=start_at_boot))


def _print_state(model: LocalModelView) -> None:
    print_text(f"{model.id}: {model.state}{', starts at boot' if model.start_at_boot else ''}")


@commands.command("download", help="Download a local model without loading it.")
@_id_argument
@pass_client
def download_model(client: Client, model_id: str) -> None:
    _print_state(_download_and_wait(client, model_id))


def _add_gguf_model(client: Client, model_id: str, reference: str) -> None:
    """Add the chat model `reference` as `model_id`, unless an earlier run of the command has added it."""
    manifest = fetch_gguf_manifest(model_id, reference)
    models = client.call(local.LIST_LOCAL_MODELS, Nothing()).items
    existing_models = [(model.id, model.repository, model.name) for model in models]
    if (manifest.id, manifest.repository, manifest.name) not in existing_models:
        client.call(local.ADD_LOCAL_MODEL, manifest)


@commands.command("start", help="Download a local model if necessary, then load and test it.")
@_id_argument
@click.option(
    "--gguf", metavar="OWNER/REPOSITORY/FILE.gguf", help="First add this chat model from Hugging Face as ID."
)
@_at_boot_option
@pass_client
def start_model(client: Client, model_id: str, gguf: str | None, at_boot: bool | None) -> None:
    if gguf:
        _add_gguf_model(client, model_id, gguf)
    _download_and_wait(client, model_id)
    model = _wait_until_idle(client, client.call(local.START_LOCAL_MODEL, ById(id=model_id)))
    _print_state(_set_start_at_boot(client, model, at_boot))


@commands.command("stop", help="Unload a local model.")
@_id_argument
@_at_boot_option
@pass_client
def stop_model(client: Client, model_id: str, at_boot: bool | None) -> None:
    model = client.call(local.STOP_LOCAL_MODEL, ById(id=model_id))
    _print_state(_set_start_at_boot(client, model, at_boot))


@commands.command("cancel", help="Cancel a download.")
@_id_argument
@pass_client
def cancel_download(client: Client, model_id: str) -> None:
    _print_state(client.call(local.CANCEL_LOCAL_DOWNLOAD, ById(id=model_id)))


@commands.command("add-local", help="Add an embedding or chat model from a manifest.")
@click.argument("file", type=PATH)
@pass_client
def add_manifest(client: Client, file: Path) -> None:
    manifest_json = file.read_text("utf-8-sig", errors="replace")
    _print_state(client.call(local.ADD_LOCAL_MODEL, NewManifest.model_validate_json(manifest_json)))


@commands.command("uninstall", help="Delete a local model's files.")
@_id_argument
@pass_client
def uninstall_model(client: Client, model_id: str) -> None:
    client.call(local.REMOVE_LOCAL_MODEL, ById(id=model_id))
    print_text(f"{model_id}: removed")
