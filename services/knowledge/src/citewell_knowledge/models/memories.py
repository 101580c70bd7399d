"""The table that tracks which version of each memory is indexed."""

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt
from citewell_knowledge.models.table import Table


class ProjectedMemory(Table):
    """The indexed version of a memory. A deleted memory leaves a tombstone, so a late event cannot restore it."""

    __tablename__ = "projected_memory"
    __table_args__ = (Index(None, "corpus_id", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    # These three are None in a tombstone.
    version: Mapped[int | None]
    corpus_id: Mapped[str | None]
    valid_from: Mapped[datetime | None]
    restated_at: Mapped[datetime | None]
    projected_at: Mapped[CreatedAt]
