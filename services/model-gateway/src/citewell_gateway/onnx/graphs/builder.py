"""Building blocks for transformer graphs with int8 matrix multiplications.

Activation scales are constant or per token, so a text's result does not depend on the rest of its batch.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from citewell_gateway.onnx.weights import FloatArray

# The name of a tensor in the graph, or a constant to add to the graph.
Operand = str | NDArray[Any] | np.generic

_CONTRIB_DOMAIN = "com.microsoft"
_ZERO_POINT = np.uint8(128)


def to_int64(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)


class GraphBuilder:
    """Collects nodes and constants. Methods take and return tensor names.

    The graph's inputs are `embedded` [batch, tokens, hidden_size] and the attention bias `padding`
    [batch, 1, 1, tokens].

    Without VNNI, x86's fastest int8 instruction adds two adjacent products in 16 bits. Weights lose about half a
    bit of precision so that this sum always fits.
    """

    def __init__(self, hidden_size: int) -> None:
        self._hidden_size = hidden_size
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add_constant(self, value: NDArray[Any] | np.generic) -> str:
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def add_node(self, op_type: str, *operands: Operand, **attributes: Any) -> str:
        name = f"{op_type}{len(self._nodes)}"
        inputs = [operand if isinstance(operand, str) else self.add_constant(operand) for operand in operands]
        self._nodes.append(helper.make_node(op_type, inputs, [name], name=name, **attributes))
        return name

    def add_contrib_node(self, op_type: str, *operands: Operand, **attributes: Any) -> str:
        """Add an operator that ONNX Runtime defines outside the ONNX standard."""
        return self.add_node(op_type, *operands, domain=_CONTRIB_DOMAIN, **attributes)

    def slice_tokens(self, tensor: str, count: int | None, axis: int = 1) -> str:
        """Return the first `count` tokens of `tensor`, or all of them if `count` is None."""
        if count is None:
            return tensor
        return self.add_node("Slice", tensor, to_int64(0), to_int64(count), to_int64(axis))

    def quantize_tensor(self, tensor: str, bound: float) -> str:
        """Quantize the range from `-bound` to `bound` to 8 bits."""
        return self.add_node("QuantizeLinear", tensor, np.float32(bound / 127), _ZERO_POINT)

    def add_quantized_matmul(self, quantized_tensor: str, bound: float, weight: FloatArray) -> str:
        """Multiply a result of `quantize_tensor` by `weight`, quantized with one scale per output channel."""
        magnitudes = np.abs(np.vstack([weight, weight[::2] + weight[1::2]])).max(axis=0)
        scales = np.maximum(magnitudes, 1e-12) / 127
        quantized_weight = np.round(weight / scales).astype(np.int8)
        return self.add_contrib_node(
            "MatMulIntegerToFloat",
            quantized_tensor,
            quantized_weight,
            np.float32(bound / 127),
            scales,
            _ZERO_POINT,
        )

    def add_per_token_matmuls(self, tensor: str, *weights: FloatArray) -> list[str]:
        """Return `tensor @ weight` for each weight, quantizing each token by its maximum absolute value."""
        negated_min = self.add_node("Neg", self.add_node("ReduceMin", tensor, to_int64(-1)))
        maximum = self.add_node("ReduceMax", tensor, to_int64(-1))
        max_magnitude = self.add_node("Max", maximum, negated_min, np.float32(1e-12))
        scale = self.add_node("Mul", max_magnitude, np.float32(1 / 127))
        zero_point = self.add_node("Expand", _ZERO_POINT, self.add_node("Shape", scale))
        quantized = self.add_node(
            "QuantizeLinear", tensor, scale, zero_point, axis=-1, block_size=len(weights[0])
        )
        return [
            self.add_node("Mul", self.add_quantized_matmul(quantized, 127, weight), scale)
            for weight in weights
        ]

    def count_tokens(self) -> str:
        return self.add_node("Shape", "embedded", start=1, end=2)

    def add_token_offsets(self) -> str:
        """Return the matrix [tokens, tokens] of each row's index minus each column's."""
        token_count = self.add_node("Squeeze", self.count_tokens())
        positions = self.add_node("Range", np.int64(0), token_count, np.int64(1))
        return self.add_node("Sub", self.add_node("Unsqueeze", positions, to_int64(1)), positions)

    def add_attention(
        self, query: str, key: str, value: str, bias: str, head_count: int, **attributes: Any
    ) -> str:
        return self.add_node(
            "Attention",
            query,
            key,
            value,
            bias,
            q_num_heads=head_count,
            kv_num_heads=head_count,
            **attributes,
        )

    def build_model(self, output: str) -> ModelProto:
        inputs = [
            helper.make_tensor_value_info(
                "embedded", TensorProto.FLOAT, ["batch", "tokens", self._hidden_size]
            ),
            helper.make_tensor_value_info("padding", TensorProto.FLOAT, ["batch", 1, 1, "tokens"]),
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        return helper.make_model(
            helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", 23), helper.make_opsetid(_CONTRIB_DOMAIN, 1)],
            ir_version=11,
        )
