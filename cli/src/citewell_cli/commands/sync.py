"""`citewell sync`: mirrors a directory into a knowledge base."""

import sys
from pathlib import Path
from typing import Unpack

import click

from citewell import Client
from citewell_cli.errors import CommandError
from citewell_cli.ingestion.command_support import (
    UploadArguments,
    build_upload_options,
    create_retrying_client,
    open_scan,
    print_summary,
    upload_options,
)
from citewell_cli.ingestion.diff import compute_changes, list_remote_files, select_returning_files
from citewell_cli.ingestion.scanner import ScanResult
from citewell_cli.ingestion.uploader import Uploader
from citewell_cli.options import PATH, json_option, kb_argument
from citewell_cli.output import format_count, print_stderr
from citewell_contracts.knowledge.bases import BaseNotFound
from citewell_contracts.knowledge.files import FileView, is_mass_deletion


def _list_files_to_compare(
    client: Client, kb_code: str, name_prefix: str, scan: ScanResult
) -> list[FileView]:
    """List the remote files under `name_prefix`, and the deleted ones whose local file has returned."""
    try:
        files = {file.name: file for file in list_remote_files(client, kb_code, name_prefix)}
    except BaseNotFound:
        return []
    if scan.files.keys() <= files.keys():
        return list(files.values())
    deleted_files = list_remote_files(client, kb_code, name_prefix, deleted=True)
    return [*files.values(), *select_returning_files(scan, files, deleted_files)]


def _confirm_mass_deletion(deleted_count: int, synced_count: int) -> None:
    """Raise `CommandError` if the deletion is large enough to suggest a missing mount, unless the user confirms it."""
    if not is_mass_deletion(deleted_count, synced_count):
        return
    summary = f"This sync would delete {deleted_count:,} of {format_count(synced_count, 'synced file')}."
    if sys.stdin.isatty():
        print_stderr(f"{summary} Continue? [y/N]")
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return
    raise CommandError(
        f"{summary} Nothing was changed. Check that every subdirectory is mounted. "
        "--dry-run lists the files, and --allow-mass-delete deletes them."
    )


@click.command()
@kb_argument
@click.argument("directory", metavar="FOLDER", type=PATH)
@click.option("-n", "--dry-run", is_flag=True, help="List the changes without applying them.")
@click.option("--allow-empty", is_flag=True, help="Delete all files if the directory is empty.")
@click.option("--allow-mass-delete", is_flag=True, help="Delete many files without asking for confirmation.")
@upload_options
@json_option
def run_command(
    kb_code: str,
    directory: Path,
    dry_run: bool,
    allow_empty: bool,
    allow_mass_delete: bool,
    as_json: bool,
    **arguments: Unpack[UploadArguments],
) -> int:
    if not directory.is_dir():
        raise CommandError(f"{directory} is not a readable directory. Nothing was changed.")
    options, uploader = build_upload_options(arguments), None
    with open_scan([directory], arguments) as scan, create_retrying_client() as client:
        remote_files = _list_files_to_compare(client, kb_code, arguments["into"], scan)
        changes = compute_changes(
            scan, remote_files, mirror=True, encoding=options.encoding, metadata=options.metadata
        )
        # An empty directory may be the mount point of an unmounted drive.
        if changes.deleted and not scan.files and not allow_empty:
            raise CommandError(
                f"{directory} is empty, so nothing was changed. To delete "
                f"{format_count(len(changes.deleted), 'file')} from the knowledge base, add --allow-empty."
            )
        if not dry_run:
            # With no local files, --allow-empty has already confirmed the deletion.
            if scan.files and not allow_mass_delete:
                _confirm_mass_deletion(len(changes.deleted), sum(file.synced for file in remote_files))
            client.ensure_base(kb_code)
            uploader = Uploader(client, kb_code, options, is_sync=True)
            uploader.apply_changes(changes)
    if changes.errors:
        print_stderr("Part of the directory could not be read, so nothing was moved or deleted.")
    return print_summary(changes, uploader, scan, as_json=as_json)
