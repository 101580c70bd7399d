"""A memory-mapped reader of safetensors files."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float32]

_DTYPES = {"F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}


class Weights:
    """The tensors of `model.safetensors`. The safetensors library would copy a whole tensor to read one row."""

    def __init__(self, model_directory: Path) -> None:
        self._buffer = np.asarray(np.memmap(model_directory / "model.safetensors", mode="r"))
        self._data_offset = 8 + int.from_bytes(self._buffer[:8].tobytes(), "little")
        self._header = json.loads(self._buffer[8 : self._data_offset].tobytes())

    def map_tensor(self, name: str) -> NDArray[Any]:
        """Return the tensor `name` in its stored type, without copying it."""
        entry = self._header[name]
        start, end = (self._data_offset + offset for offset in entry["data_offsets"])
        return np.reshape(self._buffer[start:end].view(_DTYPES[entry["dtype"]]), entry["shape"])

    def __contains__(self, name: str) -> bool:
        return name in self._header

    def __getitem__(self, name: str) -> FloatArray:
        return self.map_tensor(name).astype(np.float32)
