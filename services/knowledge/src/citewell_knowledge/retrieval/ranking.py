"""Runs the keyword and vector lanes over a set of corpora and fuses their candidates. It reads no segment text."""

import asyncio
import time
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import psycopg
from pydantic import Field

from citewell_common.context import AppContext
from citewell_common.db.database import OUTAGE_ERRORS
from citewell_common.settings import Settings
from citewell_contracts.gateway.inference import LocalModelNotReady
from citewell_contracts.knowledge.search import Fusion, Lane, LaneState, SearchMode
from citewell_contracts.problems import DeadlineExceeded, Problem, Unavailable
from citewell_knowledge.index.backend import NO_SEGMENT_IDS, CorpusSearcher, Neighbors, SegmentIds
from citewell_knowledge.index.registry import create_search_backend
from citewell_knowledge.index.targets import SearchTarget
from citewell_knowledge.retrieval.expansion import SynonymGroup
from citewell_knowledge.retrieval.fusion import DEFAULT_RRF_K, fuse_signals
from citewell_knowledge.retrieval.keyword_lane import KeywordLane
from citewell_knowledge.retrieval.query_embedding import QueryEmbedder, QueryEmbedding
from citewell_knowledge.retrieval.searchers import SearcherGroup
from citewell_knowledge.retrieval.signals import VectorSignals

ResultT = TypeVar("ResultT")

# The vector lane ranks child segments, and several can belong to one hit.
_CHILDREN_PER_HIT = 3
SKIPPED_LANE = Lane(state=LaneState.SKIPPED)
_STALE_DETAIL = (
    "Some segments have no vectors yet. They are embedded as soon as the embedding model responds."
)


class RetrievalSettings(Settings):
    # The timeout of the keyword and vector lanes. A search continues without a lane that exceeds it.
    lane_seconds: float = Field(default=10, gt=0)
    rerank_seconds: float = Field(default=15, gt=0)
    # The minimum number of candidates that each lane retrieves.
    lane_candidates: int = Field(default=50, ge=1, le=1000)
    rrf_k: int = Field(default=DEFAULT_RRF_K, ge=0, le=1000)


@dataclass(frozen=True)
class Query:
    text: str
    top_k: int = 10
    mode: SearchMode = "hybrid"
    min_relevance: float = 0.5
    fusion: Fusion = "score"
    rerank_instance_id: str | None = None
    # Scales the keyword lane's part of the fusion score, but not of the evidence.
    keyword_weight: float = 1
    is_memory_search: bool = False
    synonyms: Sequence[SynonymGroup] = ()
    # Embeds the query after the keyword lane has corrected and expanded it, instead of in parallel.
    embeds_rewritten_text: bool = False


class Candidate(NamedTuple):
    segment_id: int
    relevance: float
    fusion_score: float
    # NaN and -1 if the segment has no vectors.
    similarity: float
    nearest_child_index: int


@dataclass(frozen=True)
class Ranking:
    candidates: list[Candidate]
    keyword_lane: Lane
    vector_lane: Lane
    # None if the keyword lane did not run.
    keyword_query: KeywordLane | None
    # True if a write committed between the two lanes, so that they saw different segments.
    is_inconsistent: bool
    # As in `CorpusSearcher`.
    has_lost_candidates: bool


class _KeywordResult(NamedTuple):
    """The keyword lane's output. `top_ids` has one element per target."""

    lane: KeywordLane | None
    top_ids: list[SegmentIds]


_VectorResult = tuple[Neighbors, QueryEmbedding]


async def run_lane(
    operation: Awaitable[ResultT], timeout_seconds: float, started_at: float
) -> tuple[ResultT | None, Lane, str | None]:
    """Await `operation` until `timeout_seconds` after `started_at`, which is a `time.perf_counter` value.

    Return its result (None on failure), the lane's status, and the code of the `Problem` that made it DOWN.
    """
    result, state, detail, error_code = None, LaneState.OK, None, None
    try:
        async with asyncio.timeout(timeout_seconds - (time.perf_counter() - started_at)):
            result = await operation
    except (TimeoutError, DeadlineExceeded):
        state, detail = LaneState.TIMEOUT, f"No result within {timeout_seconds:g} seconds."
    except Problem as problem:
        state, detail, error_code = LaneState.DOWN, f"{problem.code}: {problem.detail}", problem.code
    except OUTAGE_ERRORS:
        state, detail = LaneState.DOWN, "The database cannot be reached."
    milliseconds = round((time.perf_counter() - started_at) * 1000, 2)
    return result, Lane(state=state, milliseconds=milliseconds, detail=detail), error_code


