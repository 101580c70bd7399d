"""Records and lists audit events, and exports them as CSV."""

import csv
import io
from collections.abc import AsyncGenerator, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import orjson
from pydantic.alias_generators import to_camel
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.db.database import Database, run_after_commit
from citewell_common.observability.logs import request_id
from citewell_contracts.access import Caller
from citewell_contracts.control.audit import AuditEventView, AuditFilter, AuditOutcome, AuditPage, ListAudit
from citewell_contracts.operations import ServiceName
from citewell_contracts.problems import Problem
from citewell_contracts.wire import PageRequest, Wire, generate_id
from citewell_control.audit import repository
from citewell_control.audit.names import NameResolver, resolve_filters
from citewell_control.models.audit import AuditEvent

# A string field is recorded only if the last word of its name is listed here.
_IDENTIFIER_SUFFIXES = (
    "id",
    "ids",
    "code",
    "domain",
    "subject",
    "group",
    "folder",
    "uri",
    "revision",
    "action",
)
_MAX_LIST_ITEMS = 1000
_EXPORT_BATCH_SIZE = 1000
_FORMULA_PREFIXES = tuple("=+-@＝＋－＠")


@dataclass
class AuditRecorder:
    """Records the events of one action by one caller. A request handler or a job passes it to a use case."""

    caller: Caller
    action: str
    # The identifiers that each event includes.
    resource: dict[str, Any] = field(default_factory=dict)
    # True once a transaction with a `record_change` event has committed.
    is_committed: bool = field(default=False, init=False)

    def record_change(self, session: AsyncSession, resource: Mapping[str, Any] | None = None) -> None:
        """Add a DONE event to the transaction of the change. `resource` extends the event's identifiers."""
        record_event(session, self.caller, self.action, {**self.resource, **(resource or {})})
        run_after_commit(session, self._mark_committed)

    def _mark_committed(self, _: Database) -> None:
        self.is_committed = True

    async def append_event(
        self,
        db: Database,
        outcome: AuditOutcome,
        sent_event_id: str | None = None,
        error_code: str | None = None,
    ) -> str:
        """Commit an event outside any transaction, and return its id."""
        values = _build_event_values(self.caller, self.action, outcome)
        await repository.insert_event(
            db, {**values, "follows": sent_event_id, "error_code": error_code}, self.resource
        )
        return str(values["id"])


def record_event(
    session: AsyncSession,
    caller: Caller,
    action: str,
    resource: Mapping[str, Any],
    problem: Problem | None = None,
) -> None:
    """Add an event to the transaction. Its outcome is REFUSED if `problem` is set, and otherwise DONE."""
    values = _build_event_values(caller, action, AuditOutcome.REFUSED if problem else AuditOutcome.DONE)
    session.add(AuditEvent(**values, resource=dict(resource), error_code=problem.code if problem else None))


async def record_past_event(
    db: Database, event_id: str, caller: Caller, action: str, resource: dict[str, Any]
) -> None:
    """Commit a DONE event for a change that another transaction made. A repeated `event_id` has no effect."""
    values = _build_event_values(caller, action, AuditOutcome.DONE)
    await repository.insert_event(
        db, values | {"id": event_id, "follows": None, "error_code": None}, resource
    )


def _build_event_values(caller: Caller, action: str, outcome: AuditOutcome) -> dict[str, Any]:
    return {
        "id": generate_id(),
        "tenant_id": caller.tenant_id,
        "domain": caller.principal.domain,
        "subject": caller.principal.subject,
        "credential_id": caller.credential.id,
        "action": action,
        "outcome": outcome.value,
        "request_id": request_id.get(),
    }


def extract_identifiers(request: Wire) -> dict[str, Any]:
    """Return the ids, enums and booleans in `request`, and the names of its other set fields as `otherFields`."""
    identifiers: dict[str, Any] = {}
    for name in sorted(request.model_fields_set):
        value = getattr(request, name)
        items = value[:_MAX_LIST_ITEMS] if isinstance(value, list) else [value]
        is_identifier = name.rpartition("_")[2] in _IDENTIFIER_SUFFIXES
        if all(
            isinstance(item, Wire | Enum | bool) or (is_identifier and isinstance(item, str | None))
            for item in items
        ):
            items = [extract_identifiers(item) if isinstance(item, Wire) else item for item in items]
            identifiers[to_camel(name)] = items if isinstance(value, list) else items[0]
        else:
            identifiers.setdefault("otherFields", []).append(to_camel(name))
    return identifiers


async def list_events(context: CallerContext, request: ListAudit) -> AuditPage:
    """Return a page of events with names, newest first."""
    matches = await resolve_filters(context, request)
    async with context.db.begin_snapshot() as session:
        page = await repository.list_events(
            session, context.caller.tenant_id, request, matches, request, descending=True
        )
    name_resolver = NameResolver(context)
    await name_resolver.add_names(page.items)
    return AuditPage(**dict(page), unreachable=name_resolver.unreachable)


async def export_events(
    context: CallerContext, event_filter: AuditFilter, matches: repository.NameMatches
) -> AsyncGenerator[bytes, Any]:
    """Yield the events that match `event_filter` as CSV chunks, oldest first."""
    # Without the byte order mark, spreadsheets decode the file with the system's code page.
    yield "\ufeff".encode() + _encode_csv([map(to_camel, AuditEventView.model_fields)])
    page_request, name_resolver = PageRequest(limit=_EXPORT_BATCH_SIZE), NameResolver(context)
    while True:
        async with context.db.begin_snapshot() as session:
            page = await repository.list_events(
                session, context.caller.tenant_id, event_filter, matches, page_request
            )
        await name_resolver.add_names(page.items)
        yield _encode_csv(_to_csv_row(event, name_resolver.unreachable) for event in page.items)
        if page.next_cursor is None:
            return
        page_request.cursor = page.next_cursor


def _to_csv_row(event: AuditEventView, unreachable: list[ServiceName]) -> Iterable[object]:
    names = [f"{resource.kind.lower()}: {resource.name}" for resource in event.names]
    names += [f"({service_name} service unreachable)" for service_name in unreachable]
    return (event.model_dump(mode="json") | {"names": "; ".join(names)}).values()


def _encode_csv(rows: Iterable[Iterable[object]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(map(_format_cell, row) for row in rows)
    return buffer.getvalue().encode()


def _format_cell(value: object) -> str:
    """Format `value` as text, escaped so that a spreadsheet does not evaluate it as a formula."""
    cell = orjson.dumps(value).decode() if isinstance(value, dict) else str(value or "")
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_PREFIXES) else cell
