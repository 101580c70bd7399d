"""`citewell files`: manages the files of a knowledge base."""

import sys

import click

from citewell import Client
from citewell_cli.errors import CommandError
from citewell_cli.lookup import find_file_id
from citewell_cli.options import json_option, kb_argument, pass_client
from citewell_cli.output import print_text, sanitize_text
from citewell_cli.tables import build_columns, print_item, print_items, print_result
from citewell_contracts.knowledge.files import LIST_FILES, FileStatus, ListFiles

run_command = click.Group(epilog="FILE is a file's name, such as HR/leave.md, or its id.")
_file_argument = click.argument("file")


@run_command.command("list")
@kb_argument
@click.option("--folder", metavar="FOLDER", help="List only this folder and its subfolders.")
@click.option("--query", metavar="TEXT", help="List only the files whose name contains this text.")
@click.option(
    "--status", type=click.Choice(FileStatus, case_sensitive=False), multiple=True, help="Repeatable."
)
@click.option("--deleted", is_flag=True, help="List the deleted files that can be restored.")
@json_option
@pass_client
def list_files(client: Client, /, kb_code: str, as_json: bool, **filters: object) -> None:
    """List files."""
    given_filters = {name: value for name, value in filters.items() if value}
    request = ListFiles.model_validate({"kb_code": kb_code, "limit": 1000, **given_filters})
    columns = build_columns("id", "status", "size", "name") | {
        "error": lambda file: file.error and file.error.code
    }
    print_items(client.each(LIST_FILES, request), columns, as_json=as_json)


@run_command.command("show")
@kb_argument
@_file_argument
@json_option
@pass_client
def show_file(client: Client, kb_code: str, file: str, as_json: bool) -> None:
    """Show a file's state and metadata."""
    print_item(client.files.get(kb_code, find_file_id(client, kb_code, file)), as_json=as_json)


@run_command.command("text")
@kb_argument
@_file_argument
@pass_client
def print_file_text(client: Client, kb_code: str, file: str) -> None:
    """Print a file's extracted text."""
    file_id = find_file_id(client, kb_code, file)
    page = client.files.get_text(kb_code, file_id)
    while page.next_offset:
        print(sanitize_text(page.text), end="")
        page = client.files.get_text(kb_code, file_id, revision=page.revision, offset=page.next_offset)
    print_text(page.text)


@run_command.command("download")
@kb_argument
@_file_argument
@pass_client
def download_file(client: Client, kb_code: str, file: str) -> None:
    """Write a file's original to standard output."""
    if sys.stdout.isatty():
        raise CommandError("The original may be binary. Redirect the output to a file with >.")
    sys.stdout.buffer.writelines(client.files.download(kb_code, find_file_id(client, kb_code, file)))


@run_command.command("delete")
@kb_argument
@_file_argument
@json_option
@pass_client
def delete_file(client: Client, kb_code: str, file: str, as_json: bool) -> None:
    """Delete a file. It can be restored."""
    client.files.delete(kb_code, find_file_id(client, kb_code, file))
    print_result(None, f"Deleted {file}.", as_json=as_json)


@run_command.command("restore")
@kb_argument
@_file_argument
@json_option
@pass_client
def restore_file(client: Client, kb_code: str, file: str, as_json: bool) -> None:
    """Restore a deleted file."""
    restored_file = client.files.restore(kb_code, find_file_id(client, kb_code, file, is_deleted=True))
    print_result(restored_file, f"Restored {restored_file.name}.", as_json=as_json)
