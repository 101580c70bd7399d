"""The audit log."""

from typing import Any

from sqlalchemy import Index, text
from sqlalchemy.orm import Mapped

from citewell_common.db.tables import CreatedAt, PrimaryId
from citewell_control.models.table import Table

# The event that deletes a workspace, project or group keeps its name, for all events about it.
HAS_DELETED_NAME = text("resource ? 'deletedName'")


class AuditEvent(Table):
    """An append-only event. A trigger rejects UPDATE, DELETE and TRUNCATE."""

    __tablename__ = "audit_event"
    __table_args__ = (
        Index(None, "tenant_id", "id"),
        Index("audit_event_deleted_name_ix", "tenant_id", "action", postgresql_where=HAS_DELETED_NAME),
    )

    id: Mapped[PrimaryId]
    tenant_id: Mapped[str]
    at: Mapped[CreatedAt]
    domain: Mapped[str]
    subject: Mapped[str]
    credential_id: Mapped[str]
    action: Mapped[str]
    outcome: Mapped[str]
    error_code: Mapped[str | None]
    resource: Mapped[dict[str, Any]]
    request_id: Mapped[str]
    # The id of the SENT event whose outcome this event reports.
    follows: Mapped[str | None]
