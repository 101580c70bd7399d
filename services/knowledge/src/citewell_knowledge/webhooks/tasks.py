"""The job that delivers an event, and the periodic job that detects the events that no transaction causes."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.jobs.kinds import JobPayload, RetryLater
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_contracts.access import Caller
from citewell_contracts.gateway.usage import LIST_EXHAUSTED_BUDGETS, TenantIds
from citewell_contracts.knowledge.webhooks import DeliveryState, EventType
from citewell_contracts.problems import Problem
from citewell_knowledge.events import DELIVER_JOB, DeliveryPayload, publish_base_events, publish_tenant_event
from citewell_knowledge.models.webhooks import Webhook, WebhookDelivery
from citewell_knowledge.webhooks import repository
from citewell_knowledge.webhooks.sender import send_event

router = JobRouter()

# The delay after each failed attempt. Together they cover an outage of about a day.
_RETRY_DELAYS_SECONDS = (5, 30, 120, 600, 1800, 3600, 10_800, 21_600, 43_200)
_DELIVERY_LIFETIME = timedelta(days=30)


@router.handle_job(DELIVER_JOB)
async def deliver_event(job: RunningJob[DeliveryPayload]) -> None:
    async with job.db.begin_snapshot() as session:
        delivery = await session.get(WebhookDelivery, job.payload.delivery_id)
        if delivery is None or delivery.state != DeliveryState.PENDING:
            return
        webhook = await session.get_one(Webhook, delivery.webhook_id)
    if not webhook.enabled:
        async with job.db.begin_transaction() as session:
            await _update_delivery(session, job, state=DeliveryState.FAILED, error="The webhook is disabled.")
        return
    result = await send_event(job.app, webhook, delivery)
    will_retry = result.error is not None and delivery.attempts < len(_RETRY_DELAYS_SECONDS)
    final_state = DeliveryState.FAILED if result.error else DeliveryState.DELIVERED
    async with job.db.begin_transaction() as session:
        await job.confirm_lease(session)
        await _update_delivery(
            session,
            job,
            state=DeliveryState.PENDING if will_retry else final_state,
            attempts=delivery.attempts + 1,
            last_attempt_at=datetime.now(UTC),
            **result._asdict(),
        )
    if will_retry:
        raise RetryLater(_RETRY_DELAYS_SECONDS[delivery.attempts])


@router.handle_failure(DELIVER_JOB)
async def record_failure(session: AsyncSession, job: RunningJob[DeliveryPayload], problem: Problem) -> None:
    await _update_delivery(session, job, state=DeliveryState.FAILED, error=problem.detail)


async def _update_delivery(session: AsyncSession, job: RunningJob[DeliveryPayload], **values: object) -> None:
    await session.execute(update(WebhookDelivery).filter_by(id=job.payload.delivery_id).values(values))


@router.run_periodically(15, "webhooks.monitor")
async def monitor_conditions(job: RunningJob[JobPayload]) -> None:
    async with job.db.begin_transaction() as session:
        await repository.delete_old_deliveries(session, _DELIVERY_LIFETIME)
        await _publish_lapsed_permissions(session)
        tenant_ids = await repository.list_subscribed_tenant_ids(session, EventType.QUOTA_EXHAUSTED)
    if tenant_ids:
        await _publish_exhausted_budgets(job.app, tenant_ids)


async def _publish_lapsed_permissions(session: AsyncSession) -> None:
    for connector, file_count, listed_at in await repository.list_lapsed_connectors(session):
        data = {
            "connectorId": connector.id,
            "fileCount": file_count,
            "lapsedAt": listed_at + timedelta(seconds=connector.permissions_ttl_seconds),
        }
        occurrence = f"{connector.id} {listed_at.timestamp()}"
        await publish_base_events(
            session, connector.base_id, EventType.PERMISSIONS_LAPSED, [data], occurrence
        )


async def _publish_exhausted_budgets(app: AppContext, tenant_ids: list[str]) -> None:
    """Poll the Model Gateway, which cannot call other services."""
    caller, request = Caller.create_system_caller(tenant_ids[0]), TenantIds(tenant_ids=tenant_ids)
    page = await app.service_client.send_request(LIST_EXHAUSTED_BUDGETS, request, caller)
    async with app.db.begin_transaction() as session:
        for budget in page.items:
            data = budget.model_dump(include={"quota", "limit", "embed_app_id", "resets_on"})
            occurrence = " ".join(map(str, data.values()))
            await publish_tenant_event(
                session, budget.tenant_id, EventType.QUOTA_EXHAUSTED, data, occurrence, budget.exhausted_at
            )
