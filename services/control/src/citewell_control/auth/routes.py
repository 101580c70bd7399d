"""Routes that describe and renew the current caller, and describe the tenant's identity provider."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.access import Caller
from citewell_contracts.control import identity as api
from citewell_contracts.control.sign_in import GET_IDENTITY_PROVIDER, IdentityProviderView
from citewell_contracts.wire import Nothing
from citewell_control.auth import identity_provider, service

router = Router()


@router.handle_operation(api.GET_ME)
async def describe_caller(context: RequestContext, request: Nothing) -> api.Me:
    async with context.db.begin_snapshot() as session:
        return await service.describe_caller(session, context.caller)


@router.handle_operation(GET_IDENTITY_PROVIDER)
async def describe_identity_provider(context: RequestContext, request: Nothing) -> IdentityProviderView:
    return await identity_provider.describe_identity_provider(context)


@router.handle_operation(api.RENEW_CALLER)
async def renew_caller(context: RequestContext, request: Nothing) -> Caller:
    return await service.renew_caller(context.db, context.caller)
