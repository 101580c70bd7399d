"""Queries for memories, memory groups and idempotency records."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Select, delete, exists, func, or_, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.database import Database
from citewell_common.db.pagination import paginate_query
from citewell_common.retention.policy import Condition
from citewell_contracts.access import Principal
from citewell_contracts.control import memories as api
from citewell_contracts.wire import Page, PageRequest, generate_id
from citewell_control.models.memories import (
    MEMORY_GROUP_RETENTION,
    Memory,
    MemoryErasure,
    MemoryGroup,
    MemoryRequest,
    SupersededMemory,
)
from citewell_control.repository import match_substring

_RECALL_COLUMNS = (
    "id",
    "content",
    "type",
    "tags",
    "project_id",
    "group_id",
    "semantic_key",
    "expires_at",
    "version",
    "created_at",
    "updated_at",
    "valid_from",
    "restated_at",
    "source",
    "pending_review",
)
_RECALL_SQL = f"""
SELECT {", ".join(_RECALL_COLUMNS)} FROM memory
WHERE owner = %s AND id = ANY(%s) AND deleted_at IS NULL AND (expires_at IS NULL OR expires_at > now())
  AND (project_id IS NULL OR project_id = %s)
"""


def _select_memories(owner: Principal) -> Select[Memory]:
    return select(Memory).where(Memory.is_visible_to(owner))


async def find_memory(
    session: AsyncSession, owner: Principal, memory_id: str | None, *, lock: bool = False
) -> Memory | None:
    statement = select(Memory).where(Memory.id == memory_id, Memory.is_visible_to(owner))
    return await session.scalar(statement.with_for_update() if lock else statement)


async def list_memories(
    session: AsyncSession, owner: Principal, request: api.ListMemories
) -> Page[api.MemoryView]:
    filters = request.model_dump(
        by_alias=False, include={"type", "group_id", "project_id", "pending_review"}, exclude_none=True
    )
    statement = _select_memories(owner).filter_by(**filters)
    if request.tag:
        statement = statement.where(Memory.tags.contains([request.tag]))
    if request.expires_before:
        statement = statement.where(Memory.expires_at < request.expires_before)
    if request.query:
        statement = statement.where(match_substring(request.query, Memory.content))
    return await paginate_query(
        session, statement, Memory.id, request, api.MemoryView.model_validate, descending=True
    )


async def list_all_memories(session: AsyncSession, owner: Principal) -> list[Memory]:
    return list(await session.scalars(_select_memories(owner).order_by(Memory.id)))


async def list_memories_by_id(
    session: AsyncSession, owner: Principal, memory_ids: Iterable[str]
) -> list[Memory]:
    return list(await session.scalars(_select_memories(owner).where(Memory.id.in_(memory_ids))))


async def record_erasure(session: AsyncSession, owner_key: str) -> None:
    """Mark all past and current memories of `owner_key` as erased. Call it before they are purged."""
    # A replica whose clock is ahead may have generated a higher id.
    max_stored_id = select(func.max(Memory.id)).filter_by(owner=owner_key).scalar_subquery()
    statement = insert(MemoryErasure).values(
        owner=owner_key, max_memory_id=func.greatest(max_stored_id, generate_id())
    )
    max_memory_id = func.greatest(MemoryErasure.max_memory_id, statement.excluded.max_memory_id)
    await session.execute(
        statement.on_conflict_do_update(index_elements=["owner"], set_={"max_memory_id": max_memory_id})
    )


async def find_max_erased_id(session: AsyncSession, owner: Principal) -> str | None:
    return await session.scalar(select(MemoryErasure.max_memory_id).filter_by(owner=owner.key))


async def fetch_recall_rows(
    db: Database, owner: Principal, memory_ids: list[str], project_id: str | None
) -> dict[str, dict[str, Any]]:
    """Load the visible memories among `memory_ids` that are personal or in `project_id`, keyed by id."""
    rows = await db.fetch_rows(_RECALL_SQL, [owner.key, memory_ids, project_id])
    return {row[0]: dict(zip(_RECALL_COLUMNS, row, strict=True)) for row in rows}


async def count_tenant_memories(session: AsyncSession, tenant_id: str) -> int:
    statement = select(func.count()).where(Memory.tenant_id == tenant_id, Memory.deleted_at.is_(None))
    return await session.scalar(statement) or 0


async def lock_memory(session: AsyncSession, condition: Condition) -> Memory | None:
    """Lock and return the undeleted memory that matches `condition`."""
    return await session.scalar(
        select(Memory).where(condition, Memory.deleted_at.is_(None)).with_for_update()
    )


async def lock_duplicate(
    session: AsyncSession,
    owner: Principal,
    content: str,
    memory_type: str,
    project_id: str | None,
    *,
    must_lack_key: bool = False,
) -> Memory | None:
    """Lock and return the owner's oldest memory with this content, type and project."""
    statement = _select_memories(owner).filter_by(content=content, type=memory_type, project_id=project_id)
    if must_lack_key:
        statement = statement.filter_by(semantic_key=None)
    return await session.scalar(statement.order_by(Memory.id).limit(1).with_for_update())


