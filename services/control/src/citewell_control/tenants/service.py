"""Creates and updates tenants. Each tenant is created together with an administrator and an API key."""

from collections.abc import Iterable

from pydantic import Field
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.settings import Secret, Settings
from citewell_contracts.access import Caller, Right, Role
from citewell_contracts.control import tenants as api
from citewell_contracts.problems import Conflict, DuplicateCode, NotFound
from citewell_control.audit.service import AuditRecorder
from citewell_control.auth.api_keys.service import build_key_row, generate_api_key
from citewell_control.models.tenants import DEFAULT_TENANT_CODE, Tenant
from citewell_control.models.users import RoleAssignment, User
from citewell_control.repository import apply_changes
from citewell_control.tenants import repository
from citewell_control.tenants.tasks import enqueue_connector_reconciliation


class BootstrapSettings(Settings):
    bootstrap_api_key: Secret | None = Field(default=None, repr=False)


async def bootstrap_default_tenant(app: AppContext) -> None:
    """Create the default tenant if it is missing. Tenants are never deleted, so a revoked key stays revoked."""
    if api_key := app.get_settings(BootstrapSettings).bootstrap_api_key:
        async with app.db.begin_transaction() as session:
            if tenant := await repository.insert_tenant(session, DEFAULT_TENANT_CODE, "Default"):
                await _create_admin(session, tenant, api_key, Right)


async def create_tenant_with_admin(
    session: AsyncSession, request: api.NewTenant, audit: AuditRecorder
) -> api.FoundedTenant:
    tenant = await repository.insert_tenant(session, request.code, request.name)
    if tenant is None:
        raise DuplicateCode(f"A tenant with code {request.code!r} already exists. Choose another code.")
    api_key = generate_api_key()
    rights = [right for right in Right if right is not Right.INSTALLATION_MANAGE]
    admin = await _create_admin(session, tenant, api_key, rights)
    audit.record_change(session, {"id": tenant.id})
    return api.FoundedTenant(
        **dict(api.TenantView.model_validate(tenant)),
        admin_user_id=admin.id,
        admin_username=admin.username,
        api_key=api_key,
    )


async def _create_admin(session: AsyncSession, tenant: Tenant, api_key: str, rights: Iterable[Right]) -> User:
    admin = User(tenant_id=tenant.id, username="admin", name="Administrator", rights=list(rights))
    session.add(admin)
    await session.flush()
    session.add(RoleAssignment(tenant_id=tenant.id, user_id=admin.id, role=Role.ADMIN))
    session.add(build_key_row(admin, "First key", api_key))
    return admin


async def get_tenant(session: AsyncSession, tenant_id: str) -> Tenant:
    if tenant := await session.get(Tenant, tenant_id):
        return tenant
    raise NotFound("No tenant has that id. List the tenants.")


async def update_tenant(
    session: AsyncSession, caller: Caller, changes: api.TenantChanges, audit: AuditRecorder
) -> Tenant:
    if changes.disabled and changes.id == caller.tenant_id:
        raise Conflict("You cannot disable your own tenant, since no user could enable it again.")
    tenant = await get_tenant(session, changes.id)
    apply_changes(tenant, changes, "name", "disabled")
    if changes.disabled is not None:
        await enqueue_connector_reconciliation(session, tenant.id)
    audit.record_change(session)
    return tenant
