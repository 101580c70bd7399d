"""Queries on business indexes and their references."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pydantic_core import to_json
from sqlalchemy import (
    ColumnElement,
    Text,
    and_,
    exists,
    func,
    literal,
    literal_column,
    or_,
    select,
    true,
    tuple_,
    update,
)
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_contracts.access import AccessScope
from citewell_contracts.wire import Page, PageRequest
from citewell_knowledge.business_indexes.versions import ReferenceState
from citewell_knowledge.index.sql import execute_sql
from citewell_knowledge.models.business_indexes import (
    IS_LIVE,
    REFERENCE_RETENTION,
    BusinessIndex,
    StoredReference,
)
from citewell_knowledge.models.index import Corpus

ResourceKey = tuple[str, str]
"""The resource type and resource id of a record in its source system."""

_RESOURCE_KEY_COLUMNS = (StoredReference.resource_type, StoredReference.resource_id)
# A literal rather than a parameter, so that the planner can match the partial indexes.
_EMPTY_AUDIENCE: ColumnElement[list[str]] = literal_column("'{}'")
_UPDATED_COLUMNS = ("version", "digest", "missing", "resolver_key", "attributes", "audience", "owner_key")
_INSERTED_COLUMNS_SQL = ", ".join(
    ("id", "index_id", "source_system", "resource_type", "resource_id", *_UPDATED_COLUMNS)
)
_UPSERT_SQL = f"""
INSERT INTO business_reference ({_INSERTED_COLUMNS_SQL})
SELECT {_INSERTED_COLUMNS_SQL} FROM jsonb_populate_recordset(NULL::business_reference, %s::jsonb)
ON CONFLICT (id) DO UPDATE SET {", ".join(f"{column} = excluded.{column}" for column in _UPDATED_COLUMNS)}
"""


async def find_index(
    session: AsyncSession, scope: AccessScope, index_id: str, *, lock: bool
) -> BusinessIndex | None:
    statement = select(BusinessIndex).where(BusinessIndex.match_scope(scope)).filter_by(id=index_id)
    return await session.scalar(statement.with_for_update() if lock else statement)


async def list_indexes(
    session: AsyncSession, scope: AccessScope, page_request: PageRequest
) -> Page[BusinessIndex]:
    statement = select(BusinessIndex).where(BusinessIndex.match_scope(scope))
    return await paginate_query(session, statement, BusinessIndex.id, page_request, lambda index: index)


async def filter_index_ids(session: AsyncSession, scope: AccessScope, index_ids: Sequence[str]) -> set[str]:
    """Return those of `index_ids` that exist within `scope`."""
    statement = select(BusinessIndex.id).where(
        BusinessIndex.match_scope(scope), BusinessIndex.id.in_(index_ids)
    )
    return set(await session.scalars(statement))


async def get_index_statistics(
    session: AsyncSession, index_ids: Sequence[str]
) -> dict[str, tuple[int, bool]]:
    """Return each index's live reference count and whether vectors are missing, keyed by index id."""
    count = select(func.count()).where(StoredReference.index_id == Corpus.id, IS_LIVE).scalar_subquery()
    rows = await session.execute(
        select(Corpus.id, count, Corpus.vectors_stale).where(Corpus.id.in_(index_ids))
    )
    return {index_id: (reference_count, vectors_stale) for index_id, reference_count, vectors_stale in rows}


async def count_held_references(session: AsyncSession, index_id: str) -> int:
    condition = StoredReference.index_id == index_id
    return await REFERENCE_RETENTION.count_rows(session, condition, REFERENCE_RETENTION.is_held)


async def has_restricted_references(session: AsyncSession, index_id: str) -> bool:
    """Return whether any reference in the index has a non-empty audience."""
    condition = exists().where(
        StoredReference.index_id == index_id, StoredReference.audience != _EMPTY_AUDIENCE
    )
    return bool(await session.scalar(select(condition)))


