"""The periodic job that purges deleted and expired summaries."""

from citewell_common.jobs.kinds import JobPayload
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_common.retention.guards import lock_holds
from citewell_knowledge.files.lifecycle import get_restore_period
from citewell_knowledge.summaries.repository import EXPIRING_SUMMARIES, match_purgeable_summaries
from citewell_knowledge.summaries.service import purge_summaries

router = JobRouter()


@router.run_periodically(60, "summaries.expire")
async def purge_expired_summaries(job: RunningJob[JobPayload]) -> None:
    async with job.db.begin_transaction() as session:
        await lock_holds(session)
        await EXPIRING_SUMMARIES.record_expired_rows(session)
        await purge_summaries(job.app, session, match_purgeable_summaries(get_restore_period(job.app)))
