"""Creates and updates users. Passwords are hashed before the transaction begins, since hashing is slow."""

from citewell_common.context import CallerContext
from citewell_contracts.control import people as api
from citewell_control.audit.service import AuditRecorder
from citewell_control.auth.credentials.repository import revoke_user_credentials, revoke_user_sign_ins
from citewell_control.auth.lockout import ensure_no_lockout
from citewell_control.auth.passwords import hash_password, set_password_hash
from citewell_control.auth.permissions import require_permissions, require_user_permissions
from citewell_control.models.users import User
from citewell_control.repository import apply_changes, get_tenant_row, save_row


async def create_user(context: CallerContext, request: api.NewUser, audit: AuditRecorder) -> api.UserView:
    require_permissions(context.caller, rights=request.rights)
    user = User(
        tenant_id=context.caller.tenant_id,
        username=request.username,
        name=request.name or request.username,
        rights=sorted(set(request.rights)),
    )
    if request.password:
        set_password_hash(user, await hash_password(request.password))
    async with context.db.begin_transaction() as session:
        await save_row(session, user)
        audit.record_change(session, {"id": user.id})
        return api.UserView.model_validate(user)


async def update_user(context: CallerContext, changes: api.UserChanges, audit: AuditRecorder) -> api.UserView:
    """Apply `changes`. A new password revokes the user's sign-ins, and disabling revokes all credentials."""
    caller = context.caller
    password_hash = await hash_password(changes.password) if changes.password else None
    async with context.db.begin_transaction() as session, ensure_no_lockout(session, caller.tenant_id):
        user = await get_tenant_row(session, caller.tenant_id, User, changes.id, lock=True)
        await require_user_permissions(session, caller, user)
        # The event records what the change adds, so that it can be undone if the caller's key has leaked.
        additions = {
            "addedRights": sorted(set(changes.rights or ()) - set(user.rights)),
            "wasEnabled": user.disabled and changes.disabled is False,
        }
        apply_changes(user, changes, "name", "disabled")
        if changes.rights is not None:
            require_permissions(caller, rights=changes.rights)
            user.rights = sorted(set(changes.rights))
        if password_hash:
            set_password_hash(user, password_hash)
            await revoke_user_sign_ins(session, user.id, except_id=caller.credential.id)
        if changes.disabled:
            await revoke_user_credentials(session, user.id)
        await save_row(session, user)
        audit.record_change(
            session, {"id": user.id} | {name: value for name, value in additions.items() if value}
        )
    return api.UserView.model_validate(user)
