"""Queries on the `job` table for status reports."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, case, func, select, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_common.jobs.models import Job
from citewell_contracts.access import Caller, Right
from citewell_contracts.status import JobFilter, JobState
from citewell_contracts.wire import Page

_IS_RUNNING = Job.leased & (Job.run_at > func.now())
_JOB_STATE = case(
    (Job.dead, "DEAD"), (_IS_RUNNING, "RUNNING"), (Job.last_error.is_not(None), "RETRYING"), else_="WAITING"
)
_STALL_THRESHOLD = timedelta(seconds=30)


def _match_visible_jobs(caller: Caller) -> ColumnElement[bool]:
    """Match the jobs of the caller's tenant and, with INSTALLATION_MANAGE, failing periodic jobs."""
    is_tenant_job = Job.tenant_id == caller.tenant_id
    if Right.INSTALLATION_MANAGE not in caller.rights:
        return is_tenant_job
    return is_tenant_job | ((Job.tenant_id == "") & Job.last_error.is_not(None))


async def count_jobs_by_state(session: AsyncSession, caller: Caller) -> dict[JobState, int]:
    statement = select(_JOB_STATE.label("state"), func.count()).where(_match_visible_jobs(caller))
    return dict((await session.execute(statement.group_by("state"))).all())


async def is_worker_stalled(session: AsyncSession) -> bool:
    """Return whether a job is overdue by more than `_STALL_THRESHOLD` while no job is running."""
    is_overdue = ~Job.dead & (Job.run_at < func.now() - _STALL_THRESHOLD)
    return bool(await session.scalar(select(func.bool_or(is_overdue) & ~func.bool_or(_IS_RUNNING))))


async def list_jobs(session: AsyncSession, caller: Caller, request: JobFilter) -> Page[Job]:
    statement = select(Job).where(_match_visible_jobs(caller))
    if request.state:
        statement = statement.where(_JOB_STATE.in_([request.state]))
    return await paginate_query(session, statement, Job.id, request, lambda job: job)


async def get_job_states(session: AsyncSession, job_ids: Sequence[str]) -> dict[str, JobState]:
    return dict((await session.execute(select(Job.id, _JOB_STATE).where(Job.id.in_(job_ids)))).all())


async def reschedule_failed_job(session: AsyncSession, caller: Caller, job_id: str) -> str | None:
    """Make a dead or retrying job due now, and return its queue. Return None if there is no such job."""
    statement = update(Job).where(
        _match_visible_jobs(caller), Job.id == job_id, _JOB_STATE.in_(("DEAD", "RETRYING"))
    )
    return await session.scalar(
        statement.values(dead=False, attempts=0, run_at=func.now()).returning(Job.queue)
    )
