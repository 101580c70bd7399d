"""Queries on storage quotas and on the bytes that count against them."""

from collections.abc import Collection

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.knowledge_bases import KnowledgeBase
from citewell_knowledge.models.quotas import StorageQuota
from citewell_knowledge.models.uploads import ResumableUpload


async def find_quota(session: AsyncSession, tenant_id: str, *, lock: bool = False) -> StorageQuota | None:
    return await session.get(StorageQuota, tenant_id, with_for_update=lock or None)


async def save_quota(session: AsyncSession, tenant_id: str, max_bytes: int | None) -> None:
    if max_bytes is None:
        await session.execute(delete(StorageQuota).filter_by(tenant_id=tenant_id))
        return
    values = {"max_bytes": max_bytes, "used_bytes_bound": None}
    statement = insert(StorageQuota).values(tenant_id=tenant_id, **values)
    await session.execute(
        statement.on_conflict_do_update(index_elements=[StorageQuota.tenant_id], set_=values)
    )


async def sum_used_bytes(
    session: AsyncSession, tenant_id: str, completed_digests: Collection[str] = ()
) -> int:
    """Sum the tenant's originals, which several revisions can share, and the parts of its unfinished uploads.

    A fully received upload whose SHA-256 is in `completed_digests` has become an original, and is not counted.
    """
    base_ids = select(KnowledgeBase.id).filter_by(tenant_id=tenant_id)
    originals = (
        select(Revision.original_id, Revision.size)
        .join(File, File.id == Revision.file_id)
        .where(File.base_id.in_(base_ids))
        .distinct()
        .subquery()
    )
    is_completed = ResumableUpload.sha256.in_(completed_digests) & (
        ResumableUpload.received == ResumableUpload.size
    )
    uploads = select(func.sum(ResumableUpload.received)).where(
        ResumableUpload.base_id.in_(base_ids), ~is_completed
    )
    original_bytes = await session.scalar(select(func.sum(originals.c.size)))
    return int(original_bytes or 0) + int(await session.scalar(uploads) or 0)
