"""Enqueues, delivers and retries outbox events."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext, CallerContext
from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobPayload
from citewell_common.retention.policy import Condition
from citewell_contracts.access import Caller, Principal
from citewell_contracts.control import memories as api
from citewell_contracts.knowledge.memories import PROJECT_MEMORIES, MemoryEvents, MemoryVersion
from citewell_contracts.problems import PersonErased
from citewell_control.audit.service import AuditRecorder
from citewell_control.memories.outbox import repository
from citewell_control.memories.outbox.jobs import DELIVER_EVENTS, NOTIFY_RUNTIME, REBUILD_INDEX, OwnerPayload
from citewell_control.memories.repository import count_tenant_memories
from citewell_control.models.memories import Memory

# A full batch of maximum-length memories fits the request body limit.
_BATCH_SIZE = 128
_MAX_FLUSH_BATCHES = 4


async def enqueue_outbox_events(
    session: AsyncSession, *memory_conditions: Condition, is_deletion: bool = False
) -> None:
    """Record that the matching memories changed. For a deletion, call this before the rows are purged."""
    for tenant_id, owner_key in sorted(await repository.upsert_events(session, *memory_conditions)):
        await _enqueue_delivery(session, tenant_id, owner_key)
        if is_deletion:
            await enqueue_redaction(session, tenant_id, owner_key)


async def enqueue_redaction(session: AsyncSession, tenant_id: str, owner_key: str) -> None:
    await enqueue_job(session, NOTIFY_RUNTIME, tenant_id, OwnerPayload(owner=owner_key), key=owner_key)


async def _enqueue_delivery(session: AsyncSession, tenant_id: str, owner_key: str) -> None:
    await enqueue_job(session, DELIVER_EVENTS, tenant_id, OwnerPayload(owner=owner_key), key=owner_key)


async def deliver_batch(app: AppContext, tenant_id: str, owner_key: str) -> bool:
    """Send one batch of the owner's events to Knowledge, and return whether more may be pending."""
    # The caller's `began_at` precedes the read, so an erasure fence rejects any rows read before the fence.
    caller = Caller.create_system_caller(tenant_id)
    async with app.db.begin_snapshot() as session:
        rows = await repository.list_pending_events(session, owner_key, _BATCH_SIZE)
    if not rows:
        return False
    events = MemoryEvents(
        owner=owner_key,
        written=[_to_memory_version(memory) for _, memory in rows if memory],
        deleted=[event.memory_id for event, memory in rows if not memory],
    )
    try:
        await app.service_client.send_request(PROJECT_MEMORIES, events, caller)
    except PersonErased:
        return True
    async with app.db.begin_transaction() as session:
        await repository.delete_delivered_events(session, [event.id for event, _ in rows])
    return len(rows) == _BATCH_SIZE


def _to_memory_version(memory: Memory) -> MemoryVersion:
    labels = " ".join([*memory.tags, *filter(None, [memory.semantic_key])])
    return MemoryVersion(
        id=memory.id,
        version=memory.version,
        text=memory.content,
        labels=labels,
        project_id=memory.project_id,
        valid_from=memory.valid_from,
        restated_at=memory.restated_at,
    )


async def flush_outbox(app: AppContext, owner: Principal) -> bool:
    """Deliver up to `_MAX_FLUSH_BATCHES` batches for `owner`, and return whether the index may still be stale."""
    has_events, is_rebuilding = await repository.get_backlog(app.db, owner)
    for _ in range(_MAX_FLUSH_BATCHES):
        has_events = has_events and await deliver_batch(app, owner.tenant, owner.key)
    return has_events or is_rebuilding


async def get_outbox_state(context: CallerContext) -> api.OutboxState:
    caller = context.caller
    caller.require_tenant_admin()
    backlog = await repository.get_backlog(context.db, caller.principal)
    async with context.db.begin_snapshot() as session:
        event_count = await repository.count_events(session, caller.tenant_id)
        dead_events = await repository.list_dead_events(session, caller.tenant_id)
    return api.OutboxState(
        undelivered=event_count,
        rebuilding=backlog.is_rebuilding,
        dead=[api.DeadEvent.model_validate(event) for event in dead_events],
    )


async def retry_dead_events(session: AsyncSession, caller: Caller, audit: AuditRecorder) -> int:
    """Enqueue the delivery of the tenant's dead events, and return their count."""
    caller.require_tenant_admin()
    owner_keys = await repository.reset_dead_events(session, caller.tenant_id)
    for owner_key in sorted(set(owner_keys)):
        await _enqueue_delivery(session, caller.tenant_id, owner_key)
    audit.record_change(session)
    return len(owner_keys)


async def enqueue_index_rebuild(session: AsyncSession, caller: Caller, audit: AuditRecorder) -> int:
    """Enqueue a rebuild of the tenant's memory index, and return the number of memories to index."""
    caller.require_tenant_admin()
    await enqueue_job(session, REBUILD_INDEX, caller.tenant_id, JobPayload(), key=caller.tenant_id)
    audit.record_change(session)
    return await count_tenant_memories(session, caller.tenant_id)
