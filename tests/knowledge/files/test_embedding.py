"""Embedding during import: model changes, index rebuilds and provider errors."""

import json

import numpy as np
import pytest

from citewell_gateway.inference.fingerprints import FINGERPRINT_TEXT
from tests.support.api import change_settings
from tests.support.knowledge_base import KnowledgeBaseClient, generate_paragraphs, get_embedded_texts
from tests.support.provider import Fault, ScriptedProvider
from tests.support.waiting import wait_until

NOTES = {f"{animal}.txt": f"The {animal} sleeps." for animal in ("otter", "heron", "badger")}


def assert_vectors_match_provider(knowledge_base, provider, model="scripted"):
    rows = knowledge_base.execute_sql(
        f"SELECT text, children->child AS span, embedding::text FROM vectors_{knowledge_base.get_collection_id()}"
        " JOIN passage ON id = passage_id"
    )
    assert rows
    for row in rows:
        expected_vector = provider.embed_text(row["text"][slice(*row["span"])], model)
        assert np.allclose(json.loads(row["embedding"]), expected_vector, atol=2e-3)
    knowledge_base.assert_consistent()


def test_model_change_serves_old_vectors_until_rebuild_completes(knowledge_base):
    knowledge_base.upload_batch(NOTES)
    knowledge_base.wait_until_indexed()
    old_collection_ids = []
    with ScriptedProvider(dimensions=48) as new_provider:
        for model in ("larger", "same-size"):
            old_collection_ids.append(knowledge_base.get_collection_id())
            instance_id = new_provider.register_instance(knowledge_base.client, "EMBEDDING", model=model)
            with new_provider.hold_requests(lambda request, model=model: request.body["model"] == model):
                change_settings(knowledge_base.client, knowledge_base.code, embeddingInstanceId=instance_id)
                wait_until(lambda: new_provider.held_count)
                knowledge_base.import_file(f"{model}.txt", f"Added during the {model} switch.")
                index_health = knowledge_base.get_json("index")
                assert (index_health["state"], index_health["progress"]) == ("REBUILDING", 0)
                result = knowledge_base.run_search("the otter sleeps", "vector")
                assert not result["partial"] and result["hits"][0]["fileName"] == "otter.txt"
            knowledge_base.wait_until_indexed()
            assert knowledge_base.get_json("index")["live"] == {
                "embeddingInstanceId": instance_id,
                "dimensions": 48,
                "missing": 0,
            }
            assert_vectors_match_provider(knowledge_base, new_provider, model)
            assert (
                knowledge_base.run_search("the heron sleeps", "vector")["hits"][0]["fileName"] == "heron.txt"
            )
    wait_until(
        lambda: (
            not knowledge_base.execute_sql("SELECT 1 FROM collection WHERE id = ANY(%s)", old_collection_ids)
        )
    )


def test_failing_model_change_reports_error_and_can_be_reverted(knowledge_base):
    knowledge_base.import_file("otter.txt", NOTES["otter.txt"])
    live_collection = knowledge_base.get_json("index")["live"]
    collection_id = knowledge_base.get_collection_id()
    with ScriptedProvider() as failing_provider:
        instance_id = failing_provider.register_instance(knowledge_base.client, "EMBEDDING")
        failing_provider.fault = lambda request: Fault(401)
        change_settings(knowledge_base.client, knowledge_base.code, embeddingInstanceId=instance_id)
        assert wait_until(lambda: knowledge_base.get_json("index")["error"]).startswith("PROVIDER_REFUSED")
    change_settings(
        knowledge_base.client, knowledge_base.code, embeddingInstanceId=live_collection["embeddingInstanceId"]
    )
    assert (knowledge_base.get_json("index")["state"], knowledge_base.get_collection_id()) == (
        "READY",
        collection_id,
    )


def test_rebuild_restores_dropped_indexes_from_segments(knowledge_base, provider):
    knowledge_base.upload_batch(NOTES)
    knowledge_base.wait_until_indexed()
    knowledge_base.execute_sql(f"DROP TABLE vectors_{knowledge_base.get_collection_id()}")
    result = knowledge_base.run_search("heron", "hybrid")
    assert result["partial"] and result["lanes"]["vector"]["state"] == "DOWN"
    assert [hit["fileName"] for hit in result["hits"]] == ["heron.txt"]
    knowledge_base.execute_sql("UPDATE passage SET terms = '' WHERE corpus_id = %s", knowledge_base.id)
    knowledge_base.request_json("POST", "index/rebuild")
    knowledge_base.wait_until_indexed()
    assert_vectors_match_provider(knowledge_base, provider)
    assert knowledge_base.search_texts("heron") == ["The heron sleeps."]


