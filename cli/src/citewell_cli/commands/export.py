"""`citewell export`: writes a knowledge base to an archive, which `citewell import --archive` reads."""

from pathlib import Path

import click

from citewell_cli.archives.exporter import export_base
from citewell_cli.ingestion.command_support import create_retrying_client
from citewell_cli.options import PATH, kb_argument
from citewell_cli.output import format_count, print_stderr, print_text


@click.command()
@kb_argument
@click.argument("path", metavar="FILE", type=PATH)
def run_command(kb_code: str, path: Path) -> int:
    with create_retrying_client() as client:
        manifest = export_base(client, kb_code, path)
    print_text(f"Exported {format_count(len(manifest.files), 'file')} to {path}.", bold=True)
    if manifest.omitted_file_count:
        print_stderr(
            f"Omitted {format_count(manifest.omitted_file_count, 'file')} with a source's permissions. "
            "Add their connector in the other installation."
        )
    return 0
