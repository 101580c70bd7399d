"""The job that stores committed summaries in Knowledge, and deletes revoked ones."""

import asyncio
from contextlib import suppress

from citewell_common.context import CallerContext
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_contracts.access import Caller, Principal
from citewell_contracts.knowledge import summaries as knowledge_api
from citewell_contracts.problems import Problem
from citewell_contracts.runtime.conversations import CompactionState
from citewell_runtime.conversations.compaction import repository
from citewell_runtime.conversations.compaction.deduplication import deduplicate_summary
from citewell_runtime.conversations.compaction.errors import (
    MEMORY_DELETED_ERROR,
    SUMMARY_NOT_RESTORED_ERROR,
    has_error,
    to_stored_error,
)
from citewell_runtime.conversations.jobs import (
    INGEST_SUMMARIES,
    ConversationPayload,
    enqueue_summary_deletion,
)
from citewell_runtime.models.conversations import Compaction

router = JobRouter()
IngestionJob = RunningJob[ConversationPayload]
_MAX_COMPARED_SUMMARIES = 50


@router.handle_job(INGEST_SUMMARIES)
async def ingest_summaries(job: IngestionJob) -> None:
    async with job.db.begin_snapshot() as session:
        conversation, compactions = await repository.load_conversation_compactions(
            session, job.payload.conversation_id
        )
    if conversation is None:
        return
    owner = Principal.from_key(conversation.owner)
    # Revoked summaries are deleted first, so that new ones are not deduplicated against them.
    for compaction in sorted(compactions, key=lambda compaction: not compaction.forgotten):
        caller = Caller(principal=owner, credential=job.caller.credential, began_at=compaction.began_at)
        context = CallerContext(job.app, caller)
        if compaction.forgotten and compaction.state in (CompactionState.COMMITTED, CompactionState.STORED):
            await _delete_summary(job, context, compaction)
        elif compaction.state == CompactionState.COMMITTED and compaction.summary:
            await _ingest_summary(job, context, compaction)


async def _delete_summary(job: IngestionJob, context: CallerContext, compaction: Compaction) -> None:
    request = knowledge_api.OfSummary(conversation_id=compaction.conversation_id, id=compaction.id)
    for operation in (knowledge_api.DELETE_STORED_SUMMARY, knowledge_api.PURGE_STORED_SUMMARY):
        with suppress(knowledge_api.SummaryNotFound):
            await context.send_request(operation, request)
    is_revoked_by_restore = has_error(compaction, SUMMARY_NOT_RESTORED_ERROR)
    error = SUMMARY_NOT_RESTORED_ERROR if is_revoked_by_restore else MEMORY_DELETED_ERROR
    await _save_result(job, compaction, state=CompactionState.FAILED, error=error)


async def _ingest_summary(job: IngestionJob, context: CallerContext, compaction: Compaction) -> None:
    try:
        state = await _store_summary(context, compaction)
    except Problem as problem:
        error = to_stored_error(problem)
        if not problem.permanent:
            await _save_result(job, compaction, error=error)
            raise
        # `recent_turns` may repeat memories that are not in `sources`, so redaction would miss it.
        await _save_result(job, compaction, state=CompactionState.FAILED, error=error, recent_turns=None)
    else:
        await _save_result(job, compaction, state=state, error=None, summary=None, recent_turns=None)


async def _store_summary(context: CallerContext, compaction: Compaction) -> CompactionState:
    """Send the deduplicated summary to Knowledge, unless it is already there. Return STORED or DUPLICATE."""
    request = knowledge_api.ListStoredSummaries(
        conversation_id=compaction.conversation_id, limit=_MAX_COMPARED_SUMMARIES
    )
    stored_summaries = (await context.send_request(knowledge_api.LIST_STORED_SUMMARIES, request)).items[::-1]
    if any(summary.id == compaction.id for summary in stored_summaries):
        return CompactionState.STORED
    previous_texts = [summary.text for summary in stored_summaries] + (compaction.recent_turns or [])
    text = await asyncio.to_thread(deduplicate_summary, compaction.summary or "", previous_texts)
    if not text:
        return CompactionState.DUPLICATE
    new_summary = knowledge_api.NewSummary(
        conversation_id=compaction.conversation_id,
        id=compaction.id,
        text=text,
        turns=compaction.turns,
        events=compaction.events,
        occurred_at=compaction.occurred_at,
    )
    await context.send_request(knowledge_api.STORE_SUMMARY, new_summary)
    return CompactionState.STORED


async def _save_result(job: IngestionJob, compaction: Compaction, **values: object) -> None:
    async with job.db.begin_transaction() as session:
        await job.confirm_lease(session)
        if not await repository.update_compaction(session, compaction.id, values):
            # The conversation was purged concurrently, possibly before this summary reached Knowledge.
            await enqueue_summary_deletion(session, job.tenant_id, compaction.conversation_id)
