"""Queries on projected memories and their corpora."""

from collections.abc import Collection, Container, Mapping, Sequence
from datetime import datetime

from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.database import Database
from citewell_contracts.access import Principal
from citewell_contracts.knowledge.memories import MemoryVersion
from citewell_knowledge.index.codecs import format_array_literal
from citewell_knowledge.index.targets import CORPUS_STATE_COLUMNS, CORPUS_STATE_TABLES, CorpusState
from citewell_knowledge.memories.candidates import Candidate
from citewell_knowledge.memories.periods import Period
from citewell_knowledge.models.index import Corpus, CorpusKind
from citewell_knowledge.models.memories import ProjectedMemory
from citewell_knowledge.retrieval.hits import Hit

# A memory's `valid_from` and `restated_at`.
MemoryTimes = tuple[datetime, datetime | None]

# Extracts `owner_key` from the result of `format_corpus_key`.
_CORPUS_OWNER_KEY = func.substr(Corpus.key, func.strpos(Corpus.key, "/") + 1)
_SELECT_CORPUS_STATES_SQL = f"""
SELECT {CORPUS_STATE_COLUMNS},
       (SELECT count(*) FROM (SELECT FROM projected_memory WHERE corpus_id = corpus.id LIMIT %s) AS counted)
FROM {CORPUS_STATE_TABLES}
WHERE corpus.tenant_id = %s AND corpus.kind = '{CorpusKind.MEMORY}' AND corpus.key IN (%s, %s) ORDER BY corpus.id
"""
_SELECT_HITS_SQL = """
SELECT passage.id, passage.corpus_id, source_id, revision_id, text, memory.valid_from, memory.restated_at
FROM passage JOIN projected_memory memory ON memory.id = source_id
WHERE passage.id = ANY(%s::bigint[]) AND live AND memory.valid_from IS NOT NULL
"""
# Selects the stored fields of `Candidate`, in order, with the first segment of each memory.
_CANDIDATE_COLUMNS = (
    "memory.id, memory.version, memory.valid_from, segment.id, segment.text, memory.restated_at"
)
_FIRST_SEGMENT_SQL = """LATERAL (
    SELECT id, text FROM passage WHERE corpus_id = memory.corpus_id AND source_id = memory.id AND live
    ORDER BY ordinal LIMIT 1) AS segment"""
# Ids sort by time of creation.
_SELECT_NEIGHBORS_SQL = f"""
SELECT anchor.id, memory.position, {_CANDIDATE_COLUMNS} FROM projected_memory anchor, LATERAL (
    (SELECT *, -1 AS position FROM projected_memory
     WHERE corpus_id = anchor.corpus_id AND id < anchor.id ORDER BY id DESC LIMIT 1)
    UNION ALL
    (SELECT *, row_number() OVER (ORDER BY id) FROM (
        SELECT * FROM projected_memory WHERE corpus_id = anchor.corpus_id AND id > anchor.id ORDER BY id LIMIT 2
    ) AS later)) AS memory, {_FIRST_SEGMENT_SQL}
WHERE anchor.id = ANY(%s::text[])
"""
_SELECT_PERIOD_SQL = f"""
SELECT {_CANDIDATE_COLUMNS} FROM (
    SELECT * FROM projected_memory WHERE corpus_id = ANY(%s) AND valid_from >= %s AND valid_from < %s
    ORDER BY valid_from DESC, id DESC LIMIT %s) AS memory, {_FIRST_SEGMENT_SQL}
"""


def format_corpus_key(owner_key: str, project_id: str | None) -> str:
    """Return the key of the owner's corpus for `project_id`, or for personal memories if it is None."""
    return f"{project_id or ''}/{owner_key}"


async def read_owner_corpus_states(
    db: Database, owner: Principal, project_id: str | None, max_count: int
) -> tuple[list[CorpusState], int]:
    """Read the owner's personal corpus and that for `project_id`, and count up to `max_count` memories of each."""
    keys = (format_corpus_key(owner.key, None), format_corpus_key(owner.key, project_id))
    rows = await db.fetch_rows(_SELECT_CORPUS_STATES_SQL, [max_count, owner.tenant, *keys])
    return [CorpusState(*row[:-1]) for row in rows], sum(row[-1] for row in rows)


async def read_hits(db: Database, segment_ids: Sequence[int]) -> list[tuple[Hit, MemoryTimes]]:
    """Read the live segments among `segment_ids`, without their context and locators, but with their times."""
    rows = await db.fetch_rows(_SELECT_HITS_SQL, [format_array_literal(segment_ids)])
    return [
        (Hit(segment_id, corpus_id, memory_id, version, text, "", [], {}), (valid_from, restated_at))
        for segment_id, corpus_id, memory_id, version, text, valid_from, restated_at in rows
    ]


