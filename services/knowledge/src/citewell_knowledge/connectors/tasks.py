"""The job that executes a run, and the periodic job that starts the runs that are due."""

from contextlib import suppress

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.kinds import JobPayload
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_contracts.problems import Problem
from citewell_knowledge.connectors import repository, scheduling
from citewell_knowledge.connectors.sync.runner import execute_run
from citewell_knowledge.connectors.sync.state import RunEnded, lock_run

router = JobRouter()


@router.run_periodically(5, "connectors.schedule")
async def start_due_runs(job: RunningJob[JobPayload]) -> None:
    async with job.db.begin_transaction() as session:
        for connector, tenant_id in await repository.lock_due_connectors(session):
            await scheduling.start_run(session, tenant_id, connector)


@router.handle_job(scheduling.RUN_JOB)
async def run_connector(job: RunningJob[scheduling.RunPayload]) -> None:
    with suppress(RunEnded):
        await execute_run(job)


@router.handle_failure(scheduling.RUN_JOB)
async def record_failure(
    session: AsyncSession, job: RunningJob[scheduling.RunPayload], problem: Problem
) -> None:
    with suppress(RunEnded):
        locked = await lock_run(session, job)
        await scheduling.fail_run(session, locked.connector, locked.run, problem)
