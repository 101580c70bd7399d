"""The graph of an XLM-RoBERTa cross-encoder, whose classification head outputs one score."""

from typing import Any

import numpy as np
from onnx import ModelProto

from citewell_gateway.onnx.graphs.builder import GraphBuilder, to_int64
from citewell_gateway.onnx.weights import Weights


def build_graph(config: dict[str, Any], weights: Weights, max_tokens: int) -> ModelProto:
    graph = GraphBuilder(config["hidden_size"])

    def add_quantized_dense(tensor: str, *layer_names: str) -> list[str]:
        products = graph.add_per_token_matmuls(tensor, *(weights[f"{name}.weight"].T for name in layer_names))
        return [
            graph.add_node("Add", product, weights[f"{name}.bias"])
            for product, name in zip(products, layer_names, strict=True)
        ]

    def add_float_dense(tensor: str, layer_name: str) -> str:
        weight = np.ascontiguousarray(weights[f"{layer_name}.weight"].T)
        return graph.add_node("Gemm", tensor, weight, weights[f"{layer_name}.bias"])

    def add_residual_norm(residual: str, update: str, block_name: str) -> str:
        gain, shift = weights[f"{block_name}.LayerNorm.weight"], weights[f"{block_name}.LayerNorm.bias"]
        total = graph.add_node("Add", residual, update)
        return graph.add_node("LayerNormalization", total, gain, shift, epsilon=config["layer_norm_eps"])

    # RoBERTa's position ids start at `pad_token_id + 1`, and it has a single token type.
    position_table = weights["roberta.embeddings.position_embeddings.weight"][config["pad_token_id"] + 1 :]
    position_table = position_table[:max_tokens] + weights["roberta.embeddings.token_type_embeddings.weight"]
    token_count = graph.count_tokens()
    position_embeddings = graph.add_node("Slice", position_table, to_int64(0), token_count)
    residual = add_residual_norm("embedded", position_embeddings, "roberta.embeddings")
    bias = graph.add_node("Expand", "padding", graph.add_node("Concat", token_count, token_count, axis=0))

    for layer in range(config["num_hidden_layers"]):
        prefix = f"roberta.encoder.layer.{layer}"
        # The classification head reads only the first token of the last layer.
        output_count = 1 if layer == config["num_hidden_layers"] - 1 else None
        layer_names = (f"{prefix}.attention.self.{part}" for part in ("query", "key", "value"))
        query, key, value = add_quantized_dense(residual, *layer_names)
        query, bias = graph.slice_tokens(query, output_count), graph.slice_tokens(bias, output_count, axis=2)
        attention = graph.add_attention(query, key, value, bias, config["num_attention_heads"])
        [attention_output] = add_quantized_dense(attention, f"{prefix}.attention.output.dense")
        residual = graph.slice_tokens(residual, output_count)
        residual = add_residual_norm(residual, attention_output, f"{prefix}.attention.output")
        [hidden] = add_quantized_dense(residual, f"{prefix}.intermediate.dense")
        [feed_forward_output] = add_quantized_dense(graph.add_node("Gelu", hidden), f"{prefix}.output.dense")
        residual = add_residual_norm(residual, feed_forward_output, f"{prefix}.output")

    pooled = graph.add_node("Tanh", add_float_dense(graph.add_node("Flatten", residual), "classifier.dense"))
    return graph.build_model(graph.add_node("Sigmoid", add_float_dense(pooled, "classifier.out_proj")))
