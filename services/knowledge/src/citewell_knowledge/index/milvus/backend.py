"""Chooses how each corpus is searched, from the state of its copy in Milvus."""

import time
from collections.abc import Collection, Sequence

from citewell_common.context import AppContext
from citewell_knowledge.index.backend import CorpusSearcher, KeywordScores, Neighbors, Scores, SegmentIds
from citewell_knowledge.index.codecs import Vectors, format_array_literal
from citewell_knowledge.index.keyword_query import TermQuery, TermStatistics, TermWeights
from citewell_knowledge.index.local.backend import LocalBackend
from citewell_knowledge.index.milvus import repository
from citewell_knowledge.index.milvus.repository import Changes
from citewell_knowledge.index.milvus.searcher import MilvusSearcher
from citewell_knowledge.index.milvus.store import MilvusSettings, MilvusStore, MilvusUnavailable
from citewell_knowledge.index.targets import SearchTarget
from citewell_knowledge.index.terms import Definition

# A search reads up to this many segments that Milvus still lacks from PostgreSQL. With more, it is stale.
MAX_PENDING_SEGMENTS = 2000
_SIZE_CACHE_SECONDS = 60
_MAX_CACHED_SIZES = 10_000
_STALE_DETAIL = "Milvus does not have all of the recent changes yet. A Knowledge worker is copying them."
_COUNT_SEGMENTS_SQL = "SELECT count(*) FROM (SELECT FROM passage WHERE corpus_id = %s {} LIMIT %s) counted"
_IS_COPIED_SQL = f"SELECT {repository.COPIED_KINDS_SQL} FROM corpus WHERE id = %s"


class MilvusBackend:
    is_remote = True

    def __init__(self, app: AppContext) -> None:
        self._db, self._store, self._local_backend = app.db, app.get_singleton(MilvusStore), LocalBackend(app)
        self._max_local_segments = app.get_settings(MilvusSettings).milvus_max_local_segments
        # For each corpus without a complete copy: until when the entry is valid, and whether it is served locally.
        self._local_decisions: dict[str, tuple[float, bool]] = {}

    def open_searcher(self, target: SearchTarget, *, needs_vectors: bool) -> CorpusSearcher:
        return _DeferredSearcher(self, target, needs_vectors)

    async def select_searcher(self, target: SearchTarget, needs_vectors: bool) -> CorpusSearcher:
        corpus, changes = target.corpus, None
        state = await repository.read_state(self._db, corpus.id)
        if state and state.scan_cursor is None:
            if await repository.is_copy_intact(self._db, self._store, state):
                changes = await repository.read_changes(
                    self._db, corpus.id, state.synced_number, corpus.change_number, MAX_PENDING_SEGMENTS
                )
            else:
                await repository.request_verification(self._db, state)
        if changes is None and await self._is_served_locally(corpus.id):
            return self._local_backend.open_searcher(target, needs_vectors=needs_vectors)
        if state is None:
            raise MilvusUnavailable(
                "The knowledge base is not in Milvus yet. A Knowledge worker will copy it."
            )
        self._local_backend.release_corpus(corpus)
        if (
            changes
            and changes.last_number >= corpus.change_number
            and await self._is_small(corpus.id, changes)
        ):
            return MilvusSearcher(self._db, self._store, target, state, changes)
        no_changes = Changes(state.synced_number, set(), set())
        return MilvusSearcher(self._db, self._store, target, state, no_changes, _STALE_DETAIL)

    async def _is_small(self, corpus_id: str, changes: Changes) -> bool:
        segment_count = len(changes.filled_ids)
        if changes.source_ids:
            statement = _COUNT_SEGMENTS_SQL.format("AND source_id = ANY(%s::text[]) AND live")
            parameters = (corpus_id, format_array_literal(changes.source_ids), MAX_PENDING_SEGMENTS + 1)
            segment_count += (await self._db.fetch_rows(statement, parameters))[0][0]
        return segment_count <= MAX_PENDING_SEGMENTS

    async def _is_served_locally(self, corpus_id: str) -> bool:
        expires_at, is_local = self._local_decisions.get(corpus_id, (0, False))
        if expires_at < time.monotonic():
            limit = self._max_local_segments
            ((segment_count,),) = await self._db.fetch_rows(
                _COUNT_SEGMENTS_SQL.format(""), (corpus_id, limit + 1)
            )
            is_local = segment_count <= limit or await self._db.fetch_rows(_IS_COPIED_SQL, [corpus_id]) != [
                (True,)
            ]
            if len(self._local_decisions) >= _MAX_CACHED_SIZES:
                self._local_decisions.clear()
            self._local_decisions[corpus_id] = time.monotonic() + _SIZE_CACHE_SECONDS, is_local
        return is_local


class _DeferredSearcher:
    """Selects its searcher on first use, so that a failure is reported by the lane that needed it."""

    def __init__(self, backend: MilvusBackend, target: SearchTarget, needs_vectors: bool) -> None:
        self._backend, self._target, self._needs_vectors = backend, target, needs_vectors
        self._searcher: CorpusSearcher | None = None

    @property
    def stale_detail(self) -> str | None:
        return self._searcher.stale_detail if self._searcher else None

    @property
    def has_lost_candidates(self) -> bool:
        return self._searcher is not None and self._searcher.has_lost_candidates

    async def count_segments(self, terms: Sequence[str]) -> Sequence[int]:
        return await (await self._get_searcher()).count_segments(terms)

    async def find_definitions(self, keys: Collection[str]) -> set[Definition]:
        return await (await self._get_searcher()).find_definitions(keys)

    async def match_terms(self, query: TermQuery) -> TermStatistics:
        return await (await self._get_searcher()).match_terms(query)

    async def find_top_segments(self, weights: TermWeights, limit: int) -> tuple[SegmentIds, Scores]:
        return await (await self._get_searcher()).find_top_segments(weights, limit)

    async def score_segments(self, weights: TermWeights, segment_ids: SegmentIds) -> KeywordScores:
        return await (await self._get_searcher()).score_segments(weights, segment_ids)

    async def find_nearest(self, query: Vectors, limit: int, extra_ids: SegmentIds) -> Neighbors:
        return await (await self._get_searcher()).find_nearest(query, limit, extra_ids)

    async def _get_searcher(self) -> CorpusSearcher:
        if self._searcher is None:
            self._searcher = await self._backend.select_searcher(self._target, self._needs_vectors)
        return self._searcher
