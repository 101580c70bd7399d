"""Searches knowledge bases, signs the hits for Runtime, and rechecks access to stored citations."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

from citewell_common.context import CallerContext
from citewell_contracts.knowledge import passages
from citewell_contracts.knowledge import search as api
from citewell_contracts.knowledge.bases import DEFAULT_MIN_RELEVANCE, AccessMode
from citewell_contracts.knowledge.candidates import (
    Candidates,
    HitSignals,
    Neighbors,
    NeighborsRequest,
    QueryAnalysis,
)
from citewell_contracts.knowledge.passages import Outcome
from citewell_contracts.problems import Forbidden
from citewell_knowledge.analytics.recorder import HitLogEntry, HitLogRecorder
from citewell_knowledge.index.codecs import format_array_literal
from citewell_knowledge.index.targets import SearchTarget
from citewell_knowledge.retrieval.engine import Query, RetrievalResult, search_segments
from citewell_knowledge.retrieval.hits import Hit
from citewell_knowledge.retrieval.query_embedding import QueryEmbedder
from citewell_knowledge.search.authorization import KnowledgeBaseSelection, resolve_allowed_file_ids
from citewell_knowledge.search.evidence import create_evidence_signer
from citewell_knowledge.search.filters import FileCondition
from citewell_knowledge.search.prefetch import EmbeddingPrefetcher
from citewell_knowledge.search.repository import (
    KnowledgeBaseState,
    find_neighbors,
    list_retrievable_file_ids,
    read_retrievable_hits,
)
from citewell_knowledge.search.responses import to_hit_responses

ValueT = TypeVar("ValueT")

# A longer number could overflow `bigint`.
_MAX_SEGMENT_ID_DIGITS = 18


class _KnowledgeBaseSearch:
    """One search request. It is the `SearchScope` that the retrieval engine reads from."""

    def __init__(
        self,
        selection: KnowledgeBaseSelection,
        knowledge_bases: list[KnowledgeBaseState],
        request: api.SearchRequest,
    ) -> None:
        self._selection, self._context, self._request = selection, selection.context, request
        self._knowledge_bases = knowledge_bases
        self._is_first_attempt = True
        self._ungranted_codes: set[str] = set()
        self._query = _build_query(request, knowledge_bases)
        self._file_condition = _build_file_condition(request)

    async def execute_search(self, embedder: QueryEmbedder) -> api.SearchResult:
        return self._to_result(await self._retrieve_hits(self._query, embedder))

    async def find_candidates(self) -> Candidates:
        """Search without the default threshold, which only the hit log applies. A chosen threshold binds."""
        query = replace(self._query, embeds_rewritten_text=True)
        if self._request.min_relevance is None and query.min_relevance <= DEFAULT_MIN_RELEVANCE:
            query = replace(query, min_relevance=0)
        retrieval = await self._retrieve_hits(query)
        result, keyword_query = self._to_result(retrieval), retrieval.keyword_query
        signals = [
            HitSignals(
                context=hit.context,
                fusion_score=hit.fusion_score,
                similarity=None if math.isnan(hit.similarity) else hit.similarity,
            )
            for hit in retrieval.hits
        ]
        return Candidates(
            **dict(result),
            evidence=_sign_hits(self._context, self._request.query, result.hits),
            query=keyword_query.build_analysis()
            if keyword_query
            else QueryAnalysis(text=self._request.query),
            min_relevance=self._query.min_relevance,
            signals=signals,
        )

    async def _retrieve_hits(self, query: Query, embedder: QueryEmbedder | None = None) -> RetrievalResult:
        started_at = time.perf_counter()
        try:
            retrieval = await search_segments(self._context.app, self._context.caller, self, query, embedder)
        except api.SearchIncomplete as error:
            if "lanes" in error.members:
                self._record_search(
                    RetrievalResult([], api.Lanes.model_validate(error.members["lanes"])), started_at
                )
            raise
        if not retrieval.hits:
            self._ungranted_codes = await self._find_ungranted_codes()
        relevant_hits = [hit for hit in retrieval.hits if hit.score >= self._query.min_relevance]
        self._record_search(RetrievalResult(relevant_hits, retrieval.lanes), started_at)
        return retrieval

    async def _find_ungranted_codes(self) -> set[str]:
        """Return the bases that grant the caller no file. Ignoring the query reveals nothing about their text."""
        return {
            knowledge_base.code
            for knowledge_base in self._knowledge_bases
            if knowledge_base.settings.access_mode is AccessMode.FILE_GRANTS
            and not await list_retrievable_file_ids(self._context, knowledge_base)
        }

    def _to_result(self, retrieval: RetrievalResult) -> api.SearchResult:
        return api.SearchResult(
            outcome=Outcome.EVIDENCE if retrieval.hits else Outcome.NO_EVIDENCE,
            partial=retrieval.partial,
            lanes=retrieval.lanes,
            no_grant=len(self._ungranted_codes) == len(self._knowledge_bases),
            hits=to_hit_responses(self._knowledge_bases, retrieval.hits),
        )

    async def load_targets(self) -> list[SearchTarget]:
        if not self._is_first_attempt:
            self._knowledge_bases = await self._selection.require_all()
        self._is_first_attempt = False
        return [
            SearchTarget(
                knowledge_base.corpus,
                await resolve_allowed_file_ids(self._context, knowledge_base, self._file_condition),
            )
            for knowledge_base in self._knowledge_bases
        ]

    async def read_hits(self, segment_ids: Sequence[int]) -> list[Hit]:
        if self._query.rerank_instance_id:
            # The text will be sent to a rerank model, so first apply any access change made during ranking.
            self._knowledge_bases = await self._selection.require_all()
        return await read_retrievable_hits(self._context, self._knowledge_bases, segment_ids)

    def _record_search(self, retrieval: RetrievalResult, started_at: float) -> None:
        """Add one hit log entry for each knowledge base that has logging enabled."""
        caller, is_partial = self._context.caller, retrieval.partial
        for knowledge_base in self._knowledge_bases:
            if not (self._request.record and knowledge_base.settings.hit_log_days):
                continue
            hits = [hit for hit in retrieval.hits if hit.corpus_id == knowledge_base.corpus.id]
            empty_outcome = "NO_GRANT" if knowledge_base.code in self._ungranted_codes else "NO_EVIDENCE"
            entry = HitLogEntry(
                base_id=knowledge_base.corpus.id,
                principal_key=caller.principal.key,
                question=self._request.query,
                outcome="EVIDENCE" if retrieval.hits else "FAILED" if is_partial else empty_outcome,
                partial=is_partial,
                best_score=max((hit.score for hit in retrieval.hits), default=None),
                passage_ids=format_array_literal([hit.id for hit in hits]),
                source_ids=format_array_literal({hit.source_id for hit in hits}),
                keyword=retrieval.lanes.keyword.state.value,
                vector=retrieval.lanes.vector.state.value,
                rerank=retrieval.lanes.rerank.state.value,
                milliseconds=round((time.perf_counter() - started_at) * 1000, 2),
                created_at=datetime.fromtimestamp(caller.began_at, UTC),
            )
            self._context.app.get_singleton(HitLogRecorder).add_entry(entry)


async def search_knowledge_bases(
    selection: KnowledgeBaseSelection, request: api.SearchRequest
) -> api.SearchResult:
    prefetcher = selection.context.app.get_singleton(EmbeddingPrefetcher)
    async with prefetcher.open_embedder(selection.context.caller, request) as embedder:
        search = _KnowledgeBaseSearch(selection, await selection.require_all(), request)
        return await search.execute_search(embedder)


async def retrieve_evidence(context: CallerContext, request: api.RetrieveRequest) -> api.SignedResult:
    """Search, and sign the hits so that Runtime can verify them."""
    selection = KnowledgeBaseSelection(context, request.bases, request.through_agent, request.agent)
    result = await search_knowledge_bases(selection, request)
    return api.SignedResult(**dict(result), evidence=_sign_hits(context, request.query, result.hits))


async def retrieve_candidates(context: CallerContext, request: api.RetrieveRequest) -> Candidates:
    """Return the signed candidates of an extractive answer."""
    selection = KnowledgeBaseSelection(context, request.bases, request.through_agent, request.agent)
    return await _KnowledgeBaseSearch(selection, await selection.require_all(), request).find_candidates()


async def read_neighbors(context: CallerContext, request: NeighborsRequest) -> Neighbors:
    selection = KnowledgeBaseSelection(context, request.bases, request.through_agent, request.agent)
    knowledge_bases = await selection.require_all()
    positions = await find_neighbors(context.db, request.segment_ids, request.distance)
    hits_by_id = {
        hit.id: hit for hit in await read_retrievable_hits(context, knowledge_bases, list(positions))
    }
    segment_ids = [segment_id for segment_id in positions if segment_id in hits_by_id]
    hits = to_hit_responses(knowledge_bases, [hits_by_id[segment_id] for segment_id in segment_ids])
    return Neighbors(
        hits=hits,
        positions=[positions[segment_id] for segment_id in segment_ids],
        evidence=_sign_hits(context, request.query, hits),
    )


def _sign_hits(context: CallerContext, query: str, hits: Sequence[passages.Hit]) -> str:
    signer = context.app.get_singleton(create_evidence_signer)
    outcome = Outcome.EVIDENCE if hits else Outcome.NO_EVIDENCE
    return signer.sign_hits(context.caller.principal, query, outcome, hits)


async def recheck_citations(context: CallerContext, request: api.RecheckRequest) -> api.Rechecked:
    """Return those of `request.file_ids` and `request.segment_ids` that the caller may still retrieve."""
    selection = KnowledgeBaseSelection(context, request.bases, request.through_agent, request.agent)
    try:
        visible_bases = await selection.list_visible()
    except Forbidden:  # The caller lost the viewer role after the citation was stored.
        visible_bases = []
    active_bases = [knowledge_base for knowledge_base in visible_bases if knowledge_base.is_active]
    condition = FileCondition(request.restrictions)
    file_ids = [
        file_id
        for knowledge_base in active_bases
        for file_id in await list_retrievable_file_ids(context, knowledge_base, request.file_ids, condition)
    ]
    segment_ids = [
        int(segment_id)
        for segment_id in request.segment_ids
        if segment_id.isascii() and segment_id.isdigit() and len(segment_id) <= _MAX_SEGMENT_ID_DIGITS
    ]
    hits = await read_retrievable_hits(context, active_bases, segment_ids) if segment_ids else []
    return api.Rechecked(readable_file_ids=file_ids, hits=to_hit_responses(active_bases, hits))


def _build_file_condition(request: api.SearchRequest) -> FileCondition:
    restrictions = [[request.filter]] if request.filter else []
    if isinstance(request, api.RetrieveRequest):
        restrictions += request.restrictions
    group = request.comparison_group if isinstance(request, api.ComparisonSearchRequest) else None
    return FileCondition(restrictions, group)


def _build_query(request: api.SearchRequest, knowledge_bases: Sequence[KnowledgeBaseState]) -> Query:
    """Fill in the options that `request` omits from the settings of `knowledge_bases`.

    Where they differ, use the most permissive value. Use a rerank model only if all of them chose it, so that
    no text is sent to a model that its knowledge base did not configure.
    """
    all_settings = [knowledge_base.settings for knowledge_base in knowledge_bases]
    min_relevance = request.min_relevance
    if min_relevance is None:
        min_relevance = min(settings.min_relevance for settings in all_settings)
    rerank_instance_id = None
    if request.rerank:
        rerank_instance_id = _get_common_value(settings.rerank_instance_id for settings in all_settings)
    return Query(
        text=request.query,
        top_k=request.top_k or max(settings.top_k for settings in all_settings),
        mode=request.mode or _get_common_value(settings.mode for settings in all_settings) or "hybrid",
        min_relevance=min_relevance,
        fusion=request.fusion or _get_common_value(settings.fusion for settings in all_settings) or "score",
        rerank_instance_id=rerank_instance_id,
        synonyms=[group for settings in all_settings for group in settings.synonyms],
    )


def _get_common_value(values: Iterable[ValueT]) -> ValueT | None:
    """Return the value if all `values` are equal, and otherwise None."""
    first_value, *other_values = set(values)
    return None if other_values else first_value
