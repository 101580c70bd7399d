"""Resumable uploads. Parts arrive in order, and become a file if they have the declared size and digest."""

import asyncio
import hashlib
from datetime import timedelta

from sqlalchemy import ColumnElement
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.uploads import Upload
from citewell_contracts.access import Caller
from citewell_contracts.file_import.archives import is_archive_name
from citewell_contracts.knowledge import uploads as api
from citewell_contracts.knowledge.files import FileView
from citewell_contracts.knowledge.quotas import StorageQuotaExceeded
from citewell_contracts.problems import InvalidRequest
from citewell_knowledge.ingestion.refusals import record_refusals, track_refusal
from citewell_knowledge.ingestion.service import ingest_file, to_client_error
from citewell_knowledge.ingestion.uploads import repository
from citewell_knowledge.ingestion.uploads.archives import ingest_archive
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.models.uploads import ResumableUpload
from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.detection import check_file_name
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.quotas.service import charge_storage
from citewell_knowledge.storage.blobs import BlobStore
from citewell_knowledge.storage.temp_directories import TempDirectoryManager

_UPLOAD_LIFETIME = timedelta(days=1)


def _hash_principal(caller: Caller) -> str:
    return hashlib.sha256(caller.principal.key.encode()).hexdigest()


async def get_upload(
    session: AsyncSession, scope: KnowledgeBaseScope, upload_id: str, *, lock: bool = False
) -> ResumableUpload:
    """Return the upload `upload_id`. Raise `UploadNotFound` unless the caller began it."""
    knowledge_base = await scope.get_knowledge_base(session)
    sender = _hash_principal(scope.context.caller)
    if upload := await repository.find_upload(session, upload_id, knowledge_base.id, sender, lock=lock):
        return upload
    raise api.UploadNotFound(
        "You have no upload with this id. It may be complete or expired; begin it again."
    )


async def begin_upload(scope: KnowledgeBaseScope, request: api.BeginUpload) -> ResumableUpload:
    """Begin an upload, or resume the caller's upload with the same name, size and digest."""
    async with track_refusal(scope.context, scope.code, request.name):
        try:
            if not is_archive_name(request.name):
                check_file_name(request.name)
            limits.FILE_MEGABYTES.check_value(request.size / limits.MB)
        except ParseError as error:
            raise to_client_error(error) from None
        sender = _hash_principal(scope.context.caller)
        async with scope.context.db.begin_transaction() as session:
            knowledge_base = await scope.get_knowledge_base(session, lock="share")
            upload = await repository.upsert_upload(
                session, knowledge_base.id, sender, request, _UPLOAD_LIFETIME
            )
            await charge_storage(
                scope.context.app,
                session,
                knowledge_base.tenant_id,
                announced_bytes=upload.size - upload.received,
            )
    return upload


async def add_part(scope: KnowledgeBaseScope, request: api.SendPart, part: Upload) -> ResumableUpload:
    """Store `part` as the next part of an upload. Sending a stored part again changes nothing."""
    context = scope.context
    digest = part.sha256.hex()
    async with context.db.begin_snapshot() as session:
        upload = await get_upload(session, scope, request.id)
    if request.sha256 not in (None, digest):
        raise api.DigestMismatch("The part's SHA-256 does not match the `sha256` parameter. Send it again.")
    if not _is_new_part(upload, request.number, part.size, digest):
        return upload
    async with (
        track_refusal(context, scope.code, upload.name, error_type=StorageQuotaExceeded),
        context.app.get_singleton(BlobStore).open_writer() as writer,
    ):
        blob = await writer.write_blob(part.path)
        async with context.db.begin_transaction() as session:
            upload = await get_upload(session, scope, request.id, lock=True)
            if _is_new_part(upload, request.number, part.size, digest):
                blob.owner_id = upload.id
                await writer.attach_blobs(session, [blob])
                upload.part_ids = [*upload.part_ids, blob.id]
                upload.part_digests = [*upload.part_digests, digest]
                upload.received += part.size
                await charge_storage(context.app, session, context.caller.tenant_id, part.size)
    return upload


def _is_new_part(upload: ResumableUpload, part_number: int, size: int, digest: str) -> bool:
    """Return False for a retry of a stored part, and True for a valid next part. Raise for any other part."""
    expected_number = upload.next_part_number
    if part_number < expected_number and upload.part_digests[part_number - 1] == digest:
        return False
    if part_number != expected_number:
        raise api.PartOutOfOrder(
            f"Expected part {expected_number}, starting at byte {upload.received}, but got part {part_number}.",
            nextPart=expected_number,
            received=upload.received,
        )
    remaining_bytes = upload.size - upload.received
    if not 0 < size <= remaining_bytes:
        raise InvalidRequest(f"The part has {size} bytes, but {remaining_bytes} bytes of the upload remain.")
    return True


async def complete_upload(scope: KnowledgeBaseScope, request: api.CompleteUpload) -> FileView:
    """Concatenate the parts and ingest them as a file. A digest mismatch deletes the upload too."""
    context = scope.context
    async with context.db.begin_snapshot() as session:
        upload = await get_upload(session, scope, request.id)
        parts = await repository.load_parts(session, upload.id)
    if upload.received < upload.size:
        raise api.UploadIncomplete(
            f"Only {upload.received} of {upload.size} bytes were received. Send the remaining parts first."
        )
    digest, file = hashlib.sha256(), None
    with context.app.get_singleton(TempDirectoryManager).create_directory() as temp_directory:
        output_path = temp_directory / "upload"
        with output_path.open("wb") as output_file:
            for part_id in upload.part_ids:
                async for chunk in context.app.get_singleton(BlobStore).stream_content(parts[part_id]):
                    digest.update(chunk)
                    await asyncio.to_thread(output_file.write, chunk)
        if digest.hexdigest() == upload.sha256:
            ingest_upload = ingest_archive if is_archive_name(upload.name) else ingest_file
            file = await ingest_upload(context, scope.code, upload.name, output_path, request)
    async with context.db.begin_transaction() as session:
        await delete_uploads(context.app, session, ResumableUpload.id == upload.id)
    if file is None:
        problem = api.DigestMismatch(
            "The SHA-256 of the concatenated parts does not match the upload's `sha256`. Begin the upload again."
        )
        await record_refusals(context, scope.code, {upload.name: problem})
        raise problem
    return file


async def abort_upload(session: AsyncSession, scope: KnowledgeBaseScope, upload_id: str) -> None:
    upload = await get_upload(session, scope, upload_id)
    await delete_uploads(scope.context.app, session, ResumableUpload.id == upload.id)


async def delete_uploads(app: AppContext, session: AsyncSession, condition: ColumnElement[bool]) -> None:
    """Delete the uploads that match `condition`, with the blobs of their parts."""
    if upload_ids := await repository.delete_upload_rows(session, condition):
        await app.get_singleton(BlobStore).delete_blobs(session, Blob.owner_id.in_(upload_ids))
