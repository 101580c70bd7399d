"""The job handlers of the memory outbox."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.kinds import JobPayload, RetryLater
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_contracts.knowledge.memories import DROP_MEMORY_PROJECTION
from citewell_contracts.problems import Problem
from citewell_contracts.runtime.redaction import REDACT_MEMORIES, MemoryOwner
from citewell_contracts.wire import Nothing
from citewell_control.memories.outbox import repository, service
from citewell_control.memories.outbox.jobs import DELIVER_EVENTS, NOTIFY_RUNTIME, REBUILD_INDEX, OwnerPayload
from citewell_control.models.memories import Memory

router = JobRouter()


@router.handle_job(DELIVER_EVENTS)
async def deliver_events(job: RunningJob[OwnerPayload]) -> None:
    if await service.deliver_batch(job.app, job.tenant_id, job.payload.owner):
        # Requeue after each batch, so that one owner's backlog cannot starve other owners.
        raise RetryLater


@router.handle_failure(DELIVER_EVENTS)
async def record_delivery_failure(
    session: AsyncSession, job: RunningJob[OwnerPayload], problem: Problem
) -> None:
    await repository.mark_events_dead(
        session, job.payload.owner, job.attempts, f"{problem.code}: {problem.detail}"
    )


@router.handle_job(NOTIFY_RUNTIME)
async def notify_runtime(job: RunningJob[OwnerPayload]) -> None:
    """Make Runtime redact the owner's deleted memories."""
    await job.app.service_client.send_request(
        REDACT_MEMORIES, MemoryOwner(owner=job.payload.owner), job.caller
    )


@router.handle_job(REBUILD_INDEX)
async def rebuild_index(job: RunningJob[JobPayload]) -> None:
    await job.app.service_client.send_request(DROP_MEMORY_PROJECTION, Nothing(), job.caller)
    async with job.db.begin_transaction() as session:
        await service.enqueue_outbox_events(
            session, Memory.tenant_id == job.tenant_id, Memory.deleted_at.is_(None)
        )
        await job.mark_finished(session)
