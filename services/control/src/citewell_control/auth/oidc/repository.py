"""Queries for the users and memberships that an OpenID provider manages."""

from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_control.models.tenants import Tenant
from citewell_control.models.users import Group, Membership, User


async def lock_user_by_identity(session: AsyncSession, identity: Mapping[str, str]) -> User | None:
    """Lock and return the user with the `issuer` and `issuer_subject` in `identity`."""
    return await session.scalar(select(User).filter_by(**identity).with_for_update(key_share=True))


async def lock_user_by_external_id(session: AsyncSession, tenant_id: str, external_id: str) -> User | None:
    statement = select(User).filter_by(tenant_id=tenant_id, external_id=external_id)
    return await session.scalar(statement.with_for_update(key_share=True))


async def find_tenant_id(session: AsyncSession, tenant_code: str) -> str | None:
    return await session.scalar(select(Tenant.id).filter_by(code=tenant_code))


async def insert_user(
    session: AsyncSession, tenant_id: str, username: str, name: str, identity: Mapping[str, str]
) -> User | None:
    """Insert a user, or return None if `username` or `identity` already exists."""
    statement = insert(User).values(tenant_id=tenant_id, username=username, name=name, **identity)
    return await session.scalar(statement.on_conflict_do_nothing().returning(User))


async def list_mapped_group_ids(
    session: AsyncSession, tenant_id: str, provider_groups: list[str]
) -> set[str]:
    statement = select(Group.id).where(
        Group.tenant_id == tenant_id, Group.provider_group.in_(provider_groups)
    )
    return set(await session.scalars(statement))


async def has_mapped_groups(session: AsyncSession, tenant_id: str) -> bool:
    statement = select(Group.id).where(Group.tenant_id == tenant_id, Group.provider_group.is_not(None))
    return bool(await session.scalar(statement.limit(1)))


async def confirm_memberships(
    session: AsyncSession, user_id: str, group_ids: set[str], lifetime: timedelta
) -> None:
    """Add or extend the user's provider-managed memberships. Those that an administrator added never expire."""
    if not group_ids:
        return
    expires_at = func.now() + lifetime
    rows = [
        {"user_id": user_id, "group_id": group_id, "from_provider": True, "expires_at": expires_at}
        for group_id in sorted(group_ids)
    ]
    await session.execute(
        insert(Membership)
        .values(rows)
        .on_conflict_do_update(
            index_elements=["user_id", "group_id"],
            set_={"expires_at": expires_at},
            where=Membership.from_provider.is_(True),
        )
    )


async def delete_stale_memberships(
    session: AsyncSession, user_id: str, current_group_ids: set[str]
) -> list[str]:
    """Delete the user's provider-managed memberships outside `current_group_ids`, and return their group ids."""
    statement = (
        delete(Membership)
        .filter_by(user_id=user_id, from_provider=True)
        .where(Membership.group_id.not_in(current_group_ids))
    )
    return list(await session.scalars(statement.returning(Membership.group_id)))
