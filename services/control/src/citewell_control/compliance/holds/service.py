"""Places and releases holds and retention policies, and updates their targets when user mappings change."""

from contextlib import suppress
from typing import Any

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext, CallerContext
from citewell_common.retention import service as retention_service
from citewell_common.retention.guards import (
    format_base_target,
    format_conversation_target,
    format_person_target,
    lock_holds,
)
from citewell_contracts.access import Principal
from citewell_contracts.control.holds import (
    HoldState,
    HoldView,
    NewHold,
    NewRetention,
    Person,
    RetentionPreview,
)
from citewell_contracts.custody import HoldTooLate, TargetKind
from citewell_contracts.operations import bind_to_service
from citewell_contracts.problems import NotFound, Unavailable
from citewell_contracts.retention import LOCATE_TARGET
from citewell_contracts.wire import generate_id
from citewell_control.audit.service import AuditRecorder
from citewell_control.compliance.holds import repository
from citewell_control.compliance.holds.expiry import confirm_expiry, preview_expiry
from citewell_control.compliance.holds.replication import TARGET_OWNERS, reconcile_hold
from citewell_control.compliance.identities import resolve_identities
from citewell_control.compliance.jobs import enqueue_hold_reconciliation
from citewell_control.models.compliance import HoldOrder

# A request reconciles its own order. The job runs after this delay, in case the request fails or is killed.
_FALLBACK_DELAY_SECONDS = 2


async def create_hold(context: CallerContext, request: NewHold, audit: AuditRecorder) -> HoldView:
    """Place a legal hold or a retention policy, and return once every service enforces it."""
    new_order, owner_key = await _build_order(context, request)
    destroyed_counts = (
        await _confirm_policy(context, request, new_order) if isinstance(request, NewRetention) else {}
    )
    async with context.db.begin_transaction() as session:
        order = await _save_order(context.app, session, request, new_order, owner_key)
        audit.record_change(
            session, _describe_order(order) | ({"wouldDestroy": destroyed_counts} if destroyed_counts else {})
        )
    try:
        is_active = await reconcile_hold(context.app, order.id)
    except Unavailable as error:
        raise Unavailable(
            "The hold is recorded but not yet replicated to every service. It will become ACTIVE "
            f"automatically. {error.detail}",
            holdId=order.id,
        ) from error
    if not is_active:
        raise HoldTooLate("The target was deleted, or the hold was released, before the hold became active.")
    order.state = HoldState.ACTIVE
    return HoldView.model_validate(order)


async def preview_policy(context: CallerContext, request: NewRetention) -> RetentionPreview:
    """List the existing data that `request` would destroy, without storing the policy."""
    order, _ = await _build_order(context, request)
    targets = await _list_targets(context, request, order)
    if request.max_seconds is None:
        return RetentionPreview(would_destroy=[], confirmation=None)
    return await preview_expiry(context, targets, request.max_seconds)


async def release_hold(
    context: CallerContext, hold_id: str, audit: AuditRecorder, *, is_legal_hold: bool
) -> None:
    """Release a legal hold or, if `is_legal_hold` is false, a retention policy."""
    async with context.db.begin_transaction() as session:
        await lock_holds(session, exclusive=True)
        order = await repository.find_order(
            session, context.caller.tenant_id, hold_id, is_legal_hold=is_legal_hold
        )
        if order is None:
            raise NotFound(f"No hold or retention policy has id {hold_id!r}.")
        order.state = HoldState.RELEASING
        await enqueue_hold_reconciliation(session, order.tenant_id, order.id, _FALLBACK_DELAY_SECONDS)
        audit.record_change(session, _describe_order(order))
    # After an outage the job finishes the release. Until then, the data is merely retained longer.
    with suppress(Unavailable):
        await reconcile_hold(context.app, order.id)


async def confirm_extension(
    context: CallerContext, identities: list[Principal], confirmation: str | None
) -> dict[str, int]:
    """Call `confirm_expiry` for the maximum retention that linking `identities` would extend to some of them."""
    targets, has_maximum = _format_targets(identities), HoldOrder.max_seconds.is_not(None)
    async with context.db.begin_snapshot() as session:
        orders = await repository.list_orders_by_targets(session, targets, has_maximum)
    if not orders:
        return {}
    # Each identity ends up under the shortest maximum.
    shortest_order = min(orders, key=lambda order: (order.max_seconds, order.id))
    new_targets = list(set(targets) - set(shortest_order.targets))
    return await confirm_expiry(context, new_targets, shortest_order.max_seconds or 0, confirmation)


async def extend_holds(app: AppContext, session: AsyncSession, identities: list[Principal]) -> None:
    """Extend each hold on any of `identities` to all of them, after they were linked."""
    targets = _format_targets(identities)
    for order in await repository.list_orders_by_targets(session, targets):
        await _replace_targets(app, session, order, [*order.targets, *targets])


