"""Creates, edits, deletes and exports memories, without purging data that a hold retains.

Writes run in `lock_owner_transaction`, which prevents races on semantic keys, request ids and revisions.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import and_, func
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.policy import Condition
from citewell_contracts.access import PLATFORM_DOMAIN, Caller, Principal, Role
from citewell_contracts.control import memories as api
from citewell_contracts.evidence import hash_text
from citewell_contracts.problems import InvalidRequest, NotFound, RevisionConflict
from citewell_contracts.wire import Page
from citewell_control.audit.service import AuditRecorder
from citewell_control.memories import groups, repository, versions
from citewell_control.memories.outbox.service import enqueue_outbox_events, enqueue_redaction
from citewell_control.models.memories import (
    MEMORY_HISTORY_RETENTION,
    MEMORY_RETENTION,
    Memory,
    MemoryGroup,
    MemoryRequest,
    SupersededMemory,
)
from citewell_control.models.tenants import Project

_NULLABLE_FIELDS = {"group_id", "semantic_key", "expires_at"}
# Allows for a client's clock and time zone.
_MAX_FUTURE_OFFSET = timedelta(days=1)


async def get_memory(
    session: AsyncSession, owner: Principal, memory_id: str, *, lock: bool = False
) -> Memory:
    memory = await repository.find_memory(session, owner, memory_id, lock=lock)
    if memory is None:
        raise api.MemoryNotFound(f"You have no memory {memory_id!r}. It may have expired or been deleted.")
    return memory


async def lock_memory_revision(
    session: AsyncSession, owner: Principal, request: api.OfMemoryRevision
) -> Memory:
    memory = await get_memory(session, owner, request.id, lock=True)
    if memory.revision != request.base_revision:
        raise RevisionConflict(
            "baseRevision is not the memory's current revision. Read the memory again, then edit that revision."
        )
    return memory


async def authorize_project(session: AsyncSession, caller: Caller, project_id: str) -> None:
    """Raise `NotFound` unless `caller` may view the project. Embed users have no roles, so they may use any."""
    project = await session.get(Project, project_id)
    if project and project.tenant_id == caller.tenant_id:
        is_embed_user = caller.principal.domain != PLATFORM_DOMAIN
        if is_embed_user or caller.get_access_scope(Role.VIEWER).contains_ownership(project.ownership):
            return
    raise NotFound(f"No accessible project has id {project_id!r}.")


async def create_memory(
    session: AsyncSession, caller: Caller, request: api.NewMemory, audit: AuditRecorder
) -> Memory:
    """Create a memory, unless it duplicates or supersedes one. A repeated `request_id` is idempotent."""
    # Stored digests of earlier releases do not include these fields.
    unset_fields = {name for name in ("valid_from", "supersedes") if getattr(request, name) is None}
    owner, body_digest = caller.principal, hash_text(request.model_dump_json(exclude=unset_fields))
    memory = None
    if request.request_id:
        memory = await _find_by_request_id(session, owner, request.request_id, body_digest)
    if memory is None:
        memory = await _upsert_memory(session, caller, request)
        if request.request_id:
            digests = {"request_digest": hash_text(request.request_id), "body_digest": body_digest}
            session.add(
                MemoryRequest(tenant_id=owner.tenant, owner=owner.key, memory_id=memory.id, **digests)
            )
    audit.record_change(session, {"id": memory.id})
    return memory


async def edit_memory(
    session: AsyncSession, owner: Principal, request: api.EditMemory, audit: AuditRecorder
) -> Memory:
    memory = await lock_memory_revision(session, owner, request)
    sent_fields = request.model_dump(by_alias=False, exclude_unset=True, exclude={"id", "base_revision"})
    fields = {
        name: value for name, value in sent_fields.items() if value is not None or name in _NULLABLE_FIELDS
    }
    await _validate_fields(session, owner, fields)
    await _check_key_is_free(session, owner, request.semantic_key, memory)
    if memory.source and fields.get("content", memory.content) != memory.content:
        # The quote may hold the very text that the edit removes.
        fields["source"] = memory.source | {"quote": None}
    if fields.get("valid_from", memory.valid_from) != memory.valid_from:
        fields["restated_at"] = None
    now = await repository.get_transaction_time(session)
    await versions.overwrite_memory(session, memory, fields | {"pending_review": False}, now)
    await enqueue_outbox_events(session, Memory.id == memory.id)
    audit.record_change(session, {"id": memory.id})
    return memory


async def delete_memory(
    session: AsyncSession, owner: Principal, memory_id: str, audit: AuditRecorder
) -> None:
    memory = await get_memory(session, owner, memory_id)
    await _delete_memories(session, Memory.id == memory.id)
    audit.record_change(session, {"id": memory.id})


async def list_history(
    session: AsyncSession, owner: Principal, request: api.ListMemoryHistory
) -> Page[api.MemoryHistoryEntry]:
    await get_memory(session, owner, request.id)
    return await repository.list_history(session, request)


async def delete_history(
    session: AsyncSession, owner: Principal, memory_id: str, audit: AuditRecorder
) -> None:
    is_in_history = SupersededMemory.memory_id == (await get_memory(session, owner, memory_id)).id
    await MEMORY_HISTORY_RETENTION.ensure_not_held(session, is_in_history)
    await MEMORY_HISTORY_RETENTION.delete_unheld_rows(session, is_in_history)
    audit.record_change(session, {"id": memory_id})


async def delete_all_memories(session: AsyncSession, owner: Principal, audit: AuditRecorder) -> int:
    """Delete all memories and groups of `owner`, and return the number of memories."""
    await repository.record_erasure(session, owner.key)
    # Even if no memory is left, answers may have been derived from those that were deleted earlier.
    await enqueue_redaction(session, owner.tenant, owner.key)
    deleted_count = await _delete_memories(session, Memory.owner == owner.key)
    await repository.delete_groups(session, MemoryGroup.owner == owner.key)
    audit.record_change(session)
    return deleted_count


async def check_memories(
    session: AsyncSession, owner: Principal, request: api.MemoryIds
) -> api.MemoryRevisions:
    memories = await repository.list_memories_by_id(session, owner, request.ids)
    revisions, content_ids = {memory.id: memory.revision for memory in memories}, set(request.content_ids)
    max_erased_id = await repository.find_max_erased_id(session, owner) or ""
    return api.MemoryRevisions(
        revisions=revisions,
        contents={memory.id: memory.content for memory in memories if memory.id in content_ids},
        erased_ids=[
            memory_id
            for memory_id in request.ids
            if memory_id not in revisions and memory_id <= max_erased_id
        ],
    )


async def export_memories(session: AsyncSession, owner: Principal) -> api.MemoryExport:
    memory_groups = await repository.list_all_groups(session, owner)
    memories = await repository.list_all_memories(session, owner)
    history = await repository.list_all_history(session, owner)
    return api.MemoryExport.model_validate(
        {"exported_at": datetime.now(UTC), "groups": memory_groups, "items": memories, "history": history}
    )


async def soft_delete_memories(session: AsyncSession, *conditions: Condition) -> int:
    """Remove the matching memories from every list and recall, keep their rows, and return their count."""
    deleted_count = await repository.mark_memories_deleted(session, *conditions)
    if deleted_count:
        # now() is constant within a transaction, so it identifies the rows that this transaction deleted.
        is_newly_deleted = (Memory.deleted_at == func.now()) & Memory.version_of.is_(None)
        await enqueue_outbox_events(session, is_newly_deleted, is_deletion=True)
        await repository.detach_request_records(session, is_newly_deleted)
    return deleted_count


async def _delete_memories(session: AsyncSession, *conditions: Condition) -> int:
    """Soft-delete the matching memories, and purge those that no hold retains."""
    deleted_count = await soft_delete_memories(session, *conditions)
    await MEMORY_RETENTION.delete_unheld_rows(session, *conditions, Memory.deleted_at.is_not(None))
    return deleted_count


async def _upsert_memory(session: AsyncSession, caller: Caller, request: api.NewMemory) -> Memory:
    owner = caller.principal
    omitted_fields = {"request_id", "supersedes", *([] if request.valid_from else ["valid_from"])}
    fields = request.model_dump(by_alias=False, exclude=omitted_fields)
    if request.project_id:
        await authorize_project(session, caller, request.project_id)
    await _validate_fields(session, owner, fields)
    memory: Memory | None
    if request.supersedes:
        memory = await get_memory(session, owner, request.supersedes, lock=True)
        if request.project_id not in (None, memory.project_id):
            raise InvalidRequest("projectId differs from that of the memory in `supersedes`. Omit it.")
        await _check_key_is_free(session, owner, request.semantic_key, memory)
        sent_names = request.model_fields_set - {"project_id"}
        await versions.supersede_memory(
            session, memory, {name: fields[name] for name in sent_names & fields.keys()}
        )
    elif memory := await _lock_by_semantic_key(session, owner, request.semantic_key, request.project_id):
        await versions.supersede_memory(session, memory, fields)
    # Under two keys, the same content states two things.
    elif memory := await repository.lock_duplicate(
        session,
        owner,
        request.content,
        request.type,
        request.project_id,
        must_lack_key=bool(request.semantic_key),
    ):
        now = await repository.get_transaction_time(session)
        await versions.overwrite_memory(session, memory, _merge_duplicate_fields(memory, request), now)
        versions.restate_memory(memory, request.valid_from, now)
    else:
        memory = Memory(tenant_id=owner.tenant, owner=owner.key, **fields)
        session.add(memory)
        await session.flush()
    await enqueue_outbox_events(session, Memory.id == memory.id)
    return memory


def _merge_duplicate_fields(memory: Memory, request: api.NewMemory) -> dict[str, Any]:
    """Return the fields with which `memory` also stands for `request`, so that neither loses a label or lifetime."""
    tags = list(dict.fromkeys([*memory.tags, *request.tags]))
    if len(tags) > api.MAX_TAGS:
        raise InvalidRequest(
            f"The memory {memory.id!r} has this content, and would have more than {api.MAX_TAGS} tags. Edit it."
        )
    return {
        "tags": tags,
        "group_id": request.group_id or memory.group_id,
        "semantic_key": request.semantic_key or memory.semantic_key,
        "expires_at": request.expires_at and memory.expires_at and max(request.expires_at, memory.expires_at),
        "valid_from": max(request.valid_from or memory.valid_from, memory.valid_from),
    }


async def _find_by_request_id(
    session: AsyncSession, owner: Principal, request_id: str, body_digest: str
) -> Memory | None:
    request_record = await repository.find_request_record(session, owner, hash_text(request_id))
    if request_record is None:
        return None
    memory = await repository.find_memory(session, owner, request_record.memory_id)
    if memory is None:
        raise api.RequestIdReused("This requestId created a memory that no longer exists. Use a new id.")
    if request_record.body_digest != body_digest:
        raise api.RequestIdReused("This requestId was used with a different request body. Use a new id.")
    return memory


async def _validate_fields(session: AsyncSession, owner: Principal, fields: dict[str, Any]) -> None:
    if fields.get("group_id"):
        await groups.get_group(session, owner, fields["group_id"])
    if fields.get("expires_at") and fields["expires_at"] <= datetime.now(UTC):
        raise InvalidRequest("expiresAt is in the past. Set a future time, or omit it.")
    if fields.get("valid_from") and fields["valid_from"] > datetime.now(UTC) + _MAX_FUTURE_OFFSET:
        raise InvalidRequest("validFrom is in the future. Set the time at which it became true, or omit it.")


async def _check_key_is_free(
    session: AsyncSession, owner: Principal, semantic_key: str | None, memory: Memory
) -> None:
    if await _lock_by_semantic_key(session, owner, semantic_key, memory.project_id) not in (None, memory):
        raise api.SemanticKeyTaken(
            "Another of your memories has this semanticKey. Edit or delete that memory."
        )


async def _lock_by_semantic_key(
    session: AsyncSession, owner: Principal, semantic_key: str | None, project_id: str | None
) -> Memory | None:
    """Lock and return the memory with `semantic_key`. An expired one is deleted, which frees the key."""
    if semantic_key is None:
        return None
    has_key = and_(
        Memory.owner == owner.key, Memory.semantic_key == semantic_key, Memory.project_id == project_id
    )
    await _delete_memories(session, has_key, Memory.expires_at <= func.now())
    return await repository.lock_memory(session, has_key)
