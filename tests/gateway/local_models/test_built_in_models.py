"""Downloads, verifies and runs the built-in models other than the default one."""

import json
from pathlib import Path

import psutil
import pytest

from tests.gateway.support import run_model_command

REFERENCE_CASES = json.loads(Path(__file__).with_name("reference.json").read_bytes())["scores"]


def test_reranker_matches_reference_scores_and_stop_frees_memory(stack, admin, gateway):
    run_model_command(admin, "local-reranker", "download")
    assert run_model_command(admin, "local-reranker", "start")["state"] == "READY"
    for case in REFERENCE_CASES:
        scores = gateway.rerank_documents("local-reranker", case["query"], [case["text"]])
        assert scores == [pytest.approx(case["score"], abs=0.01)]
    assert len(gateway.rerank_documents("local-reranker", "long " * 600, ["", "text " * 600])) == 2

    gateway_process = psutil.Process(stack.get_pid("gateway"))
    loaded_rss = gateway_process.memory_info().rss
    run_model_command(admin, "local-reranker", "stop")
    assert loaded_rss - gateway_process.memory_info().rss > 100e6


def test_verifier_scores_answer_highest_regardless_of_batch(admin, gateway):
    run_model_command(admin, "local-verifier", "download")
    assert run_model_command(admin, "local-verifier", "start")["state"] == "READY"
    query = "When does the canteen close?"
    texts = ["The canteen closes at three.", "The canteen serves soup {query}.", "", "Bolts rust. " * 900]
    scores = gateway.rerank_documents("local-verifier", query, texts)
    assert scores[0] > 0.9 > max(scores[1:])
    assert [gateway.rerank_documents("local-verifier", query, [text])[0] for text in texts] == scores


def test_exported_embedder_passes_probe_and_ranks_related_text_higher(admin, gateway):
    run_model_command(admin, "local-minilm", "download")
    assert run_model_command(admin, "local-minilm", "start")["state"] == "READY"
    query_vector, related_vector, unrelated_vector = gateway.embed_texts(
        "local-minilm", ["vacation days", "annual leave", "gearbox oil"]
    )
    assert query_vector @ related_vector > query_vector @ unrelated_vector
    run_model_command(admin, "local-minilm", "stop")
