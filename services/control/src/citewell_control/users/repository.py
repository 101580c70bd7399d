"""Queries for users, groups, memberships and role assignments."""

from collections import defaultdict

from sqlalchemy import Select, delete, or_, select
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import Mapped

from citewell_common.db.pagination import paginate_query
from citewell_contracts.access import AccessScope, RoleBinding
from citewell_contracts.control import people as api
from citewell_contracts.wire import Page
from citewell_control.auth.repository import select_user_group_ids
from citewell_control.models.credentials import EmbedApp
from citewell_control.models.tenants import TenantResource
from citewell_control.models.users import IS_CURRENT_MEMBERSHIP, Group, Membership, RoleAssignment, User
from citewell_control.repository import match_substring, select_tenant_rows

# The model and the searched columns for each `FindHolders.kind`.
_ASSIGNEE_TYPES: dict[str, tuple[type[TenantResource], list[Mapped[str]]]] = {
    "USER": (User, [User.name, User.username]),
    "GROUP": (Group, [Group.name]),
    "EMBED_APP": (EmbedApp, [EmbedApp.name]),
}


async def list_users(session: AsyncSession, tenant_id: str, request: api.ListUsers) -> Page[User]:
    statement = select_tenant_rows(tenant_id, User).where(
        match_substring(request.query, User.name, User.username)
    )
    if request.group_id:
        member_ids = (
            select(Membership.user_id).filter_by(group_id=request.group_id).where(IS_CURRENT_MEMBERSHIP)
        )
        statement = statement.where(User.id.in_(member_ids))
    return await paginate_query(session, statement, User.username, request, lambda user: user)


async def list_groups(session: AsyncSession, tenant_id: str, request: api.ListGroups) -> Page[Group]:
    statement = select_tenant_rows(tenant_id, Group).where(match_substring(request.query, Group.name))
    if request.user_id:
        statement = statement.where(Group.id.in_(select_user_group_ids(request.user_id)))
    return await paginate_query(session, statement, Group.name, request, lambda group: group)


async def map_roles(session: AsyncSession, holder_ids: list[str]) -> dict[str, list[RoleBinding]]:
    """Map each of `holder_ids`, which are users or groups, to its roles. A user's include their groups'."""
    holders = (RoleAssignment.user_id, RoleAssignment.group_id)
    statements = [select(holder, RoleAssignment).where(holder.in_(holder_ids)) for holder in holders]
    inherited = (
        select(Membership.user_id, RoleAssignment)
        .join(Membership, Membership.group_id == RoleAssignment.group_id)
        .where(Membership.user_id.in_(holder_ids), IS_CURRENT_MEMBERSHIP)
    )
    roles: dict[str, list[RoleBinding]] = defaultdict(list)
    for statement in (*statements, inherited):
        for holder_id, assignment in await session.execute(statement):
            roles[str(holder_id)].append(RoleBinding.model_validate(assignment))
    return roles


async def search_assignees(
    session: AsyncSession, tenant_id: str, request: api.FindHolders
) -> Page[api.HolderView]:
    """Search by name for the users, groups or applications that can receive a role or a grant."""
    model, columns = _ASSIGNEE_TYPES[request.kind]
    statement = select_tenant_rows(tenant_id, model).where(match_substring(request.query, *columns))
    if request.ids:
        statement = statement.where(model.id.in_(request.ids))
    return await paginate_query(session, statement, model.id, request, api.HolderView.model_validate)


async def delete_membership(session: AsyncSession, group_id: str, user_id: str) -> None:
    await session.execute(delete(Membership).filter_by(group_id=group_id, user_id=user_id))


async def delete_provider_memberships(session: AsyncSession, group_id: str) -> None:
    await session.execute(delete(Membership).filter_by(group_id=group_id, from_provider=True))


def _select_assignments(scope: AccessScope) -> Select[RoleAssignment]:
    statement = select_tenant_rows(scope.tenant_id, RoleAssignment)
    if scope.whole_tenant:
        return statement
    is_in_workspace = RoleAssignment.workspace_id.in_(scope.workspaces_with_projects)
    return statement.where(or_(is_in_workspace, RoleAssignment.project_id.in_(scope.projects)))


async def list_assignments(
    session: AsyncSession, scope: AccessScope, request: api.ListRoles
) -> Page[api.RoleView]:
    filters = request.model_dump(include={"user_id", "group_id"}, exclude_none=True, by_alias=False)
    statement = _select_assignments(scope).filter_by(**filters)
    return await paginate_query(session, statement, RoleAssignment.id, request, api.RoleView.model_validate)


async def find_assignment(
    session: AsyncSession, scope: AccessScope, assignment_id: str
) -> RoleAssignment | None:
    return await session.scalar(_select_assignments(scope).filter_by(id=assignment_id))


async def get_or_build_assignment(
    session: AsyncSession, tenant_id: str, request: api.NewRole
) -> RoleAssignment:
    """Return the assignment for the assignee and scope of `request`, or a new, unsaved one without a role."""
    unique_key = {
        "user_id": request.user_id,
        "group_id": request.group_id,
        "workspace_id": request.workspace_id,
        "project_id": request.project_id,
    }
    assignment = await session.scalar(select_tenant_rows(tenant_id, RoleAssignment).filter_by(**unique_key))
    return assignment or RoleAssignment(tenant_id=tenant_id, **unique_key)
