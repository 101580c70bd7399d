"""Tables of searches and answer ratings. Both contain personal data, so erasure and retention apply."""

from datetime import datetime

from sqlalchemy import ARRAY, BigInteger, Identity, Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt
from citewell_knowledge.models.table import Table


class HitLog(Table):
    """One search of one knowledge base."""

    __tablename__ = "hit_log"
    __table_args__ = (Index(None, "base_id", "created_at"),)

    id: Mapped[int] = mapped_column(BigInteger, Identity(), primary_key=True)
    base_id: Mapped[str]
    principal_key: Mapped[str] = mapped_column(index=True)
    question: Mapped[str]
    # EVIDENCE, NO_EVIDENCE, NO_GRANT (the caller could read no file) or FAILED (partial, and without hits).
    outcome: Mapped[str]
    partial: Mapped[bool]
    best_score: Mapped[float | None]
    passage_ids: Mapped[list[int]] = mapped_column(ARRAY(BigInteger))
    # Stored too, so that a file's hits still count after a new revision replaces its segments.
    source_ids: Mapped[list[str]] = mapped_column(ARRAY(Text(collation="C")), server_default="{}")
    # The `LaneState` of each lane.
    keyword: Mapped[str]
    vector: Mapped[str]
    rerank: Mapped[str]
    milliseconds: Mapped[float]
    created_at: Mapped[datetime]


class AnswerRating(Table):
    """A principal's rating of an answer, with one row per knowledge base."""

    __tablename__ = "answer_rating"
    __table_args__ = (Index(None, "base_id", "created_at"),)

    principal_key: Mapped[str] = mapped_column(primary_key=True)
    answer_id: Mapped[str] = mapped_column(primary_key=True)
    base_id: Mapped[str] = mapped_column(primary_key=True)
    question: Mapped[str]
    helpful: Mapped[bool]
    comment: Mapped[str]
    created_at: Mapped[CreatedAt]
