"""Signs an event and posts it to a webhook's checked address."""

import asyncio
import time
from datetime import UTC, datetime
from typing import NamedTuple

import httpx
import orjson

from citewell_common.context import AppContext
from citewell_contracts.knowledge.webhooks import compute_signature
from citewell_contracts.problems import Problem
from citewell_knowledge.connectors.guard import AccessGuard
from citewell_knowledge.connectors.http import USER_AGENT, build_pinned_request, get_ssl_context, resolve_url
from citewell_knowledge.models.webhooks import Webhook, WebhookDelivery

_TIMEOUT_SECONDS = 15
# Short enough that a host's second address is tried within `_TIMEOUT_SECONDS`.
_CONNECT_TIMEOUT_SECONDS = 5


class AttemptResult(NamedTuple):
    response_status: int | None
    # None if the event was delivered.
    error: str | None


async def send_event(app: AppContext, webhook: Webhook, delivery: WebhookDelivery) -> AttemptResult:
    guard = AccessGuard.from_settings(app, allows_private_addresses=webhook.allows_private_addresses)
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            status = await _fetch_status(guard, _build_request(app, webhook, delivery))
    except Problem as problem:
        return AttemptResult(None, problem.detail)
    except TimeoutError:
        return AttemptResult(None, f"The receiver did not respond within {_TIMEOUT_SECONDS} seconds.")
    except httpx.HTTPError as error:
        return AttemptResult(None, f"The request failed with {type(error).__name__}.")
    return AttemptResult(
        status, None if 200 <= status < 300 else f"The receiver returned HTTP status {status}."
    )


def _build_request(app: AppContext, webhook: Webhook, delivery: WebhookDelivery) -> httpx.Request:
    body, timestamp = orjson.dumps(delivery.event), str(int(time.time()))
    is_overlapping = webhook.overlap_ends_at and webhook.overlap_ends_at > datetime.now(UTC)
    encrypted_secrets = (
        webhook.encrypted_secret,
        webhook.encrypted_previous_secret if is_overlapping else None,
    )
    signatures = (
        compute_signature(app.cipher.decrypt(secret).decode(), delivery.id, timestamp, body)
        for secret in filter(None, encrypted_secrets)
    )
    headers = {
        "content-type": "application/json",
        "user-agent": USER_AGENT,
        "webhook-id": delivery.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(signatures),
    }
    extensions = {"timeout": {"connect": _CONNECT_TIMEOUT_SECONDS}}
    return httpx.Request("POST", webhook.url, headers=headers, content=body, extensions=extensions)


async def _fetch_status(guard: AccessGuard, request: httpx.Request) -> int:
    """Send `request` to the first address that connects. No redirect is followed, and no body is read."""
    addresses = await asyncio.to_thread(resolve_url, guard, request.url)
    async with httpx.AsyncHTTPTransport(verify=get_ssl_context()) as transport:
        while True:
            try:
                response = await transport.handle_async_request(
                    build_pinned_request(request, addresses.pop(0))
                )
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if not addresses:
                    raise
            else:
                await response.aclose()
                return response.status_code
