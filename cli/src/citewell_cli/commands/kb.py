"""`citewell kb`: manages knowledge bases."""

import click

from citewell import Client
from citewell_cli.lookup import find_model_id
from citewell_cli.options import (
    confirm_deletion,
    json_option,
    kb_argument,
    pass_client,
    placement_options,
    yes_option,
)
from citewell_cli.tables import build_columns, print_item, print_items, print_result
from citewell_contracts.knowledge.bases import CREATE_BASE, AccessMode, NewBase

run_command = click.Group()


@run_command.command("list")
@json_option
@pass_client
def list_bases(client: Client, as_json: bool) -> None:
    """List the knowledge bases that you can read."""
    columns = build_columns("code", "status", "access_mode", "role", "name")
    print_items(client.bases.list(page_size=1000), columns, as_json=as_json)


@run_command.command("create")
@click.argument("code", metavar="KB")
@click.option("--name", help="The display name (default: the code).")
@click.option("--description")
@click.option(
    "--access-mode", type=click.Choice(AccessMode, case_sensitive=False), help="Who may read its files."
)
@click.option("--embedding-model", metavar="NAME", help="The name or id of the embedding model.")
@placement_options
@json_option
@pass_client
def create_base(
    client: Client,
    /,
    code: str,
    name: str | None,
    embedding_model: str | None,
    as_json: bool,
    **fields: object,
) -> None:
    """Create a knowledge base."""
    fields["embedding_instance_id"] = embedding_model and find_model_id(client, embedding_model)
    given_fields = {key: value for key, value in fields.items() if value is not None}
    base = client.call(
        CREATE_BASE, NewBase.model_validate({"code": code, "name": name or code, **given_fields})
    )
    print_result(base, f"Created {base.code}.", as_json=as_json)


@run_command.command("show")
@kb_argument
@json_option
@pass_client
def show_base(client: Client, kb_code: str, as_json: bool) -> None:
    """Show a knowledge base."""
    print_item(client.bases.get(kb_code), as_json=as_json)


@run_command.command("delete")
@kb_argument
@yes_option
@json_option
@pass_client
def delete_base(client: Client, kb_code: str, yes: bool, as_json: bool) -> None:
    """Delete a knowledge base and its files permanently."""
    confirm_deletion(f"{kb_code} and all its files permanently", is_confirmed=yes)
    client.bases.delete(kb_code)
    print_result(None, f"Deleted {kb_code}.", as_json=as_json)
