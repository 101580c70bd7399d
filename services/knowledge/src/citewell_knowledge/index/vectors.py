"""Reads and writes the rows of vector tables. A vector is passed as PostgreSQL's binary `halfvec` encoding."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload, Queue
from citewell_contracts.backoff import compute_backoff
from citewell_contracts.problems import Unavailable
from citewell_knowledge.index.layout import CorpusLayout, VectorCollection
from citewell_knowledge.index.segments import Spans, build_embedding_inputs
from citewell_knowledge.index.sql import copy_rows, execute_sql


class BackfillPayload(JobPayload):
    corpus_id: str
    # The number of consecutive failed runs, which determines the backoff.
    failures: int


FILL_VECTORS = JobKind(
    "vectors.fill", BackfillPayload, Queue("backfill", 3, reserved_slots=6), max_attempts=None
)

VectorsByDigest = Mapping[bytes, bytes]
"""Encoded vectors, keyed by the digest of their embedding input."""

_VECTOR_COLUMN_TYPES = {
    "passage_id": "int8",
    "child": "int2",
    "corpus_id": "text",
    "source_id": "text",
    "digest": "bytea",
    "embedding": "bytea",
}
_CREATE_TABLE_SQL = """
CREATE TABLE {table} (
    passage_id bigint, child smallint, corpus_id text COLLATE "C" NOT NULL, source_id text COLLATE "C" NOT NULL,
    digest bytea NOT NULL, embedding halfvec({dimensions}) NOT NULL, PRIMARY KEY (passage_id, child))
"""
_FIND_STORED_SQL = """
SELECT requested, embedding FROM unnest(%s::bytea[]) requested, LATERAL (
    SELECT halfvec_send(embedding) embedding FROM {table} WHERE digest = requested
    UNION ALL SELECT embedding FROM spare_vector WHERE digest = requested AND collection_id = %s LIMIT 1) existing
"""
_INSERT_CACHED_SQL = "INSERT INTO spare_vector (corpus_id, source_id, digest, collection_id, embedding)"
_DELETE_SQL = "DELETE FROM {table} WHERE passage_id = ANY(%s)"
_MOVE_TO_CACHE_SQL = f"""
WITH removed AS ({_DELETE_SQL} RETURNING *)
{_INSERT_CACHED_SQL}
SELECT corpus_id, source_id, digest, %s, halfvec_send(embedding) FROM removed ON CONFLICT DO NOTHING
"""
_STAGE_SQL = f"""
{_INSERT_CACHED_SQL}
SELECT %s, %s, digest, %s, embedding FROM unnest(%b::bytea[], %b::bytea[]) staged (digest, embedding)
ON CONFLICT DO NOTHING
"""
_DELETE_CACHED_SQL = """
DELETE FROM spare_vector WHERE corpus_id = %s AND source_id = ANY(%s)
  AND (source_id, digest) IN (SELECT * FROM unnest(%s::text[], %s::bytea[]))
