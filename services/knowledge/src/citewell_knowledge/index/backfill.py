"""Embeds the segments that have no vectors, after a write without vectors, an outage or a model change."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from itertools import takewhile

from psycopg.rows import TupleRow
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.errors import to_problem
from citewell_common.jobs.leases import RunningJob
from citewell_knowledge.index.corpora import advance_backfill
from citewell_knowledge.index.embedding import Embedder, process_concurrently, split_into_batches
from citewell_knowledge.index.layout import VectorCollection, lock_layout, read_layout, record_change
from citewell_knowledge.index.sql import execute_sql
from citewell_knowledge.index.terms import extract_segment_terms
from citewell_knowledge.index.vectors import (
    BackfillPayload,
    EmbeddableSegment,
    VectorsByDigest,
    find_stored_vectors,
    insert_vectors,
)

# At either limit the job is enqueued again, so that it does not starve other corpora.
_MAX_SEGMENTS_PER_RUN = 8192
_MAX_SECONDS_PER_RUN = 15
_SEGMENTS_PER_TRANSACTION = 512
_SELECT_MISSING_SQL = """
SELECT p.id, p.source_id, p.text, p.context, p.children
FROM (SELECT passage_id FROM missing_vectors WHERE corpus_id = %s AND collection_id = %s
      ORDER BY passage_id LIMIT %s) missing
JOIN passage p ON p.id = passage_id ORDER BY length(p.text)
"""
_CLAIM_MISSING_SQL = """
DELETE FROM missing_vectors WHERE passage_id = ANY(%s) AND collection_id = %s RETURNING passage_id
"""
_UPDATE_TERMS_SQL = """
UPDATE passage SET terms = extracted.terms FROM unnest(%s::bigint[], %s::text[]) extracted (id, terms)
WHERE passage.id = extracted.id AND passage.terms <> extracted.terms
"""


async def backfill_corpus(job: RunningJob[BackfillPayload]) -> None:
    """Embed a bounded number of segments per collection, and enqueue another job if more remain."""
    corpus_id = job.payload.corpus_id
    async with job.db.begin_transaction() as session:
        layout = await read_layout(session, corpus_id)
    error_message = None
    # A failure of the live collection's model must not block the migration to the next collection.
    for collection in layout.collections:
        try:
            await _backfill_collection(job, corpus_id, collection, is_rebuild=collection is layout.next)
        except Exception as error:
            problem = to_problem(error)
            error_message = f"{problem.code}: {problem.detail}"
    async with job.db.begin_transaction() as session:
        layout = await lock_layout(session, corpus_id)
        await job.mark_finished(session)
        # The next run is a new job, so it is deduplicated with those that writers enqueued meanwhile.
        await advance_backfill(
            session, layout, job.payload.failures + 1 if error_message else 0, error_message
        )


async def _backfill_collection(
    job: RunningJob[BackfillPayload], corpus_id: str, collection: VectorCollection, *, is_rebuild: bool
) -> None:
    async with job.db.begin_transaction() as session:
        rows = await execute_sql(
            session, _SELECT_MISSING_SQL, [corpus_id, collection.id, _MAX_SEGMENTS_PER_RUN]
        )
    deadline = time.monotonic() + _MAX_SECONDS_PER_RUN
    groups = (
        rows[start : start + _SEGMENTS_PER_TRANSACTION]
        for start in range(0, len(rows), _SEGMENTS_PER_TRANSACTION)
    )
    backfill_group = partial(_backfill_group, job, corpus_id, Embedder(job.app, collection), is_rebuild)
    await process_concurrently(backfill_group, takewhile(lambda _: time.monotonic() < deadline, groups))


async def _backfill_group(
    job: RunningJob[BackfillPayload],
    corpus_id: str,
    embedder: Embedder,
    is_rebuild: bool,
    rows: Sequence[TupleRow],
) -> None:
    segments = [EmbeddableSegment.build_from_row(corpus_id, *row) for row in rows]
    inputs = {digest: text for segment in segments for digest, text in segment.inputs}
    async with job.db.begin_transaction() as session:
        vectors = await find_stored_vectors(session, embedder.collection, inputs)
    terms_by_id = await asyncio.to_thread(_extract_terms, rows) if is_rebuild else {}
    try:
        for batch in split_into_batches(
            {digest: text for digest, text in inputs.items() if digest not in vectors}
        ):
            vectors |= await embedder.embed_batch(batch)
    finally:
        # Store the vectors received so far, even if a later batch failed.
        if complete_segments := [segment for segment in segments if segment.has_all_vectors(vectors)]:
            async with job.db.begin_transaction() as session:
                await _store_vectors(session, corpus_id, embedder.collection, complete_segments, vectors)
                if terms_by_id:
                    await execute_sql(
                        session, _UPDATE_TERMS_SQL, [list(terms_by_id), list(terms_by_id.values())]
                    )


async def _store_vectors(
    session: AsyncSession,
    corpus_id: str,
    collection: VectorCollection,
    segments: list[EmbeddableSegment],
    vectors: VectorsByDigest,
) -> None:
    layout = await lock_layout(session, corpus_id)
    # A segment that was hidden or deleted meanwhile has no `missing_vectors` row, so its vectors are discarded.
    rows = await execute_sql(
        session, _CLAIM_MISSING_SQL, [[segment.id for segment in segments], collection.id]
    )
    claimed_ids = {segment_id for (segment_id,) in rows}
    claimed_segments = [segment for segment in segments if segment.id in claimed_ids]
    embedded_segments = await insert_vectors(session, collection, corpus_id, claimed_segments, vectors)
    if embedded_segments and collection.id == layout.live.id:
        await record_change(session, corpus_id, filled_ids=(segment.id for segment in embedded_segments))


def _extract_terms(rows: Sequence[TupleRow]) -> dict[int, str]:
    return {segment_id: extract_segment_terms(context, text) for segment_id, _, text, context, _ in rows}
