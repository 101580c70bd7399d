"""The periodic job that applies each knowledge base's `hitLogDays`."""

from citewell_common.jobs.kinds import JobPayload
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_knowledge.analytics.repository import delete_expired_entries

router = JobRouter()


@router.run_periodically(3600, "hits.retention")
async def apply_retention(job: RunningJob[JobPayload]) -> None:
    async with job.db.begin_transaction() as session:
        await delete_expired_entries(session)
