"""Creates and revokes sign-ins and sign-in links, and changes the caller's password."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import func
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext, CallerContext
from citewell_contracts.access import PLATFORM_DOMAIN, Caller, Credential, CredentialKind, Principal
from citewell_contracts.control import sign_in as api
from citewell_contracts.control.sign_in import AccountDisabled
from citewell_contracts.problems import Forbidden, NotFound, Unauthenticated
from citewell_control.audit.service import AuditRecorder, record_event
from citewell_control.auth.credentials.repository import lock_hierarchy, revoke_user_sign_ins
from citewell_control.auth.credentials.service import generate_secret, hash_secret, lock_parent_credential
from citewell_control.auth.passwords import hash_password, set_password_hash, verify_password
from citewell_control.auth.permissions import require_user_permissions
from citewell_control.auth.rate_limits import RateLimiter
from citewell_control.auth.sessions import repository
from citewell_control.auth.settings import SignInSettings, build_public_url
from citewell_control.models.credentials import StoredCredential
from citewell_control.models.tenants import DEFAULT_TENANT_CODE, Tenant
from citewell_control.models.users import User
from citewell_control.repository import get_tenant_row

_LINK_LIFETIME = timedelta(minutes=15)
_THROTTLE_WINDOW_SECONDS = 900


class CreatedSignIn(NamedTuple):
    credential: StoredCredential
    secret: str
    lifetime_seconds: int


def build_audit_caller(user: User, credential_id: str = "") -> Caller:
    """Build a caller without roles or rights, which identifies `user` in audit events."""
    return Caller(
        principal=Principal(tenant=user.tenant_id, domain=PLATFORM_DOMAIN, subject=user.id),
        credential=Credential(kind=CredentialKind.SIGN_IN, id=credential_id),
    )


async def create_sign_in(
    app: AppContext, session: AsyncSession, user: User, method: str, parent_id: str | None = None
) -> CreatedSignIn:
    """Create a sign-in for `user`, whose row must be locked so that disabling the user cannot miss it."""
    if user.disabled or (await session.get_one(Tenant, user.tenant_id)).disabled:
        raise AccountDisabled("This account is disabled. Ask an administrator.")
    lifetime = timedelta(hours=app.get_settings(SignInSettings).sign_in_hours)
    credential, secret = await _issue_credential(session, user, CredentialKind.SIGN_IN, lifetime, parent_id)
    # The event outlives the credential's row, so that the actions of a leaked key's sign-in can be traced.
    resource = {"method": method} | ({"parentId": parent_id} if parent_id else {})
    record_event(session, build_audit_caller(user, credential.id), "sign-in.begin", resource)
    return CreatedSignIn(credential, secret, int(lifetime.total_seconds()))


async def sign_in_with_password(
    app: AppContext, request: api.PasswordSignIn, client_address: str
) -> CreatedSignIn:
    """Verify the password outside any transaction, then sign in if the stored hash is still the same."""
    tenant_code = request.tenant or DEFAULT_TENANT_CODE
    async with app.db.begin_snapshot() as session:
        password_hash = await repository.find_password_hash(session, tenant_code, request.username)
    is_valid = await _verify_password_throttled(
        app, f"{tenant_code} {request.username}", client_address, password_hash, request.password
    )
    problem = Unauthenticated("The username or password is wrong.")
    async with app.db.begin_transaction() as session:
        user = await repository.lock_user_by_username(session, tenant_code, request.username)
        if user and is_valid and user.password_hash == password_hash:
            return await create_sign_in(app, session, user, "password")
        if user:
            record_event(session, build_audit_caller(user), "sign-in.begin", {"method": "password"}, problem)
    # Raised after the commit, so that the audit event is not rolled back.
    raise problem


async def sign_in_with_link(app: AppContext, token: str) -> CreatedSignIn:
    digest = hash_secret(token)
    async with app.db.begin_transaction() as session:
        if user := await repository.lock_user_by_link(session, digest):
            await lock_hierarchy(session, user.tenant_id)
            if link := await repository.consume_link(session, digest):
                return await create_sign_in(app, session, user, "link", link.made_with)
    raise Unauthenticated("This sign-in link was already used or has expired. Create a new one.")


async def create_sign_in_link(
    context: CallerContext, session: AsyncSession, audit: AuditRecorder
) -> api.SignInLink:
    caller = context.caller
    if caller.credential.kind is not CredentialKind.API_KEY:
        raise Forbidden("A sign-in cannot create a sign-in link, which would extend it. Use an API key.")
    user = await _lock_unrestricted_user(session, caller)
    link, token = await _issue_credential(
        session, user, repository.LINK_KIND, _LINK_LIFETIME, caller.credential.id
    )
    audit.record_change(session, {"id": link.id})
    # A URL fragment appears in neither server logs nor the Referer header.
    url = build_public_url(context.app, f"/#/sign-in/{token}")
    return api.SignInLink(url=url, token=token, expires_at=link.expires_at)


async def change_password(
    context: CallerContext,
    session: AsyncSession,
    request: api.PasswordChange,
    client_address: str,
    audit: AuditRecorder,
) -> None:
    """Set the caller's password, and revoke the caller's other sign-ins."""
    user = await _lock_unrestricted_user(session, context.caller)
    if user.password_hash and not await _verify_password_throttled(
        context.app, user.id, client_address, user.password_hash, request.current_password
    ):
        raise Forbidden("The current password is wrong.")
    set_password_hash(user, await hash_password(request.new_password))
    await revoke_user_sign_ins(session, user.id, except_id=context.caller.credential.id)
    audit.record_change(session)


async def revoke_sign_in(
    session: AsyncSession, caller: Caller, sign_in_id: str, audit: AuditRecorder
) -> None:
    sign_in = await repository.find_sign_in(session, caller, sign_in_id)
    if sign_in is None:
        raise NotFound("You have no active sign-in with that id. List your sign-ins.")
    await require_user_permissions(session, caller, await session.get_one(User, sign_in.user_id))
    sign_in.revoked_at = func.now()
    audit.record_change(session)


async def sign_out(session: AsyncSession, caller: Caller, audit: AuditRecorder) -> None:
    await repository.revoke_current_sign_in(session, caller)
    audit.record_change(session)


async def _issue_credential(
    session: AsyncSession, user: User, kind: str, lifetime: timedelta, parent_id: str | None
) -> tuple[StoredCredential, str]:
    """Store an expiring credential and return it with its secret. Delete the user's expired ones of `kind`."""
    await repository.delete_expired_credentials(session, user.id, kind)
    secret = generate_secret("cws")
    credential = StoredCredential(
        tenant_id=user.tenant_id,
        user_id=user.id,
        kind=kind,
        digest=hash_secret(secret),
        made_with=parent_id,
        expires_at=datetime.now(UTC) + lifetime,
    )
    session.add(credential)
    await session.flush()
    return credential, secret


