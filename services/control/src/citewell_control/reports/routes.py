"""Routes for failed work, the users of a model, and the users of an application."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control import reports as api
from citewell_contracts.reports import FindSubjects, ModelDependents
from citewell_contracts.wire import ById, Nothing
from citewell_control.reports import service

router = Router()


@router.handle_operation(api.LIST_FAILURES)
async def list_failures(context: RequestContext, request: Nothing) -> api.FailureReport:
    return await service.list_failures(context)


@router.handle_operation(api.LIST_MODEL_DEPENDENTS)
async def list_model_dependents(context: RequestContext, request: ById) -> ModelDependents:
    return await service.list_model_dependents(context, request.id)


@router.handle_operation(api.LIST_APPLICATION_USERS)
async def list_application_users(context: RequestContext, request: FindSubjects) -> api.ApplicationUsers:
    return await service.list_application_users(context, request)
