"""Routes for legal holds and retention policies."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control import holds as api
from citewell_contracts.wire import ById, Nothing, Page, PageRequest
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.compliance.holds import repository, service

router = Router()


async def create_hold(context: RequestContext, request: api.NewHold) -> api.HoldView:
    return await service.create_hold(context, request, get_audit_recorder(context))


# Not stacked as decorators, since the two operations have different request types.
router.handle_operation(api.PLACE_HOLD)(create_hold)
router.handle_operation(api.SET_RETENTION)(create_hold)
router.handle_operation(api.PREVIEW_RETENTION)(service.preview_policy)


@router.handle_operation(api.LIST_HOLDS)
@router.handle_operation(api.LIST_RETENTION)
async def list_holds(context: RequestContext, request: PageRequest) -> Page[api.HoldView]:
    is_legal_hold = context.operation == api.LIST_HOLDS
    async with context.db.begin_snapshot() as session:
        return await repository.list_orders(
            session, context.caller.tenant_id, request, is_legal_hold=is_legal_hold
        )


@router.handle_operation(api.RELEASE_HOLD)
@router.handle_operation(api.REMOVE_RETENTION)
async def release_hold(context: RequestContext, request: ById) -> Nothing:
    is_legal_hold = context.operation == api.RELEASE_HOLD
    await service.release_hold(context, request.id, get_audit_recorder(context), is_legal_hold=is_legal_hold)
    return Nothing()
