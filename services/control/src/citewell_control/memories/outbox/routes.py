"""Routes with which an administrator inspects and retries the outbox, and rebuilds the memory index."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control import memories as api
from citewell_contracts.wire import Nothing
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.memories.outbox import service

router = Router()


@router.handle_operation(api.GET_MEMORY_OUTBOX)
async def get_outbox_state(context: RequestContext, request: Nothing) -> api.OutboxState:
    return await service.get_outbox_state(context)


@router.handle_operation(api.RETRY_MEMORY_OUTBOX)
async def retry_dead_events(context: RequestContext, request: Nothing) -> api.Queued:
    async with context.db.begin_transaction() as session:
        event_count = await service.retry_dead_events(session, context.caller, get_audit_recorder(context))
    return api.Queued(queued=event_count)


@router.handle_operation(api.REBUILD_MEMORY_PROJECTION)
async def rebuild_index(context: RequestContext, request: Nothing) -> api.Queued:
    async with context.db.begin_transaction() as session:
        memory_count = await service.enqueue_index_rebuild(
            session, context.caller, get_audit_recorder(context)
        )
    return api.Queued(queued=memory_count)
