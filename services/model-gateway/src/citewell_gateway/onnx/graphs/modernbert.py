"""The graph of ModernBERT with first-token pooling.

Three mathematically exact transformations make it fast in int8:

- The residual stream is mean-centered and rotated by a fixed orthogonal matrix, which is folded into the
  weights together with the normalization gains (as in QuaRot). The rotation spreads outlier channels evenly,
  so a normalized token is approximately standard Gaussian and one constant scale fits all tokens.
- The channels of the gated feed-forward layer are rescaled to similar ranges, estimated from the weights.
- The last layers compute only the tokens that can still influence the first token.
"""

from typing import Any

import numpy as np
from onnx import ModelProto

from citewell_gateway.onnx.graphs.builder import GraphBuilder, to_int64
from citewell_gateway.onnx.weights import FloatArray, Weights

# In standard deviations. A Gaussian value exceeds it with a probability of 7e-6.
_ACTIVATION_BOUND = 4.5
# ONNX Runtime's operator and its attributes, by `hidden_activation` in config.json.
_ACTIVATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "silu": ("QuickGelu", {"alpha": 1.0}),
    "gelu": ("Gelu", {}),
}


class _ModernBertBuilder:
    def __init__(self, config: dict[str, Any], weights: Weights, max_tokens: int) -> None:
        self.config, self.weights = config, weights
        self.hidden_size = hidden_size = config["hidden_size"]
        self.window_radius = config["local_attention"] // 2
        self.graph = GraphBuilder(hidden_size)
        # NumPy guarantees that RandomState's output is stable, so every installation builds the same graph.
        self.rotation = np.linalg.qr(np.random.RandomState(0).normal(size=(hidden_size, hidden_size)))[0]
        self.to_residual_basis = (np.eye(hidden_size) - 1 / hidden_size) @ self.rotation
        # Both mappings are keyed by whether a layer uses global attention.
        self.rotary_tables = {
            True: self._add_rotary_tables(config["global_rope_theta"], max_tokens),
            False: self._add_rotary_tables(config["local_rope_theta"], max_tokens),
        }
        self.attention_biases = self._add_attention_biases()

    def build_model(self) -> ModelProto:
        graph = self.graph
        gain = self.weights["embeddings.norm.weight"]
        embeddings = graph.add_node("LayerNormalization", "embedded", gain, epsilon=self.config["norm_eps"])
        residual = graph.add_node("MatMul", embeddings, self.to_residual_basis)
        token_counts = self._compute_token_counts()
        for layer in range(self.config["num_hidden_layers"]):
            input_count, output_count = token_counts[layer], token_counts[layer + 1]
            layer_input = embeddings if layer == 0 else residual
            attention_output = self._add_attention(layer, layer_input, input_count, output_count)
            residual = graph.add_node("Add", graph.slice_tokens(residual, output_count), attention_output)
            residual = graph.add_node("Add", residual, self._add_feed_forward(layer, residual))
        normalized = self._add_rms_norm(residual)
        pooled = graph.add_node("MatMul", normalized, self._build_inverse_rotation("final_norm.weight"))
        return graph.build_model(graph.add_node("Flatten", pooled))

    def _is_global_layer(self, layer: int) -> bool:
        return bool(layer % self.config["global_attn_every_n_layers"] == 0)

    def _compute_token_counts(self) -> list[int | None]:
        """Return the number of leading tokens required before each layer and after the last. None means all."""
        token_counts: list[int | None] = [1]
        for layer in reversed(range(self.config["num_hidden_layers"])):
            output_count = token_counts[0]
            if output_count is None or self._is_global_layer(layer):
                token_counts.insert(0, None)
            else:
                token_counts.insert(0, output_count + self.window_radius)
        return token_counts

    def _add_rotary_tables(self, theta: float, max_tokens: int) -> tuple[str, str]:
        half_head_size = self.hidden_size // self.config["num_attention_heads"] // 2
        angles = np.outer(np.arange(max_tokens), theta ** (-np.arange(half_head_size) / half_head_size))
        return self.graph.add_constant(np.cos(angles)), self.graph.add_constant(np.sin(angles))

    def _add_attention_biases(self) -> dict[bool, str]:
        graph = self.graph
        distances = graph.add_node("Abs", graph.add_token_offsets())
        is_outside_window = graph.add_node("Greater", distances, np.int64(self.window_radius))
        window_bias = graph.add_node("Where", is_outside_window, np.float32(-1e9), np.float32(0))
        return {
            True: graph.add_node("Expand", "padding", graph.add_node("Shape", window_bias)),
            False: graph.add_node("Add", "padding", window_bias),
        }

    def _add_rms_norm(self, residual: str) -> str:
        gain = np.ones(self.hidden_size)
        return self.graph.add_node("RMSNormalization", residual, gain, epsilon=self.config["norm_eps"])

    def _build_inverse_rotation(self, gain_name: str) -> FloatArray:
        """Return the matrix that undoes the rotation and applies the normalization gain `gain_name`."""
        return np.asarray(self.rotation.T * self.weights[gain_name], np.float32)

    def _add_attention(
        self, layer: int, layer_input: str, input_count: int | None, output_count: int | None
    ) -> str:
        graph, is_global = self.graph, self._is_global_layer(layer)
        projection = self.weights[f"layers.{layer}.attn.Wqkv.weight"].T
        if layer == 0:  # The first layer has no normalization of its own, so its input range is unknown.
            query, key, value = graph.add_per_token_matmuls(layer_input, *np.hsplit(projection, 3))
            query = graph.slice_tokens(query, output_count)
        else:
            projection = self._build_inverse_rotation(f"layers.{layer}.attn_norm.weight") @ projection
            quantized = graph.quantize_tensor(self._add_rms_norm(layer_input), _ACTIVATION_BOUND)
            query, key, value = (
                graph.add_quantized_matmul(graph.slice_tokens(quantized, count), _ACTIVATION_BOUND, weight)
                for count, weight in zip((output_count, None, None), np.hsplit(projection, 3), strict=True)
            )
        query, key = (
            graph.add_contrib_node("RotaryEmbedding", tensor, to_int64(0), *self.rotary_tables[is_global])
            for tensor in (query, key)
        )
        bias = graph.slice_tokens(self.attention_biases[is_global], output_count, axis=2)
        bias = graph.slice_tokens(bias, input_count, axis=3)
        attention = graph.add_attention(query, key, value, bias, self.config["num_attention_heads"])
        output_weight = self.weights[f"layers.{layer}.attn.Wo.weight"].T @ self.to_residual_basis
        return graph.add_per_token_matmuls(attention, output_weight)[0]

    def _add_feed_forward(self, layer: int, residual: str) -> str:
        graph, prefix = self.graph, f"layers.{layer}.mlp"
        inverse_rotation = self._build_inverse_rotation(f"{prefix}_norm.weight")
        gate_weight, up_weight = np.hsplit(inverse_rotation @ self.weights[f"{prefix}.Wi.weight"].T, 2)
        down_weight = self.weights[f"{prefix}.Wo.weight"].T @ self.to_residual_basis
        channel_ranges = np.linalg.norm(gate_weight, axis=0) * np.linalg.norm(up_weight, axis=0)
        channel_scales = np.sqrt(channel_ranges / np.linalg.norm(down_weight, axis=1))
        quantized = graph.quantize_tensor(self._add_rms_norm(residual), _ACTIVATION_BOUND)
        gate = graph.add_quantized_matmul(quantized, _ACTIVATION_BOUND, gate_weight)
        operator, attributes = _ACTIVATIONS[self.config["hidden_activation"]]
        activation = graph.add_contrib_node(operator, gate, **attributes)
        up_projection = graph.add_quantized_matmul(quantized, _ACTIVATION_BOUND, up_weight / channel_scales)
        hidden = graph.add_node("Mul", activation, up_projection)
        return graph.add_per_token_matmuls(hidden, down_weight * channel_scales[:, None])[0]


def build_graph(config: dict[str, Any], weights: Weights, max_tokens: int) -> ModelProto:
    return _ModernBertBuilder(config, weights, max_tokens).build_model()
