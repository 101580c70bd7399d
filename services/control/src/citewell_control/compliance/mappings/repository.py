"""Queries that list, check and delete user mappings."""

from sqlalchemy import func, or_
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.control import mappings as api
from citewell_contracts.wire import Page
from citewell_control.compliance.repository import select_active_mappings
from citewell_control.models.compliance import MAPPING_RETENTION, UserMapping


async def list_mappings(
    session: AsyncSession, tenant_id: str, request: api.ListMappings
) -> Page[api.MappingView]:
    filters = request.model_dump(by_alias=False, include={"user_id", "domain"}, exclude_none=True)
    statement = select_active_mappings(tenant_id).filter_by(**filters)
    return await paginate_query(session, statement, UserMapping.id, request, api.MappingView.model_validate)


async def has_conflicting_mapping(session: AsyncSession, mapping: UserMapping) -> bool:
    """Return whether the user or the subject of the unsaved `mapping` is already mapped in its domain."""
    statement = select_active_mappings(mapping.tenant_id).where(
        UserMapping.domain == mapping.domain,
        or_(UserMapping.user_id == mapping.user_id, UserMapping.subject == mapping.subject),
    )
    return await session.scalar(statement) is not None


async def lock_mapping(session: AsyncSession, tenant_id: str, mapping_id: str) -> UserMapping | None:
    return await session.scalar(select_active_mappings(tenant_id).filter_by(id=mapping_id).with_for_update())


async def delete_mapping(session: AsyncSession, mapping: UserMapping) -> None:
    """Soft-delete `mapping`, and purge it unless a hold retains it."""
    mapping.deleted_at = func.now()
    await MAPPING_RETENTION.delete_unheld_rows(session, UserMapping.id == mapping.id)
