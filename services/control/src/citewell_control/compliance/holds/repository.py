"""Queries for hold orders, and for the erasures that interact with them."""

from sqlalchemy import Select, delete, func, or_, select, update
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import InstrumentedAttribute

from citewell_common.db.pagination import paginate_query
from citewell_common.retention.policy import Condition
from citewell_contracts.control.erasures import ErasureState
from citewell_contracts.control.holds import HoldState, HoldView
from citewell_contracts.wire import Page, PageRequest
from citewell_control.models.compliance import ErasureOrder, HoldOrder
from citewell_control.repository import select_tenant_rows


def _contains_any(column: InstrumentedAttribute[list[str]], values: list[str]) -> Condition:
    return or_(*(column.contains([value]) for value in values))


def _select_orders(tenant_id: str, is_legal_hold: bool) -> Select[HoldOrder]:
    """Select the tenant's legal holds if `is_legal_hold` is true, and otherwise its retention policies."""
    return select_tenant_rows(tenant_id, HoldOrder).where(HoldOrder.min_seconds.is_(None) == is_legal_hold)


async def list_orders(
    session: AsyncSession, tenant_id: str, request: PageRequest, *, is_legal_hold: bool
) -> Page[HoldView]:
    statement = _select_orders(tenant_id, is_legal_hold)
    return await paginate_query(
        session, statement, HoldOrder.id, request, HoldView.model_validate, descending=True
    )


async def find_order(
    session: AsyncSession, tenant_id: str, hold_id: str, *, is_legal_hold: bool
) -> HoldOrder | None:
    return await session.scalar(_select_orders(tenant_id, is_legal_hold).where(HoldOrder.id == hold_id))


async def find_duplicate_order(session: AsyncSession, order: HoldOrder) -> HoldOrder | None:
    """Return a stored order with the same state, targets, reason and durations as the unsaved `order`."""
    statement = select(HoldOrder).filter_by(
        tenant_id=order.tenant_id,
        state=order.state,
        targets=order.targets,
        reason=order.reason,
        min_seconds=order.min_seconds,
        max_seconds=order.max_seconds,
    )
    return await session.scalar(statement)


async def list_orders_by_targets(
    session: AsyncSession, targets: list[str], *conditions: Condition
) -> list[HoldOrder]:
    """List the unreleased orders that cover any of `targets` and match `conditions`."""
    statement = select(HoldOrder).where(
        _contains_any(HoldOrder.targets, targets), HoldOrder.state != HoldState.RELEASING, *conditions
    )
    return list(await session.scalars(statement))


async def has_protecting_hold(session: AsyncSession, targets: list[str]) -> bool:
    """Return whether an active legal hold that was placed without `accept_erased` covers all of `targets`."""
    statement = select(HoldOrder.id).where(
        HoldOrder.state == HoldState.ACTIVE,
        HoldOrder.min_seconds.is_(None),
        ~HoldOrder.accept_erased,
        HoldOrder.targets.contains(targets),
    )
    return bool(await session.scalar(statement))


async def has_unreplicated_order(session: AsyncSession, tenant_id: str) -> bool:
    return bool(
        await session.scalar(select(HoldOrder.id).filter_by(tenant_id=tenant_id, state=HoldState.PLACING))
    )


async def find_shortest_min_seconds(session: AsyncSession, tenant_id: str) -> int | None:
    """Return the lowest positive `min_seconds` among the tenant's retention policies."""
    statement = select(func.min(HoldOrder.min_seconds)).filter_by(tenant_id=tenant_id)
    return await session.scalar(statement.where(HoldOrder.min_seconds > 0))


async def map_expiring_policies(session: AsyncSession) -> dict[str, str]:
    """Map the id of each policy with a maximum retention period, in any tenant, to the id of its tenant."""
    statement = select(HoldOrder.id, HoldOrder.tenant_id).where(HoldOrder.max_seconds.is_not(None))
    return dict((await session.execute(statement)).all())


async def activate_order(session: AsyncSession, order: HoldOrder) -> None:
    """Set the state to ACTIVE, unless the order was released or its targets changed since `order` was read."""
    statement = update(HoldOrder).filter_by(id=order.id, state=HoldState.PLACING, targets=order.targets)
    await session.execute(statement.values(state=HoldState.ACTIVE))


async def delete_order(session: AsyncSession, hold_id: str) -> None:
    await session.execute(delete(HoldOrder).filter_by(id=hold_id))


async def list_destructive_erasures(
    session: AsyncSession, tenant_id: str, principal_keys: list[str], *, running_only: bool
) -> list[ErasureOrder]:
    """List the erasures of any of `principal_keys` that have started to delete data."""
    statement = select_tenant_rows(tenant_id, ErasureOrder).where(
        ErasureOrder.destructive, _contains_any(ErasureOrder.keys, principal_keys)
    )
    if running_only:
        statement = statement.where(ErasureOrder.state == ErasureState.RUNNING)
    return list(await session.scalars(statement))


async def list_unfinished_erasure_ids(session: AsyncSession, tenant_id: str) -> list[str]:
    statement = select(ErasureOrder.id).where(
        ErasureOrder.tenant_id == tenant_id, ErasureOrder.state != ErasureState.COMPLETED
    )
    return list(await session.scalars(statement))
