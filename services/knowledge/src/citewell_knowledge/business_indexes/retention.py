"""Erasure and retention hooks for the references that a person owns."""

from collections import defaultdict

from sqlalchemy import ColumnElement, Delete, Update, delete, select, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.expiry import ExpiringData
from citewell_common.retention.guards import lock_holds
from citewell_common.retention.hooks import RetentionHooks
from citewell_common.retention.policy import Erasure
from citewell_contracts.retention import ErasureCounts
from citewell_knowledge.index.writer import hide_segments, remove_sources
from citewell_knowledge.models.business_indexes import IS_LIVE, REFERENCE_RETENTION, StoredReference
from citewell_knowledge.models.index import CachedEmbedding, Segment

hooks = RetentionHooks()
_HOOK_NAME = "business references"
_EXPIRING_REFERENCES = hooks.register_expiry(ExpiringData(_HOOK_NAME, REFERENCE_RETENTION))


@hooks.register_eraser(_HOOK_NAME, StoredReference, Segment, CachedEmbedding)
async def erase_references(session: AsyncSession, erasure: Erasure) -> ErasureCounts:
    """Delete the person's references. Held ones are only excluded from search."""
    condition = REFERENCE_RETENTION.match_erasure(erasure)
    removed_count = await _purge_unheld_references(session, delete(StoredReference), condition)
    held_ids = select(StoredReference.id).where(condition)
    for index_id in sorted(
        await session.scalars(held_ids.with_only_columns(StoredReference.index_id).distinct())
    ):
        await hide_segments(session, index_id, Segment.source_id.in_(held_ids))
    return ErasureCounts(removed=removed_count, held=await REFERENCE_RETENTION.count_rows(session, condition))


@hooks.register_sweeper(_HOOK_NAME, StoredReference, Segment, CachedEmbedding)
async def sweep_references(session: AsyncSession) -> None:
    """Delete expired references, and clear the content of those that were removed under a now released hold."""
    await _EXPIRING_REFERENCES.record_expired_rows(session)
    await _purge_unheld_references(session, delete(StoredReference), REFERENCE_RETENTION.is_expired)
    clear_content = update(StoredReference).values(
        resolver_key="", attributes={}, audience=[], owner_key=None
    )
    await _purge_unheld_references(session, clear_content, ~IS_LIVE, StoredReference.owner_key.is_not(None))


async def _purge_unheld_references(
    session: AsyncSession, statement: Delete | Update, *conditions: ColumnElement[bool]
) -> int:
    """Run `statement` on the unheld references matching `conditions`, delete their segments, and count them."""
    await lock_holds(session)
    rows = await session.execute(
        statement.where(*conditions, ~REFERENCE_RETENTION.is_held).returning(
            StoredReference.index_id, StoredReference.id
        )
    )
    ids_by_index: dict[str, list[str]] = defaultdict(list)
    for index_id, reference_id in rows:
        ids_by_index[index_id].append(reference_id)
    for index_id in sorted(ids_by_index):
        await remove_sources(session, index_id, ids_by_index[index_id])
    return sum(map(len, ids_by_index.values()))
