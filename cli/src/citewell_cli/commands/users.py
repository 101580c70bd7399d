"""`citewell users`: manages platform users."""

import click

from citewell import Client
from citewell_cli.lookup import find_user_id
from citewell_cli.options import json_option, pass_client, placement_options
from citewell_cli.tables import build_columns, print_item, print_items, print_result
from citewell_contracts.access import Role

run_command = click.Group(epilog="USER is a username or an id.")
_user_argument = click.argument("user")


@run_command.command("list")
@click.option(
    "--query", default="", metavar="TEXT", help="List only the users whose name contains this text."
)
@json_option
@pass_client
def list_users(client: Client, query: str, as_json: bool) -> None:
    """List users."""
    columns = build_columns("id", "username", "disabled", "name")
    print_items(client.users.list(query=query, page_size=1000), columns, as_json=as_json)


@run_command.command("show")
@_user_argument
@json_option
@pass_client
def show_user(client: Client, user: str, as_json: bool) -> None:
    """Show a user."""
    print_item(client.users.get(find_user_id(client, user)), as_json=as_json)


@run_command.command("create")
@click.argument("username")
@click.option("--name", default="", help="The display name.")
@click.option("--ask-password", is_flag=True, help="Prompt for a password, with which the user can sign in.")
@json_option
@pass_client
def create_user(client: Client, username: str, name: str, ask_password: bool, as_json: bool) -> None:
    """Create a user without a role, and print the id."""
    password = (
        click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
        if ask_password
        else None
    )
    user = client.users.create(username, name=name or username, password=password)
    print_result(user, user.id, as_json=as_json)


@run_command.command("assign-role")
@_user_argument
@click.argument("role", type=click.Choice(Role, case_sensitive=False))
@placement_options
@json_option
@pass_client
def assign_role(
    client: Client, user: str, role: Role, workspace_id: str | None, project_id: str | None, as_json: bool
) -> None:
    """Give a user a role."""
    user_id = find_user_id(client, user)
    assignment = client.roles.create(role, user_id=user_id, workspace_id=workspace_id, project_id=project_id)
    print_result(assignment, f"{user} has the {role.lower()} role.", as_json=as_json)


@run_command.command("create-key")
@_user_argument
@click.option("--name", default="Command line", help="The key's name.")
@json_option
@pass_client
def create_key(client: Client, user: str, name: str, as_json: bool) -> None:
    """Create an API key for a user, and print it."""
    key = client.api_keys.create(name, user_id=find_user_id(client, user))
    print_result(key, key.api_key, as_json=as_json)


@run_command.command("enable", help="Let a disabled user sign in and use keys again.")
@_user_argument
@json_option
@pass_client
def enable_user(client: Client, user: str, as_json: bool) -> None:
    print_result(
        client.users.update(find_user_id(client, user), disabled=False), f"Enabled {user}.", as_json=as_json
    )


@run_command.command("disable", help="Reject a user's sign-ins and keys.")
@_user_argument
@json_option
@pass_client
def disable_user(client: Client, user: str, as_json: bool) -> None:
    print_result(
        client.users.update(find_user_id(client, user), disabled=True), f"Disabled {user}.", as_json=as_json
    )
