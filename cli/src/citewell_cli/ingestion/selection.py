"""Removes unsupported and credential files from a scan, expands its archives, and reports what was skipped."""

import tempfile
from pathlib import Path

from citewell_cli.ingestion.scanner import LocalFile, ScanResult, format_read_error
from citewell_cli.output import format_count, print_stderr
from citewell_contracts.file_import.archives import ArchiveError, expand_archive, is_archive_name
from citewell_contracts.file_import.selection import UNSUPPORTED_TYPE, find_skip_reason

_MAX_PRINTED_NAMES = 20


def select_importable_files(scan: ScanResult, temp_directory: Path) -> None:
    """Update `scan` in place. The files of its archives are extracted into `temp_directory`."""
    for file in list(scan.files.values()):
        try:
            if is_archive_name(file.name):
                del scan.files[file.name]
                _add_archive_files(scan, file, Path(tempfile.mkdtemp(dir=temp_directory)))
            elif reason := find_skip_reason(file.name, file.path):
                del scan.files[file.name]
                scan.skipped_files[file.name] = reason
        except ArchiveError as error:
            scan.skipped_files[file.name] = error.reason
        except OSError as error:
            scan.files.pop(file.name, None)
            scan.errors[str(file.path)] = format_read_error(error)


def _add_archive_files(scan: ScanResult, archive_file: LocalFile, output_directory: Path) -> None:
    archive = expand_archive(archive_file.path, archive_file.name, output_directory)
    scan.skipped_files |= {
        name: reason for name, reason in archive.skipped_files.items() if not scan.is_excluded(name)
    }
    for name, path in archive.files.items():
        if scan.is_excluded(name):
            scan.skipped_count += 1
        else:
            scan.files[name] = LocalFile(name, path, path.stat().st_size)


def report_skipped_files(scan: ScanResult) -> list[dict[str, str]]:
    """Print the skipped files to standard error, and return them for JSON output."""
    unsupported_names = []
    for name, reason in scan.skipped_files.items():
        if reason.code == UNSUPPORTED_TYPE:
            unsupported_names.append(name)
        else:
            print_stderr(f"SKIPPED {name}: {reason.detail} ({reason.code})")
    if unsupported_names:
        omitted_count = len(unsupported_names) - _MAX_PRINTED_NAMES
        suffix = f" and {omitted_count:,} more, which --json lists" if omitted_count > 0 else ""
        print_stderr(
            f"SKIPPED {format_count(len(unsupported_names), 'unsupported file')}: "
            f"{', '.join(unsupported_names[:_MAX_PRINTED_NAMES])}{suffix}"
        )
    return [{"name": name, **reason._asdict()} for name, reason in scan.skipped_files.items()]
