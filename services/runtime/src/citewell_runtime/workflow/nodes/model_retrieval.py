"""Retrieves the passages of a generated answer. The model judges relevance, so weak passages are included."""

import asyncio
from collections.abc import Iterable

from citewell_contracts.knowledge.candidates import Candidates
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.runtime.workflows import RetrieveNode
from citewell_runtime.generation.chat_model import ChatModel
from citewell_runtime.generation.context import WorkflowRun
from citewell_runtime.generation.packing import interleave_lists
from citewell_runtime.generation.rewriting import generate_queries, is_compound_question, split_question
from citewell_runtime.sources.files import retrieve_candidates

# A query whose best hit scores less is about another subject, and is not worth a chat call.
_MIN_TOPIC_RELEVANCE = 0.35
_HITS_PER_DERIVED_QUERY = 5
_EXPANDABLE_HIT_COUNT = 5


async def retrieve_model_passages(run: WorkflowRun, node: RetrieveNode, model: ChatModel) -> None:
    """Search for `run.query` and for each thing that it asks, and register the hits, best first."""
    main_result = await retrieve_candidates(run, run.query, node, can_log=True)
    if run.query != run.question and not _is_relevant(main_result):
        # The rewritten query can be wrong, for example after a change of topic.
        original_result = await retrieve_candidates(run, run.question, node, can_log=True)
        if _get_best_score(original_result) > _get_best_score(main_result):
            run.query, main_result = run.question, original_result
    parts = split_question(run.query)
    results = await _search_derived_queries(run, node, parts)
    is_weak = not all(map(_is_relevant, results or [main_result]))
    is_compound = any(map(is_compound_question, parts or [run.query]))
    if (is_weak or is_compound) and any(map(_is_on_topic, [main_result, *results])):
        queries = [
            query for query in await generate_queries(model, run.query) if query not in (run.query, *parts)
        ]
        results += await _search_derived_queries(run, node, queries)
    # The results take turns, so that each part of the question has its best hit among the first.
    on_topic_results = sorted(
        filter(_is_on_topic, [main_result, *results]), key=_get_best_score, reverse=True
    )
    hits = _deduplicate_hits(interleave_lists(result.hits for result in on_topic_results))
    run.ranked_passages = _deduplicate_hits([*(run.ranked_passages or ()), *(hits or main_result.hits)])
    registered_uris = {citation.source_uri for citation in run.citation_registry.citations.values()}
    run.citation_registry.register_hits(hit for hit in hits if hit.source_uri not in registered_uris)
    # A neighbor has no score, and would exceed a requested number of passages.
    if node.top_k is None and not node.min_relevance:
        run.expandable_hits += hits[:_EXPANDABLE_HIT_COUNT]


async def _search_derived_queries(
    run: WorkflowRun, node: RetrieveNode, queries: list[str]
) -> list[Candidates]:
    """Search for `queries`, which stay out of the hit log because nobody asked them."""
    options = node.model_copy(update={"top_k": node.top_k or _HITS_PER_DERIVED_QUERY})
    return await asyncio.gather(
        *(retrieve_candidates(run, query, options, can_log=False) for query in queries)
    )


def _get_best_score(result: Candidates) -> float:
    return max((hit.score for hit in result.hits), default=-1)


def _is_relevant(result: Candidates) -> bool:
    return _get_best_score(result) >= result.min_relevance


def _is_on_topic(result: Candidates) -> bool:
    return _get_best_score(result) >= min(result.min_relevance, _MIN_TOPIC_RELEVANCE)


def _deduplicate_hits(hits: Iterable[Hit]) -> list[Hit]:
    hits_by_uri: dict[str, Hit] = {}
    for hit in hits:
        hits_by_uri.setdefault(hit.source_uri, hit)
    return list(hits_by_uri.values())
