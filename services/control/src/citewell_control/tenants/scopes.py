"""Creates, renames and deletes the scopes within a tenant: workspaces and projects."""

from collections.abc import AsyncIterator

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.access import Caller, Ownership, Role
from citewell_contracts.control import tenants as api
from citewell_contracts.control.tenants import NotEmpty
from citewell_contracts.gateway.instances import LIST_INSTANCES
from citewell_contracts.knowledge.bases import LIST_BASES
from citewell_contracts.knowledge.business import LIST_INDEXES
from citewell_contracts.runtime.agents import LIST_AGENTS
from citewell_contracts.runtime.resolvers import LIST_RESOLVERS
from citewell_control.audit.service import AuditRecorder
from citewell_control.auth.scopes import ScopeT, get_authorized_scope
from citewell_control.models.tenants import Project, Workspace
from citewell_control.repository import save_row
from citewell_control.tenants import repository


async def create_workspace(
    session: AsyncSession, caller: Caller, request: api.NewWorkspace, audit: AuditRecorder
) -> Workspace:
    caller.require_tenant_admin()
    workspace = Workspace(tenant_id=caller.tenant_id, name=request.name)
    await save_row(session, workspace)
    audit.record_change(session, {"id": workspace.id})
    return workspace


async def create_project(
    session: AsyncSession, caller: Caller, request: api.NewProject, audit: AuditRecorder
) -> Project:
    await get_authorized_scope(session, caller, Workspace, request.workspace_id, Role.ADMIN)
    project = Project(tenant_id=caller.tenant_id, workspace_id=request.workspace_id, name=request.name)
    await save_row(session, project)
    audit.record_change(session, {"id": project.id})
    return project


async def rename_scope(
    session: AsyncSession, caller: Caller, model: type[ScopeT], request: api.Rename, audit: AuditRecorder
) -> ScopeT:
    scope = await get_authorized_scope(session, caller, model, request.id, Role.ADMIN)
    scope.name = request.name
    await save_row(session, scope)
    audit.record_change(session, {"id": scope.id})
    return scope


async def _iter_scoped_resources(context: CallerContext) -> AsyncIterator[tuple[str, Ownership | None]]:
    """Yield a description and the ownership of each resource in other services that the caller can see."""
    async for knowledge_base in context.iter_items(LIST_BASES):
        yield f"knowledge base {knowledge_base.code!r}", knowledge_base.ownership
    async for index in context.iter_items(LIST_INDEXES):
        yield f"business index {index.name!r}", index.ownership
    async for agent in context.iter_items(LIST_AGENTS):
        yield f"agent {agent.code!r}", agent.ownership
    async for resolver in context.iter_items(LIST_RESOLVERS):
        yield f"resolver {resolver.key!r}", resolver.ownership
    async for instance in context.iter_items(LIST_INSTANCES):
        yield f"model instance {instance.name!r}", instance.ownership


async def delete_scope(
    context: CallerContext, session: AsyncSession, model: type[ScopeT], scope_id: str, audit: AuditRecorder
) -> None:
    """Delete a workspace or project. Raise `NotEmpty` if it contains a project or any other resource."""
    scope = await get_authorized_scope(session, context.caller, model, scope_id, Role.ADMIN)
    if await repository.has_projects(session, scope.tenant_id, scope.id):
        raise NotEmpty("The workspace still has projects. Delete them first.")
    async for description, ownership in _iter_scoped_resources(context):
        if ownership == scope.ownership:
            raise NotEmpty(f"The {model.display_name} still has the {description}. Move or delete it first.")
    await session.delete(scope)
    audit.record_change(session, {"deletedName": scope.name})
