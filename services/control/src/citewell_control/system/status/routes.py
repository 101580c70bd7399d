"""Routes for the installation's status and jobs."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control import status as api
from citewell_contracts.wire import Nothing
from citewell_control.system.status import service

router = Router()


@router.handle_operation(api.GET_STATUS)
async def get_status(context: RequestContext, request: Nothing) -> api.InstallationStatus:
    return await service.get_status(context, context.http_request.app.state.readiness_checks)


@router.handle_operation(api.LIST_JOBS)
async def list_jobs(context: RequestContext, request: api.ListJobs) -> api.JobPage:
    return await service.list_jobs(context, request)


@router.handle_operation(api.RETRY_JOB)
async def retry_job(context: RequestContext, request: api.OneJob) -> Nothing:
    await service.retry_job(context, request.service, request.id)
    return Nothing()
