"""A minimal ONNX embedding model for tests of downloading and starting local models."""

import hashlib
import json

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.support.api import generate_name

VOCABULARY = {"[UNK]": 0, "red": 1, "green": 2, "blue": 3}


class TinyModel:
    """The files and manifest of a model that embeds each word of `VOCABULARY` as a one-hot vector."""

    def __init__(self):
        graph = helper.make_graph(
            [helper.make_node("Gather", ["table", "input_ids"], ["hidden"])],
            generate_name("graph"),
            [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "tokens"])],
            [helper.make_tensor_value_info("hidden", TensorProto.FLOAT, None)],
            [numpy_helper.from_array(np.eye(4, dtype=np.float32), "table")],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        tokenizer = {
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": {"type": "Whitespace"},
            "model": {"type": "WordLevel", "vocab": VOCABULARY, "unk_token": "[UNK]"},
        }
        self.files = {
            "tokenizer.json": json.dumps(tokenizer).encode(),
            "onnx/model.onnx": model.SerializeToString(),
        }
        self.id = generate_name("local")
        self.manifest = {
            "id": self.id,
            "name": "Colours",
            "repository": f"tests/{self.id}",
            "dimensions": 4,
            "files": [
                {"path": path, "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
                for path, content in self.files.items()
            ],
        }

    def write_files(self, source_directory):
        for path, content in self.files.items():
            output_path = source_directory / self.manifest["repository"] / path
            output_path.parent.mkdir(parents=True, exist_ok=True)
            output_path.write_bytes(content)

    def serve_files(self, server, build_response):
        """Serve each file from the scripted `server`, with the response `build_response(request, content)`."""
        for path, content in self.files.items():
            url_path = f"/{self.manifest['repository']}/resolve/main/{path}"
            server.pages[url_path] = lambda request, content=content: build_response(request, content)


@pytest.fixture
def tiny_model():
    return TinyModel()
