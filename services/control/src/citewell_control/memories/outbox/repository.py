"""Queries on the `memory_event` table."""

from typing import NamedTuple

from sqlalchemy import Text, and_, cast, delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.database import Database
from citewell_common.retention.policy import Condition
from citewell_contracts.access import Principal
from citewell_control.memories.outbox.jobs import REBUILD_INDEX
from citewell_control.models.memories import Memory, MemoryEvent

_MAX_LISTED_DEAD_EVENTS = 100
_BACKLOG_SQL = f"""
SELECT EXISTS (SELECT FROM memory_event WHERE owner = %s),
       EXISTS (SELECT FROM job WHERE queue = '{REBUILD_INDEX.queue.name}' AND tenant_id = %s AND NOT dead
               AND kind = '{REBUILD_INDEX.name}')
"""


class Backlog(NamedTuple):
    # The owner has undelivered events.
    has_events: bool
    # A job that rebuilds the tenant's index is pending or running.
    is_rebuilding: bool


async def get_backlog(db: Database, owner: Principal) -> Backlog:
    [row] = await db.fetch_rows(_BACKLOG_SQL, [owner.key, owner.tenant])
    return Backlog(*row)


async def upsert_events(session: AsyncSession, *memory_conditions: Condition) -> set[tuple[str, str]]:
    """Upsert an event for each matching memory, and return the distinct pairs of tenant id and owner key."""
    await session.flush()
    memories = select(Memory.id, cast(func.gen_random_uuid(), Text), Memory.tenant_id, Memory.owner)
    insert_statement = insert(MemoryEvent).from_select(
        ["memory_id", "id", "tenant_id", "owner"], memories.where(*memory_conditions).order_by(Memory.id)
    )
    upsert_statement = insert_statement.on_conflict_do_update(
        index_elements=["memory_id"], set_={"id": insert_statement.excluded.id, "last_error": None}
    )
    rows = await session.execute(upsert_statement.returning(MemoryEvent.tenant_id, MemoryEvent.owner))
    return {(tenant_id, owner_key) for tenant_id, owner_key in rows}


async def list_pending_events(
    session: AsyncSession, owner_key: str, limit: int
) -> list[tuple[MemoryEvent, Memory | None]]:
    """List the owner's events, newest memory first, each with its memory or None if that is deleted."""
    join_condition = and_(Memory.id == MemoryEvent.memory_id, Memory.deleted_at.is_(None))
    statement = (
        select(MemoryEvent, Memory).outerjoin(Memory, join_condition).where(MemoryEvent.owner == owner_key)
    )
    rows = await session.execute(statement.order_by(MemoryEvent.memory_id.desc()).limit(limit))
    return [(event, memory) for event, memory in rows]


async def delete_delivered_events(session: AsyncSession, event_ids: list[str]) -> None:
    # A locked event is skipped, since another transaction is replacing or deleting it.
    unlocked_ids = (
        select(MemoryEvent.id).where(MemoryEvent.id.in_(event_ids)).with_for_update(skip_locked=True)
    )
    await session.execute(delete(MemoryEvent).where(MemoryEvent.id.in_(unlocked_ids)))


async def delete_obsolete_events(session: AsyncSession, owner_keys: list[str]) -> int:
    """Delete the events of `owner_keys` whose memory is deleted, and return their count."""
    has_memory = exists().where(Memory.id == MemoryEvent.memory_id, Memory.deleted_at.is_(None))
    statement = delete(MemoryEvent).where(MemoryEvent.owner.in_(owner_keys), ~has_memory)
    return (await (await session.connection()).execute(statement)).rowcount


async def mark_events_dead(session: AsyncSession, owner_key: str, attempts: int, last_error: str) -> None:
    statement = update(MemoryEvent).where(MemoryEvent.owner == owner_key)
    await session.execute(statement.values(attempts=attempts, last_error=last_error))


async def reset_dead_events(session: AsyncSession, tenant_id: str) -> list[str]:
    """Clear `last_error` of the tenant's dead events, and return one owner key per event."""
    statement = update(MemoryEvent).where(
        MemoryEvent.tenant_id == tenant_id, MemoryEvent.last_error.is_not(None)
    )
    return list(await session.scalars(statement.values(last_error=None).returning(MemoryEvent.owner)))


async def count_events(session: AsyncSession, tenant_id: str) -> int:
    tenant_events = select(MemoryEvent).where(MemoryEvent.tenant_id == tenant_id).subquery()
    return await session.scalar(select(func.count()).select_from(tenant_events)) or 0


async def list_dead_events(session: AsyncSession, tenant_id: str) -> list[MemoryEvent]:
    statement = select(MemoryEvent).where(
        MemoryEvent.tenant_id == tenant_id, MemoryEvent.last_error.is_not(None)
    )
    return list(
        await session.scalars(statement.order_by(MemoryEvent.created_at).limit(_MAX_LISTED_DEAD_EVENTS))
    )
