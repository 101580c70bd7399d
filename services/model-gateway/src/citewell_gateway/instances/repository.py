"""Queries on model instances."""

from collections.abc import Callable

from sqlalchemy import Select, select, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.access import AccessScope
from citewell_contracts.gateway.instances import ListInstances, Probe
from citewell_contracts.wire import Item, Page
from citewell_gateway.inference.resolution import build_not_found_error
from citewell_gateway.models.instances import ModelInstance


def _select_instances(scope: AccessScope) -> Select[ModelInstance]:
    return select(ModelInstance).where(ModelInstance.match_scope(scope))


async def list_instances(
    session: AsyncSession,
    scope: AccessScope,
    request: ListInstances,
    to_item: Callable[[ModelInstance], Item],
) -> Page[Item]:
    statement = _select_instances(scope)
    if request.type:
        statement = statement.where(ModelInstance.type == request.type)
    return await paginate_query(session, statement, ModelInstance.id, request, to_item)


async def get_instance(
    session: AsyncSession, scope: AccessScope, instance_id: str, *, for_update: bool = False
) -> ModelInstance:
    statement = _select_instances(scope).where(ModelInstance.id == instance_id)
    if instance := await session.scalar(
        statement.with_for_update(of=ModelInstance) if for_update else statement
    ):
        return instance
    raise build_not_found_error(instance_id)


async def save_probe(session: AsyncSession, instance_id: str, probe: Probe) -> None:
    await session.execute(
        update(ModelInstance)
        .where(ModelInstance.id == instance_id)
        .values(probe=probe.model_dump(mode="json"))
    )
