"""Describes and renews an authenticated caller."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.database import Database
from citewell_contracts.access import PLATFORM_DOMAIN, Caller, CredentialKind
from citewell_contracts.control.identity import Me
from citewell_contracts.control.people import UserView
from citewell_contracts.control.tenants import TenantView
from citewell_control.auth.client_apps.tokens import ensure_token_still_valid
from citewell_control.auth.credentials.service import resolve_credential
from citewell_control.models.tenants import Tenant
from citewell_control.models.users import User


async def describe_caller(session: AsyncSession, caller: Caller) -> Me:
    principal = caller.principal
    tenant = TenantView.model_validate(await session.get_one(Tenant, principal.tenant))
    user = await session.get_one(User, principal.subject) if principal.domain == PLATFORM_DOMAIN else None
    return Me(**dict(caller), tenant=tenant, user=UserView.model_validate(user) if user else None)


async def renew_caller(db: Database, caller: Caller) -> Caller:
    """Reload the permissions of `caller`. Raise `Unauthenticated` if its credential is no longer valid."""
    if caller.credential.kind is CredentialKind.SYSTEM:
        return caller
    if caller.credential.kind is CredentialKind.EMBED_TOKEN:
        await ensure_token_still_valid(db, caller)
        return caller
    renewed_caller = (await resolve_credential(db, caller.credential)).to_caller(caller.principal.subject)
    # Erasure fences compare against the start time of the original request.
    renewed_caller.began_at = caller.began_at
    return renewed_caller
