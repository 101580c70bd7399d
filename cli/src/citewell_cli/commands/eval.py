"""`citewell eval`: evaluates search and answers on labelled questions."""

import os
from pathlib import Path
from typing import Any, BinaryIO

import click
from pydantic import ValidationError
from pydantic_core import to_json

from citewell import Client
from citewell_cli.errors import CommandError
from citewell_cli.evaluation.answers import (
    ask_question,
    format_answer_table,
    score_answer,
    select_scorable_questions,
    summarize_results,
)
from citewell_cli.evaluation.questions import Question, read_questions, resolve_labels
from citewell_cli.evaluation.ratings import append_unhelpful_questions
from citewell_cli.evaluation.scoring import EvaluationReport, evaluate_search, format_report_table
from citewell_cli.lookup import find_model_id
from citewell_cli.options import PATH, json_option, kb_argument
from citewell_cli.output import format_count, print_bytes, print_stderr, print_text
from citewell_cli.progress import show_progress
from citewell_contracts.knowledge.files import LIST_FILES, ListFiles
from citewell_contracts.knowledge.search import SearchRequest
from citewell_contracts.runtime.answers import RagQuery

_COMPARABLE_SETTINGS = ("mode", "fusion", "minRelevance", "topK", "rerank", "base")
_QUESTIONS_HELP = (
    "QUESTIONS is a CSV or JSON Lines file with the field `question`, and the expected `answers` or the relevant "
    "`files` (separated by ';', or empty for an unanswerable question), or a directory in the BEIR layout."
)


@click.command(epilog=_QUESTIONS_HELP)
@kb_argument
@click.argument("questions_path", metavar="QUESTIONS", type=PATH)
@click.option(
    "--compare",
    multiple=True,
    metavar="NAME=VALUE[,...]",
    help=f"Also evaluate these settings, without saving them. Repeatable. Names: {', '.join(_COMPARABLE_SETTINGS)}.",
)
@click.option("-k", metavar="N", type=click.IntRange(1, 100), default=10, help="Score the top N files.")
@click.option("--model", metavar="NAME", help="Score the answers of this chat model.")
@click.option("--agent", metavar="CODE", help="Score the answers of this agent.")
@click.option("--output", metavar="FILE", type=PATH, help="Write each answer and its score as JSON Lines.")
@click.option(
    "--add-unhelpful",
    is_flag=True,
    help="Only append the questions whose answers were rated unhelpful to QUESTIONS, for you to label.",
)
@json_option
def run_command(
    kb_code: str,
    questions_path: Path,
    compare: tuple[str, ...],
    k: int,
    model: str | None,
    agent: str | None,
    output: Path | None,
    add_unhelpful: bool,
    as_json: bool,
) -> int:
    if model and agent:
        raise click.UsageError("--model and --agent exclude each other.")
    if add_unhelpful:
        with Client() as client:
            added_count = append_unhelpful_questions(client, kb_code, questions_path)
        print_text(
            f"Added {format_count(added_count, 'question')}. Fill in `answers`, or set `answerable` to false."
        )
        return 0
    questions = _read_labelled_questions(questions_path, scores_answers=bool(agent or model or output))
    variants: dict[str, tuple[str, dict[str, Any]]] = {"as saved": (kb_code, {})} | {
        assignments: _parse_variant(kb_code, assignments) for assignments in compare
    }
    reports: dict[str, EvaluationReport] = {}
    with (
        Client() as client,
        show_progress() as report_progress,
        _open_output(output) as output_file,
    ):

        def update_progress(completed_count: int) -> None:
            total_count = len(variants) * len(questions)
            report_progress(len(reports) * len(questions) + completed_count, total_count, "Searching")

        instance_id = model and find_model_id(client, model)
        for name, (variant_code, options) in variants.items():
            files = client.each(LIST_FILES, ListFiles(kb_code=variant_code, limit=1000))
            resolved_questions = resolve_labels(questions, {file.name: file.id for file in files})
            reports[name] = evaluate_search(
                client, [variant_code], resolved_questions, options, k, update_progress
            )
            # An agent has its own settings, and a question cannot override every setting of a search.
            if not (agent and name in compare) and options.keys() <= RagQuery.model_fields.keys():
                results = []
                scorable_questions = select_scorable_questions(resolved_questions)
                for question in scorable_questions:
                    answer = ask_question(
                        client,
                        variant_code,
                        question,
                        options | {"chat_instance_id": instance_id},
                        agent,
                    )
                    results.append(score_answer(client, variant_code, question, options, answer))
                    output_file.write(to_json({"settings": name} | results[-1].model_dump()) + b"\n")
                    report_progress(len(results), len(scorable_questions), "Answering")
                reports[name].answers = summarize_results(results) if results else None
    return _print_reports(reports, k, as_json=as_json)


def _read_labelled_questions(questions_path: Path, *, scores_answers: bool) -> list[Question]:
    all_questions = read_questions(questions_path)
    questions = [question for question in all_questions if question.answerable is not None]
    if not questions:
        raise CommandError(f"No question of {questions_path} has a label. Fill in `answers`.")
    if unlabelled_count := len(all_questions) - len(questions):
        print_stderr(f"Skipped {format_count(unlabelled_count, 'question')} without a label.")
    if scores_answers and not select_scorable_questions(questions):
        raise CommandError(f"Scoring answers requires the expected `answers` in {questions_path}.")
    return questions


def _open_output(path: Path | None) -> BinaryIO:
    return (path or Path(os.devnull)).open("wb")


def _print_reports(reports: dict[str, EvaluationReport], k: int, *, as_json: bool) -> int:
    """Print `reports`, and return the exit status."""
    answer_reports = [(name, report.answers) for name, report in reports.items() if report.answers]
    if as_json:
        print_bytes(to_json(reports))
    else:
        print_text(format_report_table(reports, k))
        if answer_reports:
            print_text(f"\n{format_answer_table(answer_reports)}")
    partial_count = sum(
        max(report.partial_results, report.answers.partial_results if report.answers else 0)
        for report in reports.values()
    )
    if partial_count:
        print_stderr(
            f"A search lane was down or stale for {format_count(partial_count, 'question')}, "
            "so these metrics are too low."
        )
    return 1 if partial_count else 0


def _parse_variant(default_kb_code: str, assignments: str) -> tuple[str, dict[str, Any]]:
    """Parse the `assignments` of one `--compare` into a knowledge base code and search options."""
    pairs = (assignment.partition("=") for assignment in assignments.split(","))
    overrides = {name.strip(): value.strip() for name, _, value in pairs}
    if unknown_names := overrides.keys() - _COMPARABLE_SETTINGS:
        raise CommandError(
            f"--compare cannot set {min(unknown_names)!r}. It accepts {', '.join(_COMPARABLE_SETTINGS)}."
        )
    kb_code = overrides.pop("base", default_kb_code)
    try:
        request = SearchRequest.model_validate({"bases": [kb_code], "query": "?", **overrides})
    except ValidationError as error:
        raise CommandError(f"--compare {assignments}: {error.errors()[0]['msg']}.") from error
    return kb_code, request.model_dump(by_alias=False, exclude_unset=True, exclude={"bases", "query"})
