"""HTTP handlers for grants."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_common.retention.guards import lock_targets
from citewell_contracts.knowledge import grants as api
from citewell_contracts.wire import Nothing, Page
from citewell_knowledge.grants import service
from citewell_knowledge.knowledge_bases.authorization import get_authorized_knowledge_base

router = Router()


@router.handle_operation(api.CREATE_GRANT)
async def create_grant(context: RequestContext, request: api.NewGrant) -> api.GrantView:
    async with context.db.begin_transaction() as session:
        knowledge_base = await get_authorized_knowledge_base(session, context, request.kb_code, lock="share")
        return await service.create_grant(session, knowledge_base, request, is_staged=request.staged)


@router.handle_operation(api.CHANGE_GRANTS)
async def change_grants(context: RequestContext, request: api.GrantBatch) -> api.GrantBatchResult:
    async with context.db.begin_transaction() as session:
        # Two batches that lock the same grants in different orders would deadlock.
        await lock_targets(session, f"grants:{context.caller.tenant_id}:{request.kb_code}", exclusive=True)
        knowledge_base = await get_authorized_knowledge_base(session, context, request.kb_code, lock="share")
        return await service.change_grants(session, knowledge_base, request)


@router.handle_operation(api.LIST_GRANTS)
async def list_grants(context: RequestContext, request: api.ListGrants) -> Page[api.GrantView]:
    async with context.db.begin_snapshot() as session:
        knowledge_base = await get_authorized_knowledge_base(session, context, request.kb_code)
        return await service.list_grants(session, knowledge_base, request)


@router.handle_operation(api.REVOKE_GRANT)
async def revoke_grant(context: RequestContext, request: api.OneGrant) -> Nothing:
    async with context.db.begin_transaction() as session:
        knowledge_base = await get_authorized_knowledge_base(session, context, request.kb_code)
        await service.revoke_grant(session, knowledge_base, request.id)
    return Nothing()
