"""The job that runs every retention sweeper."""

from citewell_common.jobs.kinds import JobPayload
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_common.retention import service

router = JobRouter()


@router.run_periodically(60, "retention.sweep")
@router.handle_job(service.SWEEP_RETENTION)
async def sweep_retention(job: RunningJob[JobPayload]) -> None:
    await service.run_sweepers(job.app)