def _select_history() -> Select[SupersededMemory]:
    expires_at = SupersededMemory.expires_at
    return select(SupersededMemory).where(or_(expires_at.is_(None), expires_at > func.now()))


async def list_history(session: AsyncSession, request: api.ListMemoryHistory) -> Page[api.MemoryHistoryEntry]:
    statement = _select_history().filter_by(memory_id=request.id)
    return await paginate_query(
        session,
        statement,
        SupersededMemory.id,
        request,
        api.MemoryHistoryEntry.model_validate,
        descending=True,
    )


async def list_all_history(session: AsyncSession, owner: Principal) -> list[SupersededMemory]:
    statement = _select_history().join(Memory).where(Memory.is_visible_to(owner))
    return list(await session.scalars(statement.order_by(SupersededMemory.id)))


async def find_latest_history_entry(session: AsyncSession, memory_id: str) -> SupersededMemory | None:
    statement = _select_history().filter_by(memory_id=memory_id)
    return await session.scalar(statement.order_by(SupersededMemory.memory_version.desc()).limit(1))


async def get_transaction_time(session: AsyncSession) -> datetime:
    return (await session.execute(select(func.now()))).scalar_one()


async def mark_memories_deleted(session: AsyncSession, *conditions: Condition) -> int:
    """Set `deleted_at` to the transaction time on the undeleted matches, and return their count."""
    statement = update(Memory).where(*conditions, Memory.deleted_at.is_(None)).values(deleted_at=func.now())
    return (await (await session.connection()).execute(statement)).rowcount


async def find_request_record(
    session: AsyncSession, owner: Principal, request_digest: str
) -> MemoryRequest | None:
    return await session.scalar(
        select(MemoryRequest).where(
            MemoryRequest.owner == owner.key, MemoryRequest.request_digest == request_digest
        )
    )


async def detach_request_records(session: AsyncSession, memory_condition: Condition) -> None:
    """Clear `memory_id` and `body_digest` in the idempotency records of the matching memories."""
    memory_ids = select(Memory.id).where(memory_condition)
    statement = update(MemoryRequest).where(MemoryRequest.memory_id.in_(memory_ids))
    await session.execute(statement.values(memory_id=None, body_digest=None))


async def delete_detached_request_records(session: AsyncSession, min_age: timedelta) -> None:
    await session.execute(
        delete(MemoryRequest).where(
            MemoryRequest.memory_id.is_(None), MemoryRequest.created_at < func.now() - min_age
        )
    )


def _select_groups(owner: Principal) -> Select[MemoryGroup]:
    return select(MemoryGroup).where(MemoryGroup.owner == owner.key, MemoryGroup.deleted_at.is_(None))


async def list_groups(
    session: AsyncSession, owner: Principal, request: PageRequest
) -> Page[api.MemoryGroupView]:
    return await paginate_query(
        session, _select_groups(owner), MemoryGroup.id, request, api.MemoryGroupView.model_validate
    )


async def has_group(session: AsyncSession, group_id: str) -> bool:
    is_match = exists().where(MemoryGroup.id == group_id, MemoryGroup.deleted_at.is_(None))
    return bool(await session.scalar(select(is_match)))


async def list_all_groups(session: AsyncSession, owner: Principal) -> list[MemoryGroup]:
    return list(await session.scalars(_select_groups(owner).order_by(MemoryGroup.id)))


async def detach_group_memories(session: AsyncSession, group: MemoryGroup) -> None:
    conditions = (Memory.owner == group.owner, Memory.group_id == group.id, Memory.deleted_at.is_(None))
    await session.execute(update(Memory).where(*conditions).values(group_id=None))


async def mark_groups_deleted(session: AsyncSession, condition: Condition) -> None:
    await session.execute(update(MemoryGroup).where(condition).values(deleted_at=func.now()))


async def delete_groups(session: AsyncSession, condition: Condition) -> None:
    """Soft-delete the groups that match `condition`, and purge those that no hold retains."""
    await mark_groups_deleted(session, condition)
    await MEMORY_GROUP_RETENTION.delete_unheld_rows(session, condition)