async def list_visible_reference_ids(
    session: AsyncSession, index_id: str, audience_keys: list[str] | None, metadata: Mapping[str, Any] | None
) -> Sequence[str]:
    """List the index's references that are visible to `audience_keys` and contain `metadata`."""
    statement = select(StoredReference.id).where(
        StoredReference.index_id == index_id, _match_audience(audience_keys)
    )
    if metadata:
        statement = statement.where(StoredReference.attributes.contains(metadata))
    return (await session.scalars(statement)).all()


async def find_visible_references(
    session: AsyncSession, scope: AccessScope, audience_keys: list[str] | None, reference_ids: Collection[str]
) -> list[tuple[StoredReference, BusinessIndex]]:
    """Return those of `reference_ids` that are within `scope` and visible to `audience_keys`, with their indexes."""
    statement = (
        select(StoredReference, BusinessIndex)
        .join(BusinessIndex)
        .where(
            StoredReference.id.in_(reference_ids),
            BusinessIndex.match_scope(scope),
            _match_audience(audience_keys),
        )
    )
    return [(reference, index) for reference, index in await session.execute(statement)]


def _match_audience(audience_keys: list[str] | None) -> ColumnElement[bool]:
    """Match the live references whose audience is empty or contains one of `audience_keys`. None matches all."""
    if audience_keys is None:
        return IS_LIVE
    return and_(
        IS_LIVE,
        or_(StoredReference.audience == _EMPTY_AUDIENCE, StoredReference.audience.overlap(audience_keys)),
    )


async def get_reference_states(
    session: AsyncSession, index_id: str, source_system: str, keys: Collection[ResourceKey]
) -> dict[ResourceKey, tuple[str, ReferenceState, bool]]:
    """Return the id and state of each stored reference among `keys`, and whether it is held."""
    key_arrays = (literal([key[position] for key in keys], ARRAY(Text)) for position in (0, 1))
    requested = func.unnest(*key_arrays).table_valued("resource_type", "resource_id").render_derived()
    # The LIMIT forces one index lookup per key. A plain join would scan the whole index for every batch.
    stored = (
        select(StoredReference.id, StoredReference.version, StoredReference.digest, StoredReference.missing)
        .add_columns(REFERENCE_RETENTION.is_held.label("is_held"))
        .filter_by(index_id=index_id, source_system=source_system)
        .where(tuple_(*_RESOURCE_KEY_COLUMNS) == tuple_(*requested.c))
        .limit(1)
        .lateral()
    )
    return {
        (row.resource_type, row.resource_id): (
            row.id,
            ReferenceState(row.version, row.digest, row.missing),
            row.is_held,
        )
        for row in await session.execute(select(requested, stored).join_from(requested, stored, true()))
    }


async def upsert_references(session: AsyncSession, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert or update `rows`, which map the columns of `business_reference` to values."""
    await execute_sql(session, _UPSERT_SQL, [to_json(rows).decode()])


async def update_reference_states(session: AsyncSession, states_by_id: Mapping[str, ReferenceState]) -> None:
    rows = [{"id": reference_id, **state._asdict()} for reference_id, state in states_by_id.items()]
    await session.execute(update(StoredReference), rows)


async def list_manifest_entries(
    session: AsyncSession,
    index_id: str,
    source_system: str,
    resource_type: str | None,
    after_key: ResourceKey | None,
    limit: int,
) -> list[tuple[Any, ...]]:
    """List (resource type, resource id, version, digest) of the live references after `after_key`, in key order."""
    statement = (
        select(*_RESOURCE_KEY_COLUMNS, StoredReference.version, StoredReference.digest)
        .filter_by(index_id=index_id, source_system=source_system)
        .where(IS_LIVE)
    )
    if resource_type:
        statement = statement.where(StoredReference.resource_type == resource_type)
    if after_key:
        statement = statement.where(tuple_(*_RESOURCE_KEY_COLUMNS) > after_key)
    return list(map(tuple, await session.execute(statement.order_by(*_RESOURCE_KEY_COLUMNS).limit(limit))))
