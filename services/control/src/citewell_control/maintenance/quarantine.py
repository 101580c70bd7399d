"""Disarms a database that was restored without a revocations record, where any credential may be a revoked one."""

from sqlalchemy import delete, func, select, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_contracts.access import Caller
from citewell_control.audit.service import AuditRecorder
from citewell_control.auth.credentials.service import generate_secret
from citewell_control.models.compliance import HoldOrder
from citewell_control.models.credentials import EmbedApp, StoredCredential, SyncKey
from citewell_control.models.users import User

_SUSPENDED_POLICIES_NOTICE = (
    "The maximum of these retention policies is suspended. To confirm one, create the policy again"
)


async def quarantine_restored_database(app: AppContext) -> dict[str, list[str]]:
    """Revoke every credential and suspend every retention maximum. Return notices, grouped by heading."""
    async with app.db.begin_transaction() as session:
        await _revoke_credentials(app, session)
        labels = await _suspend_maximums(session)
    return {_SUSPENDED_POLICIES_NOTICE: labels} if labels else {}


async def _revoke_credentials(app: AppContext, session: AsyncSession) -> None:
    await session.execute(update(StoredCredential).filter_by(revoked_at=None).values(revoked_at=func.now()))
    await session.execute(update(User).values(password_hash=None))
    await session.execute(delete(SyncKey))
    for embed_app in await session.scalars(select(EmbedApp)):
        embed_app.generation += 1
        embed_app.encrypted_secret = app.cipher.encrypt(generate_secret("cwe").encode()).decode()


async def _suspend_maximums(session: AsyncSession) -> list[str]:
    labels = []
    for order in (await session.scalars(select(HoldOrder).where(HoldOrder.max_seconds.is_not(None)))).all():
        target = order.kb_code or order.conversation_id or order.person
        labels.append(f"{order.id}: {order.kind.lower()} {target}, maxSeconds {order.max_seconds}")
        audit = AuditRecorder(Caller.create_system_caller(order.tenant_id), "retention.suspend")
        audit.record_change(session, {"id": order.id, "maxSeconds": order.max_seconds})
        order.reason = f"{order.reason} (a restore suspended maxSeconds {order.max_seconds})".strip()
        order.max_seconds = None
    return labels
