"""Nearest-neighbor search in PostgreSQL, by HNSW index or exact scan, for vectors that are not in memory."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from citewell_common.db.database import Database
from citewell_knowledge.index.backend import Neighbors, SegmentIds
from citewell_knowledge.index.codecs import (
    Halfvec,
    Vectors,
    decode_halfvecs,
    format_array_literal,
    get_halfvec_dtype,
)
from citewell_knowledge.index.layout import get_vector_table_name
from citewell_knowledge.index.local.hnsw import MAX_HNSW_DIMENSIONS
from citewell_knowledge.index.targets import CorpusState, SearchTarget

# Up to this many visible segments, an exact scan costs about as much as an HNSW search.
_MAX_EXACT_SCAN_SEGMENTS = 2000
# If a filter allows at most this fraction of the segments, an HNSW search mostly visits rows that it must skip.
_MAX_EXACT_SCAN_FRACTION = 0.04
# Candidates per result that a binary-quantized search fetches for rescoring.
_OVERSAMPLING_FACTOR = 8

# This subquery becomes an InitPlan, which runs before the scan. Its settings last until the statement ends.
_HNSW_SETTINGS_SQL = """(SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true)
    || set_config('hnsw.ef_search', '400', true)
    || set_config('hnsw.max_scan_tuples', '50000', true)
    || set_config('hnsw.scan_mem_multiplier', '8', true)) IS NOT NULL"""
_DISTANCE_SQL = "embedding <#> %(query)b::halfvec"


class SegmentCounts(NamedTuple):
    """The number of a corpus's segments that a search may return, and of all its live segments."""

    visible: int
    live: int


async def find_nearest_in_database(
    db: Database,
    target: SearchTarget,
    query: Vectors,
    limit: int,
    counts: SegmentCounts | None,
    extra_ids: SegmentIds,
) -> Neighbors:
    """Search with the HNSW index if `counts` favors it. Scan exactly otherwise, or if it finds too few rows."""
    corpus, allowed_source_ids = target
    parameters = {
        "query": Halfvec(query),
        "corpus_id": corpus.id,
        "source_ids": None if allowed_source_ids is None else format_array_literal(allowed_source_ids),
        "extra_ids": format_array_literal(extra_ids.tolist()),
    }
    is_selective = counts is not None and counts.visible <= max(
        _MAX_EXACT_SCAN_SEGMENTS, _MAX_EXACT_SCAN_FRACTION * counts.live
    )
    is_exact = is_selective or not corpus.has_hnsw_index
    options = (corpus.collection_id, len(query), allowed_source_ids is not None, limit)
    ((match_count, packed),) = await db.fetch_rows(
        _build_search_sql(*options, is_exact), parameters, binary=True
    )
    if match_count < limit and not is_exact:
        ((match_count, packed),) = await db.fetch_rows(
            _build_search_sql(*options, True), parameters, binary=True
        )
    records = np.frombuffer(packed or b"", _get_record_dtype(len(query)))
    return Neighbors(
        records["segment_id"].astype(np.int64),
        records["child_index"].astype(np.int64),
        records["embedding"]["values"].astype(np.float32),
    )


async def sample_source_vectors(
    db: Database, corpus: CorpusState, source_id: str, max_samples: int
) -> tuple[int, Vectors]:
    """Return the child segment count of `source_id`, and up to `max_samples` evenly spaced vectors."""
    statement = f"""
        SELECT total, halfvec_send(embedding) FROM (
            SELECT embedding, row_number() OVER (ORDER BY passage_id, child) - 1 AS ordinal, count(*) OVER () AS total
            FROM {get_vector_table_name(corpus.collection_id)} WHERE corpus_id = %s AND source_id = %s
        ) AS children WHERE mod(ordinal, (total + {max_samples - 1}) / {max_samples}) = 0"""
    rows = await db.fetch_rows(statement, (corpus.id, source_id), binary=True)
    return rows[0][0] if rows else 0, decode_halfvecs([vector for _, vector in rows], corpus.dimensions or 0)


@cache
def _get_record_dtype(dimensions: int) -> np.dtype[np.void]:
    """Return the layout of the records that the search statement concatenates."""
    return np.dtype(
        [("segment_id", ">i8"), ("child_index", ">i2"), ("embedding", get_halfvec_dtype(dimensions))]
    )


@lru_cache(maxsize=1024)
def _build_search_sql(
    collection_id: str, dimensions: int, is_filtered: bool, limit: int, is_exact: bool
) -> str:
    """Build a statement that returns one row: the match count, and a binary record for each segment."""
    table = get_vector_table_name(collection_id)
    if is_exact:
        source_filter = "AND source_id = ANY(%(source_ids)s::text[])" if is_filtered else ""
        candidates = f"{table} WHERE corpus_id = %(corpus_id)s {source_filter}"
        # Adding zero prevents the planner from using the HNSW index.
        candidates += f" ORDER BY ({_DISTANCE_SQL}) + 0, passage_id"
    else:
        # `IS TRUE` makes each condition a filter on the HNSW scan, rather than a join or a scan of another index.
        source_filter = (
            "AND (source_id IN (SELECT unnest(%(source_ids)s::text[]))) IS TRUE" if is_filtered else ""
        )
        candidates = (
            f"{table} WHERE {_HNSW_SETTINGS_SQL} AND (corpus_id = %(corpus_id)s) IS TRUE {source_filter}"
        )
        if dimensions > MAX_HNSW_DIMENSIONS:
            candidates = f"""(SELECT passage_id, embedding FROM {candidates}
                ORDER BY binary_quantize(embedding)::bit({dimensions}) <~> binary_quantize(%(query)b::halfvec)
                LIMIT {limit * _OVERSAMPLING_FACTOR}) AS shortlist"""
        candidates += f" ORDER BY {_DISTANCE_SQL}"
    return f"""
        WITH nearest AS MATERIALIZED (SELECT ARRAY(SELECT passage_id FROM {candidates} LIMIT {limit}) AS ids)
        SELECT (SELECT cardinality(ids) FROM nearest),
            string_agg(int8send(segment.id) || int2send(best.child) || halfvec_send(best.embedding), '')
        FROM (SELECT DISTINCT unnest(ids || %(extra_ids)s::bigint[]) AS id FROM nearest) AS segment,
            LATERAL (
                SELECT child, embedding FROM {table} WHERE passage_id = segment.id
                ORDER BY ({_DISTANCE_SQL}) + 0, child LIMIT 1
            ) AS best"""
