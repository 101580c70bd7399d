"""Tests that each gateway process imports only the heavy libraries that it needs."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("statement", "expected_libraries"),
    [("pass", []), ("SERVICE.build_job_router()", []), ("SERVICE.build_router()", ["numpy"])],
    ids=["definition", "worker", "api"],
)
def test_service_imports_numpy_only_for_api_and_onnx_runtime_lazily(statement, expected_libraries):
    script = f"import sys; from citewell_gateway.app import SERVICE; {statement}; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [
        name for name in ("numpy", "onnx", "onnxruntime", "tokenizers") if name in modules
    ] == expected_libraries
