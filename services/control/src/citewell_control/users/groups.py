"""Creates, updates and deletes groups and their memberships."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Caller
from citewell_contracts.control import people as api
from citewell_control.audit.service import AuditRecorder
from citewell_control.auth.lockout import ensure_no_lockout
from citewell_control.auth.permissions import require_group_permissions
from citewell_control.models.users import Group, Membership, User
from citewell_control.repository import apply_changes, get_tenant_row, save_row
from citewell_control.users import repository


async def create_group(
    session: AsyncSession, caller: Caller, request: api.NewGroup, audit: AuditRecorder
) -> Group:
    group = Group(tenant_id=caller.tenant_id, name=request.name, provider_group=request.provider_group)
    await save_row(session, group)
    audit.record_change(session, {"id": group.id})
    return group


async def update_group(
    session: AsyncSession, caller: Caller, changes: api.GroupChanges, audit: AuditRecorder
) -> Group:
    """Apply `changes`. A different `provider_group` removes the members that the old one added."""
    async with ensure_no_lockout(session, caller.tenant_id):
        group = await _get_authorized_group(session, caller, changes.id)
        previous_provider_group = group.provider_group
        apply_changes(group, changes, "name", nullable_field="provider_group")
        await save_row(session, group)
        audit.record_change(session, {"id": group.id})
        if group.provider_group != previous_provider_group:
            await repository.delete_provider_memberships(session, group.id)
    return group


async def delete_group(session: AsyncSession, caller: Caller, group_id: str, audit: AuditRecorder) -> None:
    async with ensure_no_lockout(session, caller.tenant_id):
        group = await _get_authorized_group(session, caller, group_id)
        await session.delete(group)
        audit.record_change(session, {"deletedName": group.name})


async def add_member(
    session: AsyncSession, caller: Caller, request: api.Member, audit: AuditRecorder
) -> None:
    async with ensure_no_lockout(session, caller.tenant_id):
        group = await _get_authorized_group(session, caller, request.id)
        user = await get_tenant_row(session, caller.tenant_id, User, request.user_id, lock=True)
        await session.merge(
            Membership(user_id=user.id, group_id=group.id, from_provider=False, expires_at=None)
        )
        audit.record_change(session)


async def remove_member(
    session: AsyncSession, caller: Caller, request: api.Member, audit: AuditRecorder
) -> None:
    async with ensure_no_lockout(session, caller.tenant_id):
        group = await _get_authorized_group(session, caller, request.id)
        user = await get_tenant_row(session, caller.tenant_id, User, request.user_id)
        await repository.delete_membership(session, group.id, user.id)
        audit.record_change(session)


async def _get_authorized_group(session: AsyncSession, caller: Caller, group_id: str) -> Group:
    group = await get_tenant_row(session, caller.tenant_id, Group, group_id)
    await require_group_permissions(session, caller, group.id)
    return group
