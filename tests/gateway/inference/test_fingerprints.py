"""Tests that a provider's change of embedding model is detected even if the dimension stays the same."""

import json
import os
import subprocess
import sys

import numpy as np

from citewell_contracts.maintenance import MaintenanceTask
from tests.gateway.support import INSTANCES_PATH
from tests.support.api import create_base, get_success_json, search_base, upload_and_wait


def run_gateway_inspection(stack):
    """Return the findings that `citewell doctor` prints for the gateway, as JSON text."""
    return subprocess.run(
        [sys.executable, "-m", "citewell_gateway", "maintain"],
        input=json.dumps({"task": MaintenanceTask.INSPECT, "running": False}),
        env=os.environ | stack.build_environment("gateway"),
        text=True,
        capture_output=True,
        check=True,
    ).stdout


def test_replaced_model_is_reported_by_search_import_probe_and_doctor(stack, owner, provider):
    instance_id = provider.register_instance(owner, "EMBEDDING")
    code, embed_text = create_base(owner, embeddingInstanceId=instance_id), provider.embed_text
    upload_and_wait(owner, code, "leave.txt", "Employees have twenty days of annual leave.")
    assert search_base(owner, code, "days of annual leave", mode="vector")["hits"]

    provider.embed_text = lambda text, model: embed_text(text, "replacement")
    response = owner.post(
        "/ai/knowledge/search", json={"bases": [code], "query": "days of annual leave", "mode": "vector"}
    )
    assert response.status_code == 503 and "VECTOR_SPACE_MISMATCH" in response.json()["detail"]
    assert search_base(owner, code, "days of annual leave")["partial"]
    failed_file = upload_and_wait(owner, code, "new.txt", "A new file.", expect="FAILED")
    assert "VECTOR_SPACE_MISMATCH" in json.dumps(failed_file)
    assert get_success_json(owner.post(f"{INSTANCES_PATH}/{instance_id}/probe"))["state"] == "FAILED"
    assert instance_id in run_gateway_inspection(stack)

    provider.embed_text = embed_text
    assert not search_base(owner, code, "days of annual leave")["partial"]
    assert instance_id not in run_gateway_inspection(stack)


def test_numerical_noise_is_not_reported_as_replaced_model(admin, gateway, provider):
    instance_id, embed_text = provider.register_instance(admin, "EMBEDDING"), provider.embed_text
    rng = np.random.default_rng(3)
    # This gives a cosine similarity of about 0.99 between two calls.
    provider.embed_text = lambda text, model: rng.normal(embed_text(text), 0.0125).tolist()
    for purpose in ("query", "passage") * 3:
        assert gateway.embed_texts(instance_id, ["leave"], purpose)[0] @ embed_text("leave") > 0.98
