"""Tenants, workspaces and projects."""

from datetime import datetime

from pydantic import Field

from citewell_contracts.access import ADMIN, VIEWER, AccessRule, Right
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict
from citewell_contracts.wire import ById, Code, Id, Input, Name, Nothing, Page, PageRequest, Wire


class NotEmpty(Conflict):
    code = "NOT_EMPTY"


class NewTenant(Input):
    code: Code = Field(description="The tenant's identifier on the sign-in form.")
    name: Name


class TenantChanges(ById):
    name: Name | None = None
    disabled: bool | None = None


class TenantView(Wire):
    id: str
    code: str
    name: str
    disabled: bool
    created_at: datetime


class FoundedTenant(TenantView):
    admin_user_id: str
    admin_username: str
    api_key: str = Field(description="The key of the tenant's first administrator. Returned only once.")


class NewWorkspace(Input):
    name: Name


class NewProject(NewWorkspace):
    workspace_id: Id


class Rename(ById):
    name: Name


class WorkspaceView(Wire):
    id: str
    name: str
    created_at: datetime


class ProjectView(WorkspaceView):
    workspace_id: str


class ListProjects(PageRequest):
    workspace_id: Id | None = None


_OWNING_SERVICE = ServiceName.CONTROL
_OPERATOR_ACCESS = AccessRule(right=Right.INSTALLATION_MANAGE)
_TENANTS_PATH, _WORKSPACES_PATH, _PROJECTS_PATH = "/api/tenants", "/api/workspaces", "/api/projects"

CREATE_TENANT = Operation(
    _OWNING_SERVICE,
    "POST",
    _TENANTS_PATH,
    NewTenant,
    FoundedTenant,
    _OPERATOR_ACCESS,
    "Create a tenant",
    "tenant.create",
    201,
)
LIST_TENANTS = Operation(
    _OWNING_SERVICE, "GET", _TENANTS_PATH, PageRequest, Page[TenantView], _OPERATOR_ACCESS, "List tenants"
)
CHANGE_TENANT = Operation(
    _OWNING_SERVICE,
    "PATCH",
    _TENANTS_PATH + "/{id}",
    TenantChanges,
    TenantView,
    _OPERATOR_ACCESS,
    "Rename or disable a tenant",
    "tenant.change",
)
CREATE_WORKSPACE = Operation(
    _OWNING_SERVICE,
    "POST",
    _WORKSPACES_PATH,
    NewWorkspace,
    WorkspaceView,
    ADMIN,
    "Create a workspace",
    "workspace.create",
    201,
)
LIST_WORKSPACES = Operation(
    _OWNING_SERVICE, "GET", _WORKSPACES_PATH, PageRequest, Page[WorkspaceView], VIEWER, "List workspaces"
)
RENAME_WORKSPACE = Operation(
    _OWNING_SERVICE,
    "PATCH",
    _WORKSPACES_PATH + "/{id}",
    Rename,
    WorkspaceView,
    ADMIN,
    "Rename a workspace",
    "workspace.rename",
)
DELETE_WORKSPACE = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _WORKSPACES_PATH + "/{id}",
    ById,
    Nothing,
    ADMIN,
    "Delete an empty workspace",
    "workspace.delete",
    204,
)
CREATE_PROJECT = Operation(
    _OWNING_SERVICE,
    "POST",
    _PROJECTS_PATH,
    NewProject,
    ProjectView,
    ADMIN,
    "Create a project",
    "project.create",
    201,
)
LIST_PROJECTS = Operation(
    _OWNING_SERVICE, "GET", _PROJECTS_PATH, ListProjects, Page[ProjectView], VIEWER, "List projects"
)
RENAME_PROJECT = Operation(
    _OWNING_SERVICE,
    "PATCH",
    _PROJECTS_PATH + "/{id}",
    Rename,
    ProjectView,
    ADMIN,
    "Rename a project",
    "project.rename",
)
DELETE_PROJECT = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _PROJECTS_PATH + "/{id}",
    ById,
    Nothing,
    ADMIN,
    "Delete an empty project",
    "project.delete",
    204,
)
