"""`citewell reparse`: parses the files that an earlier parser version read."""

import click

from citewell_cli.ingestion.command_support import create_retrying_client
from citewell_cli.ingestion.diff import ChangeSet, list_remote_files
from citewell_cli.ingestion.uploader import Uploader
from citewell_cli.ingestion.warnings import report_warnings
from citewell_cli.options import kb_argument
from citewell_cli.output import format_count, print_stderr, print_text
from citewell_contracts.knowledge.files import ACT_ON_FILES, LIST_FILES, BulkAction, ListFiles
from citewell_contracts.knowledge.uploads import UploadOptions


@click.command()
@kb_argument
def run_command(kb_code: str) -> int:
    with create_retrying_client() as client:
        request = ListFiles(kb_code=kb_code, outdated=True, limit=1000)
        file_ids = {file.id for file in client.each(LIST_FILES, request)}
        client.call(ACT_ON_FILES, BulkAction(kb_code=kb_code, action="REPARSE_OUTDATED", folder=""))
        files = [file for file in list_remote_files(client, kb_code, "") if file.id in file_ids]
        uploader = Uploader(client, kb_code, UploadOptions())
        uploader.apply_changes(ChangeSet(unchanged=files))
    for name, reason in uploader.failures.items():
        print_stderr(f"FAILED {name}: {reason}")
    report_warnings(uploader.ready_files.values())
    print_text(f"Parsed {format_count(len(uploader.ready_files), 'file')} again.", bold=True)
    return 1 if uploader.failures else 0