"""
_MARK_MISSING_SQL = """
INSERT INTO missing_vectors (passage_id, collection_id, corpus_id) SELECT unnest(%s::bigint[]), %s, %s
"""


class CollectionDropped(Unavailable):
    code = "COLLECTION_DROPPED"


class EmbeddableSegment(NamedTuple):
    """A stored segment, with the digest and embedding input of each child segment."""

    id: int
    source_id: str
    inputs: list[tuple[bytes, str]]

    @classmethod
    def build_from_row(
        cls, corpus_id: str, segment_id: int, source_id: str, text: str, context: str, children: Spans
    ) -> "EmbeddableSegment":
        return cls(segment_id, source_id, build_embedding_inputs(corpus_id, text, context, children))

    def has_all_vectors(self, vectors: VectorsByDigest) -> bool:
        return all(digest in vectors for digest, _ in self.inputs)


async def ensure_vector_table(
    session: AsyncSession, collection: VectorCollection, space: str, dimensions: int
) -> tuple[str, int]:
    """Create the table of `collection` unless it exists. Return the collection's space and dimensions.

    The first call binds the collection to its `space` and `dimensions` permanently.
    """
    rows = await execute_sql(
        session, "SELECT space, dimensions FROM collection WHERE id = %s FOR UPDATE", [collection.id]
    )
    if not rows:
        raise CollectionDropped(f"Vector collection {collection.id} was dropped during indexing.")
    if rows[0][0] is not None:
        return rows[0][0], rows[0][1]
    table = collection.table
    for statement in (
        _CREATE_TABLE_SQL.format(table=table, dimensions=dimensions),
        # Store vectors inline where they fit, so that an exact scan needs no TOAST lookup.
        f"ALTER TABLE {table} ALTER embedding SET STORAGE MAIN",
        f"CREATE INDEX ON {table} (corpus_id, source_id)",
        f"CREATE INDEX ON {table} (digest)",
    ):
        await execute_sql(session, statement)
    await execute_sql(
        session,
        "UPDATE collection SET space = %s, dimensions = %s WHERE id = %s",
        [space, dimensions, collection.id],
    )
    return space, dimensions


async def find_stored_vectors(
    session: AsyncSession, collection: VectorCollection, digests: Iterable[bytes]
) -> dict[bytes, bytes]:
    """Look up `digests` in the table of `collection` and in the embedding cache."""
    digest_list = list(digests)
    if not (digest_list and collection.dimensions):
        return {}
    statement = _FIND_STORED_SQL.format(table=collection.table)
    return dict(await execute_sql(session, statement, [digest_list, collection.id]))


async def insert_vectors(
    session: AsyncSession,
    collection: VectorCollection,
    corpus_id: str,
    segments: Sequence[EmbeddableSegment],
    vectors: VectorsByDigest,
) -> list[EmbeddableSegment]:
    """Insert the vectors of each segment whose children are all in `vectors`, and return those segments."""
    complete_segments = [segment for segment in segments if segment.has_all_vectors(vectors)]
    rows = (
        (segment.id, child_index, corpus_id, segment.source_id, digest, vectors[digest])
        for segment in complete_segments
        for child_index, (digest, _) in enumerate(segment.inputs)
    )
    if complete_segments:
        await copy_rows(session, collection.table, _VECTOR_COLUMN_TYPES, rows)
    return complete_segments


async def remove_corpus_vectors(
    session: AsyncSession, layout: CorpusLayout, segment_ids: list[int], *, cache_removed: bool
) -> None:
    """Remove `segment_ids` from all collections of `layout` and from the backfill list.

    If `cache_removed` is true, move the live collection's vectors to the embedding cache.
    """
    if not segment_ids:
        return
    await execute_sql(session, _DELETE_SQL.format(table="missing_vectors"), [segment_ids])
    for collection in (collection for collection in layout.collections if collection.dimensions):
        if cache_removed and collection is layout.live:
            statement = _MOVE_TO_CACHE_SQL.format(table=collection.table)
            await execute_sql(session, statement, [segment_ids, collection.id])
        else:
            await delete_vectors(session, collection, segment_ids)


async def delete_vectors(session: AsyncSession, collection: VectorCollection, segment_ids: list[int]) -> None:
    await execute_sql(session, _DELETE_SQL.format(table=collection.table), [segment_ids])


async def stage_vectors(
    session: AsyncSession, layout: CorpusLayout, source_id: str, vectors: VectorsByDigest
) -> None:
    """Add `vectors` to the embedding cache, so that an interrupted run need not compute them again."""
    parameters = [layout.corpus_id, source_id, layout.live.id, list(vectors), list(vectors.values())]
    await execute_sql(session, _STAGE_SQL, parameters)


async def reconcile_vectors(
    session: AsyncSession,
    layout: CorpusLayout,
    live_segments: Sequence[EmbeddableSegment],
    embedded_segments: Sequence[EmbeddableSegment],
) -> None:
    """Delete the cached embeddings of `embedded_segments`, and schedule a backfill for the other `live_segments`.

    `live_segments` have just become live. `layout.next`, if any, needs a backfill for all of them.
    """
    if cache_keys := [
        (segment.source_id, digest) for segment in embedded_segments for digest, _ in segment.inputs
    ]:
        source_ids, digests = map(list, zip(*cache_keys, strict=True))
        parameters = [layout.corpus_id, list(set(source_ids)), source_ids, digests]
        await execute_sql(session, _DELETE_CACHED_SQL, parameters)
    embedded_ids = {segment.id for segment in embedded_segments}
    needs_backfill = False
    for collection in layout.collections:
        missing_ids = [
            segment.id
            for segment in live_segments
            if collection is layout.next or segment.id not in embedded_ids
        ]
        if missing_ids:
            await execute_sql(session, _MARK_MISSING_SQL, [missing_ids, collection.id, layout.corpus_id])
            needs_backfill = True
    if needs_backfill:
        await enqueue_backfill(session, layout)


async def enqueue_backfill(session: AsyncSession, layout: CorpusLayout, failure_count: int = 0) -> None:
    payload = BackfillPayload(corpus_id=layout.corpus_id, failures=failure_count)
    delay = compute_backoff(failure_count, initial_seconds=0.5, max_seconds=15) if failure_count else 0
    await enqueue_job(
        session, FILL_VECTORS, layout.live.tenant_id, payload, key=layout.corpus_id, delay=delay
    )