async def read_neighbors(
    db: Database, memory_ids: Sequence[str], known_ids: Container[str]
) -> tuple[dict[tuple[str, int], str], list[Candidate]]:
    """Read the memory before and the two after each of `memory_ids`.

    Return the neighbors' ids, keyed by (memory id, offset), and the neighbors that are not in `known_ids`.
    """
    rows = await db.fetch_rows(_SELECT_NEIGHBORS_SQL, [format_array_literal(memory_ids)])
    fields_by_id = {row[2]: row[2:] for row in rows if row[2] not in known_ids}
    return {(row[0], row[1]): row[2] for row in rows}, [
        Candidate(*fields) for fields in fields_by_id.values()
    ]


async def read_period(db: Database, corpus_ids: list[str], period: Period, limit: int) -> list[Candidate]:
    rows = await db.fetch_rows(_SELECT_PERIOD_SQL, [corpus_ids, period.start, period.end, limit])
    return [Candidate(*row) for row in rows]


async def list_owner_corpus_ids(session: AsyncSession, owner_key: str) -> list[str]:
    statement = select(Corpus.id).where(Corpus.kind == CorpusKind.MEMORY, _CORPUS_OWNER_KEY.in_([owner_key]))
    return list(await session.scalars(statement))


async def get_corpus_owners(session: AsyncSession, tenant_id: str) -> dict[str, str]:
    """Return the owner key of each of the tenant's memory corpora, keyed by corpus id."""
    statement = select(Corpus.id, _CORPUS_OWNER_KEY).filter_by(tenant_id=tenant_id, kind=CorpusKind.MEMORY)
    return dict((await session.execute(statement)).all())


async def has_corpus(session: AsyncSession, corpus_id: str) -> bool:
    return await session.get(Corpus, corpus_id) is not None


async def has_memories(session: AsyncSession, corpus_id: str) -> bool:
    return bool(await session.scalar(select(ProjectedMemory.id).filter_by(corpus_id=corpus_id).limit(1)))


async def find_ids_by_corpus(session: AsyncSession, memory_ids: Sequence[str]) -> dict[str, Sequence[str]]:
    """Group the projected memories among `memory_ids` by corpus id, omitting tombstones."""
    statement = (
        select(ProjectedMemory.corpus_id, func.array_agg(ProjectedMemory.id))
        .where(ProjectedMemory.id.in_(memory_ids))
        .group_by(ProjectedMemory.corpus_id)
    )
    return {corpus_id: ids for corpus_id, ids in await session.execute(statement) if corpus_id}


async def get_projected_versions(session: AsyncSession, memory_ids: Collection[str]) -> dict[str, int | None]:
    """Return the projected version of each of `memory_ids` that has a row. A tombstone's version is None."""
    statement = select(ProjectedMemory.id, ProjectedMemory.version).where(ProjectedMemory.id.in_(memory_ids))
    return dict((await session.execute(statement)).all())


async def upsert_versions(
    session: AsyncSession, versions_by_id: Mapping[str, MemoryVersion | None], corpus_id: str | None
) -> None:
    statement = insert(ProjectedMemory).values(
        [
            {
                "id": memory_id,
                "version": memory and memory.version,
                "valid_from": memory and memory.valid_from,
                "restated_at": memory and memory.restated_at,
                "corpus_id": corpus_id,
            }
            for memory_id, memory in versions_by_id.items()
        ]
    )
    changes = {column.name: column for column in statement.excluded if column.name != "id"}
    await session.execute(statement.on_conflict_do_update(index_elements=["id"], set_=changes))


async def update_times(session: AsyncSession, memories: Sequence[MemoryVersion]) -> None:
    """Store the times of `memories`, whose versions are the projected ones. `restated_at` never decreases."""
    for memory in memories:
        statement = update(ProjectedMemory).filter_by(id=memory.id, version=memory.version)
        restated_at = func.greatest(ProjectedMemory.restated_at, memory.restated_at)
        await session.execute(statement.values(valid_from=memory.valid_from, restated_at=restated_at))


async def delete_memories(
    session: AsyncSession, corpus_id: str, projected_until: datetime | None
) -> list[str]:
    """Delete the corpus's rows, or only those projected up to `projected_until`. Return their ids."""
    statement = delete(ProjectedMemory).where(ProjectedMemory.corpus_id == corpus_id)
    if projected_until is not None:
        statement = statement.where(ProjectedMemory.projected_at <= projected_until)
    return list(await session.scalars(statement.returning(ProjectedMemory.id)))
