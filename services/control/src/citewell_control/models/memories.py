"""Memories, their groups, their idempotency records and their outbox."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, ForeignKey, Index, UniqueConstraint, and_, func, or_, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt
from citewell_common.retention.policy import RetentionScope
from citewell_contracts.access import Principal
from citewell_contracts.control.memories import MemoryScope
from citewell_control.models.table import Table
from citewell_control.models.tenants import TenantResource


class MemoryGroup(TenantResource):
    __tablename__ = "memory_group"

    owner: Mapped[str] = mapped_column(index=True)
    name: Mapped[str]
    # Set on a deleted row that a hold retains.
    deleted_at: Mapped[datetime | None]


class Memory(TenantResource):
    __tablename__ = "memory"
    __table_args__ = (
        Index(None, "owner", "id"),
        # A B-tree entry cannot hold the longest content.
        Index(None, "content", postgresql_using="hash"),
        Index(
            None,
            "owner",
            "semantic_key",
            "project_id",
            unique=True,
            postgresql_nulls_not_distinct=True,
            postgresql_where=text("semantic_key IS NOT NULL AND deleted_at IS NULL"),
        ),
        Index(None, "expires_at", postgresql_where=text("expires_at IS NOT NULL")),
        Index(None, "deleted_at", postgresql_where=text("deleted_at IS NOT NULL")),
    )
    __mapper_args__ = {"eager_defaults": True}  # noqa: RUF012

    owner: Mapped[str]
    type: Mapped[str]
    content: Mapped[str]
    tags: Mapped[list[str]]
    project_id: Mapped[str | None]
    group_id: Mapped[str | None]
    semantic_key: Mapped[str | None]
    expires_at: Mapped[datetime | None]
    valid_from: Mapped[CreatedAt]
    # When the same content was last stated again, if that is after `valid_from`.
    restated_at: Mapped[datetime | None]
    # A `MemorySource`.
    source: Mapped[dict[str, Any] | None] = mapped_column(JSONB(none_as_null=True))
    pending_review: Mapped[bool] = mapped_column(server_default="false")
    version: Mapped[int] = mapped_column(default=1)
    updated_at: Mapped[CreatedAt]
    # Marks a soft-deleted row, which no caller can read. It is purged as soon as no hold applies.
    deleted_at: Mapped[datetime | None]
    # The id of the current memory, if this row is an earlier version that a hold retains.
    version_of: Mapped[str | None]

    @property
    def revision(self) -> str:
        return str(self.version)

    @property
    def scope(self) -> MemoryScope:
        return MemoryScope.PROJECT if self.project_id else MemoryScope.PERSONAL

    @classmethod
    def is_visible_to(cls, owner: Principal) -> ColumnElement[bool]:
        is_unexpired = or_(cls.expires_at.is_(None), cls.expires_at > func.now())
        return and_(cls.owner == owner.key, cls.deleted_at.is_(None), is_unexpired)


class SupersededMemory(TenantResource):
    """An entry of a memory's history. It is purged with the memory, or when it expires."""

    __tablename__ = "memory_history"
    __table_args__ = (Index(None, "expires_at", postgresql_where=text("expires_at IS NOT NULL")),)

    owner: Mapped[str]
    memory_id: Mapped[str] = mapped_column(ForeignKey("memory.id", ondelete="CASCADE"), index=True)
    # The version of the memory that the supersession created.
    memory_version: Mapped[int]
    # The statement went straight into the history, so it was never the memory's content.
    is_backdated: Mapped[bool]
    type: Mapped[str]
    content: Mapped[str]
    tags: Mapped[list[str]]
    group_id: Mapped[str | None]
    expires_at: Mapped[datetime | None]
    source: Mapped[dict[str, Any] | None] = mapped_column(JSONB(none_as_null=True))
    pending_review: Mapped[bool]
    valid_from: Mapped[datetime]
    valid_until: Mapped[datetime]
    restated_at: Mapped[datetime | None]
    # When this content was last written.
    updated_at: Mapped[datetime]


class MemoryRequest(TenantResource):
    """The idempotency record of a `requestId`. It outlives its memory, so that a late retry cannot recreate it."""

    __tablename__ = "memory_request"
    __table_args__ = (UniqueConstraint("owner", "request_digest"),)

    owner: Mapped[str]
    request_digest: Mapped[str]
    # Cleared when the memory is deleted, since a short text can be guessed from its digest.
    body_digest: Mapped[str | None]
    memory_id: Mapped[str | None] = mapped_column(index=True)


class MemoryErasure(Table):
    """An owner's latest erase-all or erasure. It covers every earlier memory, even one that was already deleted."""

    __tablename__ = "memory_erasure"

    owner: Mapped[str] = mapped_column(primary_key=True)
    # Ids sort by time of creation.
    max_memory_id: Mapped[str]


class MemoryEvent(Table):
    """An outbox entry for a change that Knowledge has not indexed yet. The content is read at delivery."""

    __tablename__ = "memory_event"

    memory_id: Mapped[str] = mapped_column(primary_key=True)
    # Regenerated on each change, so that acknowledging a delivery cannot delete a later change.
    id: Mapped[str] = mapped_column(unique=True)
    tenant_id: Mapped[str] = mapped_column(ForeignKey("tenant.id"))
    owner: Mapped[str] = mapped_column(index=True)
    # Both are set when the delivery job fails permanently.
    attempts: Mapped[int] = mapped_column(server_default="0")
    last_error: Mapped[str | None]
    created_at: Mapped[CreatedAt]


# The retention period of a memory starts at its last update.
MEMORY_RETENTION = RetentionScope(Memory.updated_at, principal_key=Memory.owner)
MEMORY_HISTORY_RETENTION = RetentionScope(SupersededMemory.updated_at, principal_key=SupersededMemory.owner)
MEMORY_GROUP_RETENTION = RetentionScope(MemoryGroup.created_at, principal_key=MemoryGroup.owner)
