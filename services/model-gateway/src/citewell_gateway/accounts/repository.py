"""Queries on provider accounts."""

from collections.abc import Callable

from sqlalchemy import Select, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.gateway.accounts import ProviderAccountNotFound
from citewell_contracts.wire import Item, Page, PageRequest
from citewell_gateway.models.accounts import ProviderAccount
from citewell_gateway.models.instances import ModelInstance


def _select_accounts(tenant_id: str) -> Select[ProviderAccount]:
    return select(ProviderAccount).where(ProviderAccount.tenant_id == tenant_id)


async def list_accounts(
    session: AsyncSession, tenant_id: str, request: PageRequest, to_item: Callable[[ProviderAccount], Item]
) -> Page[Item]:
    return await paginate_query(session, _select_accounts(tenant_id), ProviderAccount.id, request, to_item)


async def get_account(
    session: AsyncSession, tenant_id: str, account_id: str, *, for_update: bool = False
) -> ProviderAccount:
    statement = _select_accounts(tenant_id).where(ProviderAccount.id == account_id)
    if account := await session.scalar(statement.with_for_update() if for_update else statement):
        return account
    raise ProviderAccountNotFound(f"There is no provider account {account_id!r}. See /api/models/accounts.")


async def find_instance_name(session: AsyncSession, account_id: str) -> str | None:
    """Return the name of any one instance that uses the account, or None if it is unused."""
    return await session.scalar(
        select(ModelInstance.name).where(ModelInstance.account_id == account_id).limit(1)
    )
