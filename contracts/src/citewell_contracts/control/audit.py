"""The audit trail."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import AwareDatetime, Field

from citewell_contracts.access import AccessRule, Right
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.reports import NamedResource
from citewell_contracts.wire import Id, Input, Nothing, Page, PageRequest, Wire


class AuditOutcome(StrEnum):
    SENT = "SENT"
    DONE = "DONE"
    REFUSED = "REFUSED"
    UNKNOWN = "UNKNOWN"


class AuditEventView(Wire):
    id: str
    at: datetime
    domain: str
    subject: str
    credential_id: str
    action: str
    outcome: AuditOutcome = Field(
        description="SENT is recorded before a change in another service; a later event has the outcome."
    )
    error_code: str | None
    resource: dict[str, Any]
    request_id: str
    follows: str | None = Field(description="The id of the SENT event whose outcome this is.")
    actor_name: str | None = Field(default=None, description="The current name of the event's subject.")
    names: list[NamedResource] = Field(
        default_factory=list, description="The current names of the ids and codes in `resource`."
    )


class AuditPage(Page[AuditEventView]):
    unreachable: list[ServiceName] = Field(
        default_factory=list, description="Services whose resources lack their names on this page."
    )


class AuditFilter(Input):
    action: Id | None = Field(default=None, description="An action or an action prefix, such as `grant.`.")
    domain: Id | None = None
    subject: Id | None = None
    outcome: AuditOutcome | None = None
    resource: Id | None = Field(default=None, description="An id or code that the event names.")
    person: Id | None = Field(
        default=None,
        description="Events by or about a person: part of a user's name, or an application user's id.",
    )
    file: Id | None = Field(default=None, description="Part of the path of a file that the event names.")
    query: Id | None = Field(default=None, description="Part of any name, code or folder in the event.")
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None


class ListAudit(AuditFilter, PageRequest):
    pass


_OWNING_SERVICE = ServiceName.CONTROL
_AUDITOR_ACCESS = AccessRule(right=Right.AUDIT_READ)

LIST_AUDIT = Operation(
    _OWNING_SERVICE,
    "GET",
    "/api/audit",
    ListAudit,
    AuditPage,
    _AUDITOR_ACCESS,
    "List audit events, newest first",
)
EXPORT_AUDIT = Operation(
    _OWNING_SERVICE,
    "GET",
    "/api/audit/export",
    AuditFilter,
    Nothing,
    _AUDITOR_ACCESS,
    "Download audit events as CSV, oldest first",
    "audit.export",
    returns="bytes",
)
