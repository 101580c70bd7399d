"""Queries for the groups and roles of users, and for a tenant's administrators."""

from sqlalchemy import Select, func, or_, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.policy import Condition
from citewell_contracts.access import CredentialKind, Right, Role, RoleBinding
from citewell_control.models.credentials import StoredCredential
from citewell_control.models.tenants import Tenant
from citewell_control.models.users import IS_CURRENT_MEMBERSHIP, Membership, RoleAssignment, User


def select_user_group_ids(user_id: str) -> Select[str]:
    return select(Membership.group_id).where(Membership.user_id == user_id, IS_CURRENT_MEMBERSHIP)


async def list_user_group_ids(session: AsyncSession, user_id: str) -> list[str]:
    return list(await session.scalars(select_user_group_ids(user_id)))


async def list_user_roles(session: AsyncSession, user_id: str) -> list[RoleBinding]:
    """List the roles that are assigned to the user or to any of the user's groups."""
    return await _list_roles(
        session,
        or_(RoleAssignment.user_id == user_id, RoleAssignment.group_id.in_(select_user_group_ids(user_id))),
    )


async def list_group_roles(session: AsyncSession, group_id: str) -> list[RoleBinding]:
    return await _list_roles(session, RoleAssignment.group_id == group_id)


async def _list_roles(session: AsyncSession, condition: Condition) -> list[RoleBinding]:
    assignments = await session.scalars(select(RoleAssignment).where(condition))
    return [RoleBinding.model_validate(assignment) for assignment in assignments]


def select_tenant_admins(tenant_id: str) -> Select[User]:
    """Select the enabled users who have the admin role on the tenant, directly or through a group."""
    admin_ids = (
        select(func.coalesce(RoleAssignment.user_id, Membership.user_id))
        .outerjoin_from(RoleAssignment, Membership, Membership.group_id == RoleAssignment.group_id)
        .where(
            RoleAssignment.tenant_id == tenant_id,
            RoleAssignment.role == Role.ADMIN,
            RoleAssignment.workspace_id.is_(None),
            IS_CURRENT_MEMBERSHIP,
        )
    )
    return select(User).where(User.tenant_id == tenant_id, ~User.disabled, User.id.in_(admin_ids))


async def lock_tenant(session: AsyncSession, tenant_id: str) -> None:
    await session.execute(select(Tenant.id).filter_by(id=tenant_id).with_for_update(key_share=True))


async def list_assigned_rights(session: AsyncSession, tenant_id: str) -> set[str]:
    """List the rights that at least one enabled user has."""
    statement = select(func.jsonb_array_elements_text(User.rights)).where(
        User.tenant_id == tenant_id, ~User.disabled
    )
    return set(await session.scalars(statement.distinct()))


async def has_tenant_admin(session: AsyncSession, tenant_id: str) -> bool:
    return bool(await session.scalar(select(select_tenant_admins(tenant_id).exists())))


async def can_admin_authenticate(session: AsyncSession, tenant_id: str) -> bool:
    """Return whether a tenant administrator has a password, an OpenID identity or an API key.

    A key counts only if its limits include the admin role on the tenant and IDENTITY_MANAGE.
    """
    admins = (await session.scalars(select_tenant_admins(tenant_id))).all()
    if any(admin.password_hash or admin.issuer for admin in admins):
        return True
    key_limits = await session.execute(
        select(StoredCredential.roles, StoredCredential.rights).where(
            StoredCredential.user_id.in_([admin.id for admin in admins]),
            StoredCredential.kind == CredentialKind.API_KEY,
            StoredCredential.revoked_at.is_(None),
            func.coalesce(StoredCredential.expires_at > func.now(), True),
        )
    )
    admin_binding = RoleBinding(role=Role.ADMIN)
    return any(
        (roles is None or admin_binding in map(RoleBinding.model_validate, roles))
        and (rights is None or Right.IDENTITY_MANAGE in rights)
        for roles, rights in key_limits
    )
