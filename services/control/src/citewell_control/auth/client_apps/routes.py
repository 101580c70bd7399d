"""Routes for embedding applications."""

from fastapi import FastAPI

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control import identity as api
from citewell_contracts.wire import ById, Page, PageRequest
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.auth.client_apps import repository, service
from citewell_control.auth.client_apps.cors import EmbedCorsMiddleware
from citewell_control.models.credentials import EmbedApp
from citewell_control.repository import get_tenant_row

router = Router()


@router.register_app_hook
def add_cors_middleware(asgi_app: FastAPI) -> None:
    asgi_app.add_middleware(EmbedCorsMiddleware)


@router.handle_operation(api.CREATE_EMBED_APP)
async def create_app(context: RequestContext, request: api.NewEmbedApp) -> api.EmbedAppWithSecret:
    async with context.db.begin_transaction() as session:
        return await service.create_app(context, session, request, get_audit_recorder(context))


@router.handle_operation(api.LIST_EMBED_APPS)
async def list_apps(context: RequestContext, request: PageRequest) -> Page[api.EmbedAppView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_apps(session, context.caller.tenant_id, request)


@router.handle_operation(api.GET_EMBED_APP)
async def get_app(context: RequestContext, request: ById) -> api.EmbedAppView:
    async with context.db.begin_snapshot() as session:
        embed_app = await get_tenant_row(session, context.caller.tenant_id, EmbedApp, request.id)
    return api.EmbedAppView.model_validate(embed_app)


@router.handle_operation(api.CHANGE_EMBED_APP)
async def update_app(context: RequestContext, request: api.EmbedAppChanges) -> api.EmbedAppView:
    async with context.db.begin_transaction() as session:
        embed_app = await service.update_app(session, context.caller, request, get_audit_recorder(context))
    return api.EmbedAppView.model_validate(embed_app)


@router.handle_operation(api.REPLACE_EMBED_SECRET)
async def rotate_secret(context: RequestContext, request: ById) -> api.EmbedAppWithSecret:
    async with context.db.begin_transaction() as session:
        return await service.rotate_secret(context, session, request.id, get_audit_recorder(context))
