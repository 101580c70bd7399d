"""Applies compaction events, and enqueues the ingestion of committed summaries."""

from datetime import UTC, datetime

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.access import Caller
from citewell_contracts.runtime.conversations import (
    CompactionEnded,
    CompactionEvent,
    CompactionPhase,
    CompactionState,
    OfCompaction,
)
from citewell_runtime.conversations.compaction import repository
from citewell_runtime.conversations.compaction.errors import SUMMARY_MISSING_ERROR, has_error
from citewell_runtime.conversations.jobs import enqueue_row_review, enqueue_summary_ingestion
from citewell_runtime.conversations.repository import list_turn_sources
from citewell_runtime.conversations.service import lock_conversation
from citewell_runtime.generation.citations import Source, parse_sources, serialize_sources
from citewell_runtime.models.conversations import Compaction


async def apply_event(
    session: AsyncSession, caller: Caller, event: CompactionEvent, sources: set[Source] | None = None
) -> Compaction:
    """Create or update the compaction of `event`. A repeated event has no effect.

    `sources` are those that the summary may repeat. They default to all sources of the conversation.
    """
    conversation = await lock_conversation(session, caller, event.conversation_id)
    compaction = await repository.find_by_compaction_id(session, conversation, event.compaction_id)
    if compaction is None:
        compaction = Compaction(
            conversation_id=conversation.id,
            compaction_id=event.compaction_id,
            state=CompactionState.STARTED,
            occurred_at=datetime.now(UTC),
            began_at=0,
        )
        session.add(compaction)
    if compaction.state == CompactionState.STARTED:
        compaction.state = CompactionState(event.phase)
    else:
        _reject_conflicting_phase(compaction, event.phase)
        # A commit may arrive before the event that carries its summary.
        if not has_error(compaction, SUMMARY_MISSING_ERROR):
            return compaction
    _copy_event_fields(event, compaction)
    if compaction.state == CompactionState.ABORTED:
        compaction.summary = compaction.recent_turns = None
    await session.flush()
    if compaction.summary or compaction.recent_turns:
        if sources is None:
            turn_sources = await list_turn_sources(session, conversation.id)
            sources = parse_sources(conversation.tool_sources, *turn_sources)
        compaction.sources = serialize_sources(sources)
        await enqueue_row_review(session, caller.principal, compaction)
    if compaction.state == CompactionState.COMMITTED:
        await _commit_compaction(session, caller, compaction)
    return compaction


async def retry_compaction(session: AsyncSession, caller: Caller, request: OfCompaction) -> Compaction:
    """Enqueue the ingestion of a compaction again if its state is FAILED."""
    conversation = await lock_conversation(session, caller, request.conversation_id)
    compaction = await repository.get_compaction(session, conversation, request.id)
    if compaction.state == CompactionState.FAILED:
        await _commit_compaction(session, caller, compaction)
    return compaction


def _reject_conflicting_phase(compaction: Compaction, phase: CompactionPhase) -> None:
    """Raise `CompactionEnded` if `phase` commits an aborted compaction, or aborts a committed one."""
    is_aborted = compaction.state == CompactionState.ABORTED
    if phase is (CompactionPhase.COMMITTED if is_aborted else CompactionPhase.ABORTED):
        final_phase = "aborted" if is_aborted else "committed"
        raise CompactionEnded(f"The compaction is already {final_phase}. Use a new `compactionId`.")


def _copy_event_fields(event: CompactionEvent, compaction: Compaction) -> None:
    """Copy the optional fields that are set in `event` to `compaction`."""
    if event.summary is not None:
        compaction.summary = event.summary
    if event.turns is not None:
        compaction.turns = list(event.turns)
    if event.events is not None:
        compaction.events = list(event.events)
    if event.recent_turns is not None:
        compaction.recent_turns = event.recent_turns
    if event.occurred_at is not None:
        compaction.occurred_at = event.occurred_at


async def _commit_compaction(session: AsyncSession, caller: Caller, compaction: Compaction) -> None:
    compaction.state, compaction.began_at = CompactionState.COMMITTED, caller.began_at
    compaction.error = None if compaction.summary else SUMMARY_MISSING_ERROR
    await enqueue_summary_ingestion(session, caller.tenant_id, compaction.conversation_id)
