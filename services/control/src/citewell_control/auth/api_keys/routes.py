"""Routes for API keys."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control import identity as api
from citewell_contracts.wire import Page
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.auth.api_keys import repository, service

router = Router()


@router.handle_operation(api.CREATE_KEY)
async def create_key(context: RequestContext, request: api.NewKey) -> api.CreatedKey:
    return await service.create_key(context, request, get_audit_recorder(context))


@router.handle_operation(api.LIST_KEYS)
async def list_keys(context: RequestContext, request: api.ListKeys) -> Page[api.KeyView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_keys(session, context.caller, request)
