"""Queries that load, lock and revoke rows of the `credential` table."""

from typing import Any, NamedTuple

from sqlalchemy import Select, exists, func, select, update
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import aliased

from citewell_common.db.database import Database
from citewell_common.retention.guards import lock_targets
from citewell_common.retention.policy import Condition
from citewell_contracts.access import (
    PLATFORM_DOMAIN,
    Caller,
    Credential,
    CredentialKind,
    Principal,
    RoleBinding,
)
from citewell_control.auth.role_limits import apply_key_limits
from citewell_control.models.credentials import StoredCredential

_RESOLVE_SQL_TEMPLATE = """
SELECT c.id, c.kind, extract(epoch FROM c.expires_at)::float8, u.tenant_id, u.id, joined.groups,
       (SELECT json_agg(json_build_object('role', role, 'workspaceId', workspace_id, 'projectId', project_id))
        FROM role_assignment WHERE user_id = u.id OR group_id = ANY(joined.groups)),
       u.rights, c.roles, c.rights, c.requests_per_minute, c.embed_app_id, c.user_header,
       app.requests_per_minute, app.tokens_per_day, coalesce(c.last_used_at < now() - interval '5 minutes', true),
       u.verified_email, u.external_id
FROM credential c
JOIN user_account u ON u.id = c.user_id AND NOT u.disabled
JOIN tenant ON tenant.id = u.tenant_id AND NOT tenant.disabled
LEFT JOIN embed_app app ON app.id = c.embed_app_id
CROSS JOIN LATERAL (SELECT array(SELECT group_id FROM membership
                                 WHERE user_id = u.id AND coalesce(expires_at > now(), true)) AS groups) joined
WHERE c.{column} = %s AND c.kind = %s AND c.revoked_at IS NULL AND coalesce(c.expires_at > now(), true)
  AND app.disabled IS NOT TRUE
"""
_RESOLVE_BY_DIGEST_SQL = _RESOLVE_SQL_TEMPLATE.format(column="digest")
_RESOLVE_BY_ID_SQL = _RESOLVE_SQL_TEMPLATE.format(column="id")
_UPDATE_LAST_USED_SQL = "UPDATE credential SET last_used_at = now() WHERE id = %s"

_ChildCredential = aliased(StoredCredential)
HAS_CHILDREN: Condition = exists().where(_ChildCredential.made_with == StoredCredential.id)


class ResolvedCredential(NamedTuple):
    """An active API key or sign-in with its user's current roles, rights and groups, loaded in one query."""

    credential_id: str
    kind: CredentialKind
    expires_at: float | None
    tenant_id: str
    user_id: str
    groups: list[str]
    roles: list[dict[str, Any]] | None
    rights: list[str]
    role_limits: list[dict[str, Any]] | None
    right_limits: list[str] | None
    requests_per_minute: int | None
    embed_app_id: str | None
    user_header: str | None
    app_requests_per_minute: int | None
    app_tokens_per_day: int | None
    is_last_used_stale: bool
    verified_email: str | None
    external_id: str | None

    def to_caller(self, embed_subject: str = "") -> Caller:
        """Return the credential's user, or the user `embed_subject` if it is an embedding application's key."""
        credential = Credential(kind=self.kind, id=self.credential_id, expires_at=self.expires_at)
        if self.embed_app_id:
            principal = Principal(tenant=self.tenant_id, domain=self.embed_app_id, subject=embed_subject)
            return Caller(
                principal=principal, credential=credential, app_tokens_per_day=self.app_tokens_per_day
            )
        granted_roles = [RoleBinding.model_validate(role) for role in self.roles or ()]
        roles, rights = apply_key_limits(granted_roles, self.rights, self.role_limits, self.right_limits)
        return Caller(
            principal=Principal(tenant=self.tenant_id, domain=PLATFORM_DOMAIN, subject=self.user_id),
            credential=credential,
            groups=self.groups,
            verified_email=self.verified_email,
            directory_id=self.external_id,
            roles=roles,
            rights=rights,
            ceiling=self.role_limits,
        )


async def find_by_digest(db: Database, digest: str, kind: CredentialKind) -> ResolvedCredential | None:
    rows = await db.fetch_rows(_RESOLVE_BY_DIGEST_SQL, (digest, kind.value))
    return ResolvedCredential(*rows[0]) if rows else None


async def find_by_id(db: Database, credential_id: str, kind: CredentialKind) -> ResolvedCredential | None:
    rows = await db.fetch_rows(_RESOLVE_BY_ID_SQL, (credential_id, kind.value))
    return ResolvedCredential(*rows[0]) if rows else None


async def update_last_used(db: Database, credential_id: str) -> None:
    await db.fetch_rows(_UPDATE_LAST_USED_SQL, [credential_id])


async def lock_hierarchy(session: AsyncSession, tenant_id: str, *, exclusive: bool = False) -> None:
    """Lock the tenant's credential hierarchy: shared to create a credential, `exclusive` to revoke one.

    This keeps a revocation from missing a child that is being created concurrently.
    """
    await lock_targets(session, f"credentials:{tenant_id}", exclusive=exclusive)


def _select_subtree_ids(key_id: str, except_id: str) -> Select[str]:
    subtree = select(StoredCredential.id).filter_by(id=key_id).cte(recursive=True)
    subtree = subtree.union_all(
        select(_ChildCredential.id).where(
            _ChildCredential.made_with == subtree.c.id, _ChildCredential.id != except_id
        )
    )
    return select(subtree.c.id)


async def list_subtree_ids(session: AsyncSession, key_id: str, *, except_id: str) -> set[str]:
    """Return `key_id` and the ids of its descendants, except the subtree of `except_id`."""
    return set(await session.scalars(_select_subtree_ids(key_id, except_id)))


async def revoke_descendants(session: AsyncSession, key_id: str, *, except_id: str) -> list[str]:
    """Revoke the descendants of `key_id`, except the subtree of `except_id`, and return their ids.

    The transaction must hold the exclusive `lock_hierarchy`.
    """
    statement = (
        update(StoredCredential)
        .filter_by(revoked_at=None)
        .where(StoredCredential.id.in_(_select_subtree_ids(key_id, except_id)))
    )
    return sorted(
        await session.scalars(statement.values(revoked_at=func.now()).returning(StoredCredential.id))
    )


async def revoke_user_credentials(session: AsyncSession, user_id: str, *conditions: Condition) -> None:
    """Permanently revoke the user's credentials that match all `conditions`."""
    statement = update(StoredCredential).filter_by(user_id=user_id, revoked_at=None).where(*conditions)
    await session.execute(statement.values(revoked_at=func.now()))


async def revoke_user_sign_ins(session: AsyncSession, user_id: str, *, except_id: str) -> None:
    """Revoke the user's sign-ins and unused sign-in links, except the credential `except_id`."""
    await revoke_user_credentials(
        session, user_id, StoredCredential.kind != CredentialKind.API_KEY, StoredCredential.id != except_id
    )
