"""Asks each question, and scores its answer against the expected text."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import Any

from citewell import Client
from citewell_cli.evaluation.matching import contains_answer
from citewell_cli.evaluation.questions import Question
from citewell_cli.evaluation.scoring import AnswerReport, compute_mean, format_rate, format_table
from citewell_contracts.runtime.agents import ASK_AGENT, AskAgent
from citewell_contracts.runtime.answers import Answer, AnswerOutcome
from citewell_contracts.wire import Wire

# A longer answer contains the expected text too easily.
_MAX_CORRECT_ANSWER_LENGTH = 1200
_VISIBLE_RELATED_COUNT = 3
_RANKED_HIT_COUNT = 5


class AnswerResult(Wire):
    """One line of `citewell eval --output`."""

    question: str
    answerable: bool
    expected: list[list[str]]
    answer_id: str
    outcome: AnswerOutcome
    answer: str
    partial: bool
    correct: bool
    visible: bool
    # The rank, from 1, of the first of the top five hits that contains the expected text.
    hit_rank: int | None


def select_scorable_questions(questions: Sequence[Question]) -> list[Question]:
    """Return the questions with expected text and the unanswerable ones, or [] if none has expected text."""
    if not any(question.expected for question in questions):
        return []
    return [question for question in questions if question.expected or not question.answerable]


def ask_question(
    client: Client, kb_code: str, question: Question, options: Mapping[str, Any], agent_code: str | None
) -> Answer:
    """Ask the agent `agent_code`, or else `kb_code` with the `RagQuery` fields in `options`."""
    if agent_code is None:
        return client.ask(kb_code, question.question, record=False, filter=question.filter, **options)
    return client.call(ASK_AGENT, AskAgent(agent_code=agent_code, question=question.question, record=False))


def score_answer(
    client: Client, kb_code: str, question: Question, search_options: Mapping[str, Any], answer: Answer
) -> AnswerResult:
    ranking_options = {**search_options, "min_relevance": 0, "top_k": _RANKED_HIT_COUNT, "record": False}
    hits = client.search(kb_code, question.question, filter=question.filter, **ranking_options).hits
    expected = question.expected
    is_correct = (
        answer.outcome is AnswerOutcome.ANSWERED
        and len(answer.answer) <= _MAX_CORRECT_ANSWER_LENGTH
        and contains_answer(answer.answer, expected)
    )
    related_hits = answer.related[:_VISIBLE_RELATED_COUNT]
    return AnswerResult(
        question=question.question,
        answerable=bool(question.answerable),
        expected=expected,
        answer_id=answer.id,
        outcome=answer.outcome,
        answer=answer.answer,
        partial=answer.partial,
        correct=is_correct,
        visible=is_correct or any(contains_answer(hit.text, expected) for hit in related_hits),
        hit_rank=next(
            (rank for rank, hit in enumerate(hits, 1) if contains_answer(hit.text, expected)), None
        ),
    )


def summarize_results(results: Sequence[AnswerResult]) -> AnswerReport:
    answerable = [result for result in results if result.answerable]
    answered = [result for result in results if result.outcome is AnswerOutcome.ANSWERED]
    return AnswerReport(
        questions=len(results),
        correct=compute_mean([result.correct for result in answerable]),
        wrong=compute_mean(
            [result.outcome is AnswerOutcome.ANSWERED and not result.correct for result in results]
        ),
        refused=compute_mean(
            [result.outcome is not AnswerOutcome.ANSWERED for result in results if not result.answerable]
        ),
        precision=compute_mean([result.correct for result in answered]),
        visible=compute_mean([result.visible for result in answerable]),
        hit_at_1=compute_mean([result.hit_rank == 1 for result in answerable]),
        hit_at_5=compute_mean([result.hit_rank is not None for result in answerable]),
        answer_length=median(len(result.answer) for result in answered) if answered else None,
        partial_results=sum(result.partial for result in results),
    )


def format_answer_table(reports: Iterable[tuple[str, AnswerReport]]) -> str:
    rows = [
        [
            "answers",
            "questions",
            "correct",
            "wrong",
            "refused",
            "precision",
            "visible",
            "hit@1",
            "hit@5",
            "length",
        ]
    ]
    for name, report in reports:
        rates = (
            report.correct,
            report.wrong,
            report.refused,
            report.precision,
            report.visible,
            report.hit_at_1,
            report.hit_at_5,
        )
        length = "-" if report.answer_length is None else f"{report.answer_length:.0f}"
        rows.append([name, str(report.questions), *map(format_rate, rates), length])
    return format_table(rows)
