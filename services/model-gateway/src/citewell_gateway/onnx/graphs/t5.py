"""The graph of an instruction-tuned T5 model that answers a yes-or-no prompt with the probability of "yes".

Only the decoder's first step is needed, so nothing is generated.
"""

from typing import Any

import numpy as np
from onnx import ModelProto

from citewell_gateway.onnx.graphs.builder import GraphBuilder
from citewell_gateway.onnx.weights import FloatArray, Weights

# In the vocabulary that all T5 models share.
_YES_TOKEN_ID, _NO_TOKEN_ID = 4273, 150


class _T5Builder:
    def __init__(self, config: dict[str, Any], weights: Weights) -> None:
        self.config, self.weights = config, weights
        self.graph = GraphBuilder(config["d_model"])

    def build_model(self, max_tokens: int) -> ModelProto:
        graph = self.graph
        state = self._add_decoder(self._add_encoder(max_tokens))
        yes_weight, no_weight = self.weights.map_tensor("lm_head.weight")[[_YES_TOKEN_ID, _NO_TOKEN_ID]]
        logit = graph.add_node("MatMul", graph.add_node("Flatten", state), (yes_weight - no_weight)[:, None])
        return graph.build_model(graph.add_node("Sigmoid", logit))

    def _add_encoder(self, max_tokens: int) -> str:
        residual, bias = "embedded", self._add_position_bias(max_tokens)
        for layer in range(self.config["num_layers"]):
            prefix = f"encoder.block.{layer}.layer"
            normalized = self._add_norm(residual, f"{prefix}.0.layer_norm")
            name = f"{prefix}.0.SelfAttention"
            projections = self.graph.add_per_token_matmuls(normalized, *self._read_weights(name, "qkv"))
            residual = self._add_feed_forward(
                self._add_attention(residual, name, projections, bias), f"{prefix}.1"
            )
        return self._add_norm(residual, "encoder.final_layer_norm")

    def _add_decoder(self, encoded: str) -> str:
        graph = self.graph
        start_embedding = self.weights.map_tensor("shared.weight")[self.config["decoder_start_token_id"]]
        shape = graph.add_node("Shape", graph.slice_tokens("embedded", 1))
        residual = graph.add_node("Expand", start_embedding.astype(np.float32), shape)
        for layer in range(self.config["num_decoder_layers"]):
            prefix = f"decoder.block.{layer}.layer"
            # The only token attends to itself, so self-attention is one linear map.
            value_weight, output_weight = self._read_weights(f"{prefix}.0.SelfAttention", "vo")
            normalized = self._add_norm(residual, f"{prefix}.0.layer_norm")
            residual = self._add_update(residual, normalized, value_weight @ output_weight)
            name = f"{prefix}.1.EncDecAttention"
            normalized = self._add_norm(residual, f"{prefix}.1.layer_norm")
            projections = [
                *graph.add_per_token_matmuls(normalized, *self._read_weights(name, "q")),
                *graph.add_per_token_matmuls(encoded, *self._read_weights(name, "kv")),
            ]
            residual = self._add_feed_forward(
                self._add_attention(residual, name, projections, "padding"), f"{prefix}.2"
            )
        return self._add_norm(residual, "decoder.final_layer_norm")

    def _read_weights(self, prefix: str, names: str | tuple[str, ...]) -> list[FloatArray]:
        return [self.weights[f"{prefix}.{name}.weight"].T for name in names]

    def _add_norm(self, residual: str, name: str) -> str:
        gain, epsilon = self.weights[f"{name}.weight"], self.config["layer_norm_epsilon"]
        return self.graph.add_node("RMSNormalization", residual, gain, epsilon=epsilon)

    def _add_update(self, residual: str, tensor: str, weight: FloatArray) -> str:
        return self.graph.add_node("Add", residual, *self.graph.add_per_token_matmuls(tensor, weight))

    def _add_position_bias(self, max_tokens: int) -> str:
        """Add each head's bias by token distance. Long distances share logarithmically spaced buckets."""
        graph, side_count = self.graph, self.config["relative_attention_num_buckets"] // 2
        exact_count, offsets = side_count // 2, np.arange(-max_tokens, max_tokens)
        distances = np.abs(offsets)
        max_log_ratio = np.log2(self.config["relative_attention_max_distance"] / exact_count)
        log_ratios = np.log2(np.maximum(distances, exact_count) / exact_count)
        far_buckets = np.minimum(exact_count + log_ratios * exact_count // max_log_ratio, side_count - 1)
        buckets = np.where(distances < exact_count, distances, far_buckets) + side_count * (offsets > 0)
        table = self.weights["encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        indices = graph.add_node("Sub", np.int64(max_tokens), graph.add_token_offsets())
        bias = graph.add_node("Gather", table[buckets.astype(int)].T, indices, axis=1)
        return graph.add_node("Add", "padding", bias)

    def _add_attention(self, residual: str, name: str, projections: list[str], bias: str) -> str:
        query, key, value = projections
        attention = self.graph.add_attention(query, key, value, bias, self.config["num_heads"], scale=1.0)
        return self._add_update(residual, attention, *self._read_weights(name, "o"))

    def _add_feed_forward(self, residual: str, prefix: str) -> str:
        graph = self.graph
        gate_weight, up_weight, down_weight = self._read_weights(
            f"{prefix}.DenseReluDense", ("wi_0", "wi_1", "wo")
        )
        normalized = self._add_norm(residual, f"{prefix}.layer_norm")
        gate, up_projection = graph.add_per_token_matmuls(normalized, gate_weight, up_weight)
        hidden = graph.add_node("Mul", graph.add_contrib_node("FastGelu", gate), up_projection)
        return self._add_update(residual, hidden, down_weight)


def build_graph(config: dict[str, Any], weights: Weights, max_tokens: int) -> ModelProto:
    return _T5Builder(config, weights).build_model(max_tokens)
