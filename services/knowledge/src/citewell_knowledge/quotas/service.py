"""Reports and enforces storage quotas."""

from collections.abc import Collection
from datetime import UTC, datetime

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_contracts.knowledge.quotas import StorageQuotaExceeded, StorageQuotaView
from citewell_contracts.knowledge.webhooks import EventType
from citewell_knowledge.events import publish_tenant_event
from citewell_knowledge.quotas import repository


async def describe_quota(session: AsyncSession, tenant_id: str) -> StorageQuotaView:
    quota = await repository.find_quota(session, tenant_id)
    return StorageQuotaView(
        max_bytes=quota.max_bytes if quota else None,
        used_bytes=await repository.sum_used_bytes(session, tenant_id),
    )


async def charge_storage(
    app: AppContext,
    session: AsyncSession,
    tenant_id: str,
    stored_bytes: int = 0,
    *,
    announced_bytes: int = 0,
    digests: Collection[str] = (),
) -> None:
    """Raise `StorageQuotaExceeded` if the tenant exceeds its quota after this transaction.

    `stored_bytes` were added in `session`, as originals with the SHA-256 `digests` or as an upload's part.
    `announced_bytes` will follow later. Call this last: it locks the quota until the commit.
    """
    requested_bytes = stored_bytes + announced_bytes
    if not requested_bytes or not (quota := await repository.find_quota(session, tenant_id, lock=True)):
        return
    # The exact sum reads all of the tenant's revisions, so it is computed only when the bound does not suffice.
    if quota.used_bytes_bound is not None and quota.used_bytes_bound + requested_bytes <= quota.max_bytes:
        quota.used_bytes_bound += stored_bytes
        return
    used_bytes = await repository.sum_used_bytes(session, tenant_id, digests)
    if used_bytes + announced_bytes > quota.max_bytes:
        app.spawn_task(_publish_exhaustion(app, tenant_id, quota.max_bytes))
        raise StorageQuotaExceeded(
            f"Storing {requested_bytes:,} more bytes would exceed this tenant's storage quota: "
            f"{used_bytes - stored_bytes:,} of {quota.max_bytes:,} bytes are used. Deleted files count until "
            "they are purged. Purge files, or ask the operator to raise maxBytes."
        )
    quota.used_bytes_bound = used_bytes


async def _publish_exhaustion(app: AppContext, tenant_id: str, max_bytes: int) -> None:
    """Publish the event once a day. It needs its own transaction, because the refused one rolls back."""
    data, occurrence = {"quota": "storage", "limit": max_bytes}, f"storage {max_bytes} {datetime.now(UTC):%F}"
    async with app.db.begin_transaction() as session:
        await publish_tenant_event(session, tenant_id, EventType.QUOTA_EXHAUSTED, data, occurrence)
