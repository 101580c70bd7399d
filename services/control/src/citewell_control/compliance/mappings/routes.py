"""Routes for user mappings."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control import mappings as api
from citewell_contracts.wire import ById, Nothing, Page
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.compliance.mappings import repository, service

router = Router()


@router.handle_operation(api.CREATE_MAPPING)
async def create_mapping(context: RequestContext, request: api.NewMapping) -> api.MappingView:
    mapping = await service.create_mapping(context, request, get_audit_recorder(context))
    return api.MappingView.model_validate(mapping)


@router.handle_operation(api.LIST_MAPPINGS)
async def list_mappings(context: RequestContext, request: api.ListMappings) -> Page[api.MappingView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_mappings(session, context.caller.tenant_id, request)


@router.handle_operation(api.DELETE_MAPPING)
async def delete_mapping(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.delete_mapping(context, session, request.id, get_audit_recorder(context))
    return Nothing()


@router.handle_operation(api.MAPPED_IDENTITIES)
async def list_business_identities(context: RequestContext, request: Nothing) -> api.BusinessIdentities:
    async with context.db.begin_snapshot() as session:
        return await service.list_business_identities(session, context.caller.principal)
