"""Files, their revisions and their previous labels."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint, func, text
from sqlalchemy.orm import Mapped, column_property, mapped_column

from citewell_common.db.tables import CreatedAt, PrimaryId
from citewell_contracts.knowledge.files import FileStatus
from citewell_contracts.wire import generate_id
from citewell_knowledge.models.table import Table

NOT_DELETED = text("deleted_at IS NULL")
# Literal values, so that a prepared statement can use the partial index too.
IS_UNREADY = text("status IN ('QUEUED', 'PROCESSING', 'FAILED')")
PENDING_STATUSES = (FileStatus.QUEUED, FileStatus.PROCESSING)


class File(Table):
    """A file in a knowledge base, or a conversation summary. Its id is the `source_id` of its segments."""

    __tablename__ = "file"
    __table_args__ = (
        Index(None, "base_id", "name", unique=True, postgresql_where=NOT_DELETED),
        Index(None, "base_id", "id", postgresql_where=text("has_source_permissions")),
        # `name` is second in both indexes, so a folder's files are a range whichever one the planner chooses.
        Index(None, "base_id", "name", "deleted_at"),
    )

    id: Mapped[PrimaryId]
    # The id of the file's corpus. A knowledge base and its corpus have the same id.
    base_id: Mapped[str]
    name: Mapped[str]
    # The `metadata` field of the API.
    attributes: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # The entries of `attributes` that came from the document. A user set all the others.
    extracted_attributes: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    # The `code` and `detail` of the error if the last upload to this file was refused, and otherwise empty.
    upload_error: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    # Only this revision may be published, so changing it invalidates a running import.
    latest_revision_id: Mapped[str] = mapped_column(default=generate_id, server_default="")
    # The revision that search returns.
    live_revision_id: Mapped[str | None]
    enabled: Mapped[bool] = mapped_column(server_default="true")
    # Hexadecimal digests rather than ids, so that a segment stays disabled in every revision that has it.
    disabled_segments: Mapped[list[str]] = mapped_column(server_default="[]")
    deleted_at: Mapped[datetime | None]
    # Shared by the files that one request deleted, so that a restore can undo exactly that request.
    deletion_id: Mapped[str | None]
    # Whether `citewell sync` has stored the file or found it in a directory.
    synced: Mapped[bool] = mapped_column(server_default="false")
    # The ZIP archive from which the last upload to this file was extracted.
    archive_name: Mapped[str | None]
    # The number of changes to `name`, `attributes` and `enabled`.
    change_count: Mapped[int] = mapped_column(server_default="0")
    # A `FileSource`, if a connector has stored the file.
    source: Mapped[dict[str, Any] | None]
    # If set, only the permissions that a connector reads give access to the content. Roles and grants do not.
    has_source_permissions: Mapped[bool] = mapped_column(server_default="false")
    created_at: Mapped[CreatedAt]

    @property
    def state_revision(self) -> str:
        """The token with which a request detects that the file has changed since it was read."""
        return (
            f"{self.latest_revision_id}.{self.change_count}" if self.change_count else self.latest_revision_id
        )


class Revision(Table):
    """A version of a file. Its content and options are immutable; only its import state changes."""

    __tablename__ = "file_revision"
    __table_args__ = (
        UniqueConstraint("file_id", "number"),
        Index(None, "batch", "id", postgresql_where=text("batch IS NOT NULL")),
        Index(None, "status", postgresql_where=IS_UNREADY),
    )

    id: Mapped[PrimaryId]
    file_id: Mapped[str] = mapped_column(ForeignKey("file.id", ondelete="CASCADE"))
    number: Mapped[int]
    kind: Mapped[str]
    # The file name at upload. Its extension selects the parser, even after the file is renamed.
    name: Mapped[str]
    media_type: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]
    original_id: Mapped[str]
    # The knowledge base's parsing and chunking settings when it was created, and the upload's `encoding`.
    options: Mapped[dict[str, Any]]
    encrypted_password: Mapped[bytes | None]
    artifact_id: Mapped[str | None]
    edited: Mapped[bool] = mapped_column(default=False)
    # Metadata reported by the parser.
    reading: Mapped[dict[str, Any]] = mapped_column(default=dict)

    status: Mapped[str]
    error_code: Mapped[str | None]
    error_detail: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0)
    segments: Mapped[int] = mapped_column(default=0)
    # The key of the job that imports it; null if no job should.
    batch: Mapped[str | None]
    # The token, target collection and deadline of the import run that last claimed it.
    run: Mapped[str | None]
    collection_id: Mapped[str | None]
    deadline: Mapped[datetime | None]
    created_at: Mapped[CreatedAt] = mapped_column()
    # Set if it only parses the content of an earlier revision again: when that content was added.
    content_created_at: Mapped[datetime | None] = mapped_column()
    # The start of its retention period, for use in queries.
    retained_since: Mapped[datetime] = column_property(
        func.coalesce(content_created_at, created_at), deferred=True
    )


class PreviousFileLabels(Table):
    """The name and metadata that a file had until `replaced_at`, preserved for a hold."""

    __tablename__ = "earlier_label"

    id: Mapped[PrimaryId]
    file_id: Mapped[str] = mapped_column(ForeignKey("file.id", ondelete="CASCADE"), index=True)
    base_id: Mapped[str]
    name: Mapped[str]
    attributes: Mapped[dict[str, Any]]
    replaced_at: Mapped[CreatedAt]
