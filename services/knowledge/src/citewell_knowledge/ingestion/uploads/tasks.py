"""The periodic job that deletes expired resumable uploads and records of refused uploads."""

from citewell_common.jobs.kinds import JobPayload
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_knowledge.ingestion.refusals import delete_expired_refusals
from citewell_knowledge.ingestion.uploads.repository import IS_EXPIRED
from citewell_knowledge.ingestion.uploads.service import delete_uploads

router = JobRouter()


@router.run_periodically(600, "uploads.expire")
async def delete_expired_uploads(job: RunningJob[JobPayload]) -> None:
    async with job.db.begin_transaction() as session:
        await delete_uploads(job.app, session, IS_EXPIRED)
        await delete_expired_refusals(session)