def test_file_is_searchable_by_keyword_without_local_model(knowledge_base, provider):
    other_knowledge_base = KnowledgeBaseClient(knowledge_base.stack, knowledge_base.client)
    other_knowledge_base.import_file("otter.txt", NOTES["otter.txt"])
    result = other_knowledge_base.run_search("otter", "hybrid")
    assert result["partial"] and result["hits"][0]["fileName"] == "otter.txt"
    assert other_knowledge_base.get_json("index")["state"] == "STALE"
    change_settings(
        other_knowledge_base.client,
        other_knowledge_base.code,
        embeddingInstanceId=provider.register_instance(other_knowledge_base.client, "EMBEDDING"),
    )
    other_knowledge_base.wait_until_indexed()
    assert not other_knowledge_base.run_search("otter", "hybrid")["partial"]


@pytest.mark.parametrize("dimensions", [3072, 4096])
def test_import_supports_high_dimensional_vectors(knowledge_base, dimensions):
    with ScriptedProvider(dimensions) as large_provider:
        other_knowledge_base = KnowledgeBaseClient(
            knowledge_base.stack,
            knowledge_base.client,
            large_provider.register_instance(knowledge_base.client, "EMBEDDING"),
        )
        other_knowledge_base.upload_batch(NOTES)
        other_knowledge_base.wait_until_indexed()
        assert (
            other_knowledge_base.run_search("the badger sleeps", "vector")["hits"][0]["fileName"]
            == "badger.txt"
        )
        assert_vectors_match_provider(other_knowledge_base, large_provider)


@pytest.mark.parametrize("retries", [4, 0], ids=["the gateway retries", "the job retries"])
def test_import_completes_when_every_third_request_is_throttled(knowledge_base, provider, retries):
    instance_id = provider.register_instance(
        knowledge_base.client, "EMBEDDING", maxRetries=retries, batchSize=128
    )
    knowledge_base = KnowledgeBaseClient(knowledge_base.stack, knowledge_base.client, instance_id)
    accepted_inputs = []

    def throttle_request(request):
        return Fault(429) if request.number % 3 == 0 else accepted_inputs.extend(request.body["input"])

    provider.fault = throttle_request
    knowledge_base.upload_batch({"long.txt": generate_paragraphs(12, 550), **NOTES})
    knowledge_base.wait_until_indexed()
    assert knowledge_base.get_json("file-counts")["ready"] == 4
    segment_texts = [text for text in accepted_inputs if text != FINGERPRINT_TEXT]
    assert len(provider.calls) > 6 and len(segment_texts) == len(set(segment_texts))
    knowledge_base.assert_consistent()


def test_invalid_provider_key_fails_without_retry_and_names_account(knowledge_base, provider):
    account = provider.add_account(knowledge_base.client)
    other_knowledge_base = KnowledgeBaseClient(
        knowledge_base.stack,
        knowledge_base.client,
        provider.register_instance(knowledge_base.client, "EMBEDDING", account=account),
    )
    provider.fault = lambda request: Fault(401)
    assert (
        account["name"]
        in other_knowledge_base.import_file("otter.txt", "Otters.", expect="FAILED")["error"]["detail"]
    )
    assert get_embedded_texts(provider) == ["Otters."]


def test_input_rejected_by_provider_fails_only_its_file(knowledge_base, provider):
    provider.fault = lambda request: Fault(403) if "Forbidden." in request.body["input"] else None
    knowledge_base.upload_batch(
        {f"{number}.txt": f"Note {number}." for number in range(11)} | {"bad.txt": "Forbidden."}
    )
    knowledge_base.wait_until_indexed()
    assert [file["name"] for file in knowledge_base.get_json("files", status="FAILED")["items"]] == [
        "bad.txt"
    ]


def test_vectors_match_segments_when_provider_limits_batch_size(knowledge_base, provider):
    provider.fault = lambda request: Fault(400) if len(request.body["input"]) > 10 else None
    instance_id = provider.register_instance(
        knowledge_base.client, "EMBEDDING", batchSize=10, maxInputTokens=512
    )
    other_knowledge_base = KnowledgeBaseClient(knowledge_base.stack, knowledge_base.client, instance_id)
    other_knowledge_base.import_file("long.txt", generate_paragraphs(13, 45))
    assert_vectors_match_provider(other_knowledge_base, provider)
