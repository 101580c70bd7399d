"""Pins the identifiers of the built-in models that cache directories and stored vectors depend on."""

from citewell_gateway.local_models.lifecycle import LocalModel
from citewell_gateway.local_models.registry import load_built_in_manifests
from citewell_gateway.local_models.settings import LocalModelSettings


def test_built_in_models_keep_graph_paths_and_vector_spaces(tmp_path):
    settings = LocalModelSettings(model_dir=tmp_path)
    models = [
        LocalModel(manifest, settings)
        for manifest in load_built_in_manifests().values()
        if manifest.type != "CHAT"
    ]
    assert {model.vector_space: model.directory.graph_path for model in models} == {
        "local-embedding:472bd015b085": tmp_path / "local-embedding-ed3912cb7550/int8-2048-c41f08d6b27e.onnx",
        "local-embedding-large:6459f57a3dd3": tmp_path
        / "local-embedding-large-46f00cd1d26e/int8-2048-c41f08d6b27e.onnx",
        "local-minilm:b5dbdb6b53d3": tmp_path / "local-minilm-5f45725814f1/onnx/model.onnx",
        "local-reranker:249aeb2f4d83": tmp_path / "local-reranker-1fe66e986adb/int8-512-c41f08d6b27e.onnx",
        "local-verifier:c0efac56c9e7": tmp_path / "local-verifier-c24afe01eaa0/int8-512-c41f08d6b27e.onnx",
    }
