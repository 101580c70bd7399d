"""Queries for a person's identities: users, embedding applications and active user mappings."""

from sqlalchemy import Select, or_, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Principal
from citewell_control.models.compliance import UserMapping
from citewell_control.models.credentials import EmbedApp
from citewell_control.models.users import User
from citewell_control.repository import select_tenant_rows


async def find_user_id(session: AsyncSession, tenant_id: str, id_or_username: str) -> str | None:
    is_match = or_(User.id == id_or_username, User.username == id_or_username)
    return await session.scalar(
        select(User.id).where(User.tenant_id == tenant_id, is_match).order_by(User.id)
    )


async def has_embed_app(session: AsyncSession, tenant_id: str, app_id: str) -> bool:
    return bool(await session.scalar(select(EmbedApp.id).filter_by(tenant_id=tenant_id, id=app_id)))


def select_active_mappings(tenant_id: str) -> Select[UserMapping]:
    return select_tenant_rows(tenant_id, UserMapping).where(UserMapping.deleted_at.is_(None))


async def find_subject_mapping(session: AsyncSession, principal: Principal) -> UserMapping | None:
    statement = select_active_mappings(principal.tenant)
    return await session.scalar(statement.filter_by(domain=principal.domain, subject=principal.subject))


async def list_user_mappings(session: AsyncSession, tenant_id: str, user_id: str) -> list[UserMapping]:
    return list(await session.scalars(select_active_mappings(tenant_id).filter_by(user_id=user_id)))
