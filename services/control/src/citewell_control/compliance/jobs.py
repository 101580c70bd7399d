"""The job kinds of holds and erasures, and the functions that enqueue them."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload, Queue


class HoldPayload(JobPayload):
    hold_id: str


class ErasurePayload(JobPayload):
    erasure_id: str


RECONCILE_HOLD = JobKind("hold.settle", HoldPayload, max_attempts=None, max_backoff_seconds=5)
RUN_ERASURE = JobKind(
    "erasure.run", ErasurePayload, Queue("erasure", 2), max_attempts=None, max_backoff_seconds=5
)


async def enqueue_hold_reconciliation(
    session: AsyncSession, tenant_id: str, hold_id: str, delay_seconds: float = 0
) -> None:
    await enqueue_job(
        session, RECONCILE_HOLD, tenant_id, HoldPayload(hold_id=hold_id), key=hold_id, delay=delay_seconds
    )


async def enqueue_erasure(
    session: AsyncSession, tenant_id: str, erasure_id: str, delay_seconds: float = 0
) -> None:
    payload = ErasurePayload(erasure_id=erasure_id)
    await enqueue_job(session, RUN_ERASURE, tenant_id, payload, key=erasure_id, delay=delay_seconds)
