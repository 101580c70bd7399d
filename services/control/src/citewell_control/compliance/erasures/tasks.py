"""The erasure job. One pass fences the person in all services, then erases in each, with Control last."""

import time

from sqlalchemy import func
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.kinds import RetryLater
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_common.retention import service as retention_service
from citewell_common.retention.guards import lock_holds
from citewell_contracts.control.erasures import ErasureState
from citewell_contracts.operations import ServiceName, bind_to_service
from citewell_contracts.retention import ERASE_PERSON, FENCE_PERSON, EraseRequest, ErasureReport, FenceRequest
from citewell_control.audit.service import record_event
from citewell_control.compliance.broadcast import PEER_SERVICES, broadcast_request
from citewell_control.compliance.erasures import service
from citewell_control.compliance.erasures.receipts import build_receipt_lines
from citewell_control.compliance.holds.repository import find_shortest_min_seconds, has_unreplicated_order
from citewell_control.compliance.jobs import RUN_ERASURE, ErasurePayload, enqueue_erasure
from citewell_control.models.compliance import ErasureOrder

router = JobRouter()

_REPLICATION_POLL_SECONDS = 0.5
_MAX_RETRY_DELAY_SECONDS = 3600


@router.handle_job(RUN_ERASURE)
async def run_erasure(job: RunningJob[ErasurePayload]) -> None:
    async with job.db.begin_transaction() as session:
        order = await _load_order(session, job)
    if order.state == ErasureState.COMPLETED:
        return
    if not order.fenced:
        # `start_erasure` has already fenced Control, unless the order was added to a restored backup.
        async with job.db.begin_transaction() as session:
            await service.apply_local_fence(session, order)
        fence_request = FenceRequest(principals=order.principals, at=time.time())
        await broadcast_request(job.app, job.tenant_id, FENCE_PERSON, fence_request)
    order = await _begin_pass(job)
    request = EraseRequest(id=order.id, principals=order.principals)
    for service_name in PEER_SERVICES:
        if service_name in order.waiting_for:
            report = await job.app.service_client.send_request(
                bind_to_service(service_name, ERASE_PERSON), request, job.caller
            )
            async with job.db.begin_transaction() as session:
                _record_report(await _load_order(session, job), service_name, report)
    async with job.db.begin_transaction() as session:
        report = await retention_service.erase_person(job.app, session, request)
        order = await _load_order(session, job)
        _record_report(order, ServiceName.CONTROL, report)
        await job.mark_finished(session)
        await _finish_pass(session, job, order)


async def _load_order(session: AsyncSession, job: RunningJob[ErasurePayload]) -> ErasureOrder:
    await job.confirm_lease(session)
    return await session.get_one(ErasureOrder, job.payload.erasure_id)


async def _begin_pass(job: RunningJob[ErasurePayload]) -> ErasureOrder:
    """Mark the order as destructive once all earlier holds are replicated. A later hold is too late."""
    async with job.db.begin_transaction() as session:
        await lock_holds(session)
        order = await _load_order(session, job)
        order.fenced = True
        has_pending_hold = await has_unreplicated_order(session, job.tenant_id)
        if not has_pending_hold:
            order.state, order.destructive = ErasureState.RUNNING, True
            order.waiting_for = order.waiting_for or list(ServiceName)
    if has_pending_hold:
        raise RetryLater(_REPLICATION_POLL_SECONDS)
    return order


def _record_report(order: ErasureOrder, service_name: ServiceName, report: ErasureReport) -> None:
    counts_by_eraser = {eraser_name: counts.model_dump() for eraser_name, counts in report.by_data.items()}
    order.counts_by_service = order.counts_by_service | {service_name.value: counts_by_eraser}
    order.waiting_for = [name for name in order.waiting_for if name != service_name]


async def _finish_pass(session: AsyncSession, job: RunningJob[ErasurePayload], order: ErasureOrder) -> None:
    """Complete the order or, if any rows are held, enqueue another pass."""
    lines = build_receipt_lines(order)
    if not any(line.held for line in lines):
        order.state, order.completed_at = ErasureState.COMPLETED, func.now()
        record_event(session, job.caller, "erasure.complete", {"id": order.id})
        return
    order.state = ErasureState.HELD
    order.destructive = any(line.removed and not line.derived for line in lines)
    # Releasing a hold enqueues this job, but the end of a minimum retention time must be polled for.
    min_seconds = await find_shortest_min_seconds(session, job.tenant_id)
    delay_seconds = (
        min(max(min_seconds / 10, 1), _MAX_RETRY_DELAY_SECONDS) if min_seconds else _MAX_RETRY_DELAY_SECONDS
    )
    await enqueue_erasure(session, job.tenant_id, order.id, delay_seconds)
