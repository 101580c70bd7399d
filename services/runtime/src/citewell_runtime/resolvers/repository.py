"""Queries on the `resolver` table."""

from sqlalchemy import Select, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.access import Caller, Ownership, Role
from citewell_contracts.problems import NotFound
from citewell_contracts.runtime.resolvers import ResolverView
from citewell_contracts.wire import Page, PageRequest
from citewell_runtime.models.resolvers import Resolver


def _select_manageable_resolvers(caller: Caller) -> Select[Resolver]:
    return select(Resolver).where(Resolver.match_scope(caller.get_access_scope(Role.ADMIN)))


async def list_resolvers(session: AsyncSession, caller: Caller, request: PageRequest) -> Page[ResolverView]:
    statement = _select_manageable_resolvers(caller)
    return await paginate_query(session, statement, Resolver.id, request, ResolverView.model_validate)


async def lock_resolver(session: AsyncSession, caller: Caller, resolver_id: str) -> Resolver:
    """Return the resolver with a row lock. Raise `NotFound` unless `caller` is an admin of its scope."""
    statement = _select_manageable_resolvers(caller).filter_by(id=resolver_id).with_for_update()
    resolver = await session.scalar(statement)
    if resolver is None:
        raise NotFound("No resolver that you may manage has this `id`. Check the id.")
    return resolver


async def find_resolver_by_key(session: AsyncSession, key: str, ownership: Ownership) -> Resolver | None:
    """Return the resolver that is registered under `key` in exactly the scope of `ownership`."""
    scope_columns = ownership.model_dump(by_alias=False, exclude={"scope"})
    return await session.scalar(select(Resolver).filter_by(key=key, **scope_columns))
