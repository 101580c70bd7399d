"""Purges memories that an erasure has soft-deleted, or that were deleted or have expired."""

from datetime import timedelta

from sqlalchemy import exists, func
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.expiry import ExpiringData
from citewell_common.retention.hooks import RetentionHooks
from citewell_common.retention.policy import Erasure, RetentionScope
from citewell_contracts.retention import ErasureCounts
from citewell_control.memories import repository, service
from citewell_control.memories.outbox.repository import delete_obsolete_events
from citewell_control.memories.outbox.service import enqueue_outbox_events
from citewell_control.models.memories import (
    MEMORY_GROUP_RETENTION,
    MEMORY_HISTORY_RETENTION,
    MEMORY_RETENTION,
    Memory,
    MemoryEvent,
    MemoryGroup,
    MemoryRequest,
    SupersededMemory,
)

hooks = RetentionHooks()

# The minimum time for which a `requestId` is recognized, even if its memory was deleted.
_IDEMPOTENCY_WINDOW = timedelta(days=30)
_REQUEST_RETENTION = RetentionScope(MemoryRequest.created_at, principal_key=MemoryRequest.owner)
_EXPIRING_MEMORIES = hooks.register_expiry(
    ExpiringData("memories", MEMORY_RETENTION, [Memory.deleted_at.is_(None)])
)
_EXPIRING_HISTORY = hooks.register_expiry(ExpiringData("memory history", MEMORY_HISTORY_RETENTION))
_EXPIRING_GROUPS = hooks.register_expiry(ExpiringData("memory groups", MEMORY_GROUP_RETENTION))

hooks.register_eraser("memory groups", MemoryGroup)(MEMORY_GROUP_RETENTION.erase_rows)
hooks.register_eraser("memory request ids", MemoryRequest)(_REQUEST_RETENTION.erase_rows)


@hooks.register_eraser("memories", Memory, SupersededMemory)
async def erase_memories(session: AsyncSession, erasure: Erasure) -> ErasureCounts:
    conditions = (MEMORY_RETENTION.match_erasure(erasure), Memory.deleted_at.is_not(None))
    return ErasureCounts(
        removed=await MEMORY_RETENTION.delete_unheld_rows(session, *conditions),
        held=await MEMORY_RETENTION.count_rows(session, *conditions),
    )


@hooks.register_eraser("memory outbox", MemoryEvent)
async def erase_outbox(session: AsyncSession, erasure: Erasure) -> ErasureCounts:
    """Delete the events of erased memories. Knowledge has already removed the person's index entries."""
    removed_count = await delete_obsolete_events(session, erasure.principal_keys)
    # Knowledge was fenced after Control, so it also removed memories saved between the two fences.
    await enqueue_outbox_events(
        session, Memory.owner.in_(erasure.principal_keys), Memory.deleted_at.is_(None)
    )
    return ErasureCounts(removed=removed_count, derived=True)


@hooks.register_sweeper("memories", Memory, MemoryGroup, MemoryRequest)
async def sweep_memories(session: AsyncSession) -> None:
    await service.soft_delete_memories(session, Memory.expires_at <= func.now())
    await MEMORY_HISTORY_RETENTION.delete_unheld_rows(session, SupersededMemory.expires_at <= func.now())
    await _EXPIRING_HISTORY.delete_expired_rows(session)
    await _EXPIRING_MEMORIES.record_expired_rows(session)
    await service.soft_delete_memories(session, MEMORY_RETENTION.is_expired)
    # Fenced rows are skipped, so that the running erasure can count them for its receipt.
    await MEMORY_RETENTION.delete_unheld_rows(
        session, Memory.deleted_at.is_not(None), ~MEMORY_RETENTION.is_fenced
    )
    await MEMORY_GROUP_RETENTION.delete_unheld_rows(
        session, MemoryGroup.deleted_at.is_not(None), ~MEMORY_GROUP_RETENTION.is_fenced
    )
    has_memories = exists().where(Memory.group_id == MemoryGroup.id)
    await _EXPIRING_GROUPS.delete_expired_rows(session, ~has_memories)
    await repository.delete_detached_request_records(session, _IDEMPOTENCY_WINDOW)
