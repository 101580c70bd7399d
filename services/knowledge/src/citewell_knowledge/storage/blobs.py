"""Reads, writes and deletes blobs. Every stored object has a `blob` row or a deletion intent at all times."""

import asyncio
import io
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Any, Literal, TypeVar

from sqlalchemy import ColumnElement
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.settings import Settings
from citewell_common.uploads import open_from_start
from citewell_contracts.knowledge.files import ContentLost, StoreUnavailable
from citewell_contracts.wire import generate_id
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.storage import repository
from citewell_knowledge.storage.filesystem import FilesystemStore
from citewell_knowledge.storage.store import ObjectNotFound, ObjectStore, ObjectStoreError
from citewell_knowledge.storage.temp_directories import TempDirectoryManager

# Content up to this size is stored in its `blob` row instead of the object store.
MAX_INLINE_BYTES = 32 * 1024
_READ_CHUNK_BYTES = 1 << 20

ResultT = TypeVar("ResultT")


class StorageSettings(Settings):
    s3_bucket: str | None = None
    s3_prefix: str = ""
    s3_addressing_style: Literal["path", "virtual"] | None = None


class StoreChanged(RuntimeError):
    """Deletion intents exist for a different object store than the configured one."""


def get_object_key(blob_id: str) -> str:
    # The id's random suffix distributes objects over directories and S3 partitions.
    return f"{blob_id[-2:]}/{blob_id}"


def create_inline_blob(content: bytes, owner_id: str = "") -> Blob:
    return Blob(id=generate_id(), owner_id=owner_id, size=len(content), content=content)


def _create_object_store(settings: StorageSettings, data_directory: Path) -> ObjectStore:
    if not settings.s3_bucket:
        return FilesystemStore(data_directory / "objects")
    from citewell_knowledge.storage.s3 import S3Store

    return S3Store(settings.s3_bucket, settings.s3_prefix, settings.s3_addressing_style)


async def _call_store(method: Callable[..., ResultT], *arguments: Any) -> ResultT:
    """Run the blocking `method` in a thread, and translate object store errors to problems."""
    try:
        return await asyncio.to_thread(method, *arguments)
    except ObjectNotFound as error:
        raise ContentLost("The file's content is missing from the object store. Upload it again.") from error
    except ObjectStoreError as error:
        raise StoreUnavailable(f"{error} Retry later.") from error


class BlobStore:
    def __init__(self, app: AppContext) -> None:
        self.db = app.db
        self.store = _create_object_store(app.get_settings(StorageSettings), app.settings.data_dir)
        self.identity = self.store.get_identity()

    @asynccontextmanager
    async def open_writer(self) -> AsyncIterator["BlobWriter"]:
        """Yield a writer. On exit, schedule the deletion of the objects that it wrote but did not attach."""
        writer = BlobWriter(self)
        try:
            yield writer
        finally:
            if writer.confirmed_ids:
                async with self.db.begin_transaction() as session:
                    await repository.mark_write_intents_due(session, writer.confirmed_ids)

    async def stream_content(self, blob: Blob) -> AsyncGenerator[bytes, Any]:
        if blob.content is not None:
            yield blob.content
            return
        with closing(await _call_store(self.store.open_object, get_object_key(blob.id))) as stream:
            while chunk := await _call_store(stream.read, _READ_CHUNK_BYTES):
                yield chunk

    async def read_content(self, blob: Blob) -> bytes:
        return b"".join([chunk async for chunk in self.stream_content(blob)])

    async def get_local_path(self, blob: Blob, temp_directory: Path) -> Path:
        """Return the path of a file with the blob's content, which is created in `temp_directory` if necessary."""
        if blob.content is None:
            return await _call_store(self.store.get_local_path, get_object_key(blob.id), temp_directory)
        path = temp_directory / blob.id
        path.write_bytes(blob.content)
        return path

    async def delete_blobs(
        self, session: AsyncSession, condition: ColumnElement[bool], hold_target: str | None = None
    ) -> None:
        """Delete the blobs that match `condition`. Their objects are deleted once `hold_target` has no hold."""
        await repository.delete_blob_rows(session, condition, self.identity, hold_target)


class BlobWriter:
    """Commits a deletion intent before it writes an object, and cancels the intent when the blob row is added."""

    def __init__(self, blob_store: BlobStore) -> None:
        self._blob_store = blob_store
        # The ids of the blobs whose writes the object store has confirmed.
        self.confirmed_ids: list[str] = []

    async def write_blob(self, content: bytes | Path) -> Blob:
        """Store `content`, and return a blob that is not yet added to a session."""
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        if size <= MAX_INLINE_BYTES:
            return create_inline_blob(content if isinstance(content, bytes) else content.read_bytes())
        try:
            return await self._write_object(content, size)
        except StoreUnavailable:
            # Retry once with a new key, because the first write may still complete.
            return await self._write_object(content, size)

    async def attach_blobs(self, session: AsyncSession, blobs: Sequence[Blob]) -> None:
        """Add `blobs` to `session` and cancel their deletion intents. Each blob's `owner_id` must be set."""
        object_ids = {blob.id for blob in blobs if blob.content is None}
        if object_ids and await repository.cancel_write_intents(session, object_ids) != object_ids:
            raise StoreUnavailable("Storing the file timed out. Upload it again.")
        session.add_all(blobs)

    async def _write_object(self, content: bytes | Path, size: int) -> Blob:
        blob = Blob(id=generate_id(), size=size, content=None)
        async with self._blob_store.db.begin_transaction() as session:
            repository.add_write_intent(session, blob.id, self._blob_store.identity)
        with io.BytesIO(content) if isinstance(content, bytes) else open_from_start(content) as stream:
            await _call_store(self._blob_store.store.put_object, get_object_key(blob.id), stream)
        self.confirmed_ids.append(blob.id)
        return blob


async def initialize_storage(app: AppContext) -> None:
    """Delete stale temporary directories. Raise `StoreChanged` if deletion intents refer to another store."""
    app.get_singleton(TempDirectoryManager)
    store_identity = app.get_singleton(BlobStore).identity
    async with app.db.begin_snapshot() as session:
        intent_count = await repository.count_intents_in_other_stores(session, store_identity)
    if intent_count:
        raise StoreChanged(
            f"The object store has changed, but {intent_count} objects are pending deletion in the previous store. "
            "Configure the previous store again, and switch only when GET /ai/knowledge/reclamation is empty."
        )
