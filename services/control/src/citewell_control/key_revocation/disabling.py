"""Disables one item of access. It needs the same permissions as that item's own route, and is audited like it."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.control import identity, mappings, people, sync, tenants
from citewell_contracts.control.identity import AccessItem, AccessKind
from citewell_contracts.operations import AnyOperation
from citewell_control.audit.service import AuditRecorder
from citewell_control.auth.client_apps import service as client_apps
from citewell_control.auth.credentials.repository import revoke_user_credentials
from citewell_control.auth.permissions import require_user_permissions
from citewell_control.compliance.mappings.service import delete_mapping
from citewell_control.models.users import User
from citewell_control.proxy.sync.service import revoke_key as revoke_sync_key
from citewell_control.repository import get_tenant_row
from citewell_control.tenants.service import update_tenant
from citewell_control.users import groups, roles

_OPERATIONS_BY_KIND: dict[AccessKind, AnyOperation] = {
    AccessKind.USER: people.CHANGE_USER,
    AccessKind.PASSWORD: people.CHANGE_USER,
    AccessKind.RIGHT: people.CHANGE_USER,
    AccessKind.ROLE: people.REMOVE_ROLE,
    AccessKind.MEMBERSHIP: people.REMOVE_MEMBER,
    AccessKind.PROVIDER_GROUP: people.CHANGE_GROUP,
    AccessKind.APPLICATION: identity.REPLACE_EMBED_SECRET,
    AccessKind.SYNC_KEY: sync.REVOKE_SYNC_KEY,
    AccessKind.MAPPING: mappings.DELETE_MAPPING,
    AccessKind.TENANT: tenants.CHANGE_TENANT,
}


async def disable_item(context: CallerContext, session: AsyncSession, item: AccessItem, key_id: str) -> None:
    """Disable `item`, which was set up with the leaked key `key_id` and is stored in Control."""
    caller, operation, detail = context.caller, _OPERATIONS_BY_KIND[item.kind], item.detail or ""
    if (item.kind, item.id) != (AccessKind.PASSWORD, caller.principal.subject):
        operation.access.check_caller(caller)
    resource = item.model_dump(include={"kind", "id", "detail"}, exclude_none=True) | {"leakedKeyId": key_id}
    audit = AuditRecorder(caller, str(operation.audit), resource)
    match item.kind:
        case AccessKind.USER | AccessKind.PASSWORD | AccessKind.RIGHT:
            await _restrict_user(context, session, item)
            audit.record_change(session)
        case AccessKind.ROLE:
            await roles.remove_role(session, caller, item.id, audit)
        case AccessKind.MEMBERSHIP:
            await groups.remove_member(session, caller, people.Member(id=item.id, user_id=detail), audit)
        case AccessKind.PROVIDER_GROUP:
            await groups.update_group(
                session, caller, people.GroupChanges(id=item.id, provider_group=None), audit
            )
        case AccessKind.APPLICATION:
            # The new secret is discarded, so nobody can sign a token until it is replaced again.
            await client_apps.rotate_secret(context, session, item.id, audit)
        case AccessKind.SYNC_KEY:
            await revoke_sync_key(session, caller, sync.OfSyncKey(id=detail, key_id=item.id), audit)
        case AccessKind.MAPPING:
            await delete_mapping(context, session, item.id, audit)
        case AccessKind.TENANT:
            await update_tenant(session, caller, tenants.TenantChanges(id=item.id, disabled=True), audit)


async def _restrict_user(context: CallerContext, session: AsyncSession, item: AccessItem) -> None:
    user = await get_tenant_row(session, context.caller.tenant_id, User, item.id, lock=True)
    await require_user_permissions(session, context.caller, user)
    if item.kind is AccessKind.USER:
        user.disabled = True
        await revoke_user_credentials(session, user.id)
    elif item.kind is AccessKind.PASSWORD:
        user.password_hash = None
    else:
        user.rights = [right for right in user.rights if right != item.detail]
