"""Publishes events to a tenant's webhooks, in the transaction of the change that they report."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, and_, or_, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload, Queue
from citewell_contracts.knowledge.webhooks import EventType, WebhookEvent
from citewell_contracts.wire import generate_id
from citewell_knowledge.models.knowledge_bases import KnowledgeBase
from citewell_knowledge.models.webhooks import Webhook, WebhookDelivery

EventData = Mapping[str, Any]


class DeliveryPayload(JobPayload):
    delivery_id: str


DELIVER_JOB = JobKind("webhook.deliver", DeliveryPayload, Queue("webhooks", 4, reserved_slots=8))


def match_subscribers(event_type: EventType) -> ColumnElement[bool]:
    return and_(Webhook.enabled, or_(Webhook.events == [], Webhook.events.contains([event_type])))


async def publish_tenant_event(
    session: AsyncSession,
    tenant_id: str,
    event_type: EventType,
    data: EventData,
    occurrence: str,
    occurred_at: datetime | None = None,
) -> None:
    """Publish an event once per `occurrence`, to the webhooks that existed at `occurred_at` (default: now)."""
    for webhook in await _lock_subscribers(session, tenant_id, event_type):
        if occurred_at is None or webhook.created_at <= occurred_at:
            await create_delivery(session, webhook, event_type, data, occurrence)


async def publish_base_events(
    session: AsyncSession,
    base_id: str,
    event_type: EventType,
    items: Sequence[EventData],
    occurrence: str | None = None,
) -> None:
    """Publish one event for each of `items`. Do nothing if `base_id` is a corpus of another kind."""
    tenant_id = select(KnowledgeBase.tenant_id).filter_by(id=base_id, deleted_at=None).scalar_subquery()
    if not items or not (webhooks := await _lock_subscribers(session, tenant_id, event_type)):
        return
    kb_code = await session.scalar(select(KnowledgeBase.code).filter_by(id=base_id))
    for webhook in webhooks:
        for data in items:
            await create_delivery(session, webhook, event_type, {"kbCode": kb_code, **data}, occurrence)


async def create_delivery(
    session: AsyncSession,
    webhook: Webhook,
    event_type: EventType,
    data: EventData,
    occurrence: str | None = None,
) -> str:
    """Insert a delivery with its job, unless `webhook` has one for `occurrence`. Return the event's id."""
    event = WebhookEvent(
        id=generate_id(),
        type=event_type,
        timestamp=datetime.now(UTC),
        tenant_id=webhook.tenant_id,
        data=dict(data),
    )
    statement = insert(WebhookDelivery).values(
        id=event.id, webhook_id=webhook.id, occurrence=occurrence, event=event.model_dump(mode="json")
    )
    if await session.scalar(statement.on_conflict_do_nothing().returning(WebhookDelivery.id)):
        await enqueue_delivery(session, webhook.tenant_id, event.id)
    return event.id


async def enqueue_delivery(session: AsyncSession, tenant_id: str, delivery_id: str) -> None:
    await enqueue_job(
        session, DELIVER_JOB, tenant_id, DeliveryPayload(delivery_id=delivery_id), key=delivery_id
    )


async def _lock_subscribers(
    session: AsyncSession, tenant_id: str | ColumnElement[str], event_type: EventType
) -> Sequence[Webhook]:
    # The lock keeps a concurrent deletion of the webhook from failing the caller's transaction.
    statement = select(Webhook).where(Webhook.tenant_id == tenant_id, match_subscribers(event_type))
    return (await session.scalars(statement.with_for_update(read=True, key_share=True, of=Webhook))).all()
