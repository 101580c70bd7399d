"""The `answer` node of a workflow without a chat model."""

from collections.abc import Iterator, Sequence

from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.runtime.answers import AnswerEvent, Citation, SourceKind
from citewell_runtime.generation.citations import CitationRegistry
from citewell_runtime.generation.context import WorkflowRun
from citewell_runtime.generation.extractive import candidates as candidate_passages
from citewell_runtime.generation.extractive.markdown import escape_markdown
from citewell_runtime.generation.extractive.quotes import Quote, build_quotes
from citewell_runtime.generation.extractive.selection import Selection, get_best_confidence
from citewell_runtime.generation.language import get_no_evidence_reply
from citewell_runtime.generation.streaming import AnswerStream, emit_text
from citewell_runtime.sources.files import read_neighbors
from citewell_runtime.tables.computed_answers import (
    TABLE_ANSWER_CONFIDENCE,
    NoTableAnswer,
    TableAnswer,
    answer_from_tables,
)

# A second memory, record or summary is quoted if its relevance is at most this far below the first one's.
_MAX_SECOND_SCORE_GAP = 0.1
_MAX_PLAIN_QUOTE_LENGTH = 1000


async def stream_extractive_answer(run: WorkflowRun) -> AnswerStream:
    """Quote the selected file passages, or else the best memories, records or summaries."""
    retrieval_registry = run.citation_registry
    run.ranked_passages = _merge_rankings(run.selections)
    run.confidence = round(get_best_confidence(run.selections), 4)
    run.calibration = next((selection.calibration for selection in run.selections if selection.ranked), None)
    quotes = await _choose_quotes(run, run.ranked_passages)
    # The answer depends only on the quoted passages, so a new registry numbers them from 1.
    run.citation_registry = registry = CitationRegistry()
    registry.evidence, registry.is_partial = retrieval_registry.evidence, retrieval_registry.is_partial
    if any(_get_kind(hit) is SourceKind.SUMMARY for quote in quotes for hit in quote.hits):
        registry.sources = retrieval_registry.sources
    for quote in quotes:
        for event in _emit_quote(run, quote):
            yield event


async def _choose_quotes(run: WorkflowRun, ranked_hits: list[Hit]) -> list[Quote]:
    """Return the quotes of the best source, and set the run's confidence to theirs."""
    selections = [selection for selection in run.selections if selection.is_confident]
    # A table does not override a confident passage of another file.
    file_ids = {candidate.hit.file_id for selection in selections for candidate in selection.selected}
    table_answer = await _compute_table_answer(
        run, [hit for hit in ranked_hits if hit.file_id in file_ids or not file_ids]
    )
    best_hits = [selection.selected[0].hit for selection in selections]
    file_hits = ranked_hits[:1] if isinstance(table_answer, TableAnswer) else best_hits
    other_passages = sorted(run.citation_registry.citations.values(), key=lambda passage: -passage.score)
    if other_passages and all(other_passages[0].score >= hit.score for hit in file_hits):
        run.confidence, run.calibration = round(other_passages[0].score, 4), None
        return _quote_whole_passages(other_passages)
    if isinstance(table_answer, TableAnswer):
        run.confidence, run.calibration = TABLE_ANSWER_CONFIDENCE, None
        citation = Citation(**vars(table_answer.result.hit), number=0, sql=table_answer.sql)
        return [Quote(escape_markdown(table_answer.text) + " ", [citation])]
    if table_answer is NoTableAnswer.NEEDS_WHOLE_TABLE and any(hit.has_table_rows() for hit in best_hits):
        run.confidence = 0
        return []
    if not selections:
        return []
    run.confidence = round(min(selection.confidence for selection in selections), 4)
    return await _quote_selections(run)


async def _compute_table_answer(run: WorkflowRun, hits: list[Hit]) -> TableAnswer | NoTableAnswer:
    # The rules read one self-contained question, not a follow-up or several questions.
    if run.query != run.question or len(run.selections) != 1:
        return NoTableAnswer.NOT_A_TABLE_QUESTION
    answer = await answer_from_tables(run, run.question, hits)
    is_rejected = isinstance(answer, TableAnswer) and (run.min_confidence or 0) > TABLE_ANSWER_CONFIDENCE
    return NoTableAnswer.NEEDS_WHOLE_TABLE if is_rejected else answer


def _merge_rankings(selections: Sequence[Selection]) -> list[Hit]:
    """Return the hits of all `selections` by rank, each hit once."""
    entries = [
        (rank, candidate.hit) for selection in selections for rank, candidate in enumerate(selection.ranked)
    ]
    return list({hit.source_uri: hit for _, hit in sorted(entries, key=lambda entry: entry[0])}.values())


async def _quote_selections(run: WorkflowRun) -> list[Quote]:
    """Quote the answer to each part of the question, and name each part that has none."""
    hits = [
        candidate.hit
        for selection in run.selections
        if selection.is_confident
        for candidate in selection.selected
    ]
    neighbors = await read_neighbors(run, run.query, hits, candidate_passages.NEIGHBOR_DISTANCE)
    quotes: list[Quote] = []
    for selection in run.selections:
        if selection.is_confident:
            quotes += build_quotes(selection, neighbors, max_count=1 if len(run.selections) > 1 else 2)
        else:
            part = selection.question.text
            quotes.append(Quote(f"{escape_markdown(part)} {get_no_evidence_reply(part)}", []))
    # Two parts may be answered by the same unit, with different sentences in bold.
    return list({quote.text.replace("**", ""): quote for quote in quotes}.values())


def _quote_whole_passages(passages: Sequence[Citation]) -> list[Quote]:
    """Quote memories, records or summaries. They are short, and have passed their own thresholds."""
    return [
        Quote(
            escape_markdown(
                passage.text if len(passage.text) <= _MAX_PLAIN_QUOTE_LENGTH else passage.matched_text
            )
            + " ",
            [passage],
        )
        for passage in passages[:2]
        if passage.score >= passages[0].score - _MAX_SECOND_SCORE_GAP
    ]


def _get_kind(hit: Hit) -> SourceKind:
    return hit.kind if isinstance(hit, Citation) else SourceKind.FILE


def _emit_quote(run: WorkflowRun, quote: Quote) -> Iterator[AnswerEvent]:
    numbers = [run.citation_registry.register_hit(hit, _get_kind(hit)).number for hit in quote.hits]
    separator = "\n\n" if run.answer_text else ""
    return emit_text(run, separator + quote.text + "".join(f"[{number}]" for number in numbers), numbers)
