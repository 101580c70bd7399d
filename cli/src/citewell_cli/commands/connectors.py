"""`citewell connectors`: adds, lists, runs, inspects and removes the connectors of a knowledge base."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from citewell import Client
from citewell_cli.errors import CommandError
from citewell_cli.ingestion import connector_runs
from citewell_cli.ingestion.command_support import pass_retrying_client
from citewell_cli.options import json_option, kb_argument
from citewell_cli.output import print_text
from citewell_cli.tables import build_columns, print_items, print_result
from citewell_contracts.knowledge import connectors as api

_connector_argument = click.argument("reference", metavar="CONNECTOR")
run_command = click.Group(epilog="CONNECTOR is a connector's name or id.")


def _parse_config(assignments: tuple[str, ...]) -> dict[str, Any]:
    """Parse KEY=VALUE pairs. The server converts text to numbers and booleans where a field requires it."""
    config = {}
    for assignment in assignments:
        key, separator, value = assignment.partition("=")
        if not separator:
            raise CommandError(
                "Write each field of the config as KEY=VALUE, such as url=https://example.com/."
            )
        config[key] = _parse_json(value, f"The value of {key}") if value.startswith("[") else value
    return config


def _parse_json(text: str, description: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise CommandError(f"{description} is not valid JSON: {error.msg}.") from None


def _read_credentials(path: str | None) -> Any:
    if path is None:
        return None
    return _parse_json(sys.stdin.read() if path == "-" else Path(path).read_text(), "The --credentials file")


def _format_last_run(connector: api.ConnectorView) -> str:
    return connector_runs.format_run(connector.last_run) if connector.last_run else "not run yet"


def _find_connector(client: Client, kb_code: str, reference: str) -> api.ConnectorView:
    connectors = connector_runs.list_connectors(client, kb_code)
    matches = [connector for connector in connectors if reference in (connector.id, connector.name)]
    if len(matches) != 1:
        raise CommandError(
            f"{len(matches)} connectors have the name or id {reference!r}. "
            f"Take an id from `citewell connectors list {kb_code}`."
        )
    return matches[0]


@run_command.command(
    "add", help="Add a connector of a TYPE such as website, smb or s3. Write a list in its config as JSON."
)
@kb_argument
@click.argument("source_type", metavar="TYPE")
@click.argument("config", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--name", help="The connector's name (default: its type).")
@click.option("--credentials", metavar="FILE", help="A file with a JSON object, or - for standard input.")
@click.option("--into", metavar="FOLDER", default="", help="The target folder in the knowledge base.")
@click.option(
    "--interval",
    metavar="SECONDS",
    default=3600,
    show_default=True,
    help="The time between runs, or 0 for no schedule.",
)
@click.option(
    "--ignore-permissions", is_flag=True, help="Apply the base's access rules instead of the source's."
)
@json_option
@pass_retrying_client
def _add_connector(
    client: Client,
    kb_code: str,
    source_type: str,
    config: tuple[str, ...],
    name: str | None,
    credentials: str | None,
    into: str,
    interval: int,
    ignore_permissions: bool,
    as_json: bool,
) -> int:
    request = api.NewConnector(
        kb_code=kb_code,
        name=name or source_type,
        type=source_type,
        config=_parse_config(config),
        credentials=_read_credentials(credentials),
        folder=into,
        interval_seconds=interval or None,
        permissions=api.PermissionMode.BASE if ignore_permissions else None,
    )
    client.ensure_base(kb_code)
    connector = client.call(api.CREATE_CONNECTOR, request)
    print_result(
        connector, f"Added. To run it now: citewell connectors run {kb_code} {connector.id}", as_json=as_json
    )
    return 0


@run_command.command("list", help="List the connectors with their last runs.")
@kb_argument
@json_option
@pass_retrying_client
def _list_connectors(client: Client, kb_code: str, as_json: bool) -> int:
    columns = build_columns("id", "type", "name") | {"last run": _format_last_run}
    print_items(connector_runs.list_connectors(client, kb_code), columns, as_json=as_json)
    return 0


@run_command.command("run", help="Start a run, and wait until its files are searchable.")
@kb_argument
@_connector_argument
@click.option("--confirm-deletions", metavar="COUNT", default=0, help="Allow deleting up to COUNT files.")
@json_option
@pass_retrying_client
def _run_connector(
    client: Client, kb_code: str, reference: str, confirm_deletions: int, as_json: bool
) -> int:
    connector_id = _find_connector(client, kb_code, reference).id
    request = api.StartRun(kb_code=kb_code, id=connector_id, confirmed_deletions=confirm_deletions)
    return connector_runs.run_connector(client, request, as_json=as_json)


@run_command.command("status", help="Print the last run with its errors.")
@kb_argument
@_connector_argument
@json_option
@pass_retrying_client
def _print_status(client: Client, kb_code: str, reference: str, as_json: bool) -> int:
    connector = _find_connector(client, kb_code, reference)
    if connector.last_run is None:
        print_text("null" if as_json else "The connector has not run yet.")
        return 0
    request = api.InConnector(kb_code=kb_code, id=connector.id)
    return connector_runs.print_run(client, request, connector.last_run, as_json=as_json)


@run_command.command("remove", help="Remove a connector, and delete its files.")
@kb_argument
@_connector_argument
@click.option("--keep-files", is_flag=True, help="Keep its files as ordinary files.")
@pass_retrying_client
def _remove_connector(client: Client, kb_code: str, reference: str, keep_files: bool) -> int:
    connector_id = _find_connector(client, kb_code, reference).id
    client.call(
        api.DELETE_CONNECTOR,
        api.DeleteConnector(kb_code=kb_code, id=connector_id, keep_files=keep_files),
    )
    print_text("Removed." if keep_files else "Removed. Its files are deleted, and can be restored.")
    return 0
