"""Previews and disables the access that was set up with a leaked key."""

from contextlib import suppress
from datetime import datetime

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.access import Caller
from citewell_contracts.control import identity as api
from citewell_contracts.control.identity import AccessKind
from citewell_contracts.knowledge.grants import REVOKE_GRANT, OneGrant
from citewell_contracts.knowledge.webhooks import (
    CHANGE_WEBHOOK,
    ROTATE_WEBHOOK_SECRET,
    ChangeWebhook,
    RotateWebhookSecret,
)
from citewell_contracts.problems import NotFound
from citewell_control.audit.service import AuditRecorder, record_event
from citewell_control.auth.api_keys.service import get_revocable_key, revoke_key_hierarchy
from citewell_control.auth.credentials.repository import list_subtree_ids
from citewell_control.auth.lockout import ensure_no_lockout
from citewell_control.key_revocation import repository
from citewell_control.key_revocation.disabling import disable_item
from citewell_control.key_revocation.tracing import LeakTrace
from citewell_control.models.credentials import StoredCredential


async def preview_leak(session: AsyncSession, caller: Caller, request: api.OfLeakedKey) -> api.LeakPreview:
    key = await get_revocable_key(session, caller, request.id)
    trace = await _trace_leak(session, caller, key, request.leaked_since)
    items = await _list_active_items(session, trace)
    user_ids = [item.id for item in items if item.kind is AccessKind.USER]
    other_actions = await repository.count_other_actions(
        session, key.tenant_id, request.leaked_since or key.created_at, trace.credential_ids, user_ids
    )
    return api.LeakPreview(items=items, other_actions=other_actions)


async def revoke_leaked_key(context: CallerContext, request: api.RevokeKey, audit: AuditRecorder) -> None:
    """Revoke a key and disable the items of its preview. If Knowledge is down, repeat the call for its items."""
    caller = context.caller
    request = request.model_copy(update={"made_keys": api.MadeKeys.REVOKE})
    async with context.db.begin_transaction() as session, ensure_no_lockout(session, caller.tenant_id):
        key = await revoke_key_hierarchy(session, caller, request, audit)
        trace = await _trace_leak(session, caller, key, request.leaked_since)
        await repository.revoke_credentials(session, trace.credential_ids)
        items = await _list_active_items(session, trace)
        for item in items:
            if item.kind not in (AccessKind.GRANT, AccessKind.WEBHOOK):
                await disable_item(context, session, item, key.id)
    for item in items:
        if item.kind is AccessKind.GRANT:
            await _revoke_grant(context, OneGrant(kb_code=item.name, id=item.id), key.id)
        elif item.kind is AccessKind.WEBHOOK:
            await _disable_webhook(context, item.id, key.id)


async def _trace_leak(
    session: AsyncSession, caller: Caller, key: StoredCredential, since: datetime | None
) -> LeakTrace:
    trace = LeakTrace(caller, await list_subtree_ids(session, key.id, except_id=caller.credential.id), since)
    async for event in repository.iter_traced_events(session, key):
        trace.apply_event(event)
    return trace


async def _list_active_items(session: AsyncSession, trace: LeakTrace) -> list[api.NamedAccessItem]:
    caller_id = trace.caller.principal.subject
    return [
        api.NamedAccessItem(**dict(item), name=name)
        for item in trace.list_items()
        if (name := await repository.find_item_name(session, item, caller_id))
    ]


async def _revoke_grant(context: CallerContext, grant: OneGrant, key_id: str) -> None:
    # The grant may have been deleted with its file or knowledge base.
    with suppress(NotFound):
        await context.send_request(REVOKE_GRANT, grant)
        async with context.db.begin_transaction() as session:
            resource = grant.model_dump() | {"leakedKeyId": key_id}
            record_event(session, context.caller, str(REVOKE_GRANT.audit), resource)


async def _disable_webhook(context: CallerContext, webhook_id: str, key_id: str) -> None:
    with suppress(NotFound):
        await context.send_request(CHANGE_WEBHOOK, ChangeWebhook(id=webhook_id, enabled=False))
        # The new secret is discarded, so the receiver must be given another one.
        await context.send_request(
            ROTATE_WEBHOOK_SECRET, RotateWebhookSecret(id=webhook_id, overlap_seconds=0)
        )
        async with context.db.begin_transaction() as session:
            resource = {"id": webhook_id, "enabled": False, "leakedKeyId": key_id}
            record_event(session, context.caller, str(CHANGE_WEBHOOK.audit), resource)
