"""Routes for listing, retrying and dismissing deletion intents."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge.upkeep import DISMISS_INTENT, LIST_INTENTS, RETRY_INTENT, IntentView
from citewell_contracts.wire import ById, Nothing, Page, PageRequest
from citewell_knowledge.garbage_collection import repository, service
from citewell_knowledge.storage.blobs import initialize_storage

router = Router()
router.register_startup_hook(initialize_storage)


@router.handle_operation(LIST_INTENTS)
async def list_intents(context: RequestContext, request: PageRequest) -> Page[IntentView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_intents(session, request)


@router.handle_operation(RETRY_INTENT)
async def retry_intent(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.retry_intent(session, request.id)
    return Nothing()


@router.handle_operation(DISMISS_INTENT)
async def dismiss_intent(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.dismiss_intent(session, request.id)
    return Nothing()
