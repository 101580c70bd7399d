"""Issues an administrator's API key to an operator who has access to the database."""

from sqlalchemy import select

from citewell_common.context import AppContext
from citewell_contracts.access import Caller
from citewell_control.audit.service import AuditRecorder
from citewell_control.auth.api_keys.service import build_key_row, generate_api_key
from citewell_control.auth.repository import select_tenant_admins
from citewell_control.models.tenants import Tenant
from citewell_control.models.users import User
from citewell_control.repository import save_row


async def recover_admin_key(app: AppContext, tenant_code: str) -> dict[str, str] | None:
    """Create a key for the oldest administrator of the tenant `tenant_code`. Return None if there is none."""
    async with app.db.begin_transaction() as session:
        tenant_id = await session.scalar(select(Tenant.id).filter_by(code=tenant_code))
        admin = await session.scalar(select_tenant_admins(tenant_id or "").order_by(User.id).limit(1))
        if admin is None:
            return None
        api_key = generate_api_key()
        key = build_key_row(admin, "Recovered key", api_key)
        await save_row(session, key)
        audit = AuditRecorder(Caller.create_system_caller(admin.tenant_id), "key.recover")
        audit.record_change(session, {"id": key.id, "userId": admin.id})
    return {"username": admin.username, "api_key": api_key}
