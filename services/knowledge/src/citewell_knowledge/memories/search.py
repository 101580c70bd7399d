"""Searches the caller's projected memories for candidates, which Control then validates."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from citewell_common.context import CallerContext
from citewell_common.db.database import Database
from citewell_common.text.analysis import extract_query_words
from citewell_contracts.access import Principal
from citewell_contracts.knowledge import memories as api
from citewell_knowledge.index.targets import CorpusState, SearchTarget
from citewell_knowledge.memories import ranking, repository
from citewell_knowledge.memories.candidates import Candidate
from citewell_knowledge.memories.conflicts import asks_about_past, get_synonym_groups, prefer_newer_memories
from citewell_knowledge.memories.periods import Period, find_period
from citewell_knowledge.retrieval.engine import Query, search_segments
from citewell_knowledge.retrieval.hits import Hit
from citewell_knowledge.retrieval.keyword_lane import KeywordLane

# Far below the default for documents, because a useful memory rarely answers the question directly.
_DEFAULT_MIN_RELEVANCE = 0.05
# Among a few one-line memories, a common word such as "like" has a high lexical score but is weak evidence.
_MEMORY_COUNTS, _KEYWORD_WEIGHTS = (60, 300), (0.25, 1.0)
_MIN_HIT_COUNT = 80
# The neighbors of this many hits become candidates.
_ANCHOR_COUNT = 40
_MAX_PERIOD_CANDIDATES = 110
# The relevance of a memory from the period of a question that names no subject.
_PERIOD_RELEVANCE = 0.5
_RECOLLECTION_WORD_PATTERN = re.compile(
    r"sa(?:y|id)|told|talk(?:ed)?|mention(?:ed)?|discuss(?:ed)?|happen(?:ed)?|remember|saved?|note[ds]?|memor(?:y|ies)"
    r"|(?:any|every)?things?|show|list|up|back|[说聊提做干谈讲][过了到]?|告诉|发生|记得|事情?|过|都|些"
)


@dataclass
class _MemorySearchScope:
    db: Database
    owner: Principal
    project_id: str | None
    corpora: list[CorpusState] = field(default_factory=list)
    times_by_id: dict[str, repository.MemoryTimes] = field(default_factory=dict)
    _are_corpora_fresh: bool = False

    async def load_corpora(self) -> int:
        """Load `corpora`, and return their number of memories up to the last of `_MEMORY_COUNTS`."""
        self.corpora, memory_count = await repository.read_owner_corpus_states(
            self.db, self.owner, self.project_id, _MEMORY_COUNTS[-1]
        )
        self._are_corpora_fresh = True
        return memory_count

    async def load_targets(self) -> list[SearchTarget]:
        if not self._are_corpora_fresh:
            await self.load_corpora()
        self._are_corpora_fresh = False
        return [SearchTarget(corpus, None) for corpus in self.corpora]

    async def read_hits(self, segment_ids: Sequence[int]) -> list[Hit]:
        rows = await repository.read_hits(self.db, segment_ids)
        self.times_by_id |= {hit.source_id: times for hit, times in rows}
        return [hit for hit, _ in rows]


async def search_memories(context: CallerContext, request: api.MemoryQuery) -> api.MemoryCandidates:
    scope = _MemorySearchScope(context.db, context.caller.principal, request.project_id)
    query = Query(
        request.query,
        top_k=max(request.limit, _MIN_HIT_COUNT),
        min_relevance=0,
        keyword_weight=float(np.interp(await scope.load_corpora(), _MEMORY_COUNTS, _KEYWORD_WEIGHTS)),
        is_memory_search=True,
        synonyms=get_synonym_groups(request.query),
    )
    retrieval = await search_segments(context.app, context.caller, scope, query)
    hits_by_id: dict[str, Candidate] = {}
    for hit in retrieval.hits:
        hits_by_id.setdefault(hit.source_id, _to_candidate(hit, *scope.times_by_id[hit.source_id]))
    candidates = list(hits_by_id.values())
    if candidates and retrieval.keyword_query:
        candidates = await _rank_memories(
            scope, request, candidates, retrieval.keyword_query, retrieval.partial
        )
    min_relevance = _DEFAULT_MIN_RELEVANCE if request.min_relevance is None else request.min_relevance
    items = [
        api.MemoryCandidate(
            id=item.id, version=item.version, score=item.relevance, outdated_by=item.outdated_by
        )
        for item in candidates[: request.limit]
        if item.relevance >= min_relevance
    ]
    return api.MemoryCandidates(items=items, partial=retrieval.partial)


def _to_candidate(hit: Hit, valid_from: datetime, restated_at: datetime | None) -> Candidate:
    scores = (hit.score, hit.fusion_score, 0 if math.isnan(hit.similarity) else hit.similarity)
    return Candidate(hit.source_id, int(hit.revision_id), valid_from, hit.id, hit.text, restated_at, *scores)


async def _rank_memories(
    scope: _MemorySearchScope,
    request: api.MemoryQuery,
    hits: list[Candidate],
    lane: KeywordLane,
    is_partial: bool,
) -> list[Candidate]:
    """Return the best memories among `hits` and their context, with a relevance that never increases."""
    now = datetime.now(UTC)
    period = find_period(request.query, now)
    ranking_input = await _load_context(scope, request.query, period, hits, lane)
    order = np.argsort(-ranking.score_candidates(ranking_input), kind="stable")
    ranked = [ranking_input.candidates[index] for index in order.tolist()]
    min_relevance, max_relevance = 0.0, 1.0
    if period and (period_memories := _select_period_memories(period, ranked)):
        ranked, min_relevance = period_memories, _PERIOD_RELEVANCE
    # The estimate needs both lanes.
    elif not is_partial and (log_odds := ranking.estimate_relatedness(ranking_input)) < 0:
        max_relevance = _DEFAULT_MIN_RELEVANCE * math.exp(log_odds)
    elif ranking_input.is_dialogue:
        min_relevance = _DEFAULT_MIN_RELEVANCE
    if asks_about_past(request.query, period, now):
        ranked = ranked[: request.limit]
    else:
        ranked = prefer_newer_memories(ranked, request.limit)
    for candidate in reversed(ranked):
        candidate.relevance = min_relevance = min(max(candidate.relevance, min_relevance), max_relevance)
    return ranked


def _select_period_memories(period: Period, candidates: list[Candidate]) -> list[Candidate]:
    """Return the candidates of `period` if the query asks for nothing else, as "what did I say in May?" does."""
    if not all(map(_RECOLLECTION_WORD_PATTERN.fullmatch, extract_query_words(period.remaining_text))):
        return []
    return [candidate for candidate in candidates if period.start <= candidate.stated_at < period.end]


async def _load_context(
    scope: _MemorySearchScope, query: str, period: Period | None, hits: list[Candidate], lane: KeywordLane
) -> ranking.RankingInput:
    """Add the neighbors of dialogue turns and the memories of `period` to `hits`."""
    candidates_by_id = {hit.id: hit for hit in hits}
    neighbor_ids: dict[tuple[str, int], str] = {}
    if is_dialogue := ranking.is_dialogue(hits):
        anchor_ids = [hit.id for hit in hits[:_ANCHOR_COUNT]]
        neighbor_ids, neighbors = await repository.read_neighbors(scope.db, anchor_ids, candidates_by_id)
        candidates_by_id |= {neighbor.id: neighbor for neighbor in neighbors}
    if period:
        corpus_ids = [corpus.id for corpus in scope.corpora]
        for candidate in await repository.read_period(scope.db, corpus_ids, period, _MAX_PERIOD_CANDIDATES):
            candidates_by_id.setdefault(candidate.id, candidate)
    candidates = list(candidates_by_id.values())
    keyword = await lane.compute_signals(
        np.array([candidate.segment_id for candidate in candidates], np.int64)
    )
    return ranking.RankingInput(
        query, period, candidates, len(hits), neighbor_ids, keyword, lane.get_unmatched_terms(), is_dialogue
    )
