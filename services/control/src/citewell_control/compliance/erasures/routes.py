"""Routes that start erasures and return their receipts."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control import erasures as api
from citewell_contracts.wire import ById, Page, PageRequest
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.compliance.erasures import repository, service
from citewell_control.compliance.erasures.receipts import build_receipt

router = Router()


@router.handle_operation(api.START_ERASURE)
async def start_erasure(context: RequestContext, request: api.NewErasure) -> api.Receipt:
    async with context.db.begin_transaction() as session:
        order = await service.start_erasure(
            session, context.caller.tenant_id, request.person, get_audit_recorder(context)
        )
    return build_receipt(order)


@router.handle_operation(api.LIST_ERASURES)
async def list_erasures(context: RequestContext, request: PageRequest) -> Page[api.Receipt]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_orders(session, context.caller.tenant_id, request)


@router.handle_operation(api.GET_ERASURE)
async def get_erasure(context: RequestContext, request: ById) -> api.Receipt:
    async with context.db.begin_snapshot() as session:
        return await service.get_receipt(session, context.caller.tenant_id, request.id)
