"""Queries for sign-ins, sign-in links and the users who sign in."""

from sqlalchemy import Select, and_, delete, func, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_common.retention.policy import Condition
from citewell_contracts.access import Caller, CredentialKind
from citewell_contracts.control.sign_in import SignInView
from citewell_contracts.wire import Page, PageRequest
from citewell_control.auth.credentials.repository import HAS_CHILDREN, revoke_user_credentials
from citewell_control.models.credentials import StoredCredential
from citewell_control.models.tenants import Tenant
from citewell_control.models.users import User
from citewell_control.repository import select_tenant_rows

LINK_KIND = "SIGN_IN_LINK"


def _select_user_by_username(tenant_code: str, username: str) -> Select[User]:
    return select(User).join(Tenant).where(Tenant.code == tenant_code, User.username == username)


async def find_password_hash(session: AsyncSession, tenant_code: str, username: str) -> str | None:
    return await session.scalar(
        _select_user_by_username(tenant_code, username).with_only_columns(User.password_hash)
    )


async def lock_user_by_username(session: AsyncSession, tenant_code: str, username: str) -> User | None:
    return await session.scalar(
        _select_user_by_username(tenant_code, username).with_for_update(of=User, key_share=True)
    )


def _match_unused_link(digest: str) -> Condition:
    return and_(
        StoredCredential.digest == digest,
        StoredCredential.kind == LINK_KIND,
        StoredCredential.revoked_at.is_(None),
        StoredCredential.expires_at > func.now(),
    )


async def lock_user_by_link(session: AsyncSession, digest: str) -> User | None:
    user_ids = select(StoredCredential.user_id).where(_match_unused_link(digest))
    return await session.scalar(select(User).where(User.id.in_(user_ids)).with_for_update(key_share=True))


async def consume_link(session: AsyncSession, digest: str) -> StoredCredential | None:
    """Delete and return the link with `digest`. Return None if it is used, revoked or expired."""
    return await session.scalar(
        delete(StoredCredential).where(_match_unused_link(digest)).returning(StoredCredential)
    )


async def delete_expired_credentials(session: AsyncSession, user_id: str, kind: str) -> None:
    statement = delete(StoredCredential).filter_by(user_id=user_id, kind=kind)
    # A credential with children is kept, so that revoking its parent still reaches them.
    await session.execute(statement.where(StoredCredential.expires_at < func.now(), ~HAS_CHILDREN))


def _select_active_sign_ins(caller: Caller) -> Select[StoredCredential]:
    return (
        select_tenant_rows(caller.tenant_id, StoredCredential)
        .filter_by(user_id=caller.principal.subject, revoked_at=None)
        .where(StoredCredential.kind == CredentialKind.SIGN_IN, StoredCredential.expires_at > func.now())
    )


async def list_sign_ins(session: AsyncSession, caller: Caller, request: PageRequest) -> Page[SignInView]:
    return await paginate_query(
        session, _select_active_sign_ins(caller), StoredCredential.id, request, SignInView.model_validate
    )


async def find_sign_in(session: AsyncSession, caller: Caller, sign_in_id: str) -> StoredCredential | None:
    return await session.scalar(_select_active_sign_ins(caller).filter_by(id=sign_in_id))


async def revoke_current_sign_in(session: AsyncSession, caller: Caller) -> None:
    """Revoke the credential of `caller`, unless it is an API key."""
    await revoke_user_credentials(
        session,
        caller.principal.subject,
        StoredCredential.id == caller.credential.id,
        StoredCredential.kind == CredentialKind.SIGN_IN,
    )
