"""Queries for Control's own part of the reports."""

from sqlalchemy import func, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common import reports
from citewell_contracts.reports import MAX_SUBJECTS, FindSubjects
from citewell_control.compliance.repository import select_active_mappings
from citewell_control.models.compliance import UserMapping
from citewell_control.models.memories import Memory, MemoryEvent


async def count_failed_deliveries(session: AsyncSession, tenant_id: str) -> int:
    statement = select(func.count()).where(
        MemoryEvent.tenant_id == tenant_id, MemoryEvent.last_error.is_not(None)
    )
    return await session.scalar(statement) or 0


async def find_subjects(session: AsyncSession, tenant_id: str, request: FindSubjects) -> list[str]:
    """Return the first matching users of an application who have memories, and the first who are mapped."""
    statement = (
        select_active_mappings(tenant_id)
        .with_only_columns(UserMapping.subject)
        .where(UserMapping.domain == request.id, reports.match_substring(request.query, UserMapping.subject))
    )
    mapped_subjects = await session.scalars(statement.order_by(UserMapping.subject).limit(MAX_SUBJECTS))
    return [*mapped_subjects, *await reports.find_subjects(session, Memory.owner, tenant_id, request)]
