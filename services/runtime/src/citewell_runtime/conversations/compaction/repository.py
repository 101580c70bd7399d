"""Queries on the `compaction` table."""

from sqlalchemy import select, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.problems import NotFound
from citewell_contracts.runtime.conversations import CompactionState, CompactionView
from citewell_contracts.wire import Page, PageRequest
from citewell_runtime.generation.citations import Source, parse_sources
from citewell_runtime.models.conversations import Compaction, Conversation


async def get_compaction(session: AsyncSession, conversation: Conversation, row_id: str) -> Compaction:
    compaction = await session.scalar(
        select(Compaction).filter_by(conversation_id=conversation.id, id=row_id)
    )
    if compaction is None:
        raise NotFound("The conversation has no compaction with this `id`.")
    return compaction


async def find_by_compaction_id(
    session: AsyncSession, conversation: Conversation, compaction_id: str
) -> Compaction | None:
    """Return the compaction with the `compaction_id` that the sender of its events chose."""
    return await session.scalar(
        select(Compaction).filter_by(conversation_id=conversation.id, compaction_id=compaction_id)
    )


async def list_compactions(
    session: AsyncSession, conversation: Conversation, request: PageRequest
) -> Page[CompactionView]:
    statement = select(Compaction).filter_by(conversation_id=conversation.id)
    return await paginate_query(
        session, statement, Compaction.id, request, CompactionView.model_validate, descending=True
    )


async def load_conversation_compactions(
    session: AsyncSession, conversation_id: str
) -> tuple[Conversation | None, list[Compaction]]:
    """Return a conversation of any owner, or None if it was purged, and all its compactions, oldest first."""
    conversation = await session.get(Conversation, conversation_id)
    statement = select(Compaction).filter_by(conversation_id=conversation_id).order_by(Compaction.id)
    return conversation, list(await session.scalars(statement))


async def update_compaction(session: AsyncSession, row_id: str, values: dict[str, object]) -> bool:
    """Set the columns in `values`, and return whether the row still exists."""
    statement = update(Compaction).filter_by(id=row_id).values(values).returning(Compaction.id)
    return bool(await session.scalar(statement))


async def list_summary_sources(session: AsyncSession, conversation_id: str) -> dict[str, set[Source]]:
    """Return the sources of each committed or stored summary of the conversation, by summary id."""
    statement = select(Compaction.id, Compaction.sources).where(
        Compaction.conversation_id == conversation_id,
        Compaction.state.in_([CompactionState.COMMITTED, CompactionState.STORED]),
    )
    return {summary_id: parse_sources(sources) for summary_id, sources in await session.execute(statement)}
