"""Knowledge bases."""

import hashlib
from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from citewell_common.db.tables import CreatedAt, OwnedMixin
from citewell_contracts.knowledge.bases import BaseSettings, BaseStatus
from citewell_knowledge.models.index import Corpus
from citewell_knowledge.models.table import Table


class KnowledgeBase(OwnedMixin, Table):
    """A knowledge base. It has the same id as its corpus."""

    __tablename__ = "base"
    __table_args__ = (
        Index(None, "tenant_id", "code", unique=True, postgresql_where=text("deleted_at IS NULL")),
    )

    id: Mapped[str] = mapped_column(ForeignKey("corpus.id"), primary_key=True)
    code: Mapped[str]
    status: Mapped[str] = mapped_column(default=BaseStatus.ACTIVE)
    stored_settings: Mapped[dict[str, Any]] = mapped_column("settings")
    # Incremented by each save and move, so that `revision` differs even after a change is reverted.
    version: Mapped[int] = mapped_column(default=1)
    # When a parsing or chunking setting last changed. A reparse of all files resets it to null.
    segmenting_changed_at: Mapped[datetime | None]
    moved_at: Mapped[datetime | None]
    deleted_at: Mapped[datetime | None]
    created_at: Mapped[CreatedAt]

    corpus: Mapped[Corpus] = relationship(lazy="joined", innerjoin=True)

    @property
    def settings(self) -> BaseSettings:
        return BaseSettings.model_validate(self.stored_settings)

    @property
    def revision(self) -> str:
        """The token for optimistic concurrency control, which clients send back as `baseRevision`."""
        state = (self.id, self.version, self.workspace_id, self.project_id, self.corpus.collection_id)
        return hashlib.sha256(repr(state).encode()).hexdigest()[:32]
