"""Verifies the requests that a webhook receives."""

import hmac
import time
from collections.abc import Mapping

from citewell.errors import InvalidWebhookSignature
from citewell_contracts.knowledge.webhooks import WebhookEvent, compute_signature

__all__ = ["WebhookEvent", "verify_webhook"]


def verify_webhook(
    body: bytes, headers: Mapping[str, str], secret: str, *, tolerance_seconds: float = 300
) -> WebhookEvent:
    """Return the event in the unparsed request `body`.

    Raise `InvalidWebhookSignature` unless it was signed with `secret` within `tolerance_seconds` of now.
    """
    values = {name.lower(): value for name, value in headers.items()}
    event_id, timestamp, signatures = (
        values.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature")
    )
    expected = compute_signature(secret, event_id, timestamp, body).encode()
    if not any(hmac.compare_digest(expected, signature.encode()) for signature in signatures.split()):
        raise InvalidWebhookSignature("The webhook-signature header does not match the body and the secret.")
    if abs(time.time() - int(timestamp)) > tolerance_seconds:
        raise InvalidWebhookSignature(
            f"The webhook-timestamp header differs from this clock by more than {tolerance_seconds:g} seconds."
        )
    return WebhookEvent.model_validate_json(body)
