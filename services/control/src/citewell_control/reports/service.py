"""Authorizes reports, and merges the services' parts of them."""

import asyncio

from citewell_common.context import CallerContext
from citewell_contracts import reports
from citewell_contracts.access import Right
from citewell_contracts.control import reports as api
from citewell_contracts.control.people import PERSON_RIGHTS
from citewell_contracts.gateway.instances import GET_INSTANCE
from citewell_contracts.operations import ServiceName, bind_to_service
from citewell_contracts.wire import ById, Nothing
from citewell_control.auth.permissions import require_any_right
from citewell_control.forwarding import query_services
from citewell_control.models.credentials import EmbedApp
from citewell_control.reports import repository
from citewell_control.repository import get_tenant_row


async def list_failures(context: CallerContext) -> api.FailureReport:
    pages = await query_services(
        context, [ServiceName.KNOWLEDGE, ServiceName.GATEWAY], reports.LIST_SERVICE_FAILURES, Nothing()
    )
    failures = [failure for page in pages.values() if page for failure in page.items]
    async with context.db.begin_snapshot() as session:
        if count := await repository.count_failed_deliveries(session, context.caller.tenant_id):
            failures.append(reports.ReportedFailure(kind=reports.FailureKind.MEMORY_DELIVERY, count=count))
    return api.FailureReport(
        items=failures, unreachable=[name for name, page in pages.items() if page is None]
    )


async def list_model_dependents(context: CallerContext, instance_id: str) -> reports.ModelDependents:
    """Raise if a service is down, since an incomplete list would suggest that the model can be deleted."""
    require_any_right(context.caller, [Right.MODEL_MANAGE, Right.INSTALLATION_MANAGE])
    request = ById(id=instance_id)
    await context.send_request(GET_INSTANCE, request)
    parts = await asyncio.gather(
        *(
            context.send_request(bind_to_service(name, reports.FIND_DEPENDENTS), request)
            for name in (ServiceName.RUNTIME, ServiceName.KNOWLEDGE)
        )
    )
    return reports.ModelDependents(
        items=[item for part in parts for item in part.items],
        hidden_count=sum(part.hidden_count for part in parts),
        used_by_memories=any(part.used_by_memories for part in parts),
    )


async def list_application_users(
    context: CallerContext, request: reports.FindSubjects
) -> api.ApplicationUsers:
    """List the users who have conversations, memories or a mapping. Only the application knows all its users."""
    tenant_id = context.caller.tenant_id
    require_any_right(context.caller, PERSON_RIGHTS)
    async with context.db.begin_snapshot() as session:
        await get_tenant_row(session, tenant_id, EmbedApp, request.id)
        subjects = await repository.find_subjects(session, tenant_id, request)
    page = await context.send_request(bind_to_service(ServiceName.RUNTIME, reports.FIND_SUBJECTS), request)
    return api.ApplicationUsers(items=sorted({*subjects, *page.items})[: reports.MAX_SUBJECTS])
