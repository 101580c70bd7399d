"""Routes that create grants and identity links, explain a person's access, and audit the grants that changes revoke."""

from starlette.responses import Response

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control.grants import EXPLAIN_ACCESS
from citewell_contracts.knowledge import grants as api
from citewell_contracts.knowledge.bases import InBase
from citewell_contracts.knowledge.connectors import (
    LINK_IDENTITIES,
    LIST_IDENTITIES,
    IdentityView,
    LinkIdentities,
    ListIdentities,
)
from citewell_contracts.knowledge.files import ACT_ON_FILES, CHANGE_FILE, GrantRevocations
from citewell_contracts.wire import Page
from citewell_control.forwarding import forward_operation, forward_request
from citewell_control.proxy.grants import identities, service

router = Router()


@router.handle_operation(api.CREATE_GRANT)
async def create_grant(context: RequestContext, request: api.NewGrant) -> Response:
    async with context.db.begin_snapshot() as session:
        await service.ensure_grantee_exists(session, context.caller.tenant_id, request)
    return await forward_request(context, request)


@router.handle_operation(api.CHANGE_GRANTS)
async def change_grants(context: RequestContext, request: api.GrantBatch) -> Response:
    async with context.db.begin_snapshot() as session:
        for grant in {(grant.domain, grant.subject, grant.group): grant for grant in request.add}.values():
            await service.ensure_grantee_exists(session, context.caller.tenant_id, grant)
    response = await forward_request(context, request)
    result = api.CHANGE_GRANTS.parse_response(bytes(response.body))
    async with context.db.begin_transaction() as session:
        service.record_batch(session, context.caller, request, result)
    return response


async def change_files(context: RequestContext, request: InBase) -> Response:
    response = await forward_request(context, request)
    if grant_ids := GrantRevocations.model_validate_json(bytes(response.body)).revoked_grant_ids:
        async with context.db.begin_transaction() as session:
            service.record_revocations(session, context.caller, request.kb_code, grant_ids)
    return response


# Not stacked as decorators, since the two operations have different request types.
router.handle_operation(CHANGE_FILE)(change_files)
router.handle_operation(ACT_ON_FILES)(change_files)


@router.handle_operation(LIST_IDENTITIES)
async def list_identities(context: RequestContext, request: ListIdentities) -> Page[IdentityView]:
    return await identities.list_identities(context, request)


@router.handle_operation(LINK_IDENTITIES)
async def link_identities(context: RequestContext, request: LinkIdentities) -> Response:
    async with context.db.begin_snapshot() as session:
        for link in request.links:
            await service.ensure_grantee_exists(session, context.caller.tenant_id, link)
    return await forward_request(context, request)


@router.handle_operation(EXPLAIN_ACCESS)
async def explain_access(context: RequestContext, request: api.AccessQuestion) -> Response:
    async with context.db.begin_snapshot() as session:
        resolved_question = await service.resolve_access_question(session, context.caller.tenant_id, request)
    if request.effective:
        resolved_question.agents = await service.find_callable_agents(context, resolved_question)
    return await forward_operation(context, api.REPORT_ACCESS, resolved_question)