class Ranker:
    """Ranks candidates for one query."""

    def __init__(self, app: AppContext, embedder: QueryEmbedder, query: Query) -> None:
        self._app, self._embedder, self._query = app, embedder, query
        self._settings = app.get_settings(RetrievalSettings)
        self._timeout_seconds = self._settings.lane_seconds
        self._missing_collection_ids: set[str] = set()

    async def rank_candidates(self, targets: Sequence[SearchTarget], limit: int) -> Ranking:
        """Rank enough candidates from `targets` for `limit` hits."""
        targets = [
            target for target in targets if target.allowed_source_ids is None or target.allowed_source_ids
        ]
        corpora = [target.corpus for target in targets]
        mode, started_at = self._query.mode, time.perf_counter()
        backend = self._app.get_singleton(create_search_backend)
        searchers = SearcherGroup(
            [backend.open_searcher(target, needs_vectors=mode != "keyword") for target in targets],
            backend.is_remote,
        )
        if mode != "keyword" and not self._query.embeds_rewritten_text:
            await self._embedder.start_embedding(corpora, self._query.text)
        keyword_result, keyword_lane = None, SKIPPED_LANE
        if mode != "vector":
            keyword_result, keyword_lane, _ = await run_lane(
                self._search_keywords(searchers, max(self._settings.lane_candidates, limit)),
                self._timeout_seconds,
                started_at,
            )
        if keyword_result is None:
            keyword_result = _KeywordResult(None, [NO_SEGMENT_IDS] * len(targets))
            # The keyword lane may have used up the timeout, so restart it for the vector lane.
            started_at = time.perf_counter()
        vector_results, vector_lane = None, SKIPPED_LANE
        if mode != "keyword":
            if self._query.embeds_rewritten_text:
                text = keyword_result.lane.rewrite_query() if keyword_result.lane else self._query.text
                await self._embedder.start_embedding(corpora, text)
            child_limit = max(self._settings.lane_candidates, _CHILDREN_PER_HIT * limit)
            vector_results, vector_lane, error_code = await run_lane(
                self._search_vectors(targets, searchers, keyword_result, child_limit),
                self._timeout_seconds,
                started_at,
            )
            is_stale = any(corpus.vectors_stale for corpus in corpora)
            if is_stale and (vector_results is not None or error_code == LocalModelNotReady.code):
                vector_lane.state, vector_lane.detail = LaneState.STALE, _STALE_DETAIL
        for lane in (keyword_lane, vector_lane):
            if lane.state is LaneState.OK and searchers.stale_detail:
                lane.state, lane.detail = LaneState.STALE, searchers.stale_detail
        return Ranking(
            await self._fuse_results(keyword_result, vector_results or []),
            keyword_lane,
            vector_lane,
            keyword_result.lane,
            bool(keyword_result.lane and keyword_result.lane.has_unknown_ids),
            any(searcher.has_lost_candidates for searcher in searchers.searchers),
        )

    async def _search_keywords(self, searchers: SearcherGroup, limit: int) -> _KeywordResult:
        if not searchers.searchers:
            return _KeywordResult(None, [])
        lane = await KeywordLane.analyze_query(self._query.text, searchers, self._query.synonyms)
        return _KeywordResult(lane, await lane.find_top_segments(limit))

    async def _search_vectors(
        self,
        targets: Sequence[SearchTarget],
        searchers: SearcherGroup,
        keyword_result: _KeywordResult,
        limit: int,
    ) -> list[_VectorResult]:
        """Find the nearest segments of each target, and the vectors of its keyword candidates."""
        previously_missing_ids = set(self._missing_collection_ids)

        async def search_target(
            target: SearchTarget, searcher: CorpusSearcher, keyword_ids: SegmentIds
        ) -> _VectorResult:
            embedding = await self._embedder.wait_for_embedding(target.corpus)
            try:
                neighbors = await searcher.find_nearest(embedding.vector, limit, keyword_ids)
            except psycopg.errors.UndefinedTable:
                # The first time, the corpus may have switched collections. The second time, the table is lost.
                if target.corpus.collection_id in previously_missing_ids:
                    raise Unavailable(
                        f"The vector table of corpus {target.corpus.id} is missing. Rebuild the index."
                    ) from None
                self._missing_collection_ids.add(target.corpus.collection_id)
                raise
            return neighbors, embedding

        segment_counts = keyword_result.lane.segment_counts if keyword_result.lane else [None] * len(targets)
        searches = [
            search_target(target, searcher, keyword_ids)
            for target, searcher, keyword_ids, segment_count in zip(
                targets, searchers.searchers, keyword_result.top_ids, segment_counts, strict=True
            )
            if target.corpus.space and segment_count != 0
        ]
        return [await searches[0]] if len(searches) == 1 else await asyncio.gather(*searches)

    async def _fuse_results(
        self, keyword_result: _KeywordResult, vector_results: list[_VectorResult]
    ) -> list[Candidate]:
        vector_ids = (neighbors.ids for neighbors, _ in vector_results)
        segment_ids = np.unique(np.concatenate([NO_SEGMENT_IDS, *keyword_result.top_ids, *vector_ids]))
        if not len(segment_ids):
            return []
        child_indices = np.full(len(segment_ids), -1)
        similarity = np.full(len(segment_ids), np.nan, np.float32)
        vectors = None
        # Vectors are comparable with each other only within one vector space.
        if vector_results and all(embedding is vector_results[0][1] for _, embedding in vector_results):
            vectors = np.zeros((len(segment_ids), len(vector_results[0][1].vector)), np.float32)
        personal_score = None
        for neighbors, (query_vector, calibration) in vector_results:
            if self._query.is_memory_search:
                personal_score = calibration.personal_classifier.score_query(query_vector)
            positions = segment_ids.searchsorted(neighbors.ids)
            child_indices[positions] = neighbors.child_indices
            similarity[positions] = calibration.to_similarity(
                np.einsum("ij,j->i", neighbors.vectors, query_vector)
            )
            if vectors is not None:
                vectors[positions] = neighbors.vectors * calibration.span**-0.5
        order, relevance, fusion_scores = fuse_signals(
            await keyword_result.lane.compute_signals(segment_ids) if keyword_result.lane else None,
            VectorSignals(similarity, vectors, personal_score) if vector_results else None,
            self._query.fusion,
            self._query.keyword_weight,
            self._settings.rrf_k,
        )
        columns = (
            segment_ids[order].tolist(),
            relevance.round(6).tolist(),
            fusion_scores.tolist(),
            similarity[order].tolist(),
            child_indices[order].tolist(),
        )
        return list(map(Candidate, *columns))
