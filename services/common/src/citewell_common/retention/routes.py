"""Internal routes with which Control applies holds and erasures in each service."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_common.retention import service
from citewell_contracts.custody import ExpiryPreview
from citewell_contracts.retention import (
    DROP_HOLD,
    ERASE_PERSON,
    FENCE_PERSON,
    LOCATE_TARGET,
    PREVIEW_EXPIRY,
    REPLICATE_HOLD,
    TAKE_EXPIRY_RECORDS,
    AcknowledgedRecords,
    EraseRequest,
    ErasureReport,
    ExpiryRecordView,
    FenceRequest,
    HoldReplica,
    LocatedTarget,
    PreviewRequest,
    TargetReference,
)
from citewell_contracts.wire import ById, Nothing, Page

router = Router()


@router.handle_operation(LOCATE_TARGET)
async def locate_target(context: RequestContext, request: TargetReference) -> LocatedTarget:
    async with context.db.begin_transaction() as session:
        return await service.locate_target(context.app, session, context.caller.tenant_id, request)


@router.handle_operation(REPLICATE_HOLD)
async def replicate_hold(context: RequestContext, request: HoldReplica) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.replicate_hold(context.app, session, context.caller.tenant_id, request)
    return Nothing()


@router.handle_operation(DROP_HOLD)
async def drop_hold(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.drop_hold(session, request.id)
    return Nothing()


@router.handle_operation(PREVIEW_EXPIRY)
async def preview_expiry(context: RequestContext, request: PreviewRequest) -> Page[ExpiryPreview]:
    return await service.preview_expiry(context.app, request)


@router.handle_operation(TAKE_EXPIRY_RECORDS)
async def take_expiry_records(
    context: RequestContext, request: AcknowledgedRecords
) -> Page[ExpiryRecordView]:
    return await service.take_expiry_records(context.app, request)


@router.handle_operation(FENCE_PERSON)
async def fence_person(context: RequestContext, request: FenceRequest) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.fence_person(session, request)
    return Nothing()


@router.handle_operation(ERASE_PERSON)
async def erase_person(context: RequestContext, request: EraseRequest) -> ErasureReport:
    async with context.db.begin_transaction() as session:
        return await service.erase_person(context.app, session, request)
