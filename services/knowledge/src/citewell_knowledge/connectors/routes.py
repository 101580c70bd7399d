"""HTTP handlers for connectors, their runs and their identities."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge import connectors as api
from citewell_contracts.knowledge.files import PageInBase
from citewell_contracts.wire import Nothing, Page
from citewell_knowledge.connectors import connection_test, repository, service
from citewell_knowledge.connectors.responses import build_connector_response, to_run_response
from citewell_knowledge.knowledge_bases.authorization import build_scope

router = Router()


@router.handle_operation(api.CREATE_CONNECTOR)
async def create_connector(context: RequestContext, request: api.NewConnector) -> api.ConnectorView:
    return await service.create_connector(build_scope(context, request.kb_code), request)


@router.handle_operation(api.TEST_CONNECTOR)
async def check_connection(context: RequestContext, request: api.ConnectionTest) -> api.ConnectionTestResult:
    return await connection_test.check_connection(build_scope(context, request.kb_code), request)


@router.handle_operation(api.LIST_CONNECTORS)
async def list_connectors(context: RequestContext, request: PageInBase) -> Page[api.ConnectorView]:
    async with context.db.begin_snapshot() as session:
        return await service.list_connectors(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.GET_CONNECTOR)
async def get_connector(context: RequestContext, request: api.InConnector) -> api.ConnectorView:
    async with context.db.begin_snapshot() as session:
        connector = await service.get_connector(session, build_scope(context, request.kb_code), request.id)
        return await build_connector_response(session, connector)


@router.handle_operation(api.CHANGE_CONNECTOR)
async def update_connector(context: RequestContext, request: api.ChangeConnector) -> api.ConnectorView:
    return await service.update_connector(build_scope(context, request.kb_code), request)


@router.handle_operation(api.DELETE_CONNECTOR)
async def delete_connector(context: RequestContext, request: api.DeleteConnector) -> Nothing:
    await service.delete_connector(build_scope(context, request.kb_code), request)
    return Nothing()


@router.handle_operation(api.START_RUN)
async def start_run(context: RequestContext, request: api.StartRun) -> api.RunView:
    async with context.db.begin_transaction() as session:
        return await service.start_run(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.LIST_RUNS)
async def list_runs(context: RequestContext, request: api.PageInConnector) -> Page[api.RunView]:
    async with context.db.begin_snapshot() as session:
        return await service.list_runs(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.GET_RUN)
async def get_run(context: RequestContext, request: api.InRun) -> api.RunView:
    async with context.db.begin_snapshot() as session:
        return to_run_response(await service.get_run(session, build_scope(context, request.kb_code), request))


@router.handle_operation(api.LIST_RUN_ERRORS)
async def list_run_errors(context: RequestContext, request: api.PageInRun) -> Page[api.RunErrorView]:
    async with context.db.begin_snapshot() as session:
        run = await service.get_run(session, build_scope(context, request.kb_code), request)
        return await repository.list_run_errors(session, run.id, request)


@router.handle_operation(api.LIST_IDENTITIES)
async def list_identities(context: RequestContext, request: api.ListIdentities) -> Page[api.IdentityView]:
    async with context.db.begin_snapshot() as session:
        return await service.list_identities(session, build_scope(context, request.kb_code), request)


@router.handle_operation(api.LINK_IDENTITIES)
async def link_identities(context: RequestContext, request: api.LinkIdentities) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.link_identities(session, build_scope(context, request.kb_code), request)
    return Nothing()


@router.handle_operation(api.SUSPEND_CONNECTORS)
async def suspend_connectors(context: RequestContext, request: Nothing) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.suspend_connectors(session, context.caller.tenant_id)
    return Nothing()


@router.handle_operation(api.RESUME_CONNECTORS)
async def resume_connectors(context: RequestContext, request: Nothing) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.resume_connectors(session, context.caller.tenant_id)
    return Nothing()
