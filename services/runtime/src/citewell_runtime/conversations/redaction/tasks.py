"""The job that redacts the turns and compactions whose memory sources no longer exist."""

from citewell_common.context import CallerContext
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_common.retention.guards import lock_holds
from citewell_contracts.access import Caller, Principal
from citewell_runtime.conversations.jobs import (
    REVIEW_MEMORY_SOURCES,
    MemoryReviewPayload,
    enqueue_summary_ingestion,
)
from citewell_runtime.conversations.redaction import repository
from citewell_runtime.sources.memories import fetch_memory_states

router = JobRouter()


@router.handle_job(REVIEW_MEMORY_SOURCES)
async def review_memory_sources(job: RunningJob[MemoryReviewPayload]) -> None:
    """Redact the rows that depend on a memory that Control does not have. Deletion and expiry are irreversible."""
    async with job.db.begin_snapshot() as session:
        memory_ids = await repository.list_source_memory_ids(session, job.payload)
    owner = Caller(principal=Principal.from_key(job.payload.owner), credential=job.caller.credential)
    states = await fetch_memory_states(CallerContext(job.app, owner), list(memory_ids))
    deleted_ids = memory_ids - states.revisions.keys()
    if not deleted_ids:
        return
    async with job.db.begin_transaction() as session:
        await lock_holds(session)
        conversation_ids = await repository.mark_rows_for_redaction(
            session, job.payload, deleted_ids, states.erased_ids
        )
        # The ingestion job deletes the summaries of marked compactions from Knowledge.
        for conversation_id in sorted(conversation_ids):
            await enqueue_summary_ingestion(session, job.tenant_id, conversation_id)
        await repository.redact_marked_rows(session)
