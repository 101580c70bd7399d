"""Stores extracted memories, and lets their owner approve or undo them. Writes run in `lock_owner_transaction`."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Caller, Principal
from citewell_contracts.control import memories as api
from citewell_contracts.evidence import hash_text
from citewell_control.audit.service import AuditRecorder
from citewell_control.memories import repository, service, versions
from citewell_control.memories.outbox.service import enqueue_outbox_events
from citewell_control.models.memories import Memory, MemoryRequest


async def store_extraction(
    session: AsyncSession, caller: Caller, request: api.StoreExtraction, audit: AuditRecorder
) -> list[api.ExtractionChange]:
    """Store `request.items`, unless that was done before or an erase-all has happened since `request.id`."""
    owner, digest = caller.principal, hash_text(f"extraction\0{request.id}")
    is_erased = request.id <= (await repository.find_max_erased_id(session, owner) or "")
    if is_erased or await repository.find_request_record(session, owner, digest):
        return []
    if request.project_id:
        await service.authorize_project(session, caller, request.project_id)
    session.add(MemoryRequest(tenant_id=owner.tenant, owner=owner.key, request_digest=digest))
    changes = []
    for item in request.items:
        if memory := await _store_item(session, owner, request.project_id, item):
            await enqueue_outbox_events(session, Memory.id == memory.id)
            audit.record_change(session, {"id": memory.id})
            response = api.MemoryView.model_validate(memory)
            changes.append(
                api.ExtractionChange(action="UPDATED" if item.replaces else "ADDED", memory=response)
            )
    return changes


async def _store_item(
    session: AsyncSession, owner: Principal, project_id: str | None, item: api.ExtractedMemory
) -> Memory | None:
    """Return the memory that `item` adds or updates, or None if it is outdated or only restates a memory."""
    fields = {
        "content": item.content,
        "type": item.type,
        "valid_from": item.valid_from,
        "source": item.source.model_dump(mode="json"),
        "pending_review": True,
    }
    if item.replaces:
        memory = await repository.find_memory(session, owner, item.replaces.id, lock=True)
        # The item may repeat text that has been edited or deleted since the model read it.
        if (
            not memory
            or memory.revision != item.replaces.base_revision
            or item.valid_from < memory.valid_from
        ):
            return None
    else:
        memory = await repository.lock_duplicate(session, owner, item.content, item.type, project_id)
    if memory and memory.content == item.content:
        versions.restate_memory(memory, item.valid_from, await repository.get_transaction_time(session))
        await enqueue_outbox_events(session, Memory.id == memory.id)
        return None
    if memory:
        await versions.supersede_memory(session, memory, fields)
        return memory
    memory = Memory(tenant_id=owner.tenant, owner=owner.key, project_id=project_id, tags=[], **fields)
    session.add(memory)
    await session.flush()
    return memory


async def approve_memory(
    session: AsyncSession, owner: Principal, request: api.OfMemoryRevision, audit: AuditRecorder
) -> Memory:
    memory = await service.lock_memory_revision(session, owner, request)
    memory.pending_review = False
    audit.record_change(session, {"id": memory.id})
    return memory


async def undo_change(
    session: AsyncSession, owner: Principal, request: api.OfMemoryRevision, audit: AuditRecorder
) -> Memory | None:
    """Undo the memory's latest supersession. Delete an extracted memory that has none."""
    memory = await service.lock_memory_revision(session, owner, request)
    if await versions.undo_supersession(session, memory):
        await enqueue_outbox_events(session, Memory.id == memory.id)
        audit.record_change(session, {"id": memory.id})
        return memory
    if memory.source is None:
        raise api.NothingToUndo(
            "The memory has no history, and was not extracted. Edit or delete it instead."
        )
    await service.delete_memory(session, owner, memory.id, audit)
    return None
