"""Internal routes with which Control reads each service's status and jobs."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_common.status import service
from citewell_contracts import status as api
from citewell_contracts.wire import ById, Nothing, Page

router = Router()


@router.handle_operation(api.GET_SERVICE_STATUS)
async def get_status(context: RequestContext, request: Nothing) -> api.ServiceStatus:
    return await service.get_status(
        context.app, context.caller, context.http_request.app.state.readiness_checks
    )


@router.handle_operation(api.LIST_SERVICE_JOBS)
async def list_jobs(context: RequestContext, request: api.JobFilter) -> Page[api.JobView]:
    return await service.list_jobs(context.app, context.caller, request)


@router.handle_operation(api.RETRY_SERVICE_JOB)
async def retry_job(context: RequestContext, request: ById) -> Nothing:
    await service.retry_job(context.app, context.caller, request.id)
    return Nothing()