async def _verify_password_throttled(
    app: AppContext, account: str, client_address: str, password_hash: str | None, password: str
) -> bool:
    """Count the attempt before verifying `password`, so that concurrent attempts cannot exceed the limits."""
    # The lowest limit is per account and address, so that an attacker cannot easily lock a user out.
    limits = {
        f"guess {account} from {client_address}": 10,
        f"guess {account}": 50,
        f"guess-from {client_address}": 200,
    }
    limiter = app.get_singleton(RateLimiter)
    await limiter.consume_quota(limits, _THROTTLE_WINDOW_SECONDS, "Too many password attempts failed.")
    if is_valid := await verify_password(password_hash, password):
        await limiter.restore_quota(limits)
    return is_valid


async def _lock_unrestricted_user(session: AsyncSession, caller: Caller) -> User:
    """Lock the caller's user. Reject a limited key, since a password or sign-in has all the user's permissions."""
    user = await get_tenant_row(session, caller.tenant_id, User, caller.principal.subject, lock=True)
    credential = await lock_parent_credential(session, caller)
    limits = (credential.roles, credential.rights, credential.expires_at, credential.requests_per_minute)
    if credential.kind == CredentialKind.API_KEY and any(limit is not None for limit in limits):
        raise Forbidden(
            "This route does not accept a key that has limits or that another user created. Sign in instead."
        )
    return user
