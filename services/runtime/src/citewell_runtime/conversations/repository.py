"""Queries on the `conversation` and `turn` tables."""

from collections.abc import Sequence
from datetime import UTC

from sqlalchemy import Select, exists, func, select, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import build_page, decode_cursor, paginate_query
from citewell_common.retention.guards import lock_holds
from citewell_common.retention.policy import Condition, RetentionScope
from citewell_contracts.access import Principal
from citewell_contracts.runtime.answers import AnswerNotFound, Rating
from citewell_contracts.runtime.conversations import (
    ConversationNotFound,
    ConversationView,
    ListConversations,
    ListTurns,
)
from citewell_contracts.wire import Page
from citewell_runtime.conversations.jobs import enqueue_summary_deletion
from citewell_runtime.models.conversations import Compaction, Conversation, Turn

# Retention is measured from the latest turn, so a minimum retention covers every turn.
CONVERSATION_RETENTION = RetentionScope(
    Conversation.updated_at, principal_key=Conversation.owner, conversation_id=Conversation.id
)
TURN_RETENTION = RetentionScope(
    Turn.created_at, principal_key=Turn.owner, conversation_id=Turn.conversation_id
)


def _select_conversations(owner: Principal) -> Select[Conversation]:
    return select(Conversation).where(Conversation.owner == owner.key, Conversation.deleted_at.is_(None))


async def get_conversation(
    session: AsyncSession, owner: Principal, conversation_id: str, *, lock: bool = False
) -> Conversation:
    """Return a conversation of `owner`. Raise `ConversationNotFound` if it is deleted or has another owner."""
    statement = _select_conversations(owner).where(Conversation.id == conversation_id)
    conversation = await session.scalar(statement.with_for_update(key_share=True) if lock else statement)
    if conversation is None:
        raise ConversationNotFound("You have no conversation with this `conversationId`. Create a new one.")
    return conversation


async def find_tenant_conversation(
    session: AsyncSession, tenant_id: str, conversation_id: str
) -> Conversation | None:
    """Return a conversation of any owner in the tenant, including a soft-deleted one."""
    return await session.scalar(select(Conversation).filter_by(tenant_id=tenant_id, id=conversation_id))


async def list_conversations(
    session: AsyncSession, owner: Principal, request: ListConversations
) -> Page[ConversationView]:
    statement = _select_conversations(owner)
    if request.agent_code:
        statement = statement.filter_by(agent_code=request.agent_code)
    if request.base:
        statement = statement.where(Conversation.bases.contains([request.base]))
    last_use = func.to_char(func.timezone("UTC", Conversation.updated_at), "YYYYMMDDHH24MISSUS")
    sort_key = func.concat(last_use, Conversation.id)
    if request.cursor:
        statement = statement.where(sort_key < decode_cursor(request.cursor))
    return build_page(
        list(await session.scalars(statement.order_by(sort_key.desc()).limit(request.limit + 1))),
        request.limit,
        lambda conversation: f"{conversation.updated_at.astimezone(UTC):%Y%m%d%H%M%S%f}{conversation.id}",
        ConversationView.model_validate,
    )


async def mark_conversations_deleted(session: AsyncSession, condition: Condition) -> None:
    await session.execute(update(Conversation).where(condition).values(deleted_at=func.now()))


async def purge_conversations(
    session: AsyncSession, condition: Condition, summary_delay_seconds: float = 0
) -> int:
    """Delete the conversations that match `condition` and are not held, and return their count.

    Their turns and compactions cascade. A job deletes their summaries after `summary_delay_seconds`.
    """
    await lock_holds(session)
    has_compaction = exists().where(Compaction.conversation_id == Conversation.id)
    statement = select(Conversation).where(condition, ~CONVERSATION_RETENTION.is_held, has_compaction)
    for conversation in list(await session.scalars(statement.with_for_update())):
        await enqueue_summary_deletion(
            session, conversation.tenant_id, conversation.id, summary_delay_seconds
        )
    return await CONVERSATION_RETENTION.delete_unheld_rows(session, condition)


async def get_turn(session: AsyncSession, owner: Principal, turn_id: str) -> Turn:
    """Return a turn of `owner`. Raise `AnswerNotFound` also if a hold retains it after a deletion or erasure."""
    is_deleted = exists().where(Conversation.id == Turn.conversation_id, Conversation.deleted_at.is_not(None))
    turn = await session.scalar(
        select(Turn).filter_by(id=turn_id, owner=owner.key).where(~is_deleted, ~TURN_RETENTION.is_fenced)
    )
    if turn is None:
        raise AnswerNotFound("You have no answer with this `id`, or it has been deleted.")
    return turn


async def get_trace(session: AsyncSession, turn: Turn) -> object:
    return await session.scalar(select(Turn.trace).filter_by(id=turn.id))


async def list_turns(
    session: AsyncSession, conversation: Conversation, request: ListTurns
) -> tuple[list[Turn], str | None]:
    """Return one page of turns, and the cursor of the next page."""
    statement = select(Turn).filter_by(conversation_id=conversation.id)
    page = await paginate_query(
        session, statement, Turn.number, request, lambda turn: turn, descending=request.newest_first
    )
    return page.items, page.next_cursor


async def list_turns_in_range(
    session: AsyncSession, conversation_id: str, first_turn: int, last_turn: int
) -> Sequence[Turn]:
    statement = select(Turn).where(
        Turn.conversation_id == conversation_id, Turn.number.between(first_turn, last_turn)
    )
    return list(await session.scalars(statement.order_by(Turn.number)))


async def list_turn_sources(session: AsyncSession, conversation_id: str) -> list[list[list[str]]]:
    """Return the serialized `sources` of each turn of the conversation."""
    return list(await session.scalars(select(Turn.sources).where(Turn.conversation_id == conversation_id)))


async def update_rating(session: AsyncSession, turn_id: str, rating: Rating | None) -> None:
    await session.execute(update(Turn).filter_by(id=turn_id).values(rating=rating))
