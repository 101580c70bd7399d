"""Routes for the memories and memory groups of platform users, embed users and agents."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_common.retention.guards import lock_owner_transaction
from citewell_contracts.control import memories as api
from citewell_contracts.wire import ById, Nothing, Page, PageRequest
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.memories import extractions, groups, recall, repository, service

router = Router()


@router.handle_operation(api.RECALL_MEMORIES)
@router.handle_operation(api.EMBED_RECALL_MEMORIES)
@router.handle_operation(api.AGENT_RECALL)
async def recall_memories(context: RequestContext, request: api.Recall) -> api.Recalled:
    return await recall.recall_memories(context, request)


@router.handle_operation(api.CREATE_MEMORY)
@router.handle_operation(api.EMBED_CREATE_MEMORY)
@router.handle_operation(api.AGENT_SAVE)
async def create_memory(context: RequestContext, request: api.NewMemory) -> api.MemoryView:
    async with lock_owner_transaction(context, context.caller.principal.key) as session:
        memory = await service.create_memory(session, context.caller, request, get_audit_recorder(context))
        return api.MemoryView.model_validate(memory)


@router.handle_operation(api.LIST_MEMORIES)
@router.handle_operation(api.EMBED_LIST_MEMORIES)
async def list_memories(context: RequestContext, request: api.ListMemories) -> Page[api.MemoryView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_memories(session, context.caller.principal, request)


@router.handle_operation(api.GET_MEMORY)
@router.handle_operation(api.EMBED_GET_MEMORY)
async def get_memory(context: RequestContext, request: ById) -> api.MemoryView:
    async with context.db.begin_snapshot() as session:
        memory = await service.get_memory(session, context.caller.principal, request.id)
    return api.MemoryView.model_validate(memory)


@router.handle_operation(api.EDIT_MEMORY)
@router.handle_operation(api.EMBED_EDIT_MEMORY)
async def edit_memory(context: RequestContext, request: api.EditMemory) -> api.MemoryView:
    owner = context.caller.principal
    async with lock_owner_transaction(context, owner.key) as session:
        memory = await service.edit_memory(session, owner, request, get_audit_recorder(context))
        return api.MemoryView.model_validate(memory)


@router.handle_operation(api.DELETE_MEMORY)
@router.handle_operation(api.EMBED_DELETE_MEMORY)
async def delete_memory(context: RequestContext, request: ById) -> Nothing:
    owner = context.caller.principal
    async with lock_owner_transaction(context, owner.key) as session:
        await service.delete_memory(session, owner, request.id, get_audit_recorder(context))
    return Nothing()


@router.handle_operation(api.LIST_MEMORY_HISTORY)
@router.handle_operation(api.EMBED_LIST_MEMORY_HISTORY)
async def list_history(
    context: RequestContext, request: api.ListMemoryHistory
) -> Page[api.MemoryHistoryEntry]:
    async with context.db.begin_snapshot() as session:
        return await service.list_history(session, context.caller.principal, request)


@router.handle_operation(api.DELETE_MEMORY_HISTORY)
@router.handle_operation(api.EMBED_DELETE_MEMORY_HISTORY)
async def delete_history(context: RequestContext, request: ById) -> Nothing:
    owner = context.caller.principal
    async with lock_owner_transaction(context, owner.key) as session:
        await service.delete_history(session, owner, request.id, get_audit_recorder(context))
    return Nothing()


@router.handle_operation(api.STORE_EXTRACTION)
async def store_extraction(
    context: RequestContext, request: api.StoreExtraction
) -> Page[api.ExtractionChange]:
    caller = context.caller
    async with lock_owner_transaction(context, caller.principal.key) as session:
        return Page(
            items=await extractions.store_extraction(session, caller, request, get_audit_recorder(context))
        )


@router.handle_operation(api.APPROVE_MEMORY)
@router.handle_operation(api.EMBED_APPROVE_MEMORY)
async def approve_memory(context: RequestContext, request: api.OfMemoryRevision) -> api.MemoryView:
    owner = context.caller.principal
    async with lock_owner_transaction(context, owner.key) as session:
        memory = await extractions.approve_memory(session, owner, request, get_audit_recorder(context))
        return api.MemoryView.model_validate(memory)


@router.handle_operation(api.UNDO_MEMORY_CHANGE)
@router.handle_operation(api.EMBED_UNDO_MEMORY_CHANGE)
async def undo_change(context: RequestContext, request: api.OfMemoryRevision) -> api.UndoResult:
    owner = context.caller.principal
    async with lock_owner_transaction(context, owner.key) as session:
        memory = await extractions.undo_change(session, owner, request, get_audit_recorder(context))
        return api.UndoResult.model_validate({"memory": memory})


@router.handle_operation(api.ERASE_ALL_MEMORIES)
@router.handle_operation(api.EMBED_ERASE_ALL_MEMORIES)
async def delete_all_memories(context: RequestContext, request: api.EraseAll) -> api.ErasedAll:
    owner = context.caller.principal
    async with lock_owner_transaction(context, owner.key) as session:
        deleted_count = await service.delete_all_memories(session, owner, get_audit_recorder(context))
    return api.ErasedAll(erased=deleted_count)


@router.handle_operation(api.EXPORT_MEMORIES)
@router.handle_operation(api.EMBED_EXPORT_MEMORIES)
async def export_memories(context: RequestContext, request: Nothing) -> api.MemoryExport:
    async with context.db.begin_snapshot() as session:
        return await service.export_memories(session, context.caller.principal)


@router.handle_operation(api.CHECK_MEMORIES)
async def check_memories(context: RequestContext, request: api.MemoryIds) -> api.MemoryRevisions:
    async with context.db.begin_snapshot() as session:
        return await service.check_memories(session, context.caller.principal, request)


@router.handle_operation(api.CREATE_MEMORY_GROUP)
@router.handle_operation(api.EMBED_CREATE_MEMORY_GROUP)
async def create_group(context: RequestContext, request: api.NewGroup) -> api.MemoryGroupView:
    owner = context.caller.principal
    async with lock_owner_transaction(context, owner.key) as session:
        group = groups.create_group(session, owner, request.name)
    return api.MemoryGroupView.model_validate(group)


@router.handle_operation(api.LIST_MEMORY_GROUPS)
@router.handle_operation(api.EMBED_LIST_MEMORY_GROUPS)
async def list_groups(context: RequestContext, request: PageRequest) -> Page[api.MemoryGroupView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_groups(session, context.caller.principal, request)


@router.handle_operation(api.RENAME_MEMORY_GROUP)
@router.handle_operation(api.EMBED_RENAME_MEMORY_GROUP)
async def rename_group(context: RequestContext, request: api.RenameGroup) -> api.MemoryGroupView:
    owner = context.caller.principal
    async with lock_owner_transaction(context, owner.key) as session:
        group = await groups.rename_group(session, owner, request.id, request.name)
        return api.MemoryGroupView.model_validate(group)


@router.handle_operation(api.DELETE_MEMORY_GROUP)
@router.handle_operation(api.EMBED_DELETE_MEMORY_GROUP)
async def delete_group(context: RequestContext, request: ById) -> Nothing:
    owner = context.caller.principal
    async with lock_owner_transaction(context, owner.key) as session:
        await groups.delete_group(session, owner, request.id)
    return Nothing()
