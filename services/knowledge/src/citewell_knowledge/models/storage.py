"""The table of stored binary content."""

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt, PrimaryId
from citewell_knowledge.models.table import Table


class Blob(Table):
    """Immutable bytes: an original file, a parse artifact or a part of an upload."""

    __tablename__ = "blob"

    id: Mapped[PrimaryId]
    # The id of the file or upload that the blob belongs to.
    owner_id: Mapped[str] = mapped_column(index=True)
    size: Mapped[int] = mapped_column(BigInteger)
    # Small content is stored inline, which avoids a deletion intent, a second transaction and an fsync.
    # NULL means that the content is in the object store.
    content: Mapped[bytes | None]
    created_at: Mapped[CreatedAt]
