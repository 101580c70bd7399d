"""`citewell import`: imports files or a URL into a knowledge base."""

import json
from pathlib import Path
from typing import Unpack

import click

from citewell_cli.archives.importer import import_archive
from citewell_cli.errors import CommandError
from citewell_cli.ingestion.command_support import (
    UploadArguments,
    build_upload_options,
    create_retrying_client,
    open_scan,
    print_summary,
    upload_options,
)
from citewell_cli.ingestion.connector_runs import import_url
from citewell_cli.ingestion.diff import ChangeSet, compute_changes, list_matching_remote_files
from citewell_cli.ingestion.selection import report_skipped_files
from citewell_cli.ingestion.uploader import Uploader
from citewell_cli.lookup import find_model_id
from citewell_cli.options import PATH, json_option, kb_argument
from citewell_cli.output import print_stderr, print_text
from citewell_contracts.knowledge.files import LIST_FILES, FileStatus, ListFiles


def _import_archive(
    kb_code: str, archive: Path, embedding_model: str | None, arguments: UploadArguments, *, as_json: bool
) -> int:
    if arguments["into"]:
        raise CommandError("--archive creates a whole knowledge base, so it does not take --into.")
    with create_retrying_client() as client:
        manifest, failures = import_archive(
            client,
            kb_code,
            archive,
            embedding_instance_id=embedding_model and find_model_id(client, embedding_model),
            password=arguments["password"],
        )
    for name, reason in failures.items():
        print_stderr(f"FAILED {name}: {reason}")
    if manifest.settings.rerank_instance_id:
        print_stderr(
            "The exported base used a reranker. Select one of this installation in the base's settings."
        )
    added_names = [file.name for file in manifest.files if file.name not in failures]
    if as_json:
        print(
            json.dumps(
                {
                    "added": added_names,
                    "failed": [{"name": name, "detail": reason} for name, reason in failures.items()],
                }
            )
        )
    else:
        print_text(f"{len(added_names):,} added, {len(failures):,} failed.", bold=True)
    return 1 if failures else 0


@click.command(epilog="PATH is a file, a directory, or one http(s) URL.")
@kb_argument
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False))
@click.option("--crawl", is_flag=True, help="Also import the pages that the URL links to.")
@click.option("--retry-failed", is_flag=True, help="Retry the knowledge base's failed files.")
@click.option(
    "--archive",
    metavar="FILE",
    type=PATH,
    help="Create the knowledge base from the output of `citewell export`.",
)
@click.option(
    "--embedding-model", metavar="NAME", help="With --archive, the name or id of the embedding model."
)
@upload_options
@json_option
def run_command(
    kb_code: str,
    paths: tuple[str, ...],
    crawl: bool,
    retry_failed: bool,
    archive: Path | None,
    embedding_model: str | None,
    as_json: bool,
    **arguments: Unpack[UploadArguments],
) -> int:
    if bool(paths) + retry_failed + bool(archive) != 1:
        raise CommandError("Specify either the paths to import, --retry-failed or --archive.")
    if archive:
        return _import_archive(kb_code, archive, embedding_model, arguments, as_json=as_json)
    if any(path.lower().startswith(("http://", "https://")) for path in paths):
        if len(paths) > 1:
            raise CommandError("Specify one URL, without other paths.")
        with create_retrying_client() as client:
            return import_url(
                client,
                kb_code,
                paths[0],
                arguments["into"],
                crawl=crawl,
                as_json=as_json,
            )
    if crawl:
        raise CommandError("--crawl requires a URL.")
    options = build_upload_options(arguments)
    with open_scan(list(map(Path, paths)), arguments) as scan, create_retrying_client() as client:
        if retry_failed:
            request = ListFiles(
                kb_code=kb_code, folder=arguments["into"], status=[FileStatus.FAILED], limit=1000
            )
            changes = ChangeSet(unchanged=list(client.each(LIST_FILES, request)))
        elif scan.files or scan.errors or scan.skipped_links:
            if scan.files:
                client.ensure_base(kb_code)
            remote_files = list_matching_remote_files(client, kb_code, arguments["into"], scan)
            changes = compute_changes(
                scan, remote_files, mirror=False, encoding=options.encoding, metadata=options.metadata
            )
        else:
            report_skipped_files(scan)
            raise CommandError("Found no files to import. Hidden and temporary files are skipped.")
        uploader = Uploader(client, kb_code, options)
        uploader.apply_changes(changes)
    return print_summary(changes, uploader, scan, as_json=as_json)
