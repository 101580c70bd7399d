"""Pins the graph builders' output, since cached graph files are identified only by `GRAPH_VERSION`."""

import hashlib
import zlib

import numpy as np
import pytest
from onnx import numpy_helper

from citewell_gateway.onnx.graphs import GRAPH_VERSION
from citewell_gateway.onnx.graphs.__main__ import GRAPH_BUILDERS

HIDDEN_SIZE, MAX_TOKENS = 8, 16
CONFIG = {
    "hidden_size": HIDDEN_SIZE,
    "hidden_activation": "silu",
    "num_hidden_layers": 6,
    "num_attention_heads": 2,
    "local_attention": 4,
    "global_attn_every_n_layers": 3,
    "global_rope_theta": 150_000,
    "local_rope_theta": 10_000,
    "norm_eps": 1e-5,
    "layer_norm_eps": 1e-5,
    "pad_token_id": 1,
    "d_model": HIDDEN_SIZE,
    "num_layers": 2,
    "num_decoder_layers": 2,
    "num_heads": 2,
    "layer_norm_epsilon": 1e-6,
    "decoder_start_token_id": 0,
    "relative_attention_num_buckets": 8,
    "relative_attention_max_distance": 8,
}
# The first suffix that matches a tensor's name gives its shape.
SHAPES_BY_SUFFIX = {
    "orm.weight": (HIDDEN_SIZE,),
    ".bias": (HIDDEN_SIZE,),
    "lm_head.weight": (5000, HIDDEN_SIZE),
    "relative_attention_bias.weight": (8, 2),
    "Wqkv.weight": (3 * HIDDEN_SIZE, HIDDEN_SIZE),
    "Wi.weight": (2 * HIDDEN_SIZE, HIDDEN_SIZE),
    "position_embeddings.weight": (MAX_TOKENS + 2, HIDDEN_SIZE),
    "token_type_embeddings.weight": (1, HIDDEN_SIZE),
    ".weight": (HIDDEN_SIZE, HIDDEN_SIZE),
}
# The results of `compute_fingerprint`. If a builder's output changes, use a new `GRAPH_VERSION` here too.
EXPECTED_FINGERPRINTS = {
    "c41f08d6b27e": {
        "modernbert": ("c385d0fa78e5b2ac", 9947.59),
        "t5": ("ba03a442f5a8386d", 7234.58),
        "xlm-roberta": ("c7b1119aa7f87272", 8995.13),
    },
}


class RandomWeights:
    def __getitem__(self, name):
        shape = next(shape for suffix, shape in SHAPES_BY_SUFFIX.items() if name.endswith(suffix))
        return np.random.RandomState(zlib.crc32(name.encode())).normal(size=shape).astype(np.float32)

    map_tensor = __getitem__


def compute_fingerprint(model):
    """Return a digest of the graph's structure, and a checksum of its constants.

    The constants are not hashed, because their last bits depend on the processor's linear algebra kernels.
    """
    checksum = 0.0
    for constant in model.graph.initializer:
        checksum += np.log1p(np.abs(numpy_helper.to_array(constant).astype(np.float64))).sum()
        constant.ClearField("raw_data")
    return hashlib.sha256(model.SerializeToString()).hexdigest()[:16], checksum


@pytest.mark.parametrize("model_type", GRAPH_BUILDERS)
def test_build_graph_output_matches_graph_version(model_type):
    digest, checksum = compute_fingerprint(GRAPH_BUILDERS[model_type](CONFIG, RandomWeights(), MAX_TOKENS))
    expected_digest, expected_checksum = EXPECTED_FINGERPRINTS[GRAPH_VERSION][model_type]
    assert (digest, checksum) == (expected_digest, pytest.approx(expected_checksum, abs=0.1))


@pytest.mark.parametrize("model_type", GRAPH_BUILDERS)
def test_quantized_weights_cannot_overflow_pairwise_sums(model_type):
    model = GRAPH_BUILDERS[model_type](CONFIG, RandomWeights(), MAX_TOKENS)
    constants = map(numpy_helper.to_array, model.graph.initializer)
    weights = [constant.astype(int) for constant in constants if constant.dtype == np.int8]
    assert 0 < 255 * max(np.abs(weight[::2] + weight[1::2]).max() for weight in weights) < 2**15


@pytest.mark.parametrize(("activation", "expected_operator"), [("silu", "QuickGelu"), ("gelu", "Gelu")])
def test_modernbert_graph_uses_configured_activation(activation, expected_operator):
    config = CONFIG | {"hidden_activation": activation}
    model = GRAPH_BUILDERS["modernbert"](config, RandomWeights(), MAX_TOKENS)
    assert {node.op_type for node in model.graph.node if "Gelu" in node.op_type} == {expected_operator}
