"""The table of grants on files and folders."""

from sqlalchemy import CheckConstraint, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from citewell_common.db.tables import CreatedAt, PrimaryId
from citewell_knowledge.models.files import File
from citewell_knowledge.models.table import Table


class Grant(Table):
    """Permission for a subject or a group to retrieve one file, or all files under a folder."""

    __tablename__ = "file_grant"
    __table_args__ = (
        UniqueConstraint("holder", "base_id", "file_id", "prefix_digest", postgresql_nulls_not_distinct=True),
        CheckConstraint("num_nonnulls(file_id, prefix) = 1", name="file_grant_one_target"),
    )

    id: Mapped[PrimaryId]
    base_id: Mapped[str] = mapped_column(ForeignKey("base.id", ondelete="CASCADE"), index=True)
    # The grantee: "subject:<domain>:<subject>" or "group:<domain>:<group>". A domain cannot contain a colon.
    holder: Mapped[str]
    file_id: Mapped[str | None] = mapped_column(ForeignKey("file.id", ondelete="CASCADE"), index=True)
    # A folder's path with a trailing slash; empty for the whole knowledge base.
    prefix: Mapped[str | None]
    # The SHA-256 of `prefix`, for the unique constraint: a long path would not fit into an index entry.
    prefix_digest: Mapped[str | None]
    created_at: Mapped[CreatedAt]

    file: Mapped[File | None] = relationship(lazy="selectin")
