"""`citewell grants`: manages the file grants of a knowledge base."""

import click

from citewell import Client
from citewell_cli.lookup import find_file_id, find_group_id, find_user_id
from citewell_cli.options import json_option, kb_argument, pass_client
from citewell_cli.tables import build_columns, print_items, print_result
from citewell_contracts.access import PLATFORM_DOMAIN

run_command = click.Group()


@run_command.command("list")
@kb_argument
@json_option
@pass_client
def list_grants(client: Client, kb_code: str, as_json: bool) -> None:
    """List grants."""
    columns = build_columns("id", "domain", "subject", "group", "file_name", "folder")
    print_items(client.grants.list(kb_code, page_size=1000), columns, as_json=as_json)


@run_command.command("create")
@kb_argument
@click.option("--user", metavar="NAME", help="A username or id, or with --app that application's subject.")
@click.option("--group", metavar="NAME", help="A group's name or id, or with --app that application's group.")
@click.option("--app", metavar="ID", help="The embedding application to which the user or group belongs.")
@click.option("--file", metavar="NAME", help="The name or id of the file to grant.")
@click.option("--folder", metavar="FOLDER", help="The folder to grant, or / for all files.")
@json_option
@pass_client
def create_grant(
    client: Client,
    kb_code: str,
    user: str | None,
    group: str | None,
    app: str | None,
    file: str | None,
    folder: str | None,
    as_json: bool,
) -> None:
    """Let a user or a group read a file or a folder, and print the grant's id."""
    if bool(user) == bool(group) or bool(file) == (folder is not None):
        raise click.UsageError("Specify either --user or --group, and either --file or --folder.")
    if not app:
        user, group = user and find_user_id(client, user), group and find_group_id(client, group)
    file_id = file and find_file_id(client, kb_code, file)
    grant = client.grants.create(
        kb_code, app or PLATFORM_DOMAIN, subject=user, group=group, file_id=file_id, folder=folder
    )
    print_result(grant, grant.id, as_json=as_json)


@run_command.command("delete")
@kb_argument
@click.argument("grant_id", metavar="ID")
@json_option
@pass_client
def delete_grant(client: Client, kb_code: str, grant_id: str, as_json: bool) -> None:
    """Revoke a grant."""
    client.grants.delete(kb_code, grant_id)
    print_result(None, "Revoked.", as_json=as_json)
