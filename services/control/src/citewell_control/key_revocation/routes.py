"""Routes that revoke an API key, and preview the effect of revoking it as leaked."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control import identity as api
from citewell_contracts.wire import Nothing
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.auth.api_keys.service import revoke_key as revoke_unleaked_key
from citewell_control.key_revocation import service

router = Router()


@router.handle_operation(api.PREVIEW_KEY_LEAK)
async def preview_leak(context: RequestContext, request: api.OfLeakedKey) -> api.LeakPreview:
    async with context.db.begin_snapshot() as session:
        return await service.preview_leak(session, context.caller, request)


@router.handle_operation(api.REVOKE_KEY)
async def revoke_key(context: RequestContext, request: api.RevokeKey) -> Nothing:
    if request.leaked:
        await service.revoke_leaked_key(context, request, get_audit_recorder(context))
    else:
        async with context.db.begin_transaction() as session:
            await revoke_unleaked_key(session, context.caller, request, get_audit_recorder(context))
    return Nothing()
