"""HTTP handlers for resolvers and record search."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.runtime import resolvers as api
from citewell_contracts.wire import ById, Nothing, Page, PageRequest
from citewell_runtime.models.resolvers import Resolver
from citewell_runtime.resolvers import diagnosis, repository, service
from citewell_runtime.resolvers.records import RecordFinder

router = Router()
router.handle_operation(api.RUN_INDEX_TEST)(diagnosis.run_index_test)


def _to_response_with_secret(resolver: Resolver, secret: str) -> api.ResolverWithSecret:
    return api.ResolverWithSecret(**dict(api.ResolverView.model_validate(resolver)), secret=secret)


@router.handle_operation(api.CREATE_RESOLVER)
async def create_resolver(context: RequestContext, request: api.NewResolver) -> api.ResolverWithSecret:
    return _to_response_with_secret(*await service.create_resolver(context, request))


@router.handle_operation(api.LIST_RESOLVERS)
async def list_resolvers(context: RequestContext, request: PageRequest) -> Page[api.ResolverView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_resolvers(session, context.caller, request)


@router.handle_operation(api.CHANGE_RESOLVER)
async def update_resolver(context: RequestContext, request: api.ChangeResolver) -> api.ResolverView:
    async with context.db.begin_transaction() as session:
        resolver = await service.update_resolver(session, context.caller, request)
    return api.ResolverView.model_validate(resolver)


@router.handle_operation(api.MOVE_RESOLVER)
async def move_resolver(context: RequestContext, request: api.MoveResolver) -> api.ResolverView:
    async with context.db.begin_transaction() as session:
        resolver = await service.move_resolver(session, context.caller, request)
    return api.ResolverView.model_validate(resolver)


@router.handle_operation(api.REPLACE_RESOLVER_SECRET)
async def rotate_secret(context: RequestContext, request: ById) -> api.ResolverWithSecret:
    return _to_response_with_secret(*await service.rotate_secret(context, request.id))


@router.handle_operation(api.DELETE_RESOLVER)
async def delete_resolver(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.delete_resolver(session, context.caller, request.id)
    return Nothing()


@router.handle_operation(api.SEARCH_RECORDS)
async def search_records(context: RequestContext, request: api.SearchRecords) -> api.LiveRecords:
    finder = await RecordFinder.create_for_caller(context, through_agent=False)
    return await finder.search_records([request.id], request.query, request)
