"""Queries for erasure orders and Control's erasure fences."""

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_common.retention.guards import format_person_target
from citewell_common.retention.models import ErasureFence
from citewell_common.retention.policy import Condition
from citewell_contracts.control.erasures import Receipt
from citewell_contracts.wire import Page, PageRequest
from citewell_control.compliance.erasures.receipts import build_receipt
from citewell_control.models.compliance import ErasureOrder
from citewell_control.repository import select_tenant_rows


async def list_orders(session: AsyncSession, tenant_id: str, request: PageRequest) -> Page[Receipt]:
    statement = select_tenant_rows(tenant_id, ErasureOrder)
    return await paginate_query(session, statement, ErasureOrder.id, request, build_receipt, descending=True)


async def find_order(session: AsyncSession, tenant_id: str, erasure_id: str) -> ErasureOrder | None:
    return await session.scalar(select_tenant_rows(tenant_id, ErasureOrder).filter_by(id=erasure_id))


async def list_matching_orders(session: AsyncSession, condition: Condition) -> list[ErasureOrder]:
    return list(await session.scalars(select(ErasureOrder).where(condition)))


async def has_fence(session: AsyncSession, order: ErasureOrder) -> bool:
    """Return whether the person was fenced in Control at or after the creation of `order`."""
    statement = select(ErasureFence.target).where(
        ErasureFence.target == format_person_target(order.keys[0]), ErasureFence.fenced_at >= order.created_at
    )
    return bool(await session.scalar(statement))