async def limit_max_retention(app: AppContext, session: AsyncSession, unlinked_identity: Principal) -> None:
    """Reset the policies with `max_seconds` that cover `unlinked_identity` to their person's current identities.

    The link may have been a mistake, and a policy must not keep deleting another person's data.
    """
    targets, has_maximum = _format_targets([unlinked_identity]), HoldOrder.max_seconds.is_not(None)
    for order in await repository.list_orders_by_targets(session, targets, has_maximum):
        identities = await resolve_identities(session, order.tenant_id, Person.model_validate(order.person))
        await _replace_targets(app, session, order, _format_targets(identities))


async def _confirm_policy(context: CallerContext, request: NewRetention, order: HoldOrder) -> dict[str, int]:
    if request.max_seconds is None:
        return {}
    targets = await _list_targets(context, request, order)
    return await confirm_expiry(context, targets, request.max_seconds, request.confirmation)


async def _list_targets(context: CallerContext, request: NewHold, order: HoldOrder) -> list[str]:
    if not request.person:
        return order.targets
    async with context.db.begin_snapshot() as session:
        return _format_targets(await resolve_identities(session, order.tenant_id, request.person))


def _describe_order(order: HoldOrder) -> dict[str, Any]:
    """Return the identifiers of `order` for an audit event, with the periods of a retention policy."""
    periods = {"minSeconds": order.min_seconds, "maxSeconds": order.max_seconds}
    return {"id": order.id} | ({} if order.min_seconds is None else periods)


def _format_targets(identities: list[Principal]) -> list[str]:
    return [format_person_target(principal.key) for principal in identities]


async def _replace_targets(
    app: AppContext, session: AsyncSession, order: HoldOrder, targets: list[str]
) -> None:
    order.targets, order.state = list(dict.fromkeys(targets)), HoldState.PLACING
    await retention_service.replicate_hold(app, session, order.tenant_id, order.to_replica())
    await enqueue_hold_reconciliation(session, order.tenant_id, order.id)


def _get_target_kind(request: NewHold) -> TargetKind:
    if request.person:
        return TargetKind.PERSON
    return TargetKind.BASE if request.kb_code else TargetKind.CONVERSATION


async def _build_order(context: CallerContext, request: NewHold) -> tuple[HoldOrder, str | None]:
    """Return an unsaved order and, if the target is a conversation, the principal key of its owner."""
    kind = _get_target_kind(request)
    order = HoldOrder(
        id=generate_id(),
        tenant_id=context.caller.tenant_id,
        kind=kind,
        state=HoldState.PLACING,
        **request.model_dump(by_alias=False, exclude={"confirmation"}),
    )
    if order.target_reference is None:
        return order, None
    target = await context.send_request(
        bind_to_service(TARGET_OWNERS[kind], LOCATE_TARGET), order.target_reference
    )
    order.targets = [
        format_base_target(target.id) if request.kb_code else format_conversation_target(target.id)
    ]
    return order, target.person_key


async def _save_order(
    app: AppContext, session: AsyncSession, request: NewHold, order: HoldOrder, owner_key: str | None
) -> HoldOrder:
    """Save `order` and Control's replica of it, or return the equal order of an unacknowledged earlier attempt."""
    # An erasure takes this lock before it deletes anything, so the hold is strictly before or after it.
    await lock_holds(session, exclusive=True)
    principal_keys = [owner_key] if owner_key else []
    if request.person:
        identities = await resolve_identities(session, order.tenant_id, request.person)
        principal_keys = [principal.key for principal in identities]
        order.targets = _format_targets(identities)
    if duplicate_order := await repository.find_duplicate_order(session, order):
        return duplicate_order
    prevents_deletion = not isinstance(request, NewRetention) or request.min_seconds
    if principal_keys and prevents_deletion and not request.accept_erased:
        await _reject_if_erased(session, order, principal_keys)
    session.add(order)
    await retention_service.replicate_hold(app, session, order.tenant_id, order.to_replica())
    await enqueue_hold_reconciliation(session, order.tenant_id, order.id, _FALLBACK_DELAY_SECONDS)
    return order


async def _reject_if_erased(session: AsyncSession, order: HoldOrder, principal_keys: list[str]) -> None:
    # A conversation that still exists after an erasure pass was not affected by that pass.
    running_only = order.kind != TargetKind.PERSON
    erasures = await repository.list_destructive_erasures(
        session, order.tenant_id, principal_keys, running_only=running_only
    )
    for erasure in erasures:
        # If an active legal hold preceded the erasure, nothing has been deleted.
        if not await repository.has_protecting_hold(session, _format_targets(erasure.principals)):
            raise HoldTooLate(
                "An erasure of this person began first, so no hold was placed. Read its receipt, and send "
                "acceptErased: true to hold the remaining data.",
                erasureId=erasure.id,
            )
