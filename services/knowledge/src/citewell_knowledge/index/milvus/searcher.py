"""Searches one corpus's copy in Milvus. Its candidates are read from PostgreSQL and scored in small indexes.

Sources that changed after the copy was written are excluded in Milvus, and are candidates as a whole.
"""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
from psycopg.rows import TupleRow

from citewell_common.db.database import Database
from citewell_knowledge.index.backend import NO_SEGMENT_IDS, KeywordScores, Neighbors, Scores, SegmentIds
from citewell_knowledge.index.codecs import Vectors, format_array_literal
from citewell_knowledge.index.keyword_query import TermQuery, TermStatistics, TermWeights
from citewell_knowledge.index.local.keyword_index import SELECT_TERM_ROWS_SQL, KeywordIndex
from citewell_knowledge.index.local.keyword_search import KeywordSearch
from citewell_knowledge.index.local.vector_index import VectorIndex, format_select_vectors_sql
from citewell_knowledge.index.milvus import encoding
from citewell_knowledge.index.milvus.repository import Changes, CopyState
from citewell_knowledge.index.milvus.store import (
    TERMS_COLLECTION,
    MilvusStore,
    format_membership,
    get_vectors_collection,
)
from citewell_knowledge.index.targets import SearchTarget
from citewell_knowledge.index.terms import Definition

# Milvus ranks by approximate scores, so it returns this many candidates for each result.
_OVERSAMPLING_FACTOR = 3
# A longer list of allowed sources is split over several requests, because Milvus parses long expressions slowly.
SOURCES_PER_REQUEST = 5000
_MAX_CONCURRENT_REQUESTS = 8
# Counts below the sample size are exact. A query with many terms gets smaller samples.
MAX_SAMPLE_SIZE, _MIN_SAMPLE_SIZE, _MAX_SAMPLED_IDS = 512, 32, 50_000
_SEGMENTS_PER_DEFINITION_KEY = 16
# Of the segments that Milvus finds for a term's hash, this many are checked for the term itself.
_VERIFIED_SEGMENT_COUNT = 4


