"""The `retrieve` node's search of files in a workflow without a chat model."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from weakref import WeakValueDictionary

from citewell_common.context import AppContext
from citewell_common.scheduling import UNCONTENDED_SLOT_COUNT, suspend_slot
from citewell_common.text.analysis import extract_query_words
from citewell_contracts.gateway.inference import (
    ANSWER_RERANK_INSTANCE,
    ANSWER_VERIFIER_INSTANCE,
    RERANK,
    LocalModelNotReady,
)
from citewell_contracts.problems import Unavailable
from citewell_contracts.runtime.answers import Calibration
from citewell_contracts.runtime.workflows import RetrieveNode
from citewell_runtime.generation.anaphora import has_anaphora
from citewell_runtime.generation.context import WorkflowRun
from citewell_runtime.generation.extractive import candidates as candidate_passages
from citewell_runtime.generation.extractive.calibration import load_weights
from citewell_runtime.generation.extractive.candidates import Candidate
from citewell_runtime.generation.extractive.question import Question
from citewell_runtime.generation.extractive.selection import (
    Selection,
    get_best_confidence,
    get_calibration,
    rank_candidates,
    select_answer,
    select_candidates_to_verify,
)
from citewell_runtime.generation.follow_ups import matches_follow_up
from citewell_runtime.generation.rewriting import split_question
from citewell_runtime.sources.files import retrieve_candidates

_MAX_PART_COUNT = 4


class _SelectionLimiter:
    """Queues a tenant's questions before their search, which would otherwise run far ahead of the reranker."""

    def __init__(self, _: AppContext) -> None:
        self._semaphores: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def hold_permit(self, tenant_id: str) -> AsyncIterator[None]:
        semaphore = self._semaphores.setdefault(tenant_id, asyncio.Semaphore(UNCONTENDED_SLOT_COUNT))
        async with AsyncExitStack() as exit_stack:
            async with suspend_slot():
                await exit_stack.enter_async_context(semaphore)
            yield


async def select_file_passages(run: WorkflowRun, node: RetrieveNode) -> None:
    """Search the knowledge bases, and keep the result in `run.selections` unless an earlier node's is better."""
    async with run.caller_context.app.get_singleton(_SelectionLimiter).hold_permit(
        run.caller_context.caller.tenant_id
    ):
        selections = await _select_for_each_part(run, node)
    if not run.selections or get_best_confidence(selections) > get_best_confidence(run.selections):
        run.selections = selections


async def _select_for_each_part(run: WorkflowRun, node: RetrieveNode) -> list[Selection]:
    selection = await _select_passages(run, node, run.query)
    selections = [selection]
    if run.query != run.question:
        if not selection.is_confident:
            # The resolved query can be wrong, for example after a change of topic.
            standalone_selection = await _select_passages(run, node, run.question)
            if standalone_selection.is_confident:
                run.query, selections = run.question, [standalone_selection]
    elif parts := _list_independent_parts(run.question):
        part_selections = await asyncio.gather(*(_select_passages(run, node, part) for part in parts))
        # Otherwise the parts are probably one question, which the whole text's selection answers.
        if sum(part.is_confident for part in part_selections) > selection.is_confident:
            selections = part_selections
    return selections


def _list_independent_parts(question: str) -> list[str]:
    """Return the questions in `question` if each names its own subject, and otherwise []."""
    parts = split_question(question)
    has_subjects = all(len(extract_query_words(part)) >= 2 for part in parts)
    return (
        parts
        if len(parts) <= _MAX_PART_COUNT and has_subjects and not any(map(has_anaphora, parts[1:]))
        else []
    )


async def _select_passages(run: WorkflowRun, node: RetrieveNode, query: str) -> Selection:
    options = node.model_copy(update={"top_k": node.top_k or candidate_passages.CANDIDATE_COUNT})
    result = await retrieve_candidates(run, query, options, can_log=query in (run.query, run.question))
    is_follow_up = query == run.query != run.question
    question = Question(query, result.query, run.question if is_follow_up else "")
    candidates = await asyncio.to_thread(candidate_passages.build_candidates, question, result)
    if is_follow_up:
        candidates = [
            c for c in candidates if matches_follow_up(run.question, f"{c.signals.context}\n{c.hit.text}")
        ]
    if not candidates:
        return Selection(question, [], [], 0, Calibration.SEARCH, 1)
    candidates = await _apply_models(run, question, candidates)
    selection = select_answer(question, candidates, load_weights()[get_calibration(candidates)])
    return selection if run.min_confidence is None else replace(selection, threshold=run.min_confidence)


async def _apply_models(run: WorkflowRun, question: Question, candidates: list[Candidate]) -> list[Candidate]:
    """Set the scores of the models that are running, and return `candidates` in the reranker's order."""
    reranked = candidate_passages.select_candidates_to_rerank(candidates)
    for candidate, score in await _score_candidates(run, ANSWER_RERANK_INSTANCE, question, reranked):
        candidate.rerank_score = score
    if get_calibration(candidates) is Calibration.SEARCH:
        return candidates
    ranked = rank_candidates(question, candidates, load_weights()[Calibration.RERANKER])
    if verified := select_candidates_to_verify(question, ranked):
        for candidate, score in await _score_candidates(run, ANSWER_VERIFIER_INSTANCE, question, verified):
            candidate.verifier_score = score
    return ranked


async def _score_candidates(
    run: WorkflowRun, instance_id: str, question: Question, candidates: Sequence[Candidate]
) -> list[tuple[Candidate, float]]:
    """Return `candidates` with their scores, or [] if the model is not running. The answer's `calibration` tells."""
    request = candidate_passages.build_scoring_request(instance_id, question, candidates)
    try:
        scores = (await run.caller_context.send_request(RERANK, request)).scores
    except Unavailable as error:
        # An installation need not run the model, but its outage is reported.
        run.citation_registry.is_partial |= not isinstance(error, LocalModelNotReady)
        return []
    return list(zip(candidates, scores, strict=True))
