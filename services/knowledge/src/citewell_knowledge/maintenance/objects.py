"""Copies stored objects between the object store and a backup directory, and finds missing objects."""

import asyncio
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from sqlalchemy import Select, func, select, text, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.maintenance.encryption import decrypt_stream, encrypt_stream
from citewell_common.maintenance.hooks import build_findings
from citewell_contracts.maintenance import Finding
from citewell_knowledge.models.garbage_collection import DeletionIntent, DeletionTargetKind
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.storage.blobs import BlobStore, get_object_key
from citewell_knowledge.storage.filesystem import FilesystemStore
from citewell_knowledge.storage.store import ObjectNotFound, ObjectStore

_THREAD_COUNT = 8
_MAX_BUFFER_BYTES = 16 << 20
# The blobs whose content is in the object store instead of their row.
_EXTERNAL_BLOB_IDS: Select[str] = select(Blob.id).where(Blob.content.is_(None))
# The deleted blobs whose objects a hold may still preserve.
_RETAINED_BLOB_IDS = select(DeletionIntent.target).where(
    DeletionIntent.kind == DeletionTargetKind.OBJECT, DeletionIntent.hold_target.is_not(None)
)


async def _collect_failed_ids(operation: Callable[[str], object], blob_ids: Iterable[str]) -> list[str]:
    """Call `operation` with each blob's object key in a thread pool. Return the ids with a false result."""
    ids = list(blob_ids)
    with ThreadPoolExecutor(_THREAD_COUNT) as executor:
        results = await asyncio.to_thread(lambda: list(executor.map(operation, map(get_object_key, ids))))
    return [blob_id for blob_id, result in zip(ids, results, strict=True) if not result]


async def _report_missing_objects(session: AsyncSession, blob_ids: list[str]) -> list[Finding]:
    owner_ids = await session.scalars(select(Blob.owner_id).where(Blob.id == func.any(blob_ids)).distinct())
    remedy = (
        "Check the store's settings. If the objects are lost, restore a backup or upload these files again."
    )
    return build_findings("Files whose content is missing from the object store", remedy, owner_ids.all())


async def _copy_objects(
    session: AsyncSession,
    source: ObjectStore,
    target: ObjectStore,
    convert_stream: Callable[[BinaryIO, BinaryIO], None],
) -> list[Finding]:
    def copy_object(key: str) -> bool:
        try:
            with (
                closing(source.open_object(key)) as content,
                cast(BinaryIO, tempfile.SpooledTemporaryFile(_MAX_BUFFER_BYTES)) as converted,
            ):
                convert_stream(content, converted)
                converted.seek(0)
                target.put_object(key, converted)
        except ObjectNotFound:
            return False
        return True

    blob_ids = await session.scalars(_EXTERNAL_BLOB_IDS.union(_RETAINED_BLOB_IDS))
    return await _report_missing_objects(session, await _collect_failed_ids(copy_object, blob_ids))


async def export_objects(
    app: AppContext, directory: str, snapshot: str, recipients: list[str]
) -> list[Finding]:
    """Copy the objects that the exported PostgreSQL `snapshot` references to the directory `directory`.

    The caller must keep garbage collection paused.
    """
    async with app.db.begin_snapshot() as session:
        await session.execute(text(f"SET TRANSACTION SNAPSHOT '{snapshot}'"))
        source, target = app.get_singleton(BlobStore).store, FilesystemStore(Path(directory))
        return await _copy_objects(session, source, target, partial(encrypt_stream, recipients=recipients))


async def import_objects(app: AppContext, directory: str, identities: list[str]) -> list[Finding]:
    """Copy the objects that the restored database references from the directory `directory` to the store."""
    blobs = app.get_singleton(BlobStore)
    async with app.db.begin_transaction() as session:
        # The deletion intents now apply to this store, where no write from before the backup is in flight.
        statement = update(DeletionIntent).where(DeletionIntent.kind == DeletionTargetKind.OBJECT)
        await session.execute(
            statement.values(store=blobs.identity, uncertain=False, state="DUE", due_at=func.now())
        )
        source = FilesystemStore(Path(directory))
        return await _copy_objects(
            session, source, blobs.store, partial(decrypt_stream, identities=identities)
        )


async def inspect_objects(app: AppContext, session: AsyncSession) -> list[Finding]:
    """Report the blobs whose object is missing from the store."""
    store = app.get_singleton(BlobStore).store
    missing_ids = await _collect_failed_ids(store.count_entries, await session.scalars(_EXTERNAL_BLOB_IDS))
    # Use a new snapshot, so that a blob purged during the check is not reported.
    async with app.db.begin_snapshot() as new_session:
        return await _report_missing_objects(new_session, missing_ids)
