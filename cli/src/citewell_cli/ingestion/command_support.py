"""The arguments, client and summary that `citewell import` and `citewell sync` share."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

import click
from pydantic import TypeAdapter, ValidationError

from citewell import Client, Retries
from citewell_cli.ingestion.diff import ChangeSet
from citewell_cli.ingestion.scanner import ScanResult, scan_paths
from citewell_cli.ingestion.selection import report_skipped_files, select_importable_files
from citewell_cli.ingestion.uploader import Uploader
from citewell_cli.ingestion.warnings import report_warnings
from citewell_cli.options import combine_options, create_client_decorator, parse_metadata_value
from citewell_cli.output import format_count, print_stderr, print_text
from citewell_contracts.knowledge.file_labels import Metadata
from citewell_contracts.knowledge.uploads import UploadOptions

_MAX_PRINTED_NAMES = 20
_METADATA_ADAPTER: TypeAdapter[Metadata] = TypeAdapter(Metadata)


class UploadArguments(TypedDict):
    into: str
    password: str | None
    encoding: str | None
    follow_links: bool
    exclude: tuple[str, ...]
    metadata: tuple[Metadata, ...]


def _parse_metadata_argument(argument: str) -> Metadata:
    key, separator, text = argument.partition("=")
    try:
        if argument.lstrip().startswith("{"):
            return _METADATA_ADAPTER.validate_json(argument)
        if separator:
            return _METADATA_ADAPTER.validate_python({key: parse_metadata_value(text)})
    except ValidationError as error:
        raise click.BadParameter(error.errors()[0]["msg"]) from None
    raise click.BadParameter("expected KEY=VALUE or a JSON object")


upload_options = combine_options(
    click.option("--into", metavar="FOLDER", default="", help="The target folder in the knowledge base."),
    click.option(
        "--password",
        envvar="CITEWELL_FILE_PASSWORD",
        help="The password of encrypted PDFs. Set CITEWELL_FILE_PASSWORD to keep it off the command line.",
    ),
    click.option("--encoding", help="The encoding of text files (default: detect it)."),
    click.option(
        "--follow-links", is_flag=True, help="Also follow symbolic links that lead out of the directory."
    ),
    click.option(
        "--exclude",
        metavar="PATTERN",
        multiple=True,
        help="Skip files and directories whose name or relative path matches, such as '*.log'. Repeatable.",
    ),
    click.option(
        "--metadata",
        metavar="KEY=VALUE",
        multiple=True,
        type=_parse_metadata_argument,
        help="Set this metadata on every file, keeping its other keys. Repeatable, or a JSON object.",
    ),
)


def build_upload_options(arguments: UploadArguments) -> UploadOptions:
    metadata = {key: value for values in arguments["metadata"] for key, value in values.items()}
    return UploadOptions(
        password=arguments["password"], encoding=arguments["encoding"], metadata=metadata or None
    )


@contextmanager
def open_scan(paths: Sequence[Path], arguments: UploadArguments) -> Iterator[ScanResult]:
    """Scan `paths` for importable files. The files of expanded archives exist until the context exits."""
    scan = scan_paths(
        paths, arguments["into"], follow_links=arguments["follow_links"], exclude=arguments["exclude"]
    )
    with tempfile.TemporaryDirectory(prefix="citewell-") as directory:
        select_importable_files(scan, Path(directory))
        yield scan


def create_retrying_client() -> Client:
    """Create a client that retries for long enough to survive a service restart during an import."""
    return Client(retries=Retries(attempts=9, longest_pause=60))


pass_retrying_client = create_client_decorator(create_retrying_client)


def print_summary(changes: ChangeSet, uploader: Uploader | None, scan: ScanResult, *, as_json: bool) -> int:
    """Print the result of applying `changes`, and return the exit status. `uploader` is None in a dry run."""
    failures = uploader.failures if uploader else changes.errors
    names_by_action = {
        "added": [file.name for file in changes.added],
        "updated": [file.name for file in changes.updated],
        "moved": list(changes.moved),
        "disabled": uploader.disabled_names if uploader else [],
        "deleted": [file.name for file in changes.deleted],
        "restored": [file.name for file in changes.restored],
        "relabeled": [file.name for file in changes.relabeled],
        "kept": [file.name for file in changes.kept],
        "retried": [file.name for file in changes.unchanged if file.error],
        "unchanged": [file.name for file in changes.unchanged if not file.error],
    }
    names_by_action = {
        action: [name for name in names if name not in failures] for action, names in names_by_action.items()
    }
    for name, reason in failures.items():
        print_stderr(f"FAILED {name}: {reason}")
    warnings = report_warnings(uploader.ready_files.values() if uploader else changes.unchanged)
    for path in scan.skipped_links.values():
        print_stderr(
            f"SKIPPED {path}: the symbolic link leads out of the directory. Add --follow-links to follow it."
        )
    for name in names_by_action["disabled"]:
        print_stderr(
            f"DISABLED {name}: its new folder's grantees would see text that is not in the local file. "
            "Review the file, then enable it."
        )
    skipped_files = report_skipped_files(scan)
    skipped_count = scan.skipped_count + len(scan.skipped_links) + len(skipped_files)
    revoked_count = len(uploader.revoked_grant_ids) if uploader else 0
    if as_json:
        failed_files = [{"name": name, "detail": reason} for name, reason in failures.items()]
        print(
            json.dumps(
                {
                    **names_by_action,
                    "revokedGrants": revoked_count,
                    "skipped": skipped_count,
                    "skippedLinks": list(scan.skipped_links.values()),
                    "skippedFiles": skipped_files,
                    "failed": failed_files,
                    "warnings": warnings,
                }
            )
        )
    else:
        for action in ("updated", "moved", "deleted", "restored", "kept"):
            for name in names_by_action[action][: _MAX_PRINTED_NAMES if uploader else None]:
                print_text(f"{action} {name}")
        counts = {action: len(names) for action, names in names_by_action.items()}
        counts |= {"skipped": skipped_count, "failed": len(failures)}
        totals = ", ".join(f"{count:,} {action}" for action, count in counts.items() if count)
        if revoked_count:
            totals += f", {format_count(revoked_count, 'grant')} revoked"
        suffix = "." if uploader else " (dry run: nothing was changed)."
        print_text(f"{totals or 'Nothing to do'}{suffix}", bold=True)
    return 1 if failures else 0
