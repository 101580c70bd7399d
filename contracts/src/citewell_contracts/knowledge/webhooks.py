"""A tenant's webhooks, and the events that they receive."""

import base64
import hmac
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from citewell_contracts.access import ADMIN
from citewell_contracts.operations import Operation, RequestT, ResponseT, ServiceName
from citewell_contracts.problems import Conflict, NotFound
from citewell_contracts.wire import ById, Id, Input, Nothing, Page, PageRequest, Wire

SECRET_PREFIX = "whsec_"


class WebhookNotFound(NotFound):
    code = "WEBHOOK_NOT_FOUND"


class WebhookDisabled(Conflict):
    code = "WEBHOOK_DISABLED"


class EventType(StrEnum):
    IMPORT_FINISHED = "import.finished"
    IMPORT_FAILED = "import.failed"
    CONNECTOR_RUN_FINISHED = "connector_run.finished"
    PERMISSIONS_LAPSED = "permissions.lapsed"
    QUOTA_EXHAUSTED = "quota.exhausted"
    TEST = "webhook.test"


class DeliveryState(StrEnum):
    PENDING = "PENDING"
    DELIVERED = "DELIVERED"
    FAILED = "FAILED"


WebhookUrl = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
Description = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
EventTypes = Annotated[list[EventType], Field(max_length=20)]


class NewWebhook(Input):
    url: WebhookUrl
    events: EventTypes = Field(default_factory=list, description="If empty, it receives all event types.")
    description: Description = ""
    enabled: bool = True


class ChangeWebhook(ById):
    url: WebhookUrl | None = None
    events: EventTypes | None = None
    description: Description | None = None
    enabled: bool | None = None


class RotateWebhookSecret(ById):
    overlap_seconds: int = Field(
        default=86_400,
        ge=0,
        le=7 * 86_400,
        description="How long requests are also signed with the old secret. Use 0 if it has leaked.",
    )


class WebhookView(Wire):
    id: str
    url: str
    events: list[EventType]
    description: str
    enabled: bool
    created_at: datetime


class WebhookWithSecret(WebhookView):
    secret: str = Field(description="The signing secret. It is returned only once.")


class WebhookEvent(Wire):
    """The body of a webhook request. It contains ids, codes and counts, but no names or document text."""

    id: str = Field(description="Also the `webhook-id` header. Every attempt at a delivery has the same id.")
    type: str
    timestamp: datetime
    tenant_id: str
    data: dict[str, Any]


class ListDeliveries(ById, PageRequest):
    state: DeliveryState | None = None


class OfDelivery(ById):
    delivery_id: Id


class DeliveryView(Wire):
    id: str
    event: WebhookEvent
    state: DeliveryState
    attempts: int
    last_attempt_at: datetime | None
    response_status: int | None = Field(description="The HTTP status of the last attempt, if it had one.")
    error: str | None = Field(description="Why the last attempt failed.")
    created_at: datetime


def compute_signature(secret: str, event_id: str, timestamp: str, body: bytes) -> str:
    """Return one entry of the `webhook-signature` header, as the Standard Webhooks specification defines it."""
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    digest = hmac.digest(key, f"{event_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def _create_operation(
    method: Literal["GET", "POST", "PATCH", "DELETE"],
    path: str,
    request: type[RequestT],
    reply: type[ResponseT],
    summary: str,
    audit: str | None = None,
    status: int = 200,
) -> Operation[RequestT, ResponseT]:
    path = f"/api/webhooks{path}"
    return Operation(ServiceName.KNOWLEDGE, method, path, request, reply, ADMIN, summary, audit, status)


CREATE_WEBHOOK = _create_operation(
    "POST", "", NewWebhook, WebhookWithSecret, "Create a webhook", "webhook.create", 201
)
LIST_WEBHOOKS = _create_operation("GET", "", PageRequest, Page[WebhookView], "List webhooks")
GET_WEBHOOK = _create_operation("GET", "/{id}", ById, WebhookView, "Read a webhook")
CHANGE_WEBHOOK = _create_operation(
    "PATCH", "/{id}", ChangeWebhook, WebhookView, "Change a webhook", "webhook.change"
)
DELETE_WEBHOOK = _create_operation(
    "DELETE", "/{id}", ById, Nothing, "Delete a webhook", "webhook.delete", 204
)
ROTATE_WEBHOOK_SECRET = _create_operation(
    "POST", "/{id}/secret", RotateWebhookSecret, WebhookWithSecret, "Replace the secret", "webhook.secret"
)
TEST_WEBHOOK = _create_operation(
    "POST", "/{id}/test", ById, DeliveryView, "Send a test event", "webhook.test", 202
)
LIST_WEBHOOK_DELIVERIES = _create_operation(
    "GET", "/{id}/deliveries", ListDeliveries, Page[DeliveryView], "List deliveries, newest first"
)
RETRY_WEBHOOK_DELIVERY = _create_operation(
    "POST",
    "/{id}/deliveries/{deliveryId}/retry",
    OfDelivery,
    DeliveryView,
    "Send an event again",
    "webhook.retry",
    202,
)
