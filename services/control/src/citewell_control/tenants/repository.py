"""Queries for tenants, workspaces and projects."""

from sqlalchemy import or_, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.access import AccessScope
from citewell_contracts.control import tenants as api
from citewell_contracts.wire import Page, PageRequest
from citewell_control.models.tenants import Project, Tenant, Workspace
from citewell_control.repository import select_tenant_rows


async def insert_tenant(session: AsyncSession, code: str, name: str) -> Tenant | None:
    """Insert a tenant, or return None if `code` exists. A concurrent insert of `code` is waited for."""
    return await session.scalar(
        insert(Tenant).values(code=code, name=name).on_conflict_do_nothing().returning(Tenant)
    )


async def list_tenants(session: AsyncSession, request: PageRequest) -> Page[api.TenantView]:
    return await paginate_query(session, select(Tenant), Tenant.code, request, api.TenantView.model_validate)


async def list_workspaces(
    session: AsyncSession, scope: AccessScope, request: PageRequest
) -> Page[api.WorkspaceView]:
    statement = select_tenant_rows(scope.tenant_id, Workspace)
    if not scope.whole_tenant:
        statement = statement.where(Workspace.id.in_(scope.workspaces))
    return await paginate_query(session, statement, Workspace.name, request, api.WorkspaceView.model_validate)


async def list_projects(
    session: AsyncSession, scope: AccessScope, request: api.ListProjects
) -> Page[api.ProjectView]:
    statement = select_tenant_rows(scope.tenant_id, Project)
    if not scope.whole_tenant:
        statement = statement.where(
            or_(Project.id.in_(scope.projects), Project.workspace_id.in_(scope.workspaces_with_projects))
        )
    if request.workspace_id:
        statement = statement.where(Project.workspace_id == request.workspace_id)
    return await paginate_query(session, statement, Project.id, request, api.ProjectView.model_validate)


async def has_projects(session: AsyncSession, tenant_id: str, workspace_id: str) -> bool:
    statement = select_tenant_rows(tenant_id, Project).filter_by(workspace_id=workspace_id)
    return await session.scalar(statement.limit(1)) is not None
