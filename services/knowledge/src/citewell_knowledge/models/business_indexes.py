"""Tables of business indexes and their references."""

from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, Text, UniqueConstraint, text
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt, OwnedMixin, PrimaryId
from citewell_common.retention.policy import RetentionScope
from citewell_knowledge.models.table import Table


class BusinessIndex(OwnedMixin, Table):
    """A searchable set of references. Its id equals the id of its corpus."""

    __tablename__ = "business_index"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    created_at: Mapped[CreatedAt]


class StoredReference(Table):
    """A reference to an external record. Its index text is stored as segments; removal leaves a tombstone."""

    __tablename__ = "business_reference"
    __table_args__ = (
        UniqueConstraint(
            "index_id", "source_system", "resource_type", "resource_id", name="business_record_uq"
        ),
        Index(None, "audience", postgresql_using="gin"),
        Index(
            "business_open_ix", "index_id", postgresql_where=text("audience = '{}' AND digest IS NOT NULL")
        ),
        Index("business_narrowed_ix", "index_id", postgresql_where=text("audience <> '{}'")),
    )

    id: Mapped[PrimaryId]
    index_id: Mapped[str] = mapped_column(ForeignKey("business_index.id", ondelete="CASCADE"))
    source_system: Mapped[str]
    resource_type: Mapped[str]
    resource_id: Mapped[str]
    version: Mapped[int] = mapped_column(BigInteger)
    # None in a tombstone.
    digest: Mapped[str | None]
    # True if it was removed only because a full sync omitted it.
    missing: Mapped[bool]
    resolver_key: Mapped[str]
    attributes: Mapped[dict[str, Any]]
    audience: Mapped[list[str]] = mapped_column(ARRAY(Text))
    owner_key: Mapped[str | None] = mapped_column(index=True)
    created_at: Mapped[CreatedAt]


REFERENCE_RETENTION = RetentionScope(StoredReference.created_at, principal_key=StoredReference.owner_key)
IS_LIVE = StoredReference.digest.is_not(None)
