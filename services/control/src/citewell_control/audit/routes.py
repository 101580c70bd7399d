"""Routes that list and export audit events."""

from starlette.responses import Response

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_common.http.streaming import StreamResponse
from citewell_contracts.control import audit as api
from citewell_control.audit import names, service

router = Router()


@router.handle_operation(api.LIST_AUDIT)
async def list_events(context: RequestContext, request: api.ListAudit) -> api.AuditPage:
    return await service.list_events(context, request)


@router.handle_operation(api.EXPORT_AUDIT)
async def export_events(context: RequestContext, request: api.AuditFilter) -> Response:
    headers = {"content-disposition": 'attachment; filename="audit.csv"'}
    # Resolved before the response starts, so that an error has its own status.
    matches = await names.resolve_filters(context, request)
    return StreamResponse(service.export_events(context, request, matches), "text/csv", headers)
