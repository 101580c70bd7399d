"""The job that suspends a disabled tenant's connectors, and resumes those of an enabled tenant."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_contracts.knowledge.connectors import RESUME_CONNECTORS, SUSPEND_CONNECTORS
from citewell_contracts.wire import Nothing
from citewell_control.models.tenants import Tenant

RECONCILE_CONNECTORS = JobKind("tenant.reconcile_connectors", JobPayload, max_attempts=None)

router = JobRouter()


async def enqueue_connector_reconciliation(session: AsyncSession, tenant_id: str) -> None:
    # The key serializes a tenant's jobs, so the last one sends the current state.
    await enqueue_job(session, RECONCILE_CONNECTORS, tenant_id, JobPayload(), key=tenant_id)


@router.handle_job(RECONCILE_CONNECTORS)
async def reconcile_connectors(job: RunningJob[JobPayload]) -> None:
    async with job.db.begin_snapshot() as session:
        is_disabled = (await session.get_one(Tenant, job.tenant_id)).disabled
    operation = SUSPEND_CONNECTORS if is_disabled else RESUME_CONNECTORS
    await job.app.service_client.send_request(operation, Nothing(), job.caller)
