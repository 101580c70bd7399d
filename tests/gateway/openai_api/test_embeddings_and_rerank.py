"""Tests of /v1/embeddings, /v1/rerank and /v1/models with the official OpenAI and Cohere clients."""

import cohere
import numpy as np
import openai
import pytest

from tests.gateway.support import INSTANCES_PATH, assert_error, update_resource
from tests.support.api import get_success_json

DOCUMENTS = ["parking permits", "annual leave days", "leave the building"]


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}], ids=["base64", "float"])
def test_embeddings_returns_vectors_in_input_order(admin, openai_client, provider, options):
    instance_id = provider.register_instance(admin, "EMBEDDING")
    response = openai_client.embeddings.create(model=instance_id, input=DOCUMENTS, **options)
    expected_vectors = [provider.embed_text(text) for text in DOCUMENTS]
    np.testing.assert_allclose([item.embedding for item in response.data], expected_vectors, atol=1e-6)
    assert ([item.index for item in response.data], response.usage.prompt_tokens) == ([0, 1, 2], 8)


def test_embeddings_accepts_local_model(openai_client):
    assert (
        len(openai_client.embeddings.create(model="local-embedding", input="你好").data[0].embedding) == 384
    )


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"input": []}, "at least 1"),
        ({"input": ""}, "at least 1"),
        ({"input": [[1, 2]]}, "token ids"),
        ({"input": ["a"] * 2049}, "2048"),
        ({"input": "a", "dimensions": 8}, "384"),
    ],
)
def test_embeddings_rejects_invalid_input(openai_client, fields, expected_message):
    with pytest.raises(openai.BadRequestError, match=expected_message):
        openai_client.embeddings.create(model="local-embedding", **fields)


@pytest.mark.parametrize("provider_id", ["cohere", "jina", "vllm", "tei"])
def test_rerank_returns_top_results_to_cohere_client(stack, admin, provider, provider_id):
    account = provider.add_account(admin, provider_id)
    instance_id = provider.register_instance(admin, "RERANK", account=account, batchSize=2)
    response = cohere.Client(stack.api_key, base_url=f"{stack.url}/v1").rerank(
        model=instance_id, query="annual leave", documents=DOCUMENTS, top_n=2, return_documents=True
    )
    assert [(result.index, result.relevance_score) for result in response.results] == [(1, 1), (2, 0.5)]
    assert response.results[0].document.text == DOCUMENTS[1]
    assert ["texts" in request.body for request in provider.calls] == [provider_id == "tei"] * 2


def test_rerank_accepts_body_of_five_mebibytes(admin, provider):
    provider.score = lambda query, text: 0.5
    request = {
        "model": provider.register_instance(admin, "RERANK"),
        "query": "q",
        "documents": ["a" * 2**20] * 5,
    }
    assert len(get_success_json(admin.post("/v1/rerank", json=request))["results"]) == 5


def test_rerank_rejects_logits_unless_scores_are_logits_is_set(admin, provider):
    provider.score = lambda query, text: -2.0
    instance_id = provider.register_instance(admin, "RERANK")
    request = {"model": instance_id, "query": "q", "documents": [{"text": "a"}]}
    assert_error(admin.post("/v2/rerank", json=request), 424, "PROVIDER_REPLY_INVALID")
    get_success_json(update_resource(admin, f"{INSTANCES_PATH}/{instance_id}", scoresAreLogits=True))
    [result] = get_success_json(admin.post("/v2/rerank", json=request))["results"]
    assert result["relevance_score"] == pytest.approx(0.1192, abs=1e-4)


def test_list_models_omits_disabled_instances_and_other_types(admin, openai_client, provider):
    enabled_id, disabled_id = (
        provider.register_instance(admin),
        provider.register_instance(admin, enabled=False),
    )
    listed_ids = {model.id for model in openai_client.models.list()}
    assert enabled_id in listed_ids and listed_ids.isdisjoint({disabled_id, "local-embedding"})
    embedder_ids = {model.id for model in openai_client.models.list(extra_query={"type": "EMBEDDING"})}
    assert "local-embedding" in embedder_ids and enabled_id not in embedder_ids
    assert openai_client.models.retrieve("local-embedding").owned_by == "local"
    assert openai_client.models.retrieve(enabled_id).owned_by == "openai-compatible"
