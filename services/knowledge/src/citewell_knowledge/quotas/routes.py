"""HTTP handlers for storage quotas. Control has checked that a tenant in the path exists."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.knowledge import quotas as api
from citewell_contracts.wire import ById, Nothing
from citewell_knowledge.quotas import repository, service

router = Router()


@router.handle_operation(api.GET_STORAGE_QUOTA)
async def get_quota(context: RequestContext, request: ById) -> api.StorageQuotaView:
    async with context.db.begin_snapshot() as session:
        return await service.describe_quota(session, request.id)


@router.handle_operation(api.GET_OWN_STORAGE_QUOTA)
async def get_own_quota(context: RequestContext, request: Nothing) -> api.StorageQuotaView:
    context.caller.require_tenant_admin()
    async with context.db.begin_snapshot() as session:
        return await service.describe_quota(session, context.caller.tenant_id)


@router.handle_operation(api.SAVE_STORAGE_QUOTA)
async def save_quota(context: RequestContext, request: api.SaveStorageQuota) -> api.StorageQuotaView:
    async with context.db.begin_transaction() as session:
        await repository.save_quota(session, request.id, request.max_bytes)
        return await service.describe_quota(session, request.id)
