"""Overwrites, restates and supersedes a locked memory. Only a supersession adds to its history."""

from datetime import datetime
from typing import Any

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.guards import format_person_target, is_held
from citewell_control.memories import repository
from citewell_control.models.memories import MEMORY_HISTORY_RETENTION, Memory, SupersededMemory

_HISTORY_FIELDS = (
    "content",
    "type",
    "tags",
    "group_id",
    "expires_at",
    "valid_from",
    "restated_at",
    "source",
    "pending_review",
)


async def overwrite_memory(
    session: AsyncSession, memory: Memory, fields: dict[str, Any], now: datetime
) -> None:
    """Apply `fields` as a new version. Under a hold, keep the previous version as a soft-deleted row."""
    changes = {name: value for name, value in fields.items() if getattr(memory, name) != value}
    if not changes:
        return
    if await is_held(session, format_person_target(memory.owner), created_at=memory.updated_at):
        previous_values = {
            column.key: getattr(memory, column.key)
            for column in Memory.__table__.columns
            if column.key != "id"
        }
        session.add(Memory(**previous_values | {"version_of": memory.id, "deleted_at": now}))
    for name, value in (changes | {"version": memory.version + 1, "updated_at": now}).items():
        setattr(memory, name, value)


def restate_memory(memory: Memory, stated_at: datetime | None, now: datetime) -> None:
    """Record that the content was stated again at `stated_at`, by default `now`. The revision stays the same."""
    # Retention periods start at `updated_at`.
    memory.updated_at = now
    if (stated_at := stated_at or now) > (memory.restated_at or memory.valid_from):
        memory.restated_at = stated_at


async def supersede_memory(session: AsyncSession, memory: Memory, fields: dict[str, Any]) -> None:
    """Apply `fields`. If the content differs, the statement that became true earlier goes into the history."""
    now = await repository.get_transaction_time(session)
    if fields["content"] == memory.content:
        await overwrite_memory(session, memory, fields, now)
        restate_memory(memory, fields.get("valid_from"), now)
        return
    defaults = {
        "valid_from": max(now, memory.valid_from),
        "restated_at": None,
        "source": None,
        "pending_review": False,
    }
    new_fields: dict[str, Any] = defaults | fields
    entry = {name: getattr(memory, name) for name in _HISTORY_FIELDS}
    if is_backdated := new_fields["valid_from"] < memory.valid_from:
        entry = {name: new_fields.get(name, value) for name, value in entry.items()}
        entry |= {"valid_until": memory.valid_from, "updated_at": now}
        # The history is purged with the memory, so a minimum retention must hold the memory for as long.
        memory.updated_at = now
        memory.version += 1
    else:
        entry |= {"valid_until": new_fields["valid_from"], "updated_at": memory.updated_at}
        await overwrite_memory(session, memory, new_fields, now)
    entry |= {"memory_id": memory.id, "memory_version": memory.version, "is_backdated": is_backdated}
    session.add(SupersededMemory(tenant_id=memory.tenant_id, owner=memory.owner, **entry))


async def undo_supersession(session: AsyncSession, memory: Memory) -> bool:
    """Undo the supersession that was written last, and return whether there was one."""
    entry = await repository.find_latest_history_entry(session, memory.id)
    if entry is None:
        return False
    if entry.is_backdated:
        await MEMORY_HISTORY_RETENTION.ensure_not_held(session, SupersededMemory.id == entry.id)
        # A repeated request must fail on its `baseRevision`, and not undo another supersession.
        memory.version += 1
    else:
        fields = {name: getattr(entry, name) for name in _HISTORY_FIELDS}
        if entry.group_id and not await repository.has_group(session, entry.group_id):
            fields["group_id"] = None
        await overwrite_memory(session, memory, fields, await repository.get_transaction_time(session))
    await session.delete(entry)
    return True
