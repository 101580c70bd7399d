"""Queries for the API keys that a caller may manage."""

from sqlalchemy import Select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.access import Caller, CredentialKind, Right
from citewell_contracts.control import identity as api
from citewell_contracts.wire import Page
from citewell_control.models.credentials import StoredCredential
from citewell_control.repository import select_tenant_rows


def _select_visible_keys(caller: Caller) -> Select[StoredCredential]:
    statement = select_tenant_rows(caller.tenant_id, StoredCredential).filter_by(kind=CredentialKind.API_KEY)
    if Right.IDENTITY_MANAGE in caller.rights:
        return statement
    return statement.filter_by(user_id=caller.principal.subject)


async def list_keys(session: AsyncSession, caller: Caller, request: api.ListKeys) -> Page[api.KeyView]:
    statement = _select_visible_keys(caller).filter_by(
        user_id=request.user_id or caller.principal.subject, revoked_at=None
    )
    return await paginate_query(session, statement, StoredCredential.id, request, api.KeyView.model_validate)


async def find_key(session: AsyncSession, caller: Caller, key_id: str) -> StoredCredential | None:
    """Return the key `key_id` if it is visible to `caller`, even if it is revoked."""
    return await session.scalar(_select_visible_keys(caller).filter_by(id=key_id))
