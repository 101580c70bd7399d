"""ONNX Runtime sessions that run one batch of token ids."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from citewell_gateway.onnx.batching import MAX_BATCH_TOKENS, TokenIds
from citewell_gateway.onnx.weights import FloatArray, Weights

_EMBEDDING_TABLE_NAMES = (
    "embeddings.tok_embeddings.weight",
    "roberta.embeddings.word_embeddings.weight",
    "shared.weight",
)


def _has_vnni() -> bool:
    cpu_info_path = Path("/proc/cpuinfo")
    return cpu_info_path.exists() and "_vnni" in cpu_info_path.read_text()


class _Session:
    def __init__(self, graph_path: Path, thread_count: int, *, can_overflow: bool) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_mem_pattern = False
        # Without VNNI, x86's fastest int8 instruction overflows. This selects slower kernels that do not.
        options.add_session_config_entry(
            "session.x64quantprecision", "1" if can_overflow and not _has_vnni() else "0"
        )
        self._session = onnxruntime.InferenceSession(graph_path, options, providers=["CPUExecutionProvider"])
        self._shrink_arena_options = onnxruntime.RunOptions()
        self._shrink_arena_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")

    def _run_graph(self, inputs: dict[str, NDArray[Any]], padded_length: int) -> FloatArray:
        # Attention over a long text allocates hundreds of megabytes, which the arena would otherwise retain.
        options = self._shrink_arena_options if padded_length > MAX_BATCH_TOKENS else None
        return np.asarray(self._session.run(None, inputs, options)[0], np.float32)


def _pad_sequences(
    token_sequences: Sequence[TokenIds], length: int
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Return the token ids padded to `length`, and a mask that is false for the padding."""
    input_ids = np.array(
        [token_ids + [-1] * (length - len(token_ids)) for token_ids in token_sequences], np.int64
    )
    return np.maximum(input_ids, 0), input_ids >= 0


class QuantizedSession(_Session):
    """Runs an int8 graph built by `graphs`. The embedding table, most of the model, stays memory-mapped."""

    def __init__(self, graph_path: Path, thread_count: int = 1) -> None:
        super().__init__(graph_path, thread_count, can_overflow=False)
        weights = Weights(graph_path.parent)
        self._embedding_table = next(
            weights.map_tensor(name) for name in _EMBEDDING_TABLE_NAMES if name in weights
        )

    def __call__(self, token_sequences: Sequence[TokenIds], padded_length: int) -> FloatArray:
        input_ids, mask = _pad_sequences(token_sequences, padded_length)
        padding_bias = np.where(mask, np.float32(0), np.float32(-1e9))[:, None, None]
        inputs = {"embedded": self._embedding_table[input_ids].astype(np.float32), "padding": padding_bias}
        return self._run_graph(inputs, padded_length)


class ExportedSession(_Session):
    """Runs a graph exported from Transformers, with that library's standard input names."""

    def __init__(self, graph_path: Path, pooling: str, max_tokens: int) -> None:
        super().__init__(graph_path, 1, can_overflow=True)
        self._pooling, self._max_tokens = pooling, max_tokens
        self._input_names = [graph_input.name for graph_input in self._session.get_inputs()]

    def __call__(self, token_sequences: Sequence[TokenIds], padded_length: int) -> FloatArray:
        input_ids, mask = _pad_sequences(token_sequences, min(padded_length, self._max_tokens))
        inputs = {
            "input_ids": input_ids,
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": input_ids * 0,
        }
        output = self._run_graph({name: inputs[name] for name in self._input_names}, padded_length)
        if output.ndim == 2:  # The graph includes the pooling.
            return output
        if self._pooling == "cls":
            return output[:, 0]
        return np.asarray(output.mean(axis=1, where=mask[:, :, None]))
