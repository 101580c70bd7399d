"""The default search backend: indexes in process memory, and pgvector for vectors that are not in memory."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress

from citewell_common.context import AppContext
from citewell_knowledge.index.backend import KeywordScores, Neighbors, Scores, SegmentIds
from citewell_knowledge.index.codecs import Vectors
from citewell_knowledge.index.keyword_query import TermQuery, TermStatistics, TermWeights
from citewell_knowledge.index.local.caches import KeywordCache, VectorCache
from citewell_knowledge.index.local.keyword_search import KeywordSearch
from citewell_knowledge.index.local.pgvector_search import SegmentCounts, find_nearest_in_database
from citewell_knowledge.index.targets import CorpusState, SearchTarget
from citewell_knowledge.index.terms import Definition

_COUNTS_TIMEOUT_SECONDS = 3


class LocalSearcher:
    stale_detail: str | None = None
    has_lost_candidates = False

    def __init__(self, app: AppContext, target: SearchTarget) -> None:
        self._app, self._target = app, target
        self._keyword_search: KeywordSearch | None = None

    async def count_segments(self, terms: Sequence[str]) -> Sequence[int]:
        return (await self._load_keyword_search()).count_segments(terms)

    async def find_definitions(self, keys: Collection[str]) -> set[Definition]:
        return (await self._load_keyword_search()).find_definitions(keys)

    async def match_terms(self, query: TermQuery) -> TermStatistics:
        return (await self._load_keyword_search()).match_terms(query)

    async def find_top_segments(self, weights: TermWeights, limit: int) -> tuple[SegmentIds, Scores]:
        return (await self._load_keyword_search()).find_top_segments(weights, limit)

    async def score_segments(self, weights: TermWeights, segment_ids: SegmentIds) -> KeywordScores:
        return (await self._load_keyword_search()).score_segments(weights, segment_ids)

    async def find_nearest(self, query: Vectors, limit: int, extra_ids: SegmentIds) -> Neighbors:
        corpus, allowed_source_ids = self._target
        if (cache := self._app.get_singleton(VectorCache)).try_admit(corpus):
            return (await cache.load_index(corpus)).find_nearest(query, limit, allowed_source_ids, extra_ids)
        counts = None
        # The counts only choose between an exact scan and the HNSW index, so they are not worth a long wait.
        with suppress(TimeoutError):
            async with asyncio.timeout(_COUNTS_TIMEOUT_SECONDS):
                search = await self._load_keyword_search()
                counts = SegmentCounts(search.scorer.visible_count, search.index.slots.live_count)
        return await find_nearest_in_database(self._app.db, self._target, query, limit, counts, extra_ids)

    async def _load_keyword_search(self) -> KeywordSearch:
        if self._keyword_search is None:
            index = await self._app.get_singleton(KeywordCache).load_index(self._target.corpus)
            self._keyword_search = KeywordSearch(index, self._target.allowed_source_ids)
        return self._keyword_search


class LocalBackend:
    is_remote = False

    def __init__(self, app: AppContext) -> None:
        self._app = app
        self._keyword_cache, self._vector_cache = (
            app.get_singleton(KeywordCache),
            app.get_singleton(VectorCache),
        )

    def open_searcher(self, target: SearchTarget, *, needs_vectors: bool) -> LocalSearcher:
        self._keyword_cache.prefetch_index(target.corpus)
        if needs_vectors and target.corpus.space and self._vector_cache.try_admit(target.corpus):
            self._vector_cache.prefetch_index(target.corpus)
        return LocalSearcher(self._app, target)

    def release_corpus(self, corpus: CorpusState) -> None:
        """Free the memory of the indexes of `corpus`, which another backend now serves."""
        self._keyword_cache.discard_index(corpus)
        self._vector_cache.discard_index(corpus)
