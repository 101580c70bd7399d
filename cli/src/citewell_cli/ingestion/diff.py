"""Computes the differences between local files and the remote files of a knowledge base."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from citewell import Client
from citewell_cli.ingestion.scanner import LocalFile, ScanResult, format_read_error
from citewell_contracts.knowledge.file_labels import Metadata
from citewell_contracts.knowledge.files import LIST_FILES, FileView, ListFiles

_TEXT_MEDIA_TYPES = ("text/", "application/json")
_MAX_NAME_LOOKUPS = 10


@dataclass
class ChangeSet:
    added: list[LocalFile] = field(default_factory=list)
    updated: list[LocalFile] = field(default_factory=list)
    unchanged: list[FileView] = field(default_factory=list)
    # Keyed by the new name.
    moved: dict[str, FileView] = field(default_factory=dict)
    deleted: list[FileView] = field(default_factory=list)
    # Deleted remote files whose local file is back. Each is also in `updated` or `unchanged`.
    restored: list[FileView] = field(default_factory=list)
    # Existing remote files that lack a value of `--metadata`.
    relabeled: list[FileView] = field(default_factory=list)
    # Remote files without a local file, which are not synced, or whose local file is skipped or excluded.
    kept: list[FileView] = field(default_factory=list)
    # An error message for each local path that cannot be imported.
    errors: dict[str, str] = field(default_factory=dict)


def list_remote_files(
    client: Client, kb_code: str, name_prefix: str, *, deleted: bool = False
) -> Iterable[FileView]:
    return client.each(
        LIST_FILES, ListFiles(kb_code=kb_code, folder=name_prefix, deleted=deleted, limit=1000)
    )


def select_returning_files(
    scan: ScanResult, live_files: Mapping[str, FileView], deleted_files: Iterable[FileView]
) -> list[FileView]:
    """Select, for each new name in `scan`, the synced file of that name that was deleted last."""
    new_names = scan.files.keys() - live_files.keys()
    candidates = (file for file in deleted_files if file.synced and file.name in new_names)
    files = {
        file.name: file for file in sorted(candidates, key=lambda file: file.deleted_at or file.created_at)
    }
    missing_digests = {
        file.sha256 for file in live_files.values() if file.synced and file.name not in scan.files
    }
    for name, file in list(files.items()):
        # A local file with the content of a missing file was moved to this name. Read errors are reported later.
        with suppress(OSError):
            if scan.files[name].sha256 != file.sha256 and scan.files[name].sha256 in missing_digests:
                del files[name]
    return list(files.values())


def list_matching_remote_files(
    client: Client, kb_code: str, name_prefix: str, scan: ScanResult
) -> Iterable[FileView]:
    """List a superset of the remote files with the names in `scan`. A few names are looked up one by one."""
    if len(scan.files) > _MAX_NAME_LOOKUPS:
        return list_remote_files(client, kb_code, name_prefix)
    requests = (ListFiles(kb_code=kb_code, query=name[-200:], limit=1000) for name in scan.files)
    return (file for request in requests for file in client.each(LIST_FILES, request))


def compute_changes(
    scan: ScanResult,
    remote_files: Iterable[FileView],
    *,
    mirror: bool,
    encoding: str | None = None,
    metadata: Metadata | None = None,
) -> ChangeSet:
    """Compare `scan` with `remote_files`.

    If `mirror` is true and every local file is readable, synced remote files without a local file of the same
    name are moved or deleted. A deleted file in `remote_files` must have a local file, and is restored.
    """
    changes = ChangeSet(errors=dict(scan.errors))
    unmatched_files = {file.name: file for file in remote_files}
    matched_files = [file for name, file in unmatched_files.items() if name in scan.files]
    for local_file in scan.files.values():
        remote_file = unmatched_files.pop(local_file.name, None)
        try:
            if remote_file is None:
                changes.added.append(local_file)
            elif _has_same_content(local_file, remote_file) and not _needs_reparse(remote_file, encoding):
                changes.unchanged.append(remote_file)
            else:
                changes.updated.append(local_file)
            if remote_file and remote_file.deleted_at:
                changes.restored.append(remote_file)
        except OSError as error:
            changes.errors[str(local_file.path)] = format_read_error(error)
    if mirror:
        missing_files: list[FileView] = []
        for file in unmatched_files.values():
            is_missing = file.synced and not scan.is_skipped(file.name)
            (missing_files if is_missing else changes.kept).append(file)
        if missing_files and not changes.errors:
            _detect_moves_and_deletions(changes, missing_files)
    if metadata:
        existing_files = (*matched_files, *changes.moved.values())
        changes.relabeled = [file for file in existing_files if not metadata.items() <= file.metadata.items()]
    return changes


def _has_same_content(local_file: LocalFile, remote_file: FileView) -> bool:
    return remote_file.size == local_file.size and remote_file.sha256 == local_file.sha256


def _needs_reparse(file: FileView, encoding: str | None) -> bool:
    """Return whether `file` is a text file that was decoded with an encoding other than `encoding`."""
    # The server never replaces edited text with the same original.
    return bool(
        encoding
        and not file.edited
        and encoding != file.encoding
        and file.media_type.startswith(_TEXT_MEDIA_TYPES)
    )


def _detect_moves_and_deletions(changes: ChangeSet, missing_files: list[FileView]) -> None:
    """Mark each of `missing_files` as moved if an added file has its content, and otherwise as deleted."""
    try:
        added_digests = {local_file.name: local_file.sha256 for local_file in changes.added}
    except OSError:
        # The unreadable file may be a moved one, so move and delete nothing. Its upload reports the error.
        return
    # Among files with equal content, first pair those with the same base name.
    for get_name_key in (_get_base_name, _get_extension):
        candidates: defaultdict[tuple[str, str], list[FileView]] = defaultdict(list)
        for file in reversed(missing_files):
            candidates[file.sha256, get_name_key(file.name)].append(file)
        for name, digest in added_digests.items():
            if name not in changes.moved and (matches := candidates.get((digest, get_name_key(name)))):
                changes.moved[name] = matches.pop()
        moved_names = {file.name for file in changes.moved.values()}
        missing_files = [file for file in missing_files if file.name not in moved_names]
    changes.added = [local_file for local_file in changes.added if local_file.name not in changes.moved]
    changes.deleted = missing_files


def _get_base_name(name: str) -> str:
    return name.rpartition("/")[2]


def _get_extension(name: str) -> str:
    return PurePosixPath(name).suffix.lower()
