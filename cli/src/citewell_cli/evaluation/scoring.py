"""Searches for each question, and computes ranking metrics at the level of files."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from citewell import Client
from citewell_cli.evaluation.questions import Question
from citewell_contracts.wire import Wire

# Several hits can come from one file, so ranking k files requires more than k hits.
_HITS_PER_FILE = 3
_TOP_HIT_COUNT = 5


class AnswerReport(Wire):
    """The scores of answers. A metric is None if it applies to no question."""

    questions: int
    correct: float | None
    wrong: float | None
    refused: float | None
    precision: float | None
    visible: float | None
    hit_at_1: float | None
    hit_at_5: float | None
    answer_length: float | None
    partial_results: int


class EvaluationReport(Wire):
    """The output of `citewell eval --json`. A metric is None if it applies to no question."""

    questions: int
    ndcg: float | None
    recall: float | None
    # Of the questions with a relevant hit in the top five, the fraction with one above the relevance threshold.
    right_hit_kept: float | None
    answerable_refused: float | None
    unanswerable_refused: float | None
    partial_results: int
    p50_milliseconds: float
    p95_milliseconds: float
    answers: AnswerReport | None = None


def compute_ndcg(ranked_names: Iterable[str], grades: Mapping[str, float], k: int = 10) -> float:
    """Compute nDCG@k with linear gains, like trec_eval. Only the first occurrence of a name counts."""

    def compute_dcg(gains: Sequence[float]) -> float:
        return sum(gain / math.log2(rank + 2) for rank, gain in enumerate(gains[:k]))

    actual_gains = [grades.get(name, 0) for name in dict.fromkeys(ranked_names)]
    return compute_dcg(actual_gains) / compute_dcg(sorted(grades.values(), reverse=True))


def compute_percentile(values: Sequence[float], fraction: float) -> float:
    return sorted(values)[max(0, math.ceil(fraction * len(values)) - 1)]


def evaluate_search(
    client: Client,
    kb_codes: Sequence[str],
    questions: Sequence[Question],
    options: Mapping[str, Any],
    k: int = 10,
    on_progress: Callable[[int], None] = lambda completed_count: None,
) -> EvaluationReport:
    """Measure refusals and latency with the search `options`, and ranking without a relevance threshold."""
    ndcg_scores, recall_scores, threshold_passes, latencies_ms = [], [], [], []
    partial_count = 0
    refusals_by_answerable: dict[bool, list[bool]] = {True: [], False: []}
    search_options: dict[str, Any] = {**options, "record": False}
    ranking_options: dict[str, Any] = search_options | {
        "min_relevance": 0,
        "top_k": min(100, _HITS_PER_FILE * k),
    }
    for completed_count, question in enumerate(questions, 1):
        grades = question.files
        started_at = time.perf_counter()
        result = client.search(kb_codes, question.question, filter=question.filter, **search_options)
        latencies_ms.append((time.perf_counter() - started_at) * 1000)
        refusals_by_answerable[bool(question.answerable)].append(not result.hits)
        ranking_result = (
            client.search(kb_codes, question.question, filter=question.filter, **ranking_options)
            if grades
            else result
        )
        partial_count += result.partial or ranking_result.partial
        if grades:
            ranked_names = [hit.file_name for hit in ranking_result.hits]
            ndcg_scores.append(compute_ndcg(ranked_names, grades, k))
            recall_scores.append(len(grades.keys() & list(dict.fromkeys(ranked_names))[:k]) / len(grades))
            if grades.keys() & ranked_names[:_TOP_HIT_COUNT]:
                threshold_passes.append(any(hit.file_name in grades for hit in result.hits))
        on_progress(completed_count)
    return EvaluationReport(
        questions=len(questions),
        ndcg=compute_mean(ndcg_scores),
        recall=compute_mean(recall_scores),
        right_hit_kept=compute_mean(threshold_passes),
        answerable_refused=compute_mean(refusals_by_answerable[True]),
        unanswerable_refused=compute_mean(refusals_by_answerable[False]),
        partial_results=partial_count,
        p50_milliseconds=round(compute_percentile(latencies_ms, 0.5), 1),
        p95_milliseconds=round(compute_percentile(latencies_ms, 0.95), 1),
    )


def format_report_table(reports: Mapping[str, EvaluationReport], k: int = 10) -> str:
    rows = [
        [
            "",
            "questions",
            f"nDCG@{k}",
            f"recall@{k}",
            "right hit kept",
            "wrongly refused",
            "rightly refused",
            "p50 ms",
            "p95 ms",
        ]
    ]
    for name, report in reports.items():
        rates = (report.right_hit_kept, report.answerable_refused, report.unanswerable_refused)
        rows.append(
            [name, str(report.questions)]
            + ["-" if score is None else f"{score:.3f}" for score in (report.ndcg, report.recall)]
            + list(map(format_rate, rates))
            + [str(report.p50_milliseconds), str(report.p95_milliseconds)]
        )
    return format_table(rows)


def format_rate(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.1%}"


def format_table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    )


def compute_mean(values: Sequence[float]) -> float | None:
    return round(fmean(values), 4) if values else None
