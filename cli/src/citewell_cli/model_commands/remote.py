"""The subcommands of `citewell models` that manage provider models and the catalog."""

import getpass
import os
import sys
import time
from contextlib import ExitStack

import click

from citewell import Client
from citewell_cli.errors import CommandError
from citewell_cli.lookup import find_model_id
from citewell_cli.options import pass_client
from citewell_cli.output import print_stderr, print_text
from citewell_contracts.gateway import accounts, instances, templates
from citewell_contracts.gateway.accounts import NewAccount
from citewell_contracts.gateway.inference import ModelType
from citewell_contracts.gateway.instances import NewInstance, SaveInstance
from citewell_contracts.gateway.templates import ListTemplates, NewSource, SyncRequest, SyncState
from citewell_contracts.wire import ById, PageRequest

commands = click.Group()
_instance_argument = click.argument("reference", metavar="NAME_OR_ID")


def _read_api_key(variable_name: str | None) -> str | None:
    """Read the key from the environment or a prompt. An argument would be visible in `ps` and shell history."""
    if variable_name is None:
        return getpass.getpass("API key (Enter for none): ") if sys.stdin.isatty() else None
    if not os.environ.get(variable_name):
        # The message omits `variable_name`, which may be the key itself.
        raise CommandError("The variable named by --key-env is not set. Pass its name, not the key.")
    return os.environ[variable_name]


def _require_passing_probe(client: Client, instance_id: str) -> None:
    if (result := client.call(instances.PROBE_INSTANCE, ById(id=instance_id))).state != "PASSED":
        raise CommandError(f"The test call failed. {result.detail}")


@commands.command("add", help="Add a provider's model, and test it.")
@click.argument("provider")
@click.argument("model")
@click.option(
    "--type",
    "model_type",
    type=click.Choice(ModelType, case_sensitive=False),
    help="The model's type (default: its type in the catalog, or CHAT).",
)
@click.option("--name", help="The instance's name (default: MODEL).")
@click.option("--base-url", metavar="URL", help="The base URL of the provider's API.")
@click.option(
    "--key-env", metavar="VARIABLE", help="Read the API key from this environment variable, not a prompt."
)
@click.option("--account", "account_id", metavar="ID", help="Use this account instead of creating one.")
@click.option("--no-probe", is_flag=True, help="Skip the test call.")
@pass_client
def add_instance(
    client: Client,
    provider: str,
    model: str,
    model_type: ModelType | None,
    name: str | None,
    base_url: str | None,
    key_env: str | None,
    account_id: str | None,
    no_probe: bool,
) -> None:
    """Create an instance, and an account if needed, and print the instance's id. Roll back on failure."""
    candidates = client.each(templates.LIST_TEMPLATES, ListTemplates(provider=provider, query=model[:200]))
    template = next((candidate for candidate in candidates if candidate.model == model), None)
    with ExitStack() as rollback:
        if account_id is None:
            api_key = _read_api_key(key_env)
            account = NewAccount(name=provider, provider=provider, base_url=base_url, api_key=api_key)
            account_id = client.call(accounts.CREATE_ACCOUNT, account).id
            rollback.callback(client.call, accounts.DELETE_ACCOUNT, ById(id=account_id))
        request = NewInstance(
            name=name or model[:200],
            account_id=account_id,
            type=model_type or (template.type if template else ModelType.CHAT),
            model=model,
            template_id=template.id if template else None,
        )
        instance = client.call(instances.CREATE_INSTANCE, request)
        rollback.callback(client.call, instances.DELETE_INSTANCE, ById(id=instance.id))
        if not no_probe:
            _require_passing_probe(client, instance.id)
        rollback.pop_all()
    print_stderr(f"Added the {instance.type.lower()} instance “{instance.name}”. Its id:")
    print_text(instance.id)


@commands.command("probe", help="Make a small test call to an instance.")
@_instance_argument
@pass_client
def probe_instance(client: Client, reference: str) -> None:
    _require_passing_probe(client, find_model_id(client, reference))
    print_text("PASSED")


@commands.command("enable", help="Allow calls to an instance.")
@_instance_argument
@pass_client
def enable_instance(client: Client, reference: str) -> None:
    _set_enabled(client, reference, enabled=True)


@commands.command("disable", help="Reject calls to an instance.")
@_instance_argument
@pass_client
def disable_instance(client: Client, reference: str) -> None:
    _set_enabled(client, reference, enabled=False)


def _set_enabled(client: Client, reference: str, *, enabled: bool) -> None:
    instance = client.models.get(find_model_id(client, reference))
    request = SaveInstance(id=instance.id, revision=instance.revision, enabled=enabled)
    instance = client.call(instances.SAVE_INSTANCE, request)
    print_text(f"“{instance.name}” is {'enabled' if enabled else 'disabled'}.")


@commands.command("remove", help="Delete an instance.")
@_instance_argument
@pass_client
def remove_instance(client: Client, reference: str) -> None:
    client.call(instances.DELETE_INSTANCE, ById(id=find_model_id(client, reference)))
    print_text("Removed the instance. Its account was not removed.")


@commands.command("sync", help="Update the catalog from a SOURCE: models.dev, openrouter or an account id.")
@click.argument("source_name", metavar="SOURCE")
@click.option("--allow-shrink", is_flag=True, help="Publish the update even if it removes most models.")
@pass_client
def sync_catalog(client: Client, source_name: str, allow_shrink: bool) -> None:
    """Sync the catalog source, which is created if necessary, and wait for the result."""
    if source_name in ("models.dev", "openrouter"):
        new_source = NewSource(kind=source_name)
    else:
        new_source = NewSource(kind="account", account_id=source_name)
    matching_sources = (
        source
        for source in client.each(templates.LIST_CATALOG_SOURCES, PageRequest())
        if (source.kind, source.account_id) == (new_source.kind, new_source.account_id)
    )
    source = next(matching_sources, None) or client.call(templates.ADD_CATALOG_SOURCE, new_source)
    source = client.call(templates.SYNC_CATALOG, SyncRequest(id=source.id, allow_shrink=allow_shrink))
    while source.state is SyncState.RUNNING:
        time.sleep(0.3)
        source = client.call(templates.GET_CATALOG_SOURCE, ById(id=source.id))
    if source.state is SyncState.FAILED:
        raise CommandError(source.detail)
    print_text(source.detail or "")
