"""The search pipeline: rank candidates, read their segments, rerank, and apply the relevance threshold."""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

import psycopg

from citewell_common.context import AppContext
from citewell_common.db.database import Database
from citewell_contracts.access import Caller
from citewell_contracts.knowledge.search import Lanes, LaneState, SearchIncomplete
from citewell_knowledge.index.targets import SearchTarget, read_corpus_states
from citewell_knowledge.retrieval.hits import Hit, read_live_hits
from citewell_knowledge.retrieval.keyword_lane import KeywordLane
from citewell_knowledge.retrieval.query_embedding import QueryEmbedder
from citewell_knowledge.retrieval.ranking import (
    SKIPPED_LANE,
    Query,
    Ranker,
    Ranking,
    RetrievalSettings,
    run_lane,
)
from citewell_knowledge.retrieval.reranking import RERANK_DEPTH, rerank_hits

__all__ = ["Query", "RetrievalResult", "SearchScope", "search_corpora", "search_segments"]

_MAX_ATTEMPTS = 5
_COMPLETE_LANE_STATES = (LaneState.OK, LaneState.SKIPPED)


@dataclass(frozen=True)
class RetrievalResult:
    hits: list[Hit]
    lanes: Lanes
    keyword_query: KeywordLane | None = None

    @property
    def partial(self) -> bool:
        return any(lane.state not in _COMPLETE_LANE_STATES for _, lane in self.lanes)


class SearchScope(Protocol):
    """The segments that one caller may search. Both methods are called again on each retry."""

    async def load_targets(self) -> Sequence[SearchTarget]:
        """Return the current state of each corpus, with its allowed sources."""

    async def read_hits(self, segment_ids: Sequence[int]) -> Sequence[Hit]:
        """Read the segments among `segment_ids` that are still live and allowed."""


async def search_segments(
    app: AppContext, caller: Caller, scope: SearchScope, query: Query, embedder: QueryEmbedder | None = None
) -> RetrievalResult:
    """Search `scope`. If there is no hit and a lane is incomplete, raise `SearchIncomplete`.

    Pass `embedder` if it may already be embedding `query.text`.
    """
    with closing(embedder or QueryEmbedder(app, caller)) as embedder:
        ranking, hits = await _rank_with_retry(Ranker(app, embedder, query), scope, query)
    rerank_lane = SKIPPED_LANE
    if query.rerank_instance_id and hits:
        reranked_hits, rerank_lane, _ = await run_lane(
            rerank_hits(app, caller, query.rerank_instance_id, query.text, hits),
            app.get_settings(RetrievalSettings).rerank_seconds,
            time.perf_counter(),
        )
        hits = reranked_hits or hits
    result = RetrievalResult(
        [hit for hit in hits if hit.score >= query.min_relevance][: query.top_k],
        Lanes(keyword=ranking.keyword_lane, vector=ranking.vector_lane, rerank=rerank_lane),
        ranking.keyword_query,
    )
    if result.partial and not result.hits:
        lane_errors = (
            f"The {name} lane is {lane.state}. {lane.detail}" for name, lane in result.lanes if lane.detail
        )
        detail = f"Nothing was found, but the search was incomplete. {' '.join(lane_errors)}"
        raise SearchIncomplete(detail, lanes=result.lanes.model_dump(mode="json"))
    return result


async def _rank_with_retry(ranker: Ranker, scope: SearchScope, query: Query) -> tuple[Ranking, list[Hit]]:
    """Rank candidates and read the top ones. Retry if a concurrent change removed any of them."""
    uses_reranker = query.rerank_instance_id is not None
    limit = max(query.top_k, RERANK_DEPTH) if uses_reranker else query.top_k
    for remaining_attempts in reversed(range(_MAX_ATTEMPTS)):
        try:
            ranking = await ranker.rank_candidates(await scope.load_targets(), limit)
        except psycopg.errors.UndefinedTable:
            continue  # The corpus switched to another collection.
        candidates = [
            candidate
            for candidate in ranking.candidates
            if uses_reranker or candidate.relevance >= query.min_relevance
        ][:limit]
        if remaining_attempts and (
            ranking.has_lost_candidates or (ranking.is_inconsistent and not candidates)
        ):
            continue
        hits = await scope.read_hits([candidate.segment_id for candidate in candidates]) if candidates else []
        if len(hits) == len(candidates) or (hits and not remaining_attempts):
            hits_by_id = {hit.id: hit for hit in hits}
            term_weights = ranking.keyword_query.term_weights if ranking.keyword_query else {}
            ranked_hits = []
            for candidate in candidates:
                if hit := hits_by_id.get(candidate.segment_id):
                    hit.score, hit.fusion_score = candidate.relevance, candidate.fusion_score
                    hit.similarity = candidate.similarity
                    hit.matched_text = hit.select_matched_text(candidate.nearest_child_index, term_weights)
                    ranked_hits.append(hit)
            return ranking, ranked_hits
    raise SearchIncomplete(
        f"The matching segments changed during each of {_MAX_ATTEMPTS} search attempts. Try again.",
        retry_after=1,
    )


@dataclass(frozen=True)
class _CorpusScope:
    db: Database
    tenant_id: str
    source_ids_by_corpus: Mapping[str, Collection[str] | None]

    async def load_targets(self) -> list[SearchTarget]:
        corpora = await read_corpus_states(self.db, self.tenant_id, list(self.source_ids_by_corpus))
        return [SearchTarget(corpus, self.source_ids_by_corpus[corpus.id]) for corpus in corpora]

    async def read_hits(self, segment_ids: Sequence[int]) -> list[Hit]:
        return await read_live_hits(self.db, segment_ids)


async def search_corpora(
    app: AppContext, caller: Caller, source_ids_by_corpus: Mapping[str, Collection[str] | None], query: Query
) -> RetrievalResult:
    """Search corpora of the caller's tenant. `source_ids_by_corpus` gives the allowed sources; None allows all."""
    return await search_segments(
        app, caller, _CorpusScope(app.db, caller.tenant_id, source_ids_by_corpus), query
    )
