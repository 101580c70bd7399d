"""Routes for sync keys and signed sync requests."""

from starlette.responses import Response

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.business import Batch, ManifestRequest
from citewell_contracts.control import sync as api
from citewell_contracts.knowledge import business
from citewell_contracts.wire import Nothing, Page
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.forwarding import forward_operation
from citewell_control.proxy.sync import service
from citewell_control.proxy.sync.authentication import authenticate_sync_request

router = Router()


@router.handle_operation(api.CREATE_SYNC_KEY)
async def create_key(context: RequestContext, request: business.OfSource) -> api.SyncKeyWithSecret:
    return await service.create_key(context, request, get_audit_recorder(context))


@router.handle_operation(api.LIST_SYNC_KEYS)
async def list_keys(context: RequestContext, request: api.ListSyncKeys) -> Page[api.SyncKeyView]:
    return await service.list_keys(context, request)


@router.handle_operation(api.REVOKE_SYNC_KEY)
async def revoke_key(context: RequestContext, request: api.OfSyncKey) -> Nothing:
    async with context.db.begin_transaction() as session:
        await service.revoke_key(session, context.caller, request, get_audit_recorder(context))
    return Nothing()


@router.handle_operation(api.SYNC_BATCH)
async def apply_batch(context: RequestContext, request: Batch) -> Response:
    key = await authenticate_sync_request(context)
    scoped_request = business.ApplyBatch(id=key.index_id, source_system=key.source_system, **dict(request))
    return await forward_operation(context, business.APPLY_BATCH, scoped_request)


@router.handle_operation(api.SYNC_MANIFEST)
async def read_manifest(context: RequestContext, request: ManifestRequest) -> Response:
    key = await authenticate_sync_request(context)
    scoped_request = business.ReadManifest(id=key.index_id, source_system=key.source_system, **dict(request))
    return await forward_operation(context, business.READ_MANIFEST, scoped_request)
