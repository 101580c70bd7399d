"""Queries for the audit events of a leaked key, and for the current state of the access that it set up."""

from collections.abc import AsyncIterator, Collection
from datetime import datetime

from sqlalchemy import Select, func, literal, or_, select, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.conditions import match_any
from citewell_common.retention.policy import Condition
from citewell_contracts.control.audit import AuditOutcome
from citewell_contracts.control.identity import AccessItem, AccessKind
from citewell_control.key_revocation.tracing import TRACED_ACTIONS
from citewell_control.models.audit import AuditEvent
from citewell_control.models.compliance import UserMapping
from citewell_control.models.credentials import EmbedApp, StoredCredential, SyncKey
from citewell_control.models.tenants import Tenant
from citewell_control.models.users import Group, Membership, RoleAssignment, User

# The other traced actions can also take access away, which a revocation does not restore.
_UNDONE_ACTIONS = sorted(
    {*TRACED_ACTIONS} - {"user.change", "group.change", "grant.revoke", "webhook.change", "webhook.delete"}
)


def _match_events(tenant_id: str, since: datetime) -> Condition:
    return (
        (AuditEvent.tenant_id == tenant_id)
        & (AuditEvent.outcome == AuditOutcome.DONE)
        & (AuditEvent.at >= since)
    )


async def iter_traced_events(session: AsyncSession, key: StoredCredential) -> AsyncIterator[AuditEvent]:
    """Yield the tenant's events with `TRACED_ACTIONS` since `key` was created, oldest first."""
    statement = select(AuditEvent).where(
        _match_events(key.tenant_id, key.created_at), AuditEvent.action.in_(TRACED_ACTIONS)
    )
    async for event in await session.stream_scalars(statement.order_by(AuditEvent.id)):
        yield event


async def count_other_actions(
    session: AsyncSession,
    tenant_id: str,
    since: datetime,
    credential_ids: Collection[str],
    user_ids: Collection[str],
) -> dict[str, int]:
    """Count the events that a revocation may not undo, of `credential_ids` and `user_ids`, keyed by action."""
    is_by_leak = or_(
        match_any(AuditEvent.credential_id, credential_ids),
        match_any(AuditEvent.subject, user_ids),
    )
    statement = select(AuditEvent.action, func.count()).where(
        _match_events(tenant_id, since), is_by_leak, AuditEvent.action.not_in(_UNDONE_ACTIONS)
    )
    return dict(
        (await session.execute(statement.group_by(AuditEvent.action).order_by(AuditEvent.action))).all()
    )


async def revoke_credentials(session: AsyncSession, credential_ids: Collection[str]) -> None:
    is_selected = match_any(StoredCredential.id, credential_ids)
    await session.execute(
        update(StoredCredential).filter_by(revoked_at=None).where(is_selected).values(revoked_at=func.now())
    )


async def find_item_name(session: AsyncSession, item: AccessItem, caller_id: str) -> str | None:
    """Return a description of `item`, or None if it gives no access now or the user `caller_id` depends on it."""
    return await session.scalar(_select_item_name(item, caller_id))


def _select_item_name(item: AccessItem, caller_id: str) -> Select[str]:
    username = select(User.username).filter_by(id=item.id)
    match item.kind:
        case AccessKind.USER:
            return username.where(~User.disabled, User.id != caller_id)
        case AccessKind.PASSWORD:
            return username.where(User.password_hash.is_not(None))
        case AccessKind.RIGHT:
            return username.where(User.rights.contains([item.detail]), User.id != caller_id)
        case AccessKind.ROLE:
            return (
                select(func.concat(func.coalesce(User.username, Group.name), ": ", RoleAssignment.role))
                .select_from(RoleAssignment)
                .outerjoin(User, User.id == RoleAssignment.user_id)
                .outerjoin(Group, Group.id == RoleAssignment.group_id)
                .where(RoleAssignment.id == item.id, RoleAssignment.user_id.is_distinct_from(caller_id))
            )
        case AccessKind.MEMBERSHIP:
            return (
                select(func.concat(Group.name, ": ", User.username))
                .join_from(Membership, Group)
                .join(User, User.id == Membership.user_id)
                .where(Group.id == item.id, User.id == item.detail, User.id != caller_id)
            )
        case AccessKind.PROVIDER_GROUP:
            return select(Group.name).where(Group.id == item.id, Group.provider_group.is_not(None))
        case AccessKind.APPLICATION:
            return select(EmbedApp.name).filter_by(id=item.id)
        case AccessKind.SYNC_KEY:
            return select(SyncKey.source_system).filter_by(id=item.id)
        case AccessKind.MAPPING:
            return select(UserMapping.subject).filter_by(id=item.id, deleted_at=None)
        case AccessKind.TENANT:
            return select(Tenant.code).filter_by(id=item.id, disabled=False)
        case AccessKind.GRANT | AccessKind.WEBHOOK:
            # Only Knowledge knows whether it still exists.
            return select(literal(item.detail or item.id))
