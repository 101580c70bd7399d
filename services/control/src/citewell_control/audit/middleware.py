"""Audits HTTP requests for operations that declare an audit action."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

import orjson
from starlette.responses import Response

from citewell_common.db.database import OUTAGE_ERRORS, Database
from citewell_common.http.context import RequestContext
from citewell_common.observability.logs import describe_error
from citewell_contracts.control.audit import AuditOutcome
from citewell_contracts.operations import ServiceName
from citewell_contracts.problems import Problem
from citewell_contracts.wire import Wire
from citewell_control.audit.service import AuditRecorder, extract_identifiers

log = logging.getLogger(__name__)

_RECORDER_SCOPE_KEY = "audit_recorder"


def get_audit_recorder(context: RequestContext) -> AuditRecorder:
    """Return the request's recorder, and create it on first use."""
    scope = context.http_request.scope
    if _RECORDER_SCOPE_KEY not in scope:
        scope[_RECORDER_SCOPE_KEY] = AuditRecorder(context.caller, str(context.operation.audit))
    recorder: AuditRecorder = scope[_RECORDER_SCOPE_KEY]
    return recorder


async def run_audited_handler(
    handler: Callable[[RequestContext, Wire], Awaitable[Any]], context: RequestContext, request: Wire
) -> Any:
    """Run `handler` and record its outcome, unless it committed an event in its own transaction.

    A write in another service cannot share a transaction with its event, so a SENT event precedes it.
    """
    operation, audit = context.operation, get_audit_recorder(context)
    audit.resource = extract_identifiers(request)
    is_remote_write = operation.owner is not ServiceName.CONTROL and operation.method != "GET"
    sent_event_id = await audit.append_event(context.db, AuditOutcome.SENT) if is_remote_write else None
    try:
        response = await handler(context, request)
    except Problem as problem:
        outcome = AuditOutcome.REFUSED if problem.status < 500 else AuditOutcome.UNKNOWN
        await _try_append_outcome(context.db, audit, outcome, sent_event_id, problem.code)
        raise
    # The ids differ if the request creates a resource from another, such as a file from an upload.
    response_id = _extract_response_id(response)
    if response_id and audit.resource.setdefault("id", response_id) != response_id:
        audit.resource["resultId"] = response_id
    if sent_event_id:
        await _try_append_outcome(context.db, audit, AuditOutcome.DONE, sent_event_id)
    elif not audit.is_committed:
        # The result of a read is returned only after its event is committed.
        await audit.append_event(context.db, AuditOutcome.DONE)
    return response


async def _try_append_outcome(
    db: Database,
    audit: AuditRecorder,
    outcome: AuditOutcome,
    sent_event_id: str | None,
    error_code: str | None = None,
) -> None:
    """Append the outcome, and only log an outage: the operation has ended, so the caller needs its result."""
    try:
        await audit.append_event(db, outcome, sent_event_id, error_code)
    except OUTAGE_ERRORS as error:
        log.error("failed to record the outcome of audit action %s: %s", audit.action, describe_error(error))


def _extract_response_id(response: object) -> str | None:
    if isinstance(response, Response):
        is_json_object = response.media_type == "application/json" and getattr(
            response, "body", b""
        ).startswith(b"{")
        resource_id = orjson.loads(response.body).get("id") if is_json_object else None
    else:
        resource_id = getattr(response, "id", None)
    return resource_id if isinstance(resource_id, str) else None
