"""Routes for tenants, workspaces and projects."""

from starlette.responses import Response

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.access import Role
from citewell_contracts.control import tenants as api
from citewell_contracts.knowledge.quotas import GET_STORAGE_QUOTA, SAVE_STORAGE_QUOTA
from citewell_contracts.wire import ById, Nothing, Page, PageRequest
from citewell_control.audit.middleware import get_audit_recorder
from citewell_control.forwarding import forward_request
from citewell_control.models.tenants import Project, Workspace
from citewell_control.tenants import repository, scopes, service

router = Router()
router.register_startup_hook(service.bootstrap_default_tenant)


@router.handle_operation(api.CREATE_TENANT)
async def create_tenant(context: RequestContext, request: api.NewTenant) -> api.FoundedTenant:
    async with context.db.begin_transaction() as session:
        return await service.create_tenant_with_admin(session, request, get_audit_recorder(context))


@router.handle_operation(api.LIST_TENANTS)
async def list_tenants(context: RequestContext, request: PageRequest) -> Page[api.TenantView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_tenants(session, request)


@router.handle_operation(api.CHANGE_TENANT)
async def update_tenant(context: RequestContext, request: api.TenantChanges) -> api.TenantView:
    async with context.db.begin_transaction() as session:
        tenant = await service.update_tenant(session, context.caller, request, get_audit_recorder(context))
    return api.TenantView.model_validate(tenant)


@router.handle_operation(GET_STORAGE_QUOTA)
async def forward_quota_request(context: RequestContext, request: ById) -> Response:
    async with context.db.begin_snapshot() as session:
        await service.get_tenant(session, request.id)
    return await forward_request(context, request)


router.handle_operation(SAVE_STORAGE_QUOTA)(forward_quota_request)


@router.handle_operation(api.CREATE_WORKSPACE)
async def create_workspace(context: RequestContext, request: api.NewWorkspace) -> api.WorkspaceView:
    async with context.db.begin_transaction() as session:
        workspace = await scopes.create_workspace(
            session, context.caller, request, get_audit_recorder(context)
        )
    return api.WorkspaceView.model_validate(workspace)


@router.handle_operation(api.LIST_WORKSPACES)
async def list_workspaces(context: RequestContext, request: PageRequest) -> Page[api.WorkspaceView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_workspaces(
            session, context.caller.get_access_scope(Role.VIEWER), request
        )


@router.handle_operation(api.RENAME_WORKSPACE)
async def rename_workspace(context: RequestContext, request: api.Rename) -> api.WorkspaceView:
    async with context.db.begin_transaction() as session:
        workspace = await scopes.rename_scope(
            session, context.caller, Workspace, request, get_audit_recorder(context)
        )
    return api.WorkspaceView.model_validate(workspace)


@router.handle_operation(api.DELETE_WORKSPACE)
async def delete_workspace(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await scopes.delete_scope(context, session, Workspace, request.id, get_audit_recorder(context))
    return Nothing()


@router.handle_operation(api.CREATE_PROJECT)
async def create_project(context: RequestContext, request: api.NewProject) -> api.ProjectView:
    async with context.db.begin_transaction() as session:
        project = await scopes.create_project(session, context.caller, request, get_audit_recorder(context))
    return api.ProjectView.model_validate(project)


@router.handle_operation(api.LIST_PROJECTS)
async def list_projects(context: RequestContext, request: api.ListProjects) -> Page[api.ProjectView]:
    async with context.db.begin_snapshot() as session:
        return await repository.list_projects(session, context.caller.get_access_scope(Role.VIEWER), request)


@router.handle_operation(api.RENAME_PROJECT)
async def rename_project(context: RequestContext, request: api.Rename) -> api.ProjectView:
    async with context.db.begin_transaction() as session:
        project = await scopes.rename_scope(
            session, context.caller, Project, request, get_audit_recorder(context)
        )
    return api.ProjectView.model_validate(project)


@router.handle_operation(api.DELETE_PROJECT)
async def delete_project(context: RequestContext, request: ById) -> Nothing:
    async with context.db.begin_transaction() as session:
        await scopes.delete_scope(context, session, Project, request.id, get_audit_recorder(context))
    return Nothing()
