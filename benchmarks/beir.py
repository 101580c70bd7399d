"""Measures ranking quality, latency and import rate on BEIR-format data sets, through the public API.

    python benchmarks/beir.py DATA/scifact DATA/cranfield [--home DIR [--peers PYTHON]]

Each directory is imported into a knowledge base of the same name, unless it is already fully imported.
"""

import argparse
import contextlib
from pathlib import Path
from statistics import fmean

from search_support.corpora import build_markdown_files, build_parent_passages
from search_support.peer_client import run_peers
from search_support.stack import format_percentiles, import_files, run_stack

from citewell import Client
from citewell_cli.evaluation.questions import Question, read_questions
from citewell_cli.evaluation.scoring import compute_ndcg, evaluate_search, format_report_table
from citewell_cli.launcher.stack import LocalStack
from citewell_contracts.gateway.inference import DEFAULT_EMBEDDING_INSTANCE

RERANKER = "local-reranker"


def sample_questions(directory: Path, max_count: int | None) -> list[Question]:
    """Return at most `max_count` evenly spaced questions, or all of them if `max_count` is None."""
    questions = read_questions(directory)
    sample = questions[:: -(-len(questions) // (max_count or len(questions)))]
    return [
        Question(
            question=question.question,
            files={f"{document_id}.md": grade for document_id, grade in question.files.items()},
        )
        for question in sample
    ]


def evaluate_dataset(
    client: Client, stack: LocalStack | None, directory: Path, arguments: argparse.Namespace
) -> dict[str, float]:
    code, files = directory.name + arguments.suffix, build_markdown_files(directory)
    client.ensure_base(code, embedding_instance_id=arguments.embedder)
    print(f"\n{code}: {import_files(client, code, files)}", flush=True)
    questions = sample_questions(directory, arguments.queries)
    client.change_settings(code, rerank_instance_id=RERANKER if arguments.rerank else None)
    variants = {"Citewell": {"rerank": False}}
    if arguments.lanes:
        variants |= {f"  {mode} alone": {"mode": mode, "rerank": False} for mode in ("keyword", "vector")}
    if arguments.rerank:
        variants["  reranked"] = {"rerank": True}
    client.search(code, questions[0].question[::-1])
    reports = {
        name: evaluate_search(client, [code], questions, options) for name, options in variants.items()
    }
    client.change_settings(code, rerank_instance_id=None)
    if any(report.partial_results for report in reports.values()):
        raise SystemExit("Some searches were partial, so the scores are invalid.")
    print(format_report_table(reports), flush=True)
    scores = {name: report.ndcg or 0 for name, report in reports.items()}

    if stack and arguments.peers:
        file_names, texts = zip(*build_parent_passages(files), strict=True)
        labeled_questions = [question for question in questions if question.files]
        with run_peers(arguments.peers, stack, code, texts) as peers:
            results = peers.search([question.question for question in labeled_questions], limit=30)
        for peer, result in results.items():
            pairs = zip(result["rankings"], labeled_questions, strict=True)
            scores[peer] = fmean(
                compute_ndcg((file_names[index] for index in ranking), question.files)
                for ranking, question in pairs
            )
            rate = f", import {rate:.0f} passages/s" if (rate := peers.import_rates[peer]) else ""
            print(
                f"{peer}: nDCG@10 {scores[peer]:.3f}, top 30 {format_percentiles(result['milliseconds'])}{rate}",
                flush=True,
            )
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument(
        "--home", type=Path, help="start a stack in this directory instead of using the running one"
    )
    parser.add_argument(
        "--peers", type=Path, help="Python interpreter with the peer packages; see search_support/peers.py"
    )
    parser.add_argument("--queries", type=int, help="maximum number of queries per data set")
    parser.add_argument(
        "--suffix", default="", help="appended to knowledge base codes; a new value forces a fresh import"
    )
    parser.add_argument(
        "--embedder",
        default=DEFAULT_EMBEDDING_INSTANCE,
        help="a started embedding instance for new knowledge bases",
    )
    parser.add_argument(
        "--lanes", action="store_true", help="also measure keyword-only and vector-only search"
    )
    parser.add_argument(
        "--rerank", action="store_true", help=f"also measure with {RERANKER}, once it is started"
    )
    arguments = parser.parse_args()
    if arguments.peers and not arguments.home:
        parser.error("--peers needs --home, whose PostgreSQL the peers share")
    with run_stack(arguments.home) if arguments.home else contextlib.nullcontext() as stack:
        client = Client(stack.url, stack.api_key) if stack else Client()
        scores = [
            evaluate_dataset(client, stack, directory.resolve(), arguments)
            for directory in arguments.directories
        ]
    print("\nMean nDCG@10")
    for name in scores[0]:
        print(f"{name}: {fmean(dataset_scores[name] for dataset_scores in scores):.3f}")


if __name__ == "__main__":
    main()
