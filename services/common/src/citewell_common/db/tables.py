"""Column conventions, and the SQL form of an access scope."""

from datetime import datetime
from typing import Annotated, Any

from sqlalchemy import ColumnElement, DateTime, MetaData, Text, and_, false, func, or_
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, registry

from citewell_contracts.access import AccessScope, Ownership
from citewell_contracts.wire import generate_id

# Each vector collection has its own table, which is created at run time and not by a migration.
VECTOR_TABLE_PREFIX = "vectors_"

PrimaryId = Annotated[str, mapped_column(primary_key=True, default=generate_id)]
CreatedAt = Annotated[datetime, mapped_column(server_default=func.now())]


def create_registry() -> registry:
    """Create an ORM registry with the shared naming and type conventions. Each service has its own."""
    naming_convention = {
        "pk": "%(table_name)s_pk",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "fk": "%(table_name)s_%(column_0_N_name)s_fk",
    }
    types: dict[Any, Any] = {
        # The C collation sorts identically on every server, and lets a B-tree index serve prefix queries.
        str: Text(collation="C"),
        datetime: DateTime(timezone=True),
        dict[str, Any]: JSONB,
        list[str]: JSONB,
    }
    return registry(metadata=MetaData(naming_convention=naming_convention), type_annotation_map=types)


class CommonTable(DeclarativeBase):
    """The base class of tables that exist in every service's database."""

    registry = create_registry()


class OwnedMixin:
    """The columns of a resource that belongs to a tenant, a workspace or a project."""

    tenant_id: Mapped[str]
    workspace_id: Mapped[str | None]
    project_id: Mapped[str | None]

    @property
    def ownership(self) -> Ownership:
        return Ownership.from_ids(self.tenant_id, self.workspace_id, self.project_id)

    def set_ownership(self, ownership: Ownership) -> None:
        self.tenant_id = ownership.tenant_id
        self.workspace_id = ownership.workspace_id
        self.project_id = ownership.project_id

    @classmethod
    def match_scope(cls, scope: AccessScope) -> ColumnElement[bool]:
        """Match the rows for which `scope.contains_ownership(row.ownership)` is true."""
        if scope.whole_tenant:
            return cls.tenant_id == scope.tenant_id
        return and_(
            cls.tenant_id == scope.tenant_id,
            or_(
                cls.workspace_id.is_(None) if scope.shared else false(),
                cls.workspace_id.in_(scope.workspaces_with_projects),
                and_(cls.project_id.is_(None), cls.workspace_id.in_(scope.workspaces)),
                cls.project_id.in_(scope.projects),
            ),
        )
