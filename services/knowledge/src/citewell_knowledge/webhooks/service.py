"""Creates, changes and deletes webhooks. They report on all bases, so only a tenant's admin may use them."""

import base64
import secrets
from datetime import UTC, datetime, timedelta

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext, CallerContext
from citewell_common.outbound import check_url
from citewell_contracts.access import Caller
from citewell_contracts.knowledge import webhooks as api
from citewell_contracts.problems import InvalidRequest, NotFound
from citewell_contracts.wire import Page, PageRequest, generate_id
from citewell_knowledge import events
from citewell_knowledge.connectors.configuration import authorize_target
from citewell_knowledge.connectors.http import UrlConfig, validate_url
from citewell_knowledge.models.webhooks import Webhook, WebhookDelivery
from citewell_knowledge.webhooks import repository

# Each import writes one delivery per webhook.
_MAX_WEBHOOKS_PER_TENANT = 20


async def get_webhook(
    session: AsyncSession, caller: Caller, webhook_id: str, *, lock: bool = False
) -> Webhook:
    caller.require_tenant_admin()
    if webhook := await repository.find_webhook(session, caller.tenant_id, webhook_id, lock=lock):
        return webhook
    raise api.WebhookNotFound(f"This tenant has no webhook with id {webhook_id!r}.")


async def list_webhooks(session: AsyncSession, caller: Caller, request: PageRequest) -> Page[api.WebhookView]:
    caller.require_tenant_admin()
    return await repository.list_webhooks(session, caller.tenant_id, request)


async def create_webhook(context: CallerContext, request: api.NewWebhook) -> api.WebhookWithSecret:
    tenant_id = context.caller.tenant_id
    fields = dict(request) | await _authorize_url(context, request.url)
    webhook = Webhook(tenant_id=tenant_id, **fields)
    secret = _assign_secret(context.app, webhook)
    async with context.db.begin_transaction() as session:
        if await repository.count_webhooks(session, tenant_id) >= _MAX_WEBHOOKS_PER_TENANT:
            raise InvalidRequest(f"A tenant can have {_MAX_WEBHOOKS_PER_TENANT} webhooks. Delete one first.")
        session.add(webhook)
    return _to_response_with_secret(webhook, secret)


async def update_webhook(context: CallerContext, request: api.ChangeWebhook) -> Webhook:
    changes = request.model_dump(by_alias=False, exclude={"id"}, exclude_none=True)
    if request.url:
        changes |= await _authorize_url(context, request.url)
    async with context.db.begin_transaction() as session:
        webhook = await get_webhook(session, context.caller, request.id, lock=True)
        for name, value in changes.items():
            setattr(webhook, name, value)
    return webhook


async def delete_webhook(session: AsyncSession, caller: Caller, webhook_id: str) -> None:
    await session.delete(await get_webhook(session, caller, webhook_id, lock=True))


async def rotate_secret(context: CallerContext, request: api.RotateWebhookSecret) -> api.WebhookWithSecret:
    async with context.db.begin_transaction() as session:
        webhook = await get_webhook(session, context.caller, request.id, lock=True)
        return _to_response_with_secret(
            webhook, replace_secret(context.app, webhook, request.overlap_seconds)
        )


def replace_secret(app: AppContext, webhook: Webhook, overlap_seconds: int) -> str:
    """Return the webhook's new secret. Requests are also signed with the previous one for `overlap_seconds`."""
    webhook.encrypted_previous_secret = webhook.encrypted_secret if overlap_seconds else None
    webhook.overlap_ends_at = datetime.now(UTC) + timedelta(seconds=overlap_seconds)
    return _assign_secret(app, webhook)


async def send_test_event(session: AsyncSession, caller: Caller, webhook_id: str) -> WebhookDelivery:
    webhook = await _lock_enabled_webhook(session, caller, webhook_id)
    delivery_id = await events.create_delivery(session, webhook, api.EventType.TEST, {})
    return await session.get_one(WebhookDelivery, delivery_id)


async def list_deliveries(
    session: AsyncSession, caller: Caller, request: api.ListDeliveries
) -> Page[api.DeliveryView]:
    await get_webhook(session, caller, request.id)
    return await repository.list_deliveries(session, request)


async def retry_delivery(session: AsyncSession, caller: Caller, request: api.OfDelivery) -> WebhookDelivery:
    webhook = await _lock_enabled_webhook(session, caller, request.id)
    delivery = await session.get(WebhookDelivery, request.delivery_id)
    if delivery is None or delivery.webhook_id != webhook.id:
        raise NotFound(f"The webhook has no delivery with id {request.delivery_id!r}.")
    delivery.state = api.DeliveryState.PENDING
    await events.enqueue_delivery(session, webhook.tenant_id, delivery.id)
    return delivery


async def _lock_enabled_webhook(session: AsyncSession, caller: Caller, webhook_id: str) -> Webhook:
    webhook = await get_webhook(session, caller, webhook_id, lock=True)
    if not webhook.enabled:
        raise api.WebhookDisabled("The webhook is disabled. Set `enabled` to true first.")
    return webhook


async def _authorize_url(context: CallerContext, url: str) -> dict[str, str | bool]:
    """Apply the address rules of connectors to `url`, and return the columns that store it."""
    context.caller.require_tenant_admin()
    try:
        config = UrlConfig(url=validate_url(str(check_url(url))))
    except ValueError:
        raise InvalidRequest("`url` is not a valid URL. Use the form https://host/path.") from None
    return {"url": config.url, "allows_private_addresses": await authorize_target(context, config)}


def _assign_secret(app: AppContext, webhook: Webhook) -> str:
    secret = api.SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    webhook.encrypted_secret, webhook.secret_id = app.cipher.encrypt(secret.encode()), generate_id()
    return secret


def _to_response_with_secret(webhook: Webhook, secret: str) -> api.WebhookWithSecret:
    return api.WebhookWithSecret(**dict(api.WebhookView.model_validate(webhook)), secret=secret)
