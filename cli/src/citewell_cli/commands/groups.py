"""`citewell groups`: manages groups and their members."""

import click

from citewell import Client
from citewell_cli.lookup import find_group_id, find_user_id
from citewell_cli.options import confirm_deletion, json_option, pass_client, yes_option
from citewell_cli.tables import build_columns, print_items, print_result

run_command = click.Group(epilog="GROUP and USER are names or ids.")
_group_argument = click.argument("group")


@run_command.command("list")
@json_option
@pass_client
def list_groups(client: Client, as_json: bool) -> None:
    """List groups."""
    print_items(
        client.groups.list(page_size=1000), build_columns("id", "name", "provider_group"), as_json=as_json
    )


@run_command.command("create")
@click.argument("name")
@json_option
@pass_client
def create_group(client: Client, name: str, as_json: bool) -> None:
    """Create a group, and print its id."""
    group = client.groups.create(name)
    print_result(group, group.id, as_json=as_json)


@run_command.command("delete")
@_group_argument
@yes_option
@json_option
@pass_client
def delete_group(client: Client, group: str, yes: bool, as_json: bool) -> None:
    """Delete a group. Its members lose its roles and grants."""
    confirm_deletion(f"the group {group}", is_confirmed=yes)
    client.groups.delete(find_group_id(client, group))
    print_result(None, f"Deleted {group}.", as_json=as_json)


@run_command.command("members")
@_group_argument
@json_option
@pass_client
def list_members(client: Client, group: str, as_json: bool) -> None:
    """List a group's members."""
    users = client.users.list(group_id=find_group_id(client, group), page_size=1000)
    print_items(users, build_columns("id", "username", "name"), as_json=as_json)


@run_command.command("add-member")
@_group_argument
@click.argument("user")
@json_option
@pass_client
def add_member(client: Client, group: str, user: str, as_json: bool) -> None:
    """Add a user to a group."""
    client.groups.add_member(find_group_id(client, group), find_user_id(client, user))
    print_result(None, f"Added {user} to {group}.", as_json=as_json)


@run_command.command("remove-member")
@_group_argument
@click.argument("user")
@json_option
@pass_client
def remove_member(client: Client, group: str, user: str, as_json: bool) -> None:
    """Remove a user from a group."""
    client.groups.remove_member(find_group_id(client, group), find_user_id(client, user))
    print_result(None, f"Removed {user} from {group}.", as_json=as_json)
