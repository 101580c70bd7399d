"""Queries on webhooks, their deliveries and the conditions that they report."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Row, Select, delete, func, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.knowledge import webhooks as api
from citewell_contracts.wire import Page, PageRequest
from citewell_knowledge.events import match_subscribers
from citewell_knowledge.grants.source_permissions import HAS_FRESH_PERMISSIONS
from citewell_knowledge.models.connectors import StoredConnector, TrackedItem
from citewell_knowledge.models.knowledge_bases import KnowledgeBase
from citewell_knowledge.models.webhooks import Webhook, WebhookDelivery


async def find_webhook(
    session: AsyncSession, tenant_id: str, webhook_id: str, *, lock: bool = False
) -> Webhook | None:
    statement = select(Webhook).filter_by(id=webhook_id, tenant_id=tenant_id)
    return await session.scalar(statement.with_for_update(key_share=True) if lock else statement)


async def list_webhooks(session: AsyncSession, tenant_id: str, request: PageRequest) -> Page[api.WebhookView]:
    statement = select(Webhook).filter_by(tenant_id=tenant_id)
    return await paginate_query(session, statement, Webhook.id, request, api.WebhookView.model_validate)


async def count_webhooks(session: AsyncSession, tenant_id: str) -> int:
    return await session.scalar(select(func.count()).where(Webhook.tenant_id == tenant_id)) or 0


async def list_deliveries(session: AsyncSession, request: api.ListDeliveries) -> Page[api.DeliveryView]:
    statement = select(WebhookDelivery).filter_by(webhook_id=request.id)
    if request.state:
        statement = statement.filter_by(state=request.state)
    return await paginate_query(
        session, statement, WebhookDelivery.id, request, api.DeliveryView.model_validate, descending=True
    )


async def delete_old_deliveries(session: AsyncSession, min_age: timedelta) -> None:
    await session.execute(delete(WebhookDelivery).where(WebhookDelivery.created_at < func.now() - min_age))


def _select_subscribed_tenants(event_type: api.EventType) -> Select[str]:
    return select(Webhook.tenant_id).where(match_subscribers(event_type)).distinct()


async def list_subscribed_tenant_ids(session: AsyncSession, event_type: api.EventType) -> list[str]:
    return list(await session.scalars(_select_subscribed_tenants(event_type)))


async def list_lapsed_connectors(session: AsyncSession) -> Sequence[Row[StoredConnector, int, datetime]]:
    """List the subscribed tenants' connectors with lapsed items, with their count and earliest listing time."""
    statement = (
        select(StoredConnector, func.count(), func.min(TrackedItem.listed_at))
        .join(TrackedItem, TrackedItem.connector_id == StoredConnector.id)
        .join(KnowledgeBase, KnowledgeBase.id == StoredConnector.base_id)
        .where(
            KnowledgeBase.tenant_id.in_(_select_subscribed_tenants(api.EventType.PERMISSIONS_LAPSED)),
            StoredConnector.reads_permissions,
            TrackedItem.file_id.is_not(None),
            ~TrackedItem.is_deleted,
            ~HAS_FRESH_PERMISSIONS,
        )
        .group_by(StoredConnector.id)
    )
    return (await session.execute(statement)).all()
