"""Job handlers that sync catalog sources."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.kinds import JobPayload
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_contracts.problems import Problem
from citewell_gateway.catalog import repository
from citewell_gateway.catalog.sync import SYNC_SOURCE, SyncPayload, enqueue_sync, sync_source

router = JobRouter()

router.handle_job(SYNC_SOURCE)(sync_source)


@router.handle_failure(SYNC_SOURCE)
async def record_sync_failure(session: AsyncSession, job: RunningJob[SyncPayload], problem: Problem) -> None:
    detail = f"The published catalog is unchanged. {problem.detail}"
    await repository.mark_source_failed(session, job.payload.source_id, detail)


@router.run_periodically(3600, "catalog.daily")
async def enqueue_daily_syncs(job: RunningJob[JobPayload]) -> None:
    async with job.db.begin_transaction() as session:
        for source in await repository.lock_stale_daily_sources(session):
            await enqueue_sync(session, source)
