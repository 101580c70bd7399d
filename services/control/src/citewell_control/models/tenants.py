"""Tenants, workspaces and projects."""

from typing import ClassVar

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt, PrimaryId
from citewell_contracts.access import Ownership
from citewell_control.models.table import Table

DEFAULT_TENANT_CODE = "default"


class Tenant(Table):
    __tablename__ = "tenant"

    id: Mapped[PrimaryId]
    code: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    disabled: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[CreatedAt]


class TenantResource(Table):
    """Base class of rows that belong to one tenant."""

    __abstract__ = True
    # The name of the resource type in error messages.
    display_name: ClassVar[str]

    id: Mapped[PrimaryId] = mapped_column(sort_order=-2)
    tenant_id: Mapped[str] = mapped_column(ForeignKey("tenant.id"), sort_order=-1)
    created_at: Mapped[CreatedAt]


class Workspace(TenantResource):
    __tablename__ = "workspace"
    display_name = "workspace"
    __table_args__ = (UniqueConstraint("tenant_id", "name"),)

    name: Mapped[str]

    @property
    def ownership(self) -> Ownership:
        return Ownership.from_ids(self.tenant_id, self.id)


class Project(TenantResource):
    __tablename__ = "project"
    display_name = "project"
    __table_args__ = (UniqueConstraint("workspace_id", "name"),)

    workspace_id: Mapped[str] = mapped_column(ForeignKey("workspace.id"))
    name: Mapped[str]

    @property
    def ownership(self) -> Ownership:
        return Ownership.from_ids(self.tenant_id, self.workspace_id, self.id)
