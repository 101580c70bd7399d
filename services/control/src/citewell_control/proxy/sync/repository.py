"""Queries on the `sync_key` table."""

from sqlalchemy import delete, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.access import AccessScope
from citewell_contracts.control.sync import SyncKeyView
from citewell_contracts.wire import Page, PageRequest
from citewell_control.models.credentials import SyncKey
from citewell_control.models.tenants import Tenant


async def find_active_key(session: AsyncSession, key_id: str) -> SyncKey | None:
    """Return the key `key_id`, unless its tenant is disabled."""
    statement = select(SyncKey).join(Tenant, Tenant.id == SyncKey.tenant_id)
    return await session.scalar(statement.where(~Tenant.disabled, SyncKey.id == key_id))


async def list_keys(session: AsyncSession, index_id: str, request: PageRequest) -> Page[SyncKeyView]:
    statement = select(SyncKey).filter_by(index_id=index_id)
    return await paginate_query(session, statement, SyncKey.id, request, SyncKeyView.model_validate)


async def delete_key(session: AsyncSession, scope: AccessScope, index_id: str, key_id: str) -> bool:
    """Delete the key `key_id` of the index if it is within `scope`, and return whether it was."""
    statement = delete(SyncKey).where(SyncKey.match_scope(scope)).filter_by(id=key_id, index_id=index_id)
    return bool(await session.scalar(statement.returning(SyncKey.id)))
