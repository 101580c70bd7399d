"""Aggregates the status and the jobs of Control and the other services."""

from collections.abc import Mapping

from citewell_common.context import CallerContext
from citewell_common.db.pagination import encode_cursor
from citewell_common.http.router import Hook
from citewell_common.status import service as local_status
from citewell_contracts.control import status as api
from citewell_contracts.operations import ServiceName, bind_to_service
from citewell_contracts.status import (
    GET_SERVICE_STATUS,
    LIST_SERVICE_JOBS,
    RETRY_SERVICE_JOB,
    JobFilter,
    ServiceStatus,
)
from citewell_contracts.wire import ById, Nothing
from citewell_control.forwarding import query_services


async def get_status(context: CallerContext, readiness_checks: Mapping[str, Hook]) -> api.InstallationStatus:
    """Return the status of every service. `readiness_checks` are Control's own."""
    responses = await query_services(
        context,
        list(ServiceName),
        GET_SERVICE_STATUS,
        Nothing(),
        lambda: local_status.get_status(context.app, context.caller, readiness_checks),
    )
    statuses = [status or ServiceStatus(service=name, state="DOWN") for name, status in responses.items()]
    return api.InstallationStatus(healthy=all(status.state == "OK" for status in statuses), services=statuses)


async def list_jobs(context: CallerContext, request: api.ListJobs) -> api.JobPage:
    """Merge the services' pages. Job ids sort by creation time in every service, so one cursor fits all."""
    job_filter = JobFilter(cursor=request.cursor, limit=request.limit, state=request.state)
    responses = await query_services(
        context,
        [request.service] if request.service else list(ServiceName),
        LIST_SERVICE_JOBS,
        job_filter,
        lambda: local_status.list_jobs(context.app, context.caller, job_filter),
    )
    pages = [page for page in responses.values() if page]
    jobs = sorted((job for page in pages for job in page.items), key=lambda job: job.id)
    page_jobs = jobs[: request.limit]
    has_next_page = len(jobs) > len(page_jobs) or any(page.next_cursor for page in pages)
    return api.JobPage(
        items=page_jobs,
        next_cursor=encode_cursor(page_jobs[-1].id) if has_next_page else None,
        unreachable=[name for name, page in responses.items() if page is None],
    )


async def retry_job(context: CallerContext, service_name: ServiceName, job_id: str) -> None:
    if service_name is ServiceName.CONTROL:
        await local_status.retry_job(context.app, context.caller, job_id)
    else:
        await context.send_request(bind_to_service(service_name, RETRY_SERVICE_JOB), ById(id=job_id))
