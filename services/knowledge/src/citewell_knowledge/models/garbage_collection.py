"""The table of pending deletions."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt, PrimaryId
from citewell_knowledge.models.table import Table


class DeletionTargetKind(StrEnum):
    OBJECT = "OBJECT"
    COLLECTION = "COLLECTION"


class DeletionState(StrEnum):
    """`DUE`, or the reason why the deletion is not complete."""

    DUE = "DUE"
    UNCERTAIN = "UNCERTAIN"
    IN_USE = "IN_USE"
    HELD = "HELD"
    LOCKED = "LOCKED"
    FAILING = "FAILING"


class DeletionIntent(Table):
    """A pending deletion of one object or vector collection that is no longer referenced."""

    __tablename__ = "reclamation_intent"

    id: Mapped[PrimaryId]
    kind: Mapped[str]
    # The id of the blob or the collection.
    target: Mapped[str]
    # For an object: the identity of its store, and the target and timestamp for checking holds and retention.
    store: Mapped[str | None]
    hold_target: Mapped[str | None]
    written_at: Mapped[datetime | None]
    # A write of the object started but was not confirmed. It may complete at any time, so the intent is kept.
    uncertain: Mapped[bool] = mapped_column(default=False)
    state: Mapped[str] = mapped_column(default=DeletionState.DUE)
    detail: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(index=True)
    created_at: Mapped[CreatedAt]
