"""Queries on resumable uploads."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.knowledge.uploads import BeginUpload
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.models.uploads import ResumableUpload

IS_EXPIRED = ResumableUpload.expires_at < func.now()


async def find_upload(
    session: AsyncSession, upload_id: str, base_id: str, sender: str, *, lock: bool
) -> ResumableUpload | None:
    statement = select(ResumableUpload).filter_by(id=upload_id, base_id=base_id, sender=sender)
    return await session.scalar(statement.with_for_update() if lock else statement)


async def upsert_upload(
    session: AsyncSession, base_id: str, sender: str, request: BeginUpload, lifetime: timedelta
) -> ResumableUpload:
    """Insert an upload, or extend the sender's upload with the same name, size and digest to `lifetime`."""
    key = {
        "base_id": base_id,
        "sender": sender,
        "name": request.name,
        "size": request.size,
        "sha256": request.sha256,
    }
    expiry = {"expires_at": func.now() + lifetime}
    statement = (
        insert(ResumableUpload)
        .values(key | expiry)
        .on_conflict_do_update(index_elements=list(key), set_=expiry)
    )
    return (await session.scalars(statement.returning(ResumableUpload))).one()


async def load_parts(session: AsyncSession, upload_id: str) -> dict[str, Blob]:
    """Return the blobs of an upload's parts, keyed by id."""
    return {blob.id: blob for blob in await session.scalars(select(Blob).where(Blob.owner_id == upload_id))}


async def delete_upload_rows(session: AsyncSession, condition: ColumnElement[bool]) -> Sequence[str]:
    """Delete the uploads that match `condition`, and return their ids."""
    return (
        await session.scalars(delete(ResumableUpload).where(condition).returning(ResumableUpload.id))
    ).all()
