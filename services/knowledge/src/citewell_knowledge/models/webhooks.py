"""Webhooks and their deliveries."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt, PrimaryId
from citewell_contracts.knowledge.webhooks import DeliveryState
from citewell_knowledge.models.table import Table


class Webhook(Table):
    __tablename__ = "webhook"

    id: Mapped[PrimaryId]
    tenant_id: Mapped[str] = mapped_column(index=True)
    url: Mapped[str]
    # Empty for all event types.
    events: Mapped[list[str]]
    description: Mapped[str]
    enabled: Mapped[bool]
    # Whether `url` has a private address, and was set by a caller with the INSTALLATION_MANAGE right.
    allows_private_addresses: Mapped[bool]
    encrypted_secret: Mapped[bytes]
    # Identifies the secret in the revocations record, since a key rotation changes its ciphertext.
    secret_id: Mapped[str]
    # After a rotation, requests are also signed with the previous secret until `overlap_ends_at`.
    encrypted_previous_secret: Mapped[bytes | None]
    overlap_ends_at: Mapped[datetime | None]
    created_at: Mapped[CreatedAt]


class WebhookDelivery(Table):
    """One event for one webhook."""

    __tablename__ = "webhook_delivery"
    __table_args__ = (UniqueConstraint("webhook_id", "occurrence"), Index(None, "webhook_id", "id"))

    id: Mapped[PrimaryId]
    webhook_id: Mapped[str] = mapped_column(ForeignKey("webhook.id", ondelete="CASCADE"))
    # Identifies a condition that is detected repeatedly, so that it is delivered once.
    occurrence: Mapped[str | None]
    # A `WebhookEvent`.
    event: Mapped[dict[str, Any]]
    state: Mapped[str] = mapped_column(default=DeliveryState.PENDING)
    attempts: Mapped[int] = mapped_column(default=0)
    last_attempt_at: Mapped[datetime | None]
    response_status: Mapped[int | None]
    error: Mapped[str | None]
    created_at: Mapped[CreatedAt] = mapped_column(index=True)
