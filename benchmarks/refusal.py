"""Measures the default relevance threshold and cross-language ranking on XQuAD, through the public API.

    python benchmarks/refusal.py DATA/xquad-en DATA/xquad-zh [--home DIR]

The data sets use the same ids, and each document id starts with its article number.
"""

import argparse
import contextlib
import itertools
from pathlib import Path

from beir import sample_questions
from search_support.corpora import build_markdown_files
from search_support.stack import import_files, run_stack

from citewell import Client
from citewell_cli.evaluation.questions import Question
from citewell_cli.evaluation.scoring import evaluate_search, format_report_table


def is_in_half_corpus(file_name: str) -> bool:
    return int(file_name.partition("-")[0]) % 2 == 0


def evaluate_datasets(client: Client, directories: list[Path], max_queries: int | None) -> None:
    for directory in directories:
        files = build_markdown_files(directory)
        import_files(client, directory.name, files)
        import_files(client, f"{directory.name}-half", [file for file in files if is_in_half_corpus(file[0])])
    reports = {}
    for question_directory, corpus_directory in itertools.product(directories, directories):
        questions, name = (
            sample_questions(question_directory, max_queries),
            f"{question_directory.name} questions on {corpus_directory.name}",
        )
        reports[name] = evaluate_search(client, [corpus_directory.name], questions, {})
        if question_directory != corpus_directory:
            reports[f"{name}, vectors alone"] = evaluate_search(
                client, [corpus_directory.name], questions, {"mode": "vector"}
            )
        unanswerable_questions = [
            Question(question=question.question, files={})
            for question in questions
            if not any(map(is_in_half_corpus, question.files))
        ]
        reports[f"{name}, article left out"] = evaluate_search(
            client, [f"{corpus_directory.name}-half"], unanswerable_questions, {}
        )
    print(format_report_table(reports))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument(
        "--home", type=Path, help="start a stack in this directory instead of using the running one"
    )
    parser.add_argument("--queries", type=int, help="maximum number of queries per data set")
    arguments = parser.parse_args()
    with run_stack(arguments.home) if arguments.home else contextlib.nullcontext() as stack:
        client = Client(stack.url, stack.api_key) if stack else Client()
        evaluate_datasets(
            client, [directory.resolve() for directory in arguments.directories], arguments.queries
        )


if __name__ == "__main__":
    main()
