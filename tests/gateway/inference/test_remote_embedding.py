"""Tests of embedding through a provider."""

import numpy as np
import pytest

from citewell_contracts.gateway.inference import ProviderRefused, ProviderReplyInvalid, VectorSpaceMismatch
from citewell_gateway.inference.fingerprints import FINGERPRINT_TEXT
from tests.gateway.support import INSTANCES_PATH
from tests.support.api import get_success_json
from tests.support.provider import Fault, tokenize_text

TEXTS = [f"passage number {number}" for number in range(45)]


def assert_vectors_match(provider, texts, vectors):
    np.testing.assert_allclose(vectors, [provider.embed_text(text) for text in texts], atol=1e-6)


def reject_oversized_request(request):
    """Return a fault for more than 10 texts, or for a text of more than 512 tokens."""
    if len(request.body["input"]) > 10:
        return Fault(400, "batch size is invalid")
    if any(len(tokenize_text(text)) > 512 for text in request.body["input"]):
        return Fault(400, "input must have less than 512 tokens")


@pytest.mark.parametrize(
    "limits", [{}, {"batchSize": 10, "maxInputTokens": 512}], ids=["learned", "configured"]
)
def test_embed_splits_batches_and_texts_to_provider_limits(admin, gateway, provider, limits):
    provider.fault = reject_oversized_request
    instance_id = provider.register_instance(admin, "EMBEDDING", **limits)
    *vectors, long_text_vector = gateway.embed_texts(instance_id, [*TEXTS, "alpha " * 600 + "omega " * 600])
    assert_vectors_match(provider, TEXTS, vectors)
    assert long_text_vector @ provider.embed_text("alpha omega") > 0.99
    assert any(map(reject_oversized_request, provider.calls)) == (not limits)

    provider.calls.clear()
    gateway.embed_texts(instance_id, TEXTS)
    assert not any(map(reject_oversized_request, provider.calls))
    assert len(provider.calls) <= 7


def test_embed_stops_splitting_when_error_is_unrelated_to_size(admin, gateway, provider):
    provider.fault = lambda request: Fault(400, "no such model")
    with pytest.raises(ProviderRefused, match="no such model"):
        gateway.embed_texts(provider.register_instance(admin, "EMBEDDING"), [text * 9 for text in TEXTS[:15]])
    assert len(provider.calls) == 5


def test_embed_retries_rate_limited_batches(admin, gateway, provider):
    provider.fault = lambda request: None if request.number % 3 else Fault(429, headers={"Retry-After": "0"})
    instance_id = provider.register_instance(admin, "EMBEDDING", batchSize=4, maxConcurrency=1)
    assert_vectors_match(provider, TEXTS, gateway.embed_texts(instance_id, TEXTS))


def test_embed_with_wrong_key_fails_without_retry_and_names_account(admin, gateway, provider):
    provider.fault = lambda request: Fault(401, f"Incorrect API key: {provider.api_key}")
    account = provider.add_account(admin)
    with pytest.raises(ProviderRefused, match=account["name"]) as error:
        gateway.embed_texts(provider.register_instance(admin, "EMBEDDING", account=account), TEXTS[:3])
    assert error.value.permanent
    assert provider.api_key not in error.value.detail
    assert len(provider.calls) == 1


@pytest.mark.parametrize("vector", [[0.0] * 64, ["x"] * 64, [None] * 64, [], 1.0])
def test_embed_rejects_invalid_vectors(admin, gateway, provider, vector):
    provider.embed_text = lambda text, model: vector
    with pytest.raises(ProviderReplyInvalid):
        gateway.embed_texts(provider.register_instance(admin, "EMBEDDING"), ["a", "b"])


@pytest.mark.parametrize("vector_size", [3072, 4096])
def test_first_response_pins_vector_size(admin, gateway, provider, vector_size):
    provider.dimensions = vector_size
    instance_id = provider.register_instance(admin, "EMBEDDING", dimensions=None)
    assert_vectors_match(provider, TEXTS[:2], gateway.embed_texts(instance_id, TEXTS[:2]))
    assert "dimensions" not in provider.calls[0].body
    assert get_success_json(admin.get(f"{INSTANCES_PATH}/{instance_id}"))["vectorSize"] == vector_size
    provider.dimensions = 8
    with pytest.raises(VectorSpaceMismatch):
        gateway.embed_texts(instance_id, TEXTS[:2])


def test_embed_selects_prefix_by_purpose(admin, gateway, provider):
    instance_id = provider.register_instance(
        admin, "EMBEDDING", queryPrefix="query: ", passagePrefix="passage: "
    )
    for purpose in ("query", "passage", "plain"):
        gateway.embed_texts(instance_id, ["x"], purpose)
    inputs = [body["input"] for body in provider.get_request_bodies("embeddings")]
    assert inputs == [["query: x", FINGERPRINT_TEXT], ["passage: x", FINGERPRINT_TEXT], ["x"]]
