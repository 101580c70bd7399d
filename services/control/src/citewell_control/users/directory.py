"""Lists users and groups for those who manage them, and looks up names for those who choose a person."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Caller, Right, Role
from citewell_contracts.control import people as api
from citewell_contracts.wire import Page
from citewell_control.auth.permissions import has_permissions, require_any_right
from citewell_control.users import repository

# MODEL_MANAGE reads usage by person.
_DIRECTORY_RIGHTS = (*api.PERSON_RIGHTS, Right.MODEL_MANAGE)


async def list_users(session: AsyncSession, caller: Caller, request: api.ListUsers) -> Page[api.ListedUser]:
    page = await repository.list_users(session, caller.tenant_id, request)
    roles = await repository.map_roles(session, [user.id for user in page.items])
    items = [
        api.ListedUser(
            **dict(api.UserView.model_validate(user)),
            provisioned=user.scim_document is not None,
            may_change=has_permissions(caller, roles[user.id], user.rights),
        )
        for user in page.items
    ]
    return Page(items=items, next_cursor=page.next_cursor)


async def list_groups(
    session: AsyncSession, caller: Caller, request: api.ListGroups
) -> Page[api.ListedGroup]:
    page = await repository.list_groups(session, caller.tenant_id, request)
    roles = await repository.map_roles(session, [group.id for group in page.items])
    items = [
        api.ListedGroup(
            **dict(api.GroupView.model_validate(group)),
            provisioned=group.scim_document is not None,
            may_change=has_permissions(caller, roles[group.id]),
        )
        for group in page.items
    ]
    return Page(items=items, next_cursor=page.next_cursor)


async def search_assignees(
    session: AsyncSession, caller: Caller, request: api.FindHolders
) -> Page[api.HolderView]:
    """Search the directory. The caller needs the admin role on any scope, or one of `_DIRECTORY_RIGHTS`."""
    if not any(binding.role is Role.ADMIN for binding in caller.roles):
        require_any_right(caller, _DIRECTORY_RIGHTS)
    return await repository.search_assignees(session, caller.tenant_id, request)
