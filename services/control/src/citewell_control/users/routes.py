"""Routes for users, groups and role assignments."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.access import Role
from citewell_contracts.control import people as api
from citewell_contracts.wire import ById, Nothing, Page
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.models.users import User
from citewell_control.repository import get_tenant_row
from citewell_control.users import directory, groups, repository, roles, service

router = Router()


@router.handle_operation(api.CREATE_USER)
async def create_user(context: RequestContext, request: api.NewUser) -> api.UserView:
    return await service.create_user(context, request, get_audit_recorder(context))


@router.handle_operation(api.LIST_USERS)
async def list_users(context: RequestContext, request: api.ListUsers) -> Page[api.ListedUser]:
    async with context.db.begin_snapshot() as session:
        return await directory.list_users(session, context.caller, request)


@router.handle_operation(api.GET_USER)
async def get_user(context: RequestContext, request: ById) -> api.UserView:
    async with context.db.begin_snapshot() as session:
        user = await get_tenant_row(session, context.caller.tenant_id, User, request.id)
    return api.UserView.model_validate(user)


@router.handle_operation(api.CHANGE_USER)
async def update_user(context: RequestContext, request: api.UserChanges) -> api.UserView:
    return await service.update_user(context, request, get_audit_recorder(context))


@router.handle_operation(api.CREATE_GROUP)
async def create_group(context: RequestContext, request: api.NewGroup) -> api.GroupView:
    async with context.db.begin_transaction() as session:
        group = await groups.create_group(session, context.caller, request, get_audit_recorder(context))
    return api.GroupView.model_validate(group)


@router.handle_operation(api.LIST_GROUPS)
async def list_groups(context: RequestContext, request: api.ListGroups) -> Page[api.ListedGroup]:
    async with context.db.begin_snapshot() as session:
        return await directory.list_groups(session, context.caller, request)


@router.handle_operation(api.CHANGE_GROUP)
async def update_group(context: RequestContext, request: api.GroupChanges) -> api.GroupView:
    async with context.db.begin_transaction() as session:
        group = await groups.update_group(session, context.caller, request, get_audit_recorder(context))
    return api.GroupView.model_validate(group)


@router.handle_operation(api.DELETE_GROUP)
async def delete_group(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await groups.delete_group(session, context.caller, request.id, get_audit_recorder(context))
    return Nothing()


@router.handle_operation(api.ADD_MEMBER)
async def add_member(context: RequestContext, request: api.Member) -> Nothing:
    async with context.db.begin_transaction() as session:
        await groups.add_member(session, context.caller, request, get_audit_recorder(context))
    return Nothing()


@router.handle_operation(api.REMOVE_MEMBER)
async def remove_member(context: RequestContext, request: api.Member) -> Nothing:
    async with context.db.begin_transaction() as session:
        await groups.remove_member(session, context.caller, request, get_audit_recorder(context))
    return Nothing()


@router.handle_operation(api.ASSIGN_ROLE)
async def assign_role(context: RequestContext, request: api.NewRole) -> api.RoleView:
    async with context.db.begin_transaction() as session:
        assignment = await roles.assign_role(session, context.caller, request, get_audit_recorder(context))
    return api.RoleView.model_validate(assignment)


@router.handle_operation(api.LIST_ROLES)
async def list_roles(context: RequestContext, request: api.ListRoles) -> Page[api.RoleView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_assignments(
            session, context.caller.get_access_scope(Role.ADMIN), request
        )


@router.handle_operation(api.REMOVE_ROLE)
async def remove_role(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await roles.remove_role(session, context.caller, request.id, get_audit_recorder(context))
    return Nothing()


@router.handle_operation(api.FIND_HOLDERS)
async def search_assignees(context: RequestContext, request: api.FindHolders) -> Page[api.HolderView]:
    async with context.db.begin_snapshot() as session:
        return await directory.search_assignees(session, context.caller, request)
