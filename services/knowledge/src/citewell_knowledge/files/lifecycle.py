"""Renames, disables, deletes, restores and purges files of one corpus.

Each function that takes `File` objects requires them to be locked.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, tuple_
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.db.database import translate_unique_violation
from citewell_common.retention.guards import ensure_not_held, format_base_target, is_held
from citewell_common.settings import Settings
from citewell_contracts.knowledge.file_labels import MAX_METADATA_KEYS
from citewell_contracts.knowledge.files import FileStatus, NameTaken
from citewell_contracts.wire import generate_id
from citewell_knowledge.files import repository
from citewell_knowledge.files.scheduling import schedule_imports
from citewell_knowledge.index.writer import hide_segments, remove_sources, restore_segments
from citewell_knowledge.models.files import PENDING_STATUSES, File, PreviousFileLabels
from citewell_knowledge.models.index import Corpus, Segment
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.storage.blobs import BlobStore

# Bulk operations are split into transactions of this size, so that none locks the corpus for long.
FILES_PER_TRANSACTION = 200


class ExpirySettings(Settings):
    deleted_file_days: float = 30


def get_restore_period(app: AppContext) -> timedelta:
    """Return how long a deleted file can be restored before it is purged."""
    return timedelta(days=app.get_settings(ExpirySettings).deleted_file_days)


async def update_labels(
    session: AsyncSession, file: File, *, name: str | None = None, metadata: dict[str, Any] | None = None
) -> None:
    """Set `name` and `metadata` unless they are None. Under a hold, preserve the previous values."""
    has_changed = name not in (None, file.name) or metadata not in (None, file.attributes)
    if has_changed and await is_held(session, format_base_target(file.base_id)):
        session.add(
            PreviousFileLabels(
                file_id=file.id, base_id=file.base_id, name=file.name, attributes=file.attributes
            )
        )
    file.change_count += has_changed
    file.name = name or file.name
    if metadata is not None:
        file.attributes = metadata
        # A client may send back the whole object. Only the values that it changed become its own.
        file.extracted_attributes = _get_extracted_metadata(file)


def _get_extracted_metadata(file: File) -> dict[str, Any]:
    return {
        key: value for key, value in file.extracted_attributes.items() if file.attributes.get(key) == value
    }


def get_user_metadata(file: File) -> dict[str, Any]:
    extracted_metadata = _get_extracted_metadata(file)
    return {key: value for key, value in file.attributes.items() if key not in extracted_metadata}


async def merge_metadata(
    session: AsyncSession,
    file: File,
    *,
    user_metadata: dict[str, Any] | None = None,
    extracted_metadata: dict[str, Any] | None = None,
) -> bool:
    """Replace the user's or the document's part of the metadata, and return whether the result changed.

    For a key in both parts, the user's value applies.
    """
    previous_metadata, previous_extracted = file.attributes, _get_extracted_metadata(file)
    if user_metadata is None:
        user_metadata = get_user_metadata(file)
    candidates = previous_extracted if extracted_metadata is None else extracted_metadata
    entries = [(key, value) for key, value in candidates.items() if key not in user_metadata]
    file.extracted_attributes = dict(entries[: max(0, MAX_METADATA_KEYS - len(user_metadata))])
    await update_labels(session, file, metadata=file.extracted_attributes | user_metadata)
    return file.attributes != previous_metadata


def build_name_taken_error(name: str) -> NameTaken:
    return NameTaken(f"Another file is named {name!r}. Move or delete that file first.")


async def flush_file_name(session: AsyncSession, file: File) -> None:
    """Flush a renamed or restored `file`. Raise `NameTaken` if another file has its name."""
    with translate_unique_violation(build_name_taken_error(file.name)):
        await session.flush()


async def set_files_enabled(
    session: AsyncSession, corpus_id: str, files: Sequence[File], enabled: bool
) -> None:
    for file in files:
        file.change_count += file.enabled != enabled
        file.enabled = enabled
    await (show_files if enabled else _hide_files)(session, corpus_id, files)


async def delete_files(
    session: AsyncSession, corpus_id: str, files: Sequence[File], deletion_id: str | None = None
) -> None:
    """Soft-delete `files`. The import of a pending revision is suspended until the file is restored.

    The batches of one bulk deletion pass the same `deletion_id`.
    """
    deletion_id = deletion_id or generate_id()
    for revision in (await repository.lock_latest_revisions(session, files)).values():
        if revision.status in PENDING_STATUSES:
            revision.status, revision.batch = FileStatus.QUEUED, None
    for file in files:
        file.deleted_at, file.deletion_id = datetime.now(UTC), deletion_id
    await _hide_files(session, corpus_id, files)


async def restore_files(session: AsyncSession, corpus: Corpus, files: Sequence[File]) -> None:
    """Undo `delete_files`, and resume the import of pending revisions."""
    latest_revisions = (await repository.lock_latest_revisions(session, files)).values()
    pending_revisions = [revision for revision in latest_revisions if revision.status in PENDING_STATUSES]
    for file in files:
        file.deleted_at, file.deletion_id = None, None
        await flush_file_name(session, file)
    await show_files(session, corpus.id, files)
    await schedule_imports(session, corpus, pending_revisions)


async def purge_files(
    app: AppContext, session: AsyncSession, corpus_id: str, file_ids: Sequence[str]
) -> None:
    """Permanently delete files with their revisions, blobs and segments.

    Raise `UnderHold` if a hold on the knowledge base applies. For any other corpus, check holds first.
    """
    hold_target = format_base_target(corpus_id)
    await repository.lock_files(session, File.id.in_(file_ids))
    last_revision_time = await repository.find_last_revision_time(session, file_ids)
    await ensure_not_held(session, hold_target, created_at=last_revision_time)
    await repository.delete_file_rows(session, file_ids)
    await app.get_singleton(BlobStore).delete_blobs(session, Blob.owner_id.in_(file_ids), hold_target)
    await remove_sources(session, corpus_id, file_ids)


async def show_files(session: AsyncSession, corpus_id: str, files: Sequence[File]) -> None:
    """Make the segments of `files` searchable, except disabled segments and disabled or deleted files."""
    active_files = [file for file in files if file.enabled and not file.deleted_at]
    condition: ColumnElement[bool] = Segment.source_id.in_([file.id for file in active_files])
    disabled_keys = [
        (file.id, bytes.fromhex(digest)) for file in active_files for digest in file.disabled_segments
    ]
    if disabled_keys:
        condition &= tuple_(Segment.source_id, Segment.digest).not_in(disabled_keys)
    await restore_segments(session, corpus_id, condition)


async def _hide_files(session: AsyncSession, corpus_id: str, files: Sequence[File]) -> None:
    await hide_segments(session, corpus_id, Segment.source_id.in_([file.id for file in files]))
