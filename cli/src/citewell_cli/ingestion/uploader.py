"""Applies a change set to a knowledge base, and waits until each file is READY or FAILED."""

import itertools
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

from citewell import Client, Problem, transfers
from citewell_cli.ingestion.diff import ChangeSet
from citewell_cli.ingestion.scanner import LocalFile, format_read_error
from citewell_cli.output import format_count
from citewell_cli.progress import show_progress
from citewell_contracts.knowledge import files as api
from citewell_contracts.knowledge.files import FileStatus, FileView
from citewell_contracts.knowledge.uploads import UploadOptions
from citewell_contracts.problems import Forbidden, RevisionConflict

_UPLOAD_BATCH_SIZE = 64
_POLL_BATCH_SIZE = 200
_BULK_ACTION_SIZE = 10_000
# These statuses are caused by one file. Any other error would affect every file, so it aborts the import.
_FILE_ERROR_STATUS_CODES = (409, 413, 415, 422)


class Uploader:
    def __init__(
        self, client: Client, kb_code: str, options: UploadOptions, *, is_sync: bool = False
    ) -> None:
        """If `is_sync` is true, mark each stored or matched file as synced, so that a later sync may delete it."""
        self._is_sync = is_sync
        self._unsynced_ids: set[str] = set()
        self._client, self._kb_code, self._options = client, kb_code, options
        # The files that the server is still processing, by id.
        self._pending_files: dict[str, FileView] = {}
        # An error message for each failed file, by name or local path.
        self.failures: dict[str, str] = {}
        # The READY files, by name.
        self.ready_files: dict[str, FileView] = {}
        # The new names of moved files that the server disabled, because they would disclose edited text.
        self.disabled_names: list[str] = []
        self.revoked_grant_ids: list[str] = []

    def apply_changes(self, changes: ChangeSet) -> None:
        self.failures |= changes.errors
        self._restore_files(changes.restored, {file.name for file in changes.updated})
        moved_ids = {file.id for file in changes.moved.values()}
        restored_ids = {file.id for file in changes.restored}
        self._relabel_files([file for file in changes.relabeled if file.id not in moved_ids], restored_ids)
        self._retry_failed_files([*changes.unchanged, *self._move_files(changes.moved)])
        self._upload_files([file for file in changes.added if file.name not in self.failures], self._options)
        # An upload's metadata would replace the other keys of an existing file.
        update_options = self._options.model_copy(update={"metadata": None})
        self._upload_files(
            [file for file in changes.updated if file.name not in self.failures], update_options
        )
        if self._is_sync:
            self._apply_bulk_action("MARK_SYNCED", sorted(self._unsynced_ids))
        self._wait_for_pending_files()
        # Delete last, so that a file that was both renamed and edited is never absent from search.
        self._apply_bulk_action("DELETE", [file.id for file in changes.deleted])

    def _restore_files(self, files: Sequence[FileView], updated_names: set[str]) -> None:
        """Restore `files`. One with new content may be another document, so it loses its file grants."""
        self._apply_bulk_action("RESTORE", [file.id for file in files if file.name not in updated_names])
        for file in files:
            if file.name in updated_names:
                with self._record_refusal(file.name):
                    self._apply_bulk_action("RESTORE", [file.id], revoke_grants=True)

    def _move_files(self, files_by_new_name: Mapping[str, FileView]) -> list[FileView]:
        moved_files: list[FileView] = []
        for name, file in files_by_new_name.items():
            with self._record_refusal(name):
                metadata = file.metadata | self._options.metadata if self._options.metadata else None
                moved_file = self._client.change_file(
                    self._kb_code, file, name=name, metadata=metadata, inferred_move=True
                )
                self.revoked_grant_ids += moved_file.revoked_grant_ids
                if file.enabled and not moved_file.enabled:
                    self.disabled_names.append(name)
                moved_files.append(moved_file)
        return moved_files

    @contextmanager
    def _record_refusal(self, name: str) -> Iterator[None]:
        """Record a failure of `name` if the block needs the admin role, or the file was changed concurrently."""
        try:
            yield
        except (Forbidden, RevisionConflict) as problem:
            self.failures[name] = f"{problem.detail} ({problem.code})"

    def _relabel_files(self, files: Iterable[FileView], restored_ids: set[str]) -> None:
        """Merge the metadata option into the metadata of each of `files`."""
        for file in files:
            if file.name not in self.failures:
                with self._record_refusal(file.name):
                    if file.id in restored_ids:  # The restore may have changed its `stateRevision`.
                        file = self._client.call(api.GET_FILE, api.InFile(kb_code=self._kb_code, id=file.id))
                    metadata = file.metadata | (self._options.metadata or {})
                    self._client.change_file(self._kb_code, file, metadata=metadata)

    def _apply_bulk_action(
        self,
        action: Literal["RESTORE", "MARK_SYNCED", "DELETE"],
        file_ids: list[str],
        *,
        revoke_grants: bool = False,
    ) -> None:
        for start in range(0, len(file_ids), _BULK_ACTION_SIZE):
            batch = file_ids[start : start + _BULK_ACTION_SIZE]
            request = api.BulkAction(
                kb_code=self._kb_code, action=action, file_ids=batch, revoke_grants=revoke_grants
            )
            self.revoked_grant_ids += self._client.call(api.ACT_ON_FILES, request).revoked_grant_ids

    def _retry_failed_files(self, files: Iterable[FileView]) -> None:
        """Reparse the FAILED `files`, and track all `files` that are not READY."""
        parse_options = self._options.model_dump(include={"password", "encoding"}, exclude_none=True)
        for file in files:
            if file.status is FileStatus.FAILED:
                request = api.Reparse(kb_code=self._kb_code, id=file.id, **parse_options)
                file = self._client.call(api.REPARSE_FILE, request)
            self._track_file(file)

    def _wait_for_pending_files(self) -> None:
        file_count, started_at = len(self._pending_files), time.monotonic()
        total_bytes = pending_bytes = sum(file.size for file in self._pending_files.values())
        with show_progress() as report_progress:
            while batch := list(itertools.islice(self._pending_files.values(), _POLL_BATCH_SIZE)):
                in_progress_files = self._poll_files(batch)
                pending_bytes -= sum(file.size for file in batch if file.id not in self._pending_files)
                in_progress_bytes = sum(file.size * file.progress for file in in_progress_files)
                finished_count = file_count - len(self._pending_files)
                description = f"Indexed {finished_count:,} of {format_count(file_count, 'file')}"
                report_progress(total_bytes - pending_bytes + in_progress_bytes, total_bytes, description)
                if in_progress_files:
                    time.sleep(min(0.1 + (time.monotonic() - started_at) / 50, 1))

    def _poll_files(self, files: Sequence[FileView]) -> list[FileView]:
        """Refresh the status of the pending `files`, and return those that are still pending."""
        request = api.ListFiles(kb_code=self._kb_code, ids=[file.id for file in files], limit=len(files))
        current_files = {file.id: file for file in self._client.each(api.LIST_FILES, request)}
        for file in files:
            self._track_file(current_files.get(file.id, file))
            if file.id not in current_files:
                del self._pending_files[file.id]
                self.failures[file.name] = "The file was deleted before its import finished."
        return [file for file in current_files.values() if file.id in self._pending_files]

    def _track_file(self, file: FileView) -> None:
        """Record `file` as pending, finished or failed, according to its status."""
        if not file.synced:
            self._unsynced_ids.add(file.id)
        if file.status not in (FileStatus.READY, FileStatus.FAILED):
            self._pending_files[file.id] = file
            return
        self._pending_files.pop(file.id, None)
        if file.status is FileStatus.READY:
            self.ready_files[file.name] = file
        elif file.error:
            self.failures[file.name] = f"{file.error.detail} ({file.error.code})"

    def _upload_files(self, files: Sequence[LocalFile], options: UploadOptions) -> None:
        total_bytes, sent_bytes = sum(file.size for file in files), 0
        batch: list[tuple[str, bytes]] = []
        with show_progress() as report_progress:
            for index, file in enumerate(files):
                description = f"Sent {index:,} of {format_count(len(files), 'file')}"
                report_progress(sent_bytes, total_bytes, description)
                try:
                    if transfers.can_batch_file(file.name, file.size):
                        batch.append((file.name, file.path.read_bytes()))
                    else:
                        self._upload_single_file(file, options)
                except OSError as error:
                    self.failures[file.name] = format_read_error(error)
                batch_bytes = sum(len(content) for _, content in batch)
                if len(batch) == _UPLOAD_BATCH_SIZE or batch_bytes >= transfers.PART_BYTES:
                    self._upload_batch(batch, options)
                    batch = []
                sent_bytes += file.size
            if batch:
                self._upload_batch(batch, options)

    def _upload_single_file(self, file: LocalFile, options: UploadOptions) -> None:
        try:
            self._track_file(self._client.upload(self._kb_code, file.path, file.name, **dict(options)))
        except Problem as problem:
            if problem.status not in _FILE_ERROR_STATUS_CODES:
                raise
            self.failures[file.name] = f"{problem.detail} ({problem.code})"

    def _upload_batch(self, batch: Sequence[tuple[str, bytes]], options: UploadOptions) -> None:
        plan = transfers.upload_batch(self._client.planner, self._kb_code, batch, options)
        for (name, _), outcome in zip(batch, self._client.run_plan(plan).items, strict=True):
            if outcome.file:
                self._track_file(outcome.file)
            elif outcome.error:
                self.failures[name] = f"{outcome.error.detail} ({outcome.error.code})"
