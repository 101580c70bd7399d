"""The table of registered resolvers."""

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped

from citewell_common.db.tables import CreatedAt, OwnedMixin, PrimaryId
from citewell_runtime.models.table import Table


class Resolver(OwnedMixin, Table):
    """A resolver serves only indexes in its own scope, so references are never sent to another project's system."""

    __tablename__ = "resolver"
    __table_args__ = (
        UniqueConstraint(
            "tenant_id", "key", "workspace_id", "project_id", postgresql_nulls_not_distinct=True
        ),
    )

    id: Mapped[PrimaryId]
    key: Mapped[str]
    url: Mapped[str]
    identity_domain: Mapped[str | None]
    timeout_seconds: Mapped[float]
    encrypted_secret: Mapped[str]
    created_at: Mapped[CreatedAt]
