"""The kinds of background jobs on conversations, and the functions that enqueue them."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload, Queue
from citewell_contracts.access import Caller, Principal
from citewell_runtime.generation.citations import has_memory_source, parse_sources
from citewell_runtime.models.conversations import Compaction, Turn


class ConversationPayload(JobPayload):
    conversation_id: str


class MemoryReviewPayload(JobPayload):
    owner: str
    # If set, only the turn or compaction with this id is reviewed.
    id: str | None = None


class ExtractionPayload(JobPayload):
    turn_id: str
    chat_instance_id: str
    # These two are copied from the caller of the turn.
    began_at: float
    app_tokens_per_day: int | None = None


EXTRACT_TURN_MEMORIES = JobKind(
    "memory.extract", ExtractionPayload, Queue("memory-extraction", 4, reserved_slots=4), max_attempts=8
)
INGEST_SUMMARIES = JobKind(
    "conversation.ingest-summaries", ConversationPayload, max_attempts=None, max_backoff_seconds=10
)
DELETE_SUMMARIES = JobKind("conversation.drop-summaries", ConversationPayload, max_attempts=None)
# Redacts an owner's turns and compactions that were derived from a memory that no longer exists.
REVIEW_MEMORY_SOURCES = JobKind("memory.review", MemoryReviewPayload, max_attempts=None)


async def enqueue_summary_ingestion(session: AsyncSession, tenant_id: str, conversation_id: str) -> None:
    # The key serializes a conversation's jobs, so its summaries are deduplicated, stored and deleted in order.
    payload = ConversationPayload(conversation_id=conversation_id)
    await enqueue_job(session, INGEST_SUMMARIES, tenant_id, payload, key=conversation_id)


async def enqueue_summary_deletion(
    session: AsyncSession, tenant_id: str, conversation_id: str, delay_seconds: float = 0
) -> None:
    payload = ConversationPayload(conversation_id=conversation_id)
    await enqueue_job(session, DELETE_SUMMARIES, tenant_id, payload, delay=delay_seconds)


async def enqueue_extraction(
    session: AsyncSession, caller: Caller, turn: Turn, chat_instance_id: str
) -> None:
    payload = ExtractionPayload(
        turn_id=turn.id,
        chat_instance_id=chat_instance_id,
        began_at=caller.began_at,
        app_tokens_per_day=caller.app_tokens_per_day,
    )
    await enqueue_job(session, EXTRACT_TURN_MEMORIES, caller.tenant_id, payload)


async def enqueue_owner_review(session: AsyncSession, owner: Principal) -> None:
    """Enqueue a review of the memory sources of all turns and compactions of `owner`."""
    payload = MemoryReviewPayload(owner=owner.key)
    await enqueue_job(session, REVIEW_MEMORY_SOURCES, owner.tenant, payload, key=owner.key)


async def enqueue_row_review(session: AsyncSession, owner: Principal, row: Turn | Compaction) -> None:
    """Enqueue a review of a new `row` if it has a memory source.

    The memory may have been deleted, and the owner's review completed, while the text was being generated.
    """
    if has_memory_source(parse_sources(row.sources)):
        payload = MemoryReviewPayload(owner=owner.key, id=row.id)
        await enqueue_job(session, REVIEW_MEMORY_SOURCES, owner.tenant, payload)
