"""Reports a service's dependency checks and jobs, and retries failed jobs."""

from collections.abc import Mapping

from citewell_common.context import AppContext
from citewell_common.http.health import run_checks
from citewell_common.http.router import Hook
from citewell_common.status import repository
from citewell_contracts import status as api
from citewell_contracts.access import Caller
from citewell_contracts.problems import NotFound
from citewell_contracts.wire import Page


async def get_status(
    app: AppContext, caller: Caller, readiness_checks: Mapping[str, Hook]
) -> api.ServiceStatus:
    checks = await run_checks(app, readiness_checks)
    job_counts: dict[api.JobState, int] = {}
    if checks["database"] == "OK":
        async with app.db.begin_snapshot() as session:
            job_counts = await repository.count_jobs_by_state(session, caller)
            checks["worker"] = "DOWN" if await repository.is_worker_stalled(session) else "OK"
    state = "DEGRADED" if "DOWN" in checks.values() else "OK"
    return api.ServiceStatus(service=app.name, state=state, checks=checks, jobs=job_counts)


async def list_jobs(app: AppContext, caller: Caller, request: api.JobFilter) -> Page[api.JobView]:
    async with app.db.begin_snapshot() as session:
        page = await repository.list_jobs(session, caller, request)
        states = await repository.get_job_states(session, [job.id for job in page.items])
    items = [
        api.JobView.model_validate({**vars(job), "service": app.name, "state": states[job.id]})
        for job in page.items
    ]
    return Page(items=items, next_cursor=page.next_cursor)


async def retry_job(app: AppContext, caller: Caller, job_id: str) -> None:
    caller.require_tenant_admin()
    async with app.db.begin_transaction() as session:
        queue_name = await repository.reschedule_failed_job(session, caller, job_id)
    if queue_name is None:
        raise NotFound(f"No dead or retrying job has id {job_id!r}. It may be running or have finished.")
    app.db.notify_queue(queue_name)
