"""Starts, restarts and reads erasures."""

import time

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention import service as retention_service
from citewell_common.retention.policy import Condition
from citewell_contracts.control.erasures import ErasureState, Receipt
from citewell_contracts.control.holds import Person
from citewell_contracts.operations import ServiceName
from citewell_contracts.problems import NotFound
from citewell_contracts.retention import FenceRequest
from citewell_control.audit.service import AuditRecorder
from citewell_control.compliance.erasures import repository
from citewell_control.compliance.erasures.receipts import build_receipt
from citewell_control.compliance.identities import resolve_identities
from citewell_control.compliance.jobs import enqueue_erasure
from citewell_control.memories.repository import mark_groups_deleted, record_erasure
from citewell_control.memories.service import soft_delete_memories
from citewell_control.models.compliance import ErasureOrder
from citewell_control.models.memories import Memory, MemoryGroup


async def start_erasure(
    session: AsyncSession, tenant_id: str, person: Person, audit: AuditRecorder
) -> ErasureOrder:
    """Fence `person` and soft-delete their memories, then enqueue the job that erases all their data."""
    principals = await resolve_identities(session, tenant_id, person)
    order = ErasureOrder(
        tenant_id=tenant_id,
        keys=[principal.key for principal in principals],
        state=ErasureState.RUNNING,
        waiting_for=list(ServiceName),
    )
    session.add(order)
    await session.flush()
    await apply_local_fence(session, order)
    await enqueue_erasure(session, tenant_id, order.id)
    audit.record_change(session, {"id": order.id})
    return order


async def restart_erasures(session: AsyncSession, condition: Condition) -> None:
    """Reset the progress of the erasures that match `condition`, and enqueue them again."""
    for order in await repository.list_matching_orders(session, condition):
        order.state, order.waiting_for, order.counts_by_service = ErasureState.RUNNING, list(ServiceName), {}
        order.fenced, order.destructive, order.completed_at = False, False, None
        await enqueue_erasure(session, order.tenant_id, order.id)


async def get_receipt(session: AsyncSession, tenant_id: str, erasure_id: str) -> Receipt:
    order = await repository.find_order(session, tenant_id, erasure_id)
    if order is None:
        raise NotFound(f"No erasure has id {erasure_id!r}.")
    return build_receipt(order)


async def apply_local_fence(session: AsyncSession, order: ErasureOrder) -> None:
    """Fence the person in Control and soft-delete their memories and groups, at most once per `order`."""
    if await repository.has_fence(session, order):
        return
    await retention_service.fence_person(session, FenceRequest(principals=order.principals, at=time.time()))
    for owner_key in sorted(order.keys):
        await record_erasure(session, owner_key)
    await soft_delete_memories(session, Memory.owner.in_(order.keys))
    await mark_groups_deleted(session, MemoryGroup.owner.in_(order.keys))
