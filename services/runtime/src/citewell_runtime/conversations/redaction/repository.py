"""Finds, marks and redacts the turns and compactions that have memory sources."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ARRAY, ColumnElement, Text, and_, func, literal, select, update
from sqlalchemy.dialects.postgresql import JSONB, JSONPATH
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import InstrumentedAttribute

from citewell_common.retention.guards import lock_holds
from citewell_common.retention.policy import Condition, RetentionScope
from citewell_contracts.runtime.answers import SourceKind
from citewell_runtime.conversations.jobs import MemoryReviewPayload
from citewell_runtime.conversations.repository import TURN_RETENTION
from citewell_runtime.models.conversations import (
    COMPACTION_NEEDS_REDACTION,
    TURN_NEEDS_REDACTION,
    Compaction,
    Conversation,
    Turn,
)

RedactableModel = type[Turn] | type[Compaction]
# Selects the ids of memories from a `sources` column.
_MEMORY_IDS_PATH = literal(f'strict $[*] ? (@[0] == "{SourceKind.MEMORY}")[1]').cast(JSONPATH)
_CITED_IDS_PATH = literal("strict $[*].fileId").cast(JSONPATH)
_COMPACTION_RETENTION = RetentionScope(
    Compaction.created_at, principal_key=Conversation.owner, conversation_id=Conversation.id
)


def _match_reviewed_rows(model: RedactableModel, review: MemoryReviewPayload) -> Condition:
    conversation_ids = select(Conversation.id).filter_by(owner=review.owner)
    is_owned = (
        Turn.owner == review.owner if model is Turn else Compaction.conversation_id.in_(conversation_ids)
    )
    id_conditions = [model.id == review.id] if review.id else []
    return and_(is_owned, ~model.forgotten, *id_conditions)


async def list_source_memory_ids(session: AsyncSession, review: MemoryReviewPayload) -> set[str]:
    """Return the ids of the memories in the `sources` of the rows that `review` covers."""
    memory_ids: set[str] = set()
    for model in (Turn, Compaction):
        statement = select(func.jsonb_path_query(model.sources, _MEMORY_IDS_PATH, type_=JSONB)).distinct()
        memory_ids.update(await session.scalars(statement.where(_match_reviewed_rows(model, review))))
    return memory_ids


def _contains_any_id(
    column: InstrumentedAttribute[Any], path: ColumnElement[Any], memory_ids: Collection[str]
) -> Condition:
    stored_ids = func.jsonb_path_query_array(column, path, type_=JSONB)
    return stored_ids.bool_op("?|")(literal(list(memory_ids), ARRAY(Text)))


async def mark_rows_for_redaction(
    session: AsyncSession,
    review: MemoryReviewPayload,
    deleted_ids: Collection[str],
    erased_ids: Collection[str],
) -> set[str]:
    """Mark the turns that cite `deleted_ids` or were derived from `erased_ids`, which are a subset of them.

    Also mark the compactions that were derived from `deleted_ids`, and return their conversation ids.
    """
    is_affected = _contains_any_id(Turn.citations, _CITED_IDS_PATH, deleted_ids) | _contains_any_id(
        Turn.sources, _MEMORY_IDS_PATH, erased_ids
    )
    await session.execute(
        update(Turn).where(_match_reviewed_rows(Turn, review), is_affected).values(forgotten=True)
    )
    statement = update(Compaction).where(
        _match_reviewed_rows(Compaction, review),
        _contains_any_id(Compaction.sources, _MEMORY_IDS_PATH, deleted_ids),
    )
    return set(await session.scalars(statement.values(forgotten=True).returning(Compaction.conversation_id)))


async def redact_marked_rows(session: AsyncSession) -> None:
    """Clear the text of all turns and compactions that are marked as `forgotten` and are not held."""
    await lock_holds(session)
    # `question` is kept, because its owner wrote it and can still read it. A model may have written `query`.
    await session.execute(
        update(Turn)
        .where(TURN_NEEDS_REDACTION, ~TURN_RETENTION.is_held)
        .values(answer="", query="", citations=[], related=[], evidence=[], trace={})
    )
    await session.execute(
        update(Compaction)
        .where(
            COMPACTION_NEEDS_REDACTION,
            Compaction.conversation_id == Conversation.id,
            ~_COMPACTION_RETENTION.is_held,
        )
        .values(summary=None, recent_turns=None)
    )
