"""Creates and revokes API keys."""

from sqlalchemy import func
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.access import Caller, CredentialKind, Right, RoleBinding
from citewell_contracts.control import identity as api
from citewell_contracts.problems import Conflict, Forbidden
from citewell_control.audit.service import AuditRecorder
from citewell_control.auth.api_keys import repository
from citewell_control.auth.credentials.repository import lock_hierarchy, revoke_descendants
from citewell_control.auth.credentials.service import generate_secret, hash_secret, lock_parent_credential
from citewell_control.auth.lockout import ensure_no_lockout
from citewell_control.auth.permissions import require_permissions, require_user_permissions
from citewell_control.auth.repository import list_user_roles
from citewell_control.auth.role_limits import apply_key_limits
from citewell_control.auth.scopes import resolve_placement
from citewell_control.models.credentials import EmbedApp, StoredCredential
from citewell_control.models.users import User
from citewell_control.repository import build_not_found_error, get_tenant_row, save_row


def generate_api_key() -> str:
    return generate_secret("cw")


def build_key_row(user: User, name: str, secret: str) -> StoredCredential:
    """Build the row of an API key for `user`, with no limits and no parent."""
    return StoredCredential(
        tenant_id=user.tenant_id,
        user_id=user.id,
        kind=CredentialKind.API_KEY,
        name=name,
        digest=hash_secret(secret),
        hint=secret[-4:],
    )


async def create_key(context: CallerContext, request: api.NewKey, audit: AuditRecorder) -> api.CreatedKey:
    """Create a key that has no more permissions than the caller, and does not outlive a parent key."""
    caller, secret = context.caller, generate_api_key()
    roles = [
        RoleBinding.model_validate(await resolve_placement(context, role)) for role in request.roles or ()
    ]
    require_permissions(caller, roles, request.rights or ())
    async with context.db.begin_transaction() as session:
        key = build_key_row(await _lock_key_owner(session, caller, request.user_id), request.name, secret)
        key.made_with = caller.credential.id
        key.expires_at, key.requests_per_minute = request.expires_at, request.requests_per_minute
        _apply_parent_limits(caller, key, await lock_parent_credential(session, caller))
        if request.roles is not None:
            key.roles, key.rights = [role.model_dump() for role in roles], []
        if request.rights is not None:
            key.rights = sorted(set(request.rights))
        if request.embed_app_id:
            require_permissions(caller, rights=[Right.IDENTITY_MANAGE])
            embed_app = await get_tenant_row(session, caller.tenant_id, EmbedApp, request.embed_app_id)
            key.embed_app_id = embed_app.id
            key.user_header, key.roles, key.rights = request.user_header, [], []
        await save_row(session, key)
        audit.record_change(session, {"id": key.id})
    return api.CreatedKey(**dict(api.KeyView.model_validate(key)), api_key=secret)


async def _lock_key_owner(session: AsyncSession, caller: Caller, user_id: str | None) -> User:
    is_other_user = user_id not in (None, caller.principal.subject)
    if is_other_user:
        require_permissions(caller, rights=[Right.IDENTITY_MANAGE])
    # With the row lock, a concurrent request that disables the user cannot miss the new key.
    user = await get_tenant_row(
        session, caller.tenant_id, User, user_id or caller.principal.subject, lock=True
    )
    if is_other_user:
        await require_user_permissions(session, caller, user)
    if user.disabled:
        raise Conflict("This user is disabled. Enable the user first.")
    return user


def _apply_parent_limits(caller: Caller, key: StoredCredential, parent: StoredCredential) -> None:
    if parent.requests_per_minute:
        raise Forbidden("A key with a rate limit cannot create keys. Sign in, or use another key.")
    if parent.kind == CredentialKind.API_KEY and parent.expires_at:
        if key.expires_at and key.expires_at > parent.expires_at:
            raise Forbidden(
                "The new key would expire after the key that creates it. Set an earlier expiresAt."
            )
        key.expires_at = key.expires_at or parent.expires_at
    if key.user_id == parent.user_id:
        key.roles, key.rights = parent.roles, parent.rights
    else:
        # The caller sees the secret, and must not gain permissions that the key's user is granted later.
        key.roles = [role.model_dump() for role in caller.roles]
        key.rights = list(caller.rights)


async def revoke_key(
    session: AsyncSession, caller: Caller, request: api.RevokeKey, audit: AuditRecorder
) -> None:
    """Revoke a key and, depending on `request.made_keys`, its descendants. Raise `LastHolder` on a lockout."""
    async with ensure_no_lockout(session, caller.tenant_id):
        await revoke_key_hierarchy(session, caller, request, audit)


async def get_revocable_key(session: AsyncSession, caller: Caller, key_id: str) -> StoredCredential:
    """Return the key `key_id`, even if it is revoked. Raise unless `caller` may revoke it."""
    key = await repository.find_key(session, caller, key_id)
    if key is None:
        raise build_not_found_error(StoredCredential)
    user = await session.get_one(User, key.user_id)
    # A limited key must not be able to revoke a broader key and lock its user out.
    roles, rights = apply_key_limits(
        await list_user_roles(session, user.id), user.rights, key.roles, key.rights
    )
    require_permissions(caller, roles, rights)
    return key


async def revoke_key_hierarchy(
    session: AsyncSession, caller: Caller, request: api.RevokeKey, audit: AuditRecorder
) -> StoredCredential:
    """Do the work of `revoke_key` within the caller's own `ensure_no_lockout`, and return the key."""
    # A key that revokes itself is being rotated, and any of its children may be its replacement.
    default_policy = api.MadeKeys.KEEP if request.id == caller.credential.id else api.MadeKeys.REVOKE
    descendant_policy = request.made_keys or default_policy
    await lock_hierarchy(session, caller.tenant_id, exclusive=True)
    key = await get_revocable_key(session, caller, request.id)
    # A leaked key may have been used to revoke itself, so its descendants must remain revocable.
    if key.revoked_at and request.made_keys is not api.MadeKeys.REVOKE:
        raise build_not_found_error(StoredCredential)
    key.revoked_at = key.revoked_at or func.now()
    await session.flush()
    revoked_ids = []
    if descendant_policy is api.MadeKeys.REVOKE:
        revoked_ids = await revoke_descendants(session, key.id, except_id=caller.credential.id)

    audit.record_change(session, {"userId": key.user_id, "alsoRevokedIds": revoked_ids})
    return key