class MilvusSearcher:
    def __init__(
        self,
        db: Database,
        store: MilvusStore,
        target: SearchTarget,
        state: CopyState,
        pending_changes: Changes,
        stale_detail: str | None = None,
    ) -> None:
        self._db, self._store, self._state, self._pending_changes = db, store, state, pending_changes
        self._corpus, self._allowed_source_ids = target
        self.stale_detail, self.has_lost_candidates = stale_detail, False
        self._pending_search: KeywordSearch | None = None
        self._query = TermQuery({}, {})
        self._mean_length: float | None = None

    async def count_segments(self, terms: Sequence[str]) -> Sequence[int]:
        counts, segment_ids = await self._count_copied_segments(terms)
        # Among hundreds of misspellings, one may have the hash of an indexed term.
        example_ids = [segment_id for ids in segment_ids for segment_id in ids[:_VERIFIED_SEGMENT_COUNT]]
        example_counts = self._build_search(await self._read_term_rows(example_ids)).count_segments(terms)
        pending_counts = (await self._get_pending_search()).count_segments(terms)
        return [
            count * bool(example_count) + pending_count
            for count, example_count, pending_count in zip(
                counts, example_counts, pending_counts, strict=True
            )
        ]

    async def find_definitions(self, keys: Collection[str]) -> set[Definition]:
        terms = map(encoding.get_definition_term, keys)
        queries = [{encoding.get_term_dimension(term): 1.0} for term in terms]
        results = await self._search_ids(TERMS_COLLECTION, queries, _SEGMENTS_PER_DEFINITION_KEY)
        return (await self._load_candidates(np.concatenate([NO_SEGMENT_IDS, *results]))).find_definitions(
            keys
        )

    async def match_terms(self, query: TermQuery) -> TermStatistics:
        self._query = query
        parts = (part for lists in query.alternatives.values() for terms in lists for part in terms)
        terms = list(dict.fromkeys([*query.weights, *parts]))
        (counts, _), (copied_count, copied_length) = await asyncio.gather(
            self._count_copied_segments(terms), self._measure_copied_segments()
        )
        pending_search = await self._get_pending_search()
        pending_count, pending_frequencies = pending_search.match_terms(query)
        total_length = copied_count * copied_length + pending_count * pending_search.scorer.mean_length
        self._mean_length = total_length / max(1, copied_count + pending_count)
        counts_by_term = dict(zip(terms, counts, strict=True))
        frequencies = []
        for term, pending_frequency in zip(query.weights, pending_frequencies, strict=True):
            # An upper bound, since one segment may match several alternatives, or only part of one.
            alternatives = query.alternatives.get(term, ())
            count = counts_by_term[term] + sum(
                min(map(counts_by_term.__getitem__, terms)) for terms in alternatives
            )
            frequencies.append(min(count, copied_count) + pending_frequency)
        return TermStatistics(copied_count + pending_count, frequencies)

    async def find_top_segments(self, weights: TermWeights, limit: int) -> tuple[SegmentIds, Scores]:
        terms, vector = list(self._query.weights), encoding.SparseVector()
        for index, weight in zip(weights.order, weights.ranking_weights, strict=True):
            for alternative in ([terms[index]], *self._query.alternatives.get(terms[index], ())):
                for dimension in map(encoding.get_term_dimension, alternative):
                    vector[dimension] = vector.get(dimension, 0) + weight / len(alternative)
        results = await self._search_ids(
            TERMS_COLLECTION, [vector] if vector else [], _OVERSAMPLING_FACTOR * limit
        )
        search = await self._load_candidates(candidate_ids := np.concatenate([NO_SEGMENT_IDS, *results]))
        self._check_candidates(candidate_ids, search.index.slots.segment_ids)
        return search.find_top_segments(weights, limit)

    async def score_segments(self, weights: TermWeights, segment_ids: SegmentIds) -> KeywordScores:
        search = self._build_search(await self._read_term_rows(segment_ids.tolist()))
        search.match_terms(self._query)
        return search.score_segments(weights, segment_ids)

    async def find_nearest(self, query: Vectors, limit: int, extra_ids: SegmentIds) -> Neighbors:
        candidate_ids = NO_SEGMENT_IDS
        if self._state.dimensions == len(query):
            collection = get_vectors_collection(len(query))
            (candidate_ids,) = await self._search_ids(
                collection, [query.tolist()], _OVERSAMPLING_FACTOR * limit
            )
        statement = format_select_vectors_sql(self._corpus.collection_id)
        segment_ids = {*candidate_ids.tolist(), *extra_ids.tolist(), *self._pending_changes.filled_ids}
        rows = await self._read_rows(f"{statement} AND passage_id = ANY(%s::bigint[])", segment_ids)
        pending_source_ids = self._pending_changes.source_ids
        rows = [row for row in rows if row[1] not in pending_source_ids]
        rows += await self._read_rows(f"{statement} AND source_id = ANY(%s::text[])", pending_source_ids)
        index = VectorIndex.create_empty(len(query)).append_rows(rows)
        self._check_candidates(candidate_ids, index.slots.segment_ids)
        return index.find_nearest(query, limit, self._allowed_source_ids, extra_ids)

    def _check_candidates(self, proposed_ids: SegmentIds, live_ids: SegmentIds) -> None:
        if not self.stale_detail and not np.isin(proposed_ids, live_ids).all():
            self.has_lost_candidates = True

    @cached_property
    def _expressions(self) -> list[str]:
        """Filter expressions whose union matches the visible rows of the sources without pending changes."""
        copy, pending_source_ids = f"copy_key == {self._state.copy_key:d}", self._pending_changes.source_ids
        if self._allowed_source_ids is None:
            if not pending_source_ids:
                return [copy]
            keys = list(map(encoding.hash_text, pending_source_ids))
            return [f"{copy} and {format_membership('source_key', keys, is_negated=True)}"]
        keys = list(map(encoding.hash_text, set(self._allowed_source_ids) - pending_source_ids))
        return [
            f"{copy} and {format_membership('source_key', keys[start : start + SOURCES_PER_REQUEST])}"
            for start in range(0, len(keys), SOURCES_PER_REQUEST)
        ]

    async def _search_rows(
        self, collection: str, queries: Sequence[Any], limit: int, output_fields: Sequence[str] = ()
    ) -> list[list[Any]]:
        """Return, for each of `_expressions`, the hits of each of `queries`."""
        results: list[list[Any]] = []
        for start in range(0, len(self._expressions), _MAX_CONCURRENT_REQUESTS):
            results += await asyncio.gather(
                *(
                    self._store.search_rows(collection, queries, expression, limit, output_fields)
                    for expression in self._expressions[start : start + _MAX_CONCURRENT_REQUESTS]
                )
            )
        return results

    async def _search_ids(self, collection: str, queries: Sequence[Any], limit: int) -> list[SegmentIds]:
        """Return the segment ids of the `limit` best visible rows for each of `queries`, best first."""
        results, segment_ids = await self._search_rows(collection, queries, limit), []
        for index in range(len(queries)):
            row_ids = [row_id for result in results for row_id in result[index].ids]
            scores = np.array([score for result in results for score in result[index].distances])
            order = np.argsort(-scores, kind="stable")[:limit]
            segment_ids.append(encoding.to_segment_ids(self._state.copy_key, row_ids)[order])
        return segment_ids

    async def _count_copied_segments(self, terms: Sequence[str]) -> tuple[list[int], list[list[int]]]:
        """Return the number of visible rows that have each of `terms`, and some of their segment ids."""
        limit = min(MAX_SAMPLE_SIZE, max(_MIN_SAMPLE_SIZE, _MAX_SAMPLED_IDS // max(1, len(terms))))
        dimensions = list(map(encoding.get_term_dimension, terms))
        results = await self._search_ids(
            TERMS_COLLECTION, [{dimension: 1.0} for dimension in dimensions], limit
        )
        counts = list(map(len, results))
        frequent_indices = [index for index, count in enumerate(counts) if count == limit]
        queries = [{dimensions[index] + 1: 1.0} for index in frequent_indices]
        samples = await self._search_ids(TERMS_COLLECTION, queries, limit)
        for index, sample_ids in zip(frequent_indices, samples, strict=True):
            counts[index] = max(limit, encoding.estimate_count(sample_ids, limit, encoding.SAMPLED_FRACTION))
        return counts, [segment_ids.tolist() for segment_ids in results]

    async def _measure_copied_segments(self) -> tuple[int, float]:
        """Return the number of visible rows and their mean term count."""
        queries = [{encoding.ALL_SEGMENTS_DIMENSION: 1.0}]
        results = await self._search_rows(TERMS_COLLECTION, queries, MAX_SAMPLE_SIZE, ["length"])
        hits = sorted((hit for (hits,) in results for hit in hits), key=lambda hit: -hit["distance"])
        hits = hits[:MAX_SAMPLE_SIZE]
        segment_ids = encoding.to_segment_ids(self._state.copy_key, [hit["id"] for hit in hits])
        count = max(len(hits), encoding.estimate_count(segment_ids, MAX_SAMPLE_SIZE, 1))
        return count, fmean(hit["entity"]["length"] for hit in hits) if hits else 0

    async def _load_candidates(self, segment_ids: SegmentIds) -> KeywordSearch:
        """Return a search of `segment_ids` and the segments of the sources with pending changes."""
        rows = await self._read_term_rows(segment_ids.tolist())
        # A copy, because an index caches its scorer, whose `mean_length` this search overrides.
        index = replace((await self._get_pending_search()).index).append_rows(
            [row for row in rows if row[1] not in self._pending_changes.source_ids]
        )
        search = KeywordSearch(index, self._allowed_source_ids, self._mean_length)
        search.match_terms(self._query)
        return search

    def _build_search(self, rows: Sequence[TupleRow]) -> KeywordSearch:
        return KeywordSearch(KeywordIndex().append_rows(rows), self._allowed_source_ids, self._mean_length)

    async def _read_term_rows(self, segment_ids: Collection[int]) -> list[TupleRow]:
        return await self._read_rows(f"{SELECT_TERM_ROWS_SQL} AND id = ANY(%s::bigint[])", segment_ids)

    async def _get_pending_search(self) -> KeywordSearch:
        """Return a search of the sources with pending changes. They are read and indexed once."""
        if self._pending_search is None:
            statement = f"{SELECT_TERM_ROWS_SQL} AND source_id = ANY(%s::text[])"
            rows = await self._read_rows(statement, self._pending_changes.source_ids)
            self._pending_search = KeywordSearch(KeywordIndex().append_rows(rows), self._allowed_source_ids)
        return self._pending_search

    async def _read_rows(self, statement: str, ids: Collection[int] | Collection[str]) -> list[TupleRow]:
        parameters = (self._corpus.id, format_array_literal(ids))
        return await self._db.fetch_rows(statement, parameters, binary=True) if ids else []
