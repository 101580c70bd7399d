"""Tenant-wide queries for names and failed catalog syncs."""

from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.reports import NameSource
from citewell_contracts.access import Caller
from citewell_contracts.gateway.templates import SyncState
from citewell_contracts.reports import FailureKind, ReportedFailure, ResourceKind
from citewell_gateway.models.accounts import ProviderAccount
from citewell_gateway.models.catalog import CatalogSource
from citewell_gateway.models.instances import ModelInstance


def list_name_sources(tenant_id: str) -> list[NameSource]:
    return [
        NameSource(kind, model.id, model.name, model.tenant_id == tenant_id)
        for kind, model in (
            (ResourceKind.MODEL, ModelInstance),
            (ResourceKind.PROVIDER_ACCOUNT, ProviderAccount),
        )
    ]


async def list_failures(session: AsyncSession, caller: Caller) -> list[ReportedFailure]:
    statement = select(CatalogSource.kind).filter_by(tenant_id=caller.tenant_id, state=SyncState.FAILED)
    source_kinds = await session.scalars(statement.order_by(CatalogSource.id))
    return [ReportedFailure(kind=FailureKind.CATALOG_SYNC, name=kind) for kind in source_kinds]
