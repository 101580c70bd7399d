"""Tests of the default embedding model."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from citewell_contracts.gateway.inference import VectorSpaceMismatch
from citewell_contracts.problems import InvalidRequest
from tests.gateway.support import INSTANCES_PATH, LOCAL_MODELS_PATH
from tests.support.api import get_success_json

MODEL_ID = "local-embedding"
REFERENCE_CASES = json.loads(Path(__file__).with_name("reference.json").read_bytes())["vectors"]
TEXTS = [case["text"] for case in REFERENCE_CASES]


def test_default_model_starts_automatically_and_is_listed_as_instance(admin):
    model = get_success_json(admin.get(f"{LOCAL_MODELS_PATH}/{MODEL_ID}"))
    assert (model["state"], model["startAtBoot"], model["error"]) == ("READY", True, None)
    assert model["downloadedBytes"] == model["totalBytes"]
    instance = get_success_json(admin.get(INSTANCES_PATH))["items"][0]
    assert (instance["id"], instance["vectorSize"], instance["probe"]["state"]) == (MODEL_ID, 384, "PASSED")


def test_embed_matches_reference_vectors_in_english_and_chinese(gateway):
    expected_vectors = [case["vector"] for case in REFERENCE_CASES]
    cosines = (gateway.embed_texts(MODEL_ID, TEXTS) * expected_vectors).sum(axis=1)
    assert cosines.min() >= 0.995


def test_embed_result_is_independent_of_batch(gateway):
    rng = random.Random(1)
    texts = [" ".join(rng.choices(TEXTS[2].split(), k=rng.randint(1, 14))) for _ in range(30)] + TEXTS[:2]
    batch_vectors = gateway.embed_texts(MODEL_ID, texts)
    for text, vector in list(zip(texts, batch_vectors, strict=True))[-6:]:
        np.testing.assert_allclose(gateway.embed_texts(MODEL_ID, [text], "query")[0], vector, atol=1e-6)


def test_embed_returns_unit_vectors_for_blank_text_and_special_tokens(gateway):
    vectors = gateway.embed_texts(MODEL_ID, ["", " ", "😀", "<|endoftext|>", "a<|return|>b"])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)


def test_embed_splits_oversized_passage_and_rejects_oversized_plain_text(gateway):
    padding = "1 " * 1100
    with pytest.raises(InvalidRequest, match="2048 tokens"):
        gateway.embed_texts(MODEL_ID, [padding], "plain")
    question_vector, passage_vector, padding_vector = gateway.embed_texts(
        MODEL_ID, [TEXTS[0], padding + TEXTS[2], padding[:200]]
    )
    assert passage_vector @ question_vector > padding_vector @ question_vector


def test_embed_rejects_other_vector_space(gateway):
    with pytest.raises(VectorSpaceMismatch):
        gateway.embed_texts(MODEL_ID, ["text"], space="local-embedding:older")
