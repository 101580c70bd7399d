"""HTTP handlers for business indexes, reference sync and candidate search."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.business import BatchResult, Manifest
from citewell_contracts.knowledge import business as api
from citewell_contracts.wire import ById, Nothing, Page, PageRequest
from citewell_knowledge.business_indexes import search, service, sync

router = Router()
router.handle_operation(api.CREATE_INDEX)(service.create_index)
router.handle_operation(api.FIND_REFERENCES)(search.search_references)
router.handle_operation(api.LOOK_UP_REFERENCES)(search.get_references)


@router.handle_operation(api.LIST_INDEXES)
async def list_indexes(context: RequestContext, request: PageRequest) -> Page[api.IndexView]:
    async with context.db.begin_snapshot() as session:
        return await service.list_indexes(session, context, request)


@router.handle_operation(api.GET_INDEX)
async def get_index(context: RequestContext, request: ById) -> api.IndexView:
    async with context.db.begin_snapshot() as session:
        return await service.get_index(session, context, request.id)


@router.handle_operation(api.DELETE_INDEX)
async def delete_index(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.delete_index(session, context, request.id)
    return Nothing()


@router.handle_operation(api.APPLY_BATCH)
async def apply_batch(context: RequestContext, request: api.ApplyBatch) -> BatchResult:
    async with context.db.begin_transaction() as session:
        return await sync.apply_batch(session, context, request)


@router.handle_operation(api.READ_MANIFEST)
async def read_manifest(context: RequestContext, request: api.ReadManifest) -> Manifest:
    async with context.db.begin_snapshot() as session:
        return await sync.read_manifest(session, context, request)
