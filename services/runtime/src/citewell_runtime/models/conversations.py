"""The tables of conversations, their turns and their compactions."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt, PrimaryId
from citewell_runtime.models.table import Table

TURN_NEEDS_REDACTION = text("forgotten AND answer <> ''")
COMPACTION_NEEDS_REDACTION = text("forgotten AND (summary IS NOT NULL OR recent_turns <> 'null')")


class Conversation(Table):
    __tablename__ = "conversation"
    __table_args__ = (Index(None, "owner", "id"),)

    id: Mapped[PrimaryId]
    tenant_id: Mapped[str]
    owner: Mapped[str]
    agent_id: Mapped[str | None]
    agent_code: Mapped[str | None]
    # The sorted codes of the knowledge bases that are asked, if there is no agent.
    bases: Mapped[list[str]] = mapped_column(JSONB, server_default="[]", default=list)
    title: Mapped[str]
    turns: Mapped[int] = mapped_column(default=0)
    compacted_turns: Mapped[int] = mapped_column(default=0)
    # The `Source` of each tool result returned to an external agent, whose summaries may repeat it.
    tool_sources: Mapped[list[list[str]]] = mapped_column(JSONB, default=list)
    deleted_at: Mapped[datetime | None]
    created_at: Mapped[CreatedAt]
    updated_at: Mapped[CreatedAt]


class Turn(Table):
    """A question and its answer. `conversation_id` is None for a standalone answer."""

    __tablename__ = "turn"
    __table_args__ = (
        UniqueConstraint("conversation_id", "number"),
        Index(None, "created_at", postgresql_where=text("conversation_id IS NULL")),
        Index(None, "id", postgresql_where=TURN_NEEDS_REDACTION),
    )

    id: Mapped[PrimaryId]
    tenant_id: Mapped[str]
    owner: Mapped[str] = mapped_column(index=True)
    conversation_id: Mapped[str | None] = mapped_column(ForeignKey("conversation.id", ondelete="CASCADE"))
    number: Mapped[int | None]
    agent_id: Mapped[str | None]
    agent_version: Mapped[int | None]
    base_codes: Mapped[list[str]]
    base_ids: Mapped[list[str]]
    question: Mapped[str]
    query: Mapped[str]
    answer: Mapped[str]
    outcome: Mapped[str]
    partial: Mapped[bool]
    truncated: Mapped[bool] = mapped_column(server_default="false")
    no_grant: Mapped[bool] = mapped_column(server_default="false")
    # Stored without passage text, which is reloaded from its source on every read.
    citations: Mapped[list[dict[str, Any]]] = mapped_column(JSONB)
    # Stored like `citations`. A passage that the owner can no longer read is omitted on read.
    related: Mapped[list[dict[str, Any]]] = mapped_column(JSONB, server_default="[]")
    confidence: Mapped[float | None]
    calibration: Mapped[str | None]
    evidence: Mapped[list[dict[str, Any]]] = mapped_column(JSONB)
    # Stored without passage text, like `citations`.
    trace: Mapped[dict[str, Any]] = mapped_column(JSONB, server_default="{}", deferred=True)
    # Every `Source` that was input to the answer, cited or not, including those of earlier turns in the prompt.
    sources: Mapped[list[list[str]]] = mapped_column(JSONB)
    # True if it cites a deleted memory or `sources` has an erased one. It is redacted once no hold applies.
    forgotten: Mapped[bool] = mapped_column(server_default="false")
    rating: Mapped[str | None]
    created_at: Mapped[CreatedAt]


class Compaction(Table):
    """A range of turns that is replaced by a summary. Knowledge stores the summary under the same `id`."""

    __tablename__ = "compaction"
    __table_args__ = (
        UniqueConstraint("conversation_id", "compaction_id"),
        Index(None, "id", postgresql_where=COMPACTION_NEEDS_REDACTION),
    )

    id: Mapped[PrimaryId]
    conversation_id: Mapped[str] = mapped_column(ForeignKey("conversation.id", ondelete="CASCADE"))
    compaction_id: Mapped[str]
    state: Mapped[str]
    # `summary` and `recent_turns` are cleared once Knowledge has stored the summary.
    summary: Mapped[str | None]
    recent_turns: Mapped[list[str] | None]
    turns: Mapped[list[int] | None] = mapped_column(JSONB)
    events: Mapped[list[int] | None] = mapped_column(JSONB)
    # Every `Source` whose text the summary may repeat.
    sources: Mapped[list[list[str]]] = mapped_column(JSONB, default=list)
    # True if the summary must be deleted: `sources` contains a deleted memory, or a restore revoked it.
    forgotten: Mapped[bool] = mapped_column(server_default="false")
    error: Mapped[dict[str, Any] | None]
    occurred_at: Mapped[datetime]
    # The `Caller.began_at` of the commit event, which is compared with erasure fences.
    began_at: Mapped[float]
    created_at: Mapped[CreatedAt]
