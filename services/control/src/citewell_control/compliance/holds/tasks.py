"""The jobs that finish placing or releasing a hold, and that audit what retention policies destroy."""

from citewell_common.jobs.kinds import JobPayload
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_control.compliance.holds import expiry, replication
from citewell_control.compliance.jobs import RECONCILE_HOLD, HoldPayload

router = JobRouter()


@router.handle_job(RECONCILE_HOLD)
async def reconcile_hold(job: RunningJob[HoldPayload]) -> None:
    await replication.reconcile_hold(job.app, job.payload.hold_id)


@router.run_periodically(15, "retention.audit")
async def audit_expired_data(job: RunningJob[JobPayload]) -> None:
    await expiry.audit_expired_data(job.app)
