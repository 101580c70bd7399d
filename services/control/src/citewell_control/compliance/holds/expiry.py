"""Has a maximum retention period confirmed before it destroys existing data, and audits what it destroys."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

import orjson
from cryptography.fernet import InvalidToken

from citewell_common.context import AppContext, CallerContext
from citewell_common.retention import service as retention_service
from citewell_contracts.access import Caller, Role
from citewell_contracts.control.holds import RetentionPreview
from citewell_contracts.custody import ConfirmationRequired, ExpiringItem
from citewell_contracts.operations import ServiceName, bind_to_service
from citewell_contracts.retention import (
    PREVIEW_EXPIRY,
    TAKE_EXPIRY_RECORDS,
    AcknowledgedRecords,
    ExpiryRecordView,
    PreviewRequest,
)
from citewell_control.audit.service import record_past_event
from citewell_control.compliance.broadcast import PEER_SERVICES
from citewell_control.compliance.holds import repository

log = logging.getLogger(__name__)

# A preview also includes the data that expires within this time, so it is complete while it can be confirmed.
_CONFIRMATION_LIFETIME_SECONDS = 600


async def preview_expiry(
    context: CallerContext, targets: Sequence[str], max_seconds: int
) -> RetentionPreview:
    """List the existing data of `targets` that `max_seconds` destroys, with the token that confirms it."""
    request = _build_request(targets, max_seconds)
    results = await asyncio.gather(
        retention_service.preview_expiry(context.app, request),
        *(context.send_request(bind_to_service(name, PREVIEW_EXPIRY), request) for name in PEER_SERVICES),
    )
    previews = [preview for result in results for preview in result.items]
    # The right to set a policy does not include the right to list files.
    if not context.caller.get_access_scope(Role.EDITOR).whole_tenant:
        for preview in previews:
            preview.items = [ExpiringItem(id=item.id) for item in preview.items]
    confirmation = context.app.cipher.encrypt(orjson.dumps(request.model_dump())).decode()
    return RetentionPreview(would_destroy=previews, confirmation=confirmation if previews else None)


async def confirm_expiry(
    context: CallerContext, targets: Sequence[str], max_seconds: int, confirmation: str | None
) -> dict[str, int]:
    """Return the counts of the existing data of `targets` that `max_seconds` destroys, keyed by kind of data.

    If there is any, raise `ConfirmationRequired` unless `confirmation` is from a recent preview of it.
    """
    preview = await preview_expiry(context, targets, max_seconds)
    counts = {entry.data: entry.count for entry in preview.would_destroy}
    cipher, plaintext = context.app.cipher, orjson.dumps(_build_request(targets, max_seconds).model_dump())
    with suppress(InvalidToken):
        if (
            not counts
            or cipher.decrypt((confirmation or "").encode(), _CONFIRMATION_LIFETIME_SECONDS) == plaintext
        ):
            return counts
    totals = ", ".join(f"{name}: {count:,}" for name, count in counts.items())
    raise ConfirmationRequired(
        f"maxSeconds={max_seconds} would destroy existing data ({totals}). Nothing was changed. Review "
        "`wouldDestroy`, then repeat the request with this response's `confirmation`.",
        **preview.model_dump(exclude_none=True),
    )


def _build_request(targets: Sequence[str], max_seconds: int) -> PreviewRequest:
    return PreviewRequest(targets=sorted(targets), age_seconds=max_seconds - _CONFIRMATION_LIFETIME_SECONDS)


async def audit_expired_data(app: AppContext) -> None:
    """Move each service's expiry records into the audit log. Only Control can call the other services."""
    async with app.db.begin_snapshot() as session:
        tenant_ids_by_policy = await repository.map_expiring_policies(session)
    if not tenant_ids_by_policy:
        return
    # The operation is not limited to the caller's tenant.
    caller = Caller.create_system_caller(min(tenant_ids_by_policy.values()))
    for service_name in (ServiceName.CONTROL, *PEER_SERVICES):
        request = AcknowledgedRecords(ids=[])
        while records := await _take_records(app, service_name, request, caller):
            await _audit_records(app, records)
            request = AcknowledgedRecords(ids=[record.id for record in records])


async def _take_records(
    app: AppContext, service_name: ServiceName, request: AcknowledgedRecords, caller: Caller
) -> list[ExpiryRecordView]:
    if service_name is ServiceName.CONTROL:
        return (await retention_service.take_expiry_records(app, request)).items
    operation = bind_to_service(service_name, TAKE_EXPIRY_RECORDS)
    return (await app.service_client.send_request(operation, request, caller)).items


async def _audit_records(app: AppContext, records: Sequence[ExpiryRecordView]) -> None:
    # Read after the records, so that it includes a policy that was added in between.
    async with app.db.begin_snapshot() as session:
        tenant_ids_by_policy = await repository.map_expiring_policies(session)
    for record in records:
        resource = {
            "id": record.policy_id,
            "data": record.data,
            "count": record.row_count,
            "ids": record.row_ids,
        }
        if tenant_id := tenant_ids_by_policy.get(record.policy_id):
            caller = Caller.create_system_caller(tenant_id)
            await record_past_event(app.db, record.id, caller, "retention.destroy", resource)
        else:
            log.warning("expiry record %s belongs to no stored retention policy: %s", record.id, resource)
