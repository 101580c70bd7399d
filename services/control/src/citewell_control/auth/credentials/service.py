"""Generates secrets and resolves stored credentials."""

import hashlib
import secrets

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.database import Database
from citewell_contracts.access import Caller, Credential, CredentialKind
from citewell_contracts.problems import Unauthenticated
from citewell_control.auth.credentials import repository
from citewell_control.auth.credentials.repository import ResolvedCredential
from citewell_control.models.credentials import StoredCredential


def generate_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def hash_secret(secret: str) -> str:
    """Return the SHA-256 digest of `secret`. Secrets are long and random, so they need no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


async def resolve_secret(db: Database, secret: str, kind: CredentialKind) -> ResolvedCredential:
    """Load the active credential with `secret` and record its use, or raise `Unauthenticated`."""
    credential = await repository.find_by_digest(db, hash_secret(secret), kind)
    if credential is None:
        raise _build_invalid_credential_error(kind)
    if credential.is_last_used_stale:
        await repository.update_last_used(db, credential.credential_id)
    return credential


async def resolve_credential(db: Database, reference: Credential) -> ResolvedCredential:
    """Load the active credential that `reference` identifies, or raise `Unauthenticated`."""
    credential = await repository.find_by_id(db, reference.id, reference.kind)
    if credential is None:
        raise _build_invalid_credential_error(reference.kind)
    return credential


def _build_invalid_credential_error(kind: CredentialKind) -> Unauthenticated:
    if kind is CredentialKind.SIGN_IN:
        return Unauthenticated("The sign-in has expired or was revoked. Sign in again.")
    return Unauthenticated("The API key is unknown, expired or revoked. Check it, or create a new one.")


async def lock_parent_credential(session: AsyncSession, caller: Caller) -> StoredCredential:
    """Return the credential of `caller`, and block its revocation until the transaction ends."""
    await repository.lock_hierarchy(session, caller.tenant_id)
    parent = await session.get(StoredCredential, caller.credential.id)
    if parent is None or parent.revoked_at:
        raise Unauthenticated(
            "The API key or sign-in was revoked during the request, so nothing was created."
        )
    return parent
