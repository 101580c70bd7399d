"""HTTP handlers through which Control updates and searches the memory projection."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge import memories as api
from citewell_contracts.wire import Nothing
from citewell_knowledge.memories import service
from citewell_knowledge.memories.search import search_memories

router = Router()
router.handle_operation(api.SEARCH_MEMORIES)(search_memories)


@router.handle_operation(api.PROJECT_MEMORIES)
async def apply_events(context: RequestContext, request: api.MemoryEvents) -> Nothing:
    await service.apply_events(context, request)
    return Nothing()


@router.handle_operation(api.DROP_MEMORY_PROJECTION)
async def drop_projection(context: RequestContext, request: Nothing) -> Nothing:
    await service.drop_projection(context)
    return Nothing()
