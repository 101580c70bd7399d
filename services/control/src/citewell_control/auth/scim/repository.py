"""Queries for provisioned users and groups, which are those with a `scim_document`."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Select, delete, func, literal, or_, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.conditions import match_any
from citewell_contracts.control.people import normalize_username
from citewell_control.models.users import Group, Membership, RoleAssignment, User
from citewell_control.repository import build_not_found_error

ProvisionedModel = type[User] | type[Group]


def _select_rows(tenant_id: str, model: ProvisionedModel) -> Select[Any]:
    return (
        select(model).where(model.tenant_id == tenant_id, model.scim_document.is_not(None)).order_by(model.id)
    )


async def get_row(
    session: AsyncSession, tenant_id: str, model: ProvisionedModel, row_id: str, *, lock: bool = False
) -> User | Group:
    statement = _select_rows(tenant_id, model).where(model.id == row_id)
    row: User | Group | None = await session.scalar(
        statement.with_for_update(key_share=True) if lock else statement
    )
    if row is None:
        raise build_not_found_error(model)
    return row


async def count_rows(session: AsyncSession, tenant_id: str, model: ProvisionedModel) -> int:
    return (
        await session.scalar(select(func.count()).select_from(_select_rows(tenant_id, model).subquery())) or 0
    )


async def list_page(
    session: AsyncSession, tenant_id: str, model: ProvisionedModel, offset: int, limit: int
) -> tuple[int, Sequence[User | Group]]:
    """Return the total number of rows, and one page of them."""
    rows = await session.scalars(_select_rows(tenant_id, model).offset(offset).limit(limit))
    return await count_rows(session, tenant_id, model), rows.all()


async def list_candidates(
    session: AsyncSession, tenant_id: str, model: ProvisionedModel, equalities: Mapping[str, str]
) -> Sequence[User | Group]:
    """Return a superset of the rows that have the values in `equalities`, which is keyed by SCIM attribute."""
    statement = _select_rows(tenant_id, model)
    for name, value in equalities.items():
        if "\0" in value:
            return []
        if name == "id":
            statement = statement.where(model.id == value)
        elif name == "externalid":
            column = User.external_id if model is User else Group.scim_document["externalId"].astext
            statement = statement.where(column == value)
        elif (model, name) == (User, "username"):
            statement = statement.where(User.username == normalize_username(value.strip()))
        elif (model, name) == (Group, "displayname") and value.isascii():
            statement = statement.where(func.lower(Group.name) == value.lower())
    return (await session.scalars(statement)).all()


async def lock_unprovisioned_user(
    session: AsyncSession, tenant_id: str, external_id: str, *, is_subject: bool
) -> User | None:
    """Lock the user who signed in with `external_id`. If `is_subject` is true, it is the `sub` claim."""
    columns = [User.external_id, User.issuer_subject] if is_subject else [User.external_id]
    statement = select(User).where(
        User.tenant_id == tenant_id,
        User.scim_document.is_(None),
        or_(*(column == external_id for column in columns)),
    )
    return await session.scalar(statement.order_by(User.id.desc()).limit(1).with_for_update(key_share=True))


async def delete_user_assignments(session: AsyncSession, user_id: str) -> None:
    for model in (Membership, RoleAssignment):
        await session.execute(delete(model).filter_by(user_id=user_id))


async def list_member_ids(session: AsyncSession, group_ids: Collection[str]) -> dict[str, list[str]]:
    """Return the provisioned members of each group, except those that only an OpenID claim added."""
    statement = (
        select(Membership.group_id, func.array_agg(Membership.user_id))
        .join(User, User.id == Membership.user_id)
        .where(
            match_any(Membership.group_id, group_ids),
            ~Membership.from_provider,
            User.scim_document.is_not(None),
        )
        .group_by(Membership.group_id)
    )
    return {group_id: sorted(user_ids) for group_id, user_ids in await session.execute(statement)}


async def insert_memberships(session: AsyncSession, group: Group, user_ids: Collection[str]) -> set[str]:
    """Add those of `user_ids` that are provisioned users of the group's tenant, and return them."""
    users = select(User.id, literal(group.id), literal(False)).where(
        User.tenant_id == group.tenant_id, User.scim_document.is_not(None), match_any(User.id, user_ids)
    )
    statement = (
        insert(Membership)
        .from_select(["user_id", "group_id", "from_provider"], users)
        .on_conflict_do_update(
            index_elements=["user_id", "group_id"], set_={"from_provider": False, "expires_at": None}
        )
    )
    return set(await session.scalars(statement.returning(Membership.user_id)))


async def delete_memberships(session: AsyncSession, group_id: str, user_ids: Collection[str]) -> None:
    await session.execute(
        delete(Membership).where(Membership.group_id == group_id, match_any(Membership.user_id, user_ids))
    )
