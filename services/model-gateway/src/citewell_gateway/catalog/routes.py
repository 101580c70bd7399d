"""HTTP handlers for model templates and catalog sources."""

from citewell_common.context import AppContext
from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.gateway import templates
from citewell_contracts.gateway.templates import (
    ListTemplates,
    NewSource,
    SourceView,
    SyncRequest,
    TemplateView,
)
from citewell_contracts.wire import ById, Nothing, Page, PageRequest
from citewell_gateway.catalog import repository, service

router = Router()


@router.register_startup_hook
async def publish_built_in_templates(app: AppContext) -> None:
    async with app.db.begin_transaction() as session:
        await service.publish_built_in_templates(session)


@router.handle_operation(templates.LIST_TEMPLATES)
async def list_templates(context: RequestContext, request: ListTemplates) -> Page[TemplateView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_templates(session, context.caller.tenant_id, request)


@router.handle_operation(templates.ADD_CATALOG_SOURCE)
async def create_source(context: RequestContext, request: NewSource) -> SourceView:
    return SourceView.model_validate(await service.create_source(context, request))


@router.handle_operation(templates.LIST_CATALOG_SOURCES)
async def list_sources(context: RequestContext, request: PageRequest) -> Page[SourceView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_sources(session, context.caller.tenant_id, request)


@router.handle_operation(templates.GET_CATALOG_SOURCE)
async def get_source(context: RequestContext, request: ById) -> SourceView:
    async with context.db.begin_snapshot() as session:
        return SourceView.model_validate(
            await repository.get_source(session, context.caller.tenant_id, request.id)
        )


@router.handle_operation(templates.DELETE_CATALOG_SOURCE)
async def delete_source(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.delete_source(session, context.caller.tenant_id, request.id)
    return Nothing()


@router.handle_operation(templates.SYNC_CATALOG)
async def request_sync(context: RequestContext, request: SyncRequest) -> SourceView:
    async with context.db.begin_transaction() as session:
        source = await service.request_sync(session, context.caller.tenant_id, request)
    return SourceView.model_validate(source)
