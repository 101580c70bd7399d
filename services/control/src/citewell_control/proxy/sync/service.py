"""Creates, lists and revokes sync keys."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.access import Caller, Role
from citewell_contracts.control import sync as api
from citewell_contracts.knowledge import business
from citewell_contracts.problems import NotFound
from citewell_contracts.wire import ById, Page
from citewell_control.audit.service import AuditRecorder
from citewell_control.auth.credentials.service import generate_secret
from citewell_control.models.credentials import SyncKey
from citewell_control.proxy.sync import repository


async def create_key(
    context: CallerContext, request: business.OfSource, audit: AuditRecorder
) -> api.SyncKeyWithSecret:
    business_index, secret = await _get_authorized_index(context, request.id), generate_secret("cws")
    key = SyncKey(
        index_id=business_index.id,
        source_system=request.source_system,
        encrypted_secret=context.app.cipher.encrypt(secret.encode()).decode(),
    )
    key.set_ownership(business_index.ownership)
    async with context.db.begin_transaction() as session:
        session.add(key)
        await session.flush()
        audit.record_change(session, {"keyId": key.id})
    return api.SyncKeyWithSecret(**vars(key), secret=secret)


async def list_keys(context: CallerContext, request: api.ListSyncKeys) -> Page[api.SyncKeyView]:
    business_index = await _get_authorized_index(context, request.id)
    async with context.db.begin_snapshot() as session:
        return await repository.list_keys(session, business_index.id, request)


async def revoke_key(
    session: AsyncSession, caller: Caller, request: api.OfSyncKey, audit: AuditRecorder
) -> None:
    """Delete a key. It is authorized by its stored ownership, so that this works while Knowledge is down."""
    if not await repository.delete_key(
        session, caller.get_access_scope(Role.ADMIN), request.id, request.key_id
    ):
        raise NotFound("No sync key that you may manage has that id. Check the id.")
    audit.record_change(session)


async def _get_authorized_index(context: CallerContext, index_id: str) -> business.IndexView:
    business_index = await context.send_request(business.GET_INDEX, ById(id=index_id))
    context.caller.require_role(Role.ADMIN, business_index.ownership)
    return business_index
