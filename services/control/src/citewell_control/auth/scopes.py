"""Validates and authorizes workspace and project ids, which other services accept without checking."""

from typing import TypeVar

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_contracts.access import Caller, Placement, Role
from citewell_control.models.tenants import Project, Workspace
from citewell_control.repository import build_not_found_error, get_tenant_row

PlacementT = TypeVar("PlacementT", bound=Placement)
ScopeT = TypeVar("ScopeT", Workspace, Project)


async def get_authorized_scope(
    session: AsyncSession, caller: Caller, model: type[ScopeT], scope_id: str, role: Role
) -> ScopeT:
    """Return a workspace or project on which `caller` has `role`. Raise `NotFound` if it is not visible."""
    scope = await get_tenant_row(session, caller.tenant_id, model, scope_id)
    if not caller.get_access_scope(Role.VIEWER).contains_ownership(scope.ownership):
        raise build_not_found_error(model)
    caller.require_role(role, scope.ownership)
    return scope


async def resolve_placement(context: CallerContext, placement: PlacementT) -> PlacementT:
    """Check that the caller can view the workspace or project, and fill in a project's `workspace_id`."""
    if placement.project_id:
        async with context.db.begin_snapshot() as session:
            project = await get_authorized_scope(
                session, context.caller, Project, placement.project_id, Role.VIEWER
            )
        if placement.workspace_id not in (None, project.workspace_id):
            raise build_not_found_error(Project)
        return placement.model_copy(update={"workspace_id": project.workspace_id})
    if placement.workspace_id:
        async with context.db.begin_snapshot() as session:
            await get_authorized_scope(
                session, context.caller, Workspace, placement.workspace_id, Role.VIEWER
            )
    return placement
