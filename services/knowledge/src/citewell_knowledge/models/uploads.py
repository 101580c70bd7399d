"""Resumable and refused uploads."""

from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt, PrimaryId
from citewell_knowledge.models.table import Table


class ResumableUpload(Table):
    """An unfinished upload of one file in parts."""

    __tablename__ = "upload"
    __table_args__ = (UniqueConstraint("base_id", "sender", "name", "size", "sha256"),)

    id: Mapped[PrimaryId]
    base_id: Mapped[str]
    # The SHA-256 of the uploader's principal key. It identifies the uploader without storing the key.
    sender: Mapped[str]
    name: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]
    received: Mapped[int] = mapped_column(BigInteger, default=0)
    # The blob id and the SHA-256 of each part, in order.
    part_ids: Mapped[list[str]] = mapped_column(default=list)
    part_digests: Mapped[list[str]] = mapped_column(default=list)
    expires_at: Mapped[datetime]

    @property
    def next_part_number(self) -> int:
        return len(self.part_ids) + 1


class RefusedUpload(Table):
    """A name whose last upload was refused. The content is not stored."""

    __tablename__ = "refused_upload"

    base_id: Mapped[str] = mapped_column(ForeignKey("base.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    code: Mapped[str]
    detail: Mapped[str]
    refused_at: Mapped[CreatedAt]
