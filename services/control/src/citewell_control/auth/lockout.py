"""Keeps a tenant from losing its last usable administrator, or the last user with a right."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.control.people import LastHolder
from citewell_control.auth import repository


@asynccontextmanager
async def ensure_no_lockout(session: AsyncSession, tenant_id: str) -> AsyncIterator[None]:
    """Serialize the tenant's permission changes. Raise `LastHolder` if the block leaves a permission unassigned.

    Only a user who has a permission can grant it, so such a loss could not be undone.
    """
    await repository.lock_tenant(session, tenant_id)
    initial_permissions = await _list_assigned_permissions(session, tenant_id)
    yield
    if lost_permissions := sorted(initial_permissions - await _list_assigned_permissions(session, tenant_id)):
        raise LastHolder(
            f"No enabled user would have {', '.join(lost_permissions)}. Give that to a user first."
        )


async def _list_assigned_permissions(session: AsyncSession, tenant_id: str) -> set[str]:
    permissions = await repository.list_assigned_rights(session, tenant_id)
    if await repository.has_tenant_admin(session, tenant_id):
        permissions.add("the admin role on the tenant")
    if await repository.can_admin_authenticate(session, tenant_id):
        permissions.add("an administrator's password or API key")
    return permissions
