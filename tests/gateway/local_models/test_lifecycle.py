"""Lifecycle tests. They restart the gateway, so they use a separate stack with an empty model cache."""

import json
import os
import signal
import subprocess
import sys
from functools import partial

import httpx
import pytest
from aiohttp import web

from citewell_cli.launcher.ports import allocate_port
from citewell_cli.launcher.stack import probe_http
from citewell_cli.launcher.supervisor import ChildProcess
from citewell_cli.main import main
from citewell_contracts.gateway.local import GET_LOCAL_MODEL
from citewell_contracts.maintenance import MaintenanceTask
from citewell_contracts.operations import ServiceName
from citewell_contracts.wire import ById
from tests.gateway.support import (
    LOCAL_MODELS_PATH,
    GatewayClient,
    assert_error,
    post_chat,
    run_model_command,
    wait_for_idle_model,
)
from tests.support.api import get_success_json
from tests.support.provider import ScriptedProvider
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def model_hub():
    with ScriptedProvider() as model_hub:
        yield model_hub


@pytest.fixture(scope="module")
def isolated_stack(stack_factory, model_hub, tmp_path_factory):
    environment = {
        "CITEWELL_MODEL_DIR": str(tmp_path_factory.mktemp("models")),
        "CITEWELL_MODEL_SOURCES": model_hub.url,
    }
    return stack_factory(environment, services=("control", "gateway"), workers=())


@pytest.fixture
def operator(isolated_stack, model_hub, tiny_model):
    tiny_model.serve_files(model_hub, lambda request, content: web.Response(body=content))
    with isolated_stack.create_client() as client:
        yield client


def post_embeddings(client, model_id):
    return client.post("/v1/embeddings", json={"model": model_id, "input": ["red blue red blue", "green"]})


def restart_gateway(stack, **environment):
    stack.stop("gateway")
    stack.supervisor.children["gateway"].environment.update(environment)
    # `stack.start` would wait for the models, which would hide whether the gateway waits for them.
    stack.supervisor.start_children("gateway")


def test_failed_default_download_reports_cause_and_gateway_still_serves(isolated_stack, operator, provider):
    model = wait_for_idle_model(operator, "local-embedding")
    assert (model["state"], model["error"]["code"]) == ("FAILED", "DOWNLOAD_FAILED")
    assert "HTTP 404" in model["error"]["detail"]
    wait_until(lambda: probe_http("127.0.0.1", isolated_stack.ports["gateway"]))
    assert_error(post_embeddings(operator, "local-embedding"), 503, "LOCAL_MODEL_NOT_READY")
    get_success_json(post_chat(operator, provider.register_instance(operator)))


def test_local_model_is_added_downloaded_started_stopped_and_removed(operator, model_hub, tiny_model):
    path = f"{LOCAL_MODELS_PATH}/{tiny_model.id}"
    assert (
        get_success_json(operator.post(LOCAL_MODELS_PATH, json=tiny_model.manifest))["state"]
        == "NOT_DOWNLOADED"
    )
    assert_error(operator.post(LOCAL_MODELS_PATH, json=tiny_model.manifest), 409, "DUPLICATE_CODE")
    assert_error(operator.post(f"{path}/start"), 409, "LOCAL_MODEL_NOT_DOWNLOADED")

    with model_hub.hold_requests(lambda request: request.path.endswith(".onnx")):
        get_success_json(operator.post(f"{path}/download"))
        wait_until(lambda: model_hub.held_count)
        model = get_success_json(operator.get(path))
        assert model["state"] == "DOWNLOADING"
        assert model["downloadedBytes"] == len(tiny_model.files["tokenizer.json"])
        assert get_success_json(operator.post(f"{path}/cancel"))["state"] == "NOT_DOWNLOADED"
        wait_until(lambda: not model_hub.held_count)
    assert run_model_command(operator, tiny_model.id, "download")["state"] == "DOWNLOADED"
    assert_error(post_embeddings(operator, tiny_model.id), 503, "LOCAL_MODEL_NOT_READY")

    assert run_model_command(operator, tiny_model.id, "start")["state"] == "READY"
    vectors = [
        item["embedding"] for item in get_success_json(post_embeddings(operator, tiny_model.id))["data"]
    ]
    assert vectors == [pytest.approx([0, 0.5**0.5, 0, 0.5**0.5]), [0, 0, 1, 0]]

    assert get_success_json(operator.post(f"{path}/stop"))["state"] == "DOWNLOADED"
    assert_error(post_embeddings(operator, tiny_model.id), 503, "LOCAL_MODEL_NOT_READY")
    get_success_json(operator.delete(path))
    assert_error(post_embeddings(operator, tiny_model.id), 404, "MODEL_INSTANCE_NOT_FOUND")


@pytest.mark.parametrize(
    "manifest_changes", [{"dimensions": 5}, {"probe": [{"text": "red", "expected": [0, 0, 1, 0]}]}]
)
def test_start_fails_when_output_does_not_match_manifest(operator, tiny_model, manifest_changes):
    get_success_json(operator.post(LOCAL_MODELS_PATH, json=tiny_model.manifest | manifest_changes))
    run_model_command(operator, tiny_model.id, "download")
    model = run_model_command(operator, tiny_model.id, "start")
    assert model["state"] == "FAILED" and "probe" in model["error"]["detail"]
    assert_error(post_embeddings(operator, tiny_model.id), 503, "LOCAL_MODEL_NOT_READY")


@pytest.mark.parametrize("path", ["../outside.onnx", "/outside.onnx", "a/../../outside.onnx"])
def test_add_model_rejects_file_path_outside_model_directory(operator, tiny_model, path):
    tiny_model.manifest["files"][1]["path"] = path
    assert_error(operator.post(LOCAL_MODELS_PATH, json=tiny_model.manifest), 422, "INVALID_REQUEST")


def test_restart_starts_only_models_with_start_at_boot(
    isolated_stack, operator, tiny_model, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("CITEWELL_URL", isolated_stack.url)
    monkeypatch.setenv("CITEWELL_API_KEY", isolated_stack.api_key)
    for model_id, options in ((tiny_model.id, ["--at-boot"]), (f"{tiny_model.id}-b", [])):
        (tmp_path / "manifest.json").write_text(
            json.dumps(tiny_model.manifest | {"id": model_id}), "utf-8-sig"
        )
        assert main(["models", "add-local", str(tmp_path / "manifest.json")]) == 0
        assert main(["models", "start", model_id, *options]) == 0
        assert f"{model_id}: READY" in capsys.readouterr().out
    restart_gateway(isolated_stack, CITEWELL_DEFAULT_MODEL="off")
    states = [
        get_success_json(operator.get(f"{LOCAL_MODELS_PATH}/{model_id}"))["state"]
        for model_id in (tiny_model.id, f"{tiny_model.id}-b", "local-embedding")
    ]
    assert states == ["READY", "DOWNLOADED", "NOT_DOWNLOADED"]


def test_replica_waits_for_model_replays_commands_and_drains(
    isolated_stack, operator, model_hub, tiny_model, tmp_path
):
    gateway_process, port = isolated_stack.supervisor.children["gateway"], allocate_port()
    environment = gateway_process.environment | {
        "CITEWELL_PORT": str(port),
        "CITEWELL_MODEL_DIR": str(tmp_path),
        "CITEWELL_DRAIN_SECONDS": "100",
    }
    is_ready = partial(probe_http, "127.0.0.1", port)
    is_alive = partial(probe_http, "127.0.0.1", port, "/healthz")
    get_success_json(operator.post(LOCAL_MODELS_PATH, json=tiny_model.manifest))
    get_success_json(operator.patch(f"{LOCAL_MODELS_PATH}/{tiny_model.id}", json={"startAtBoot": True}))
    with model_hub.hold_requests(lambda request: tiny_model.id in request.path):
        isolated_stack.supervisor.add_children(
            ChildProcess(
                "replica", gateway_process.command, gateway_process.working_directory, environment, is_alive
            )
        )
        wait_until(lambda: model_hub.held_count)
        assert not is_ready()
    wait_until(is_ready)
    replica = GatewayClient(isolated_stack, ServiceName.CONTROL, f"http://127.0.0.1:{port}")

    def get_replica_state():
        return replica.send_request(GET_LOCAL_MODEL, ById(id=tiny_model.id)).state

    assert get_replica_state() == "READY"
    run_model_command(operator, tiny_model.id, "stop")
    wait_until(lambda: get_replica_state() == "DOWNLOADED")
    run_model_command(operator, tiny_model.id, "download")
    run_model_command(operator, tiny_model.id, "start")
    wait_until(lambda: get_replica_state() == "READY")

    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as keep_alive_client:
        get_success_json(keep_alive_client.get("/healthz"))
        isolated_stack.supervisor.children["replica"].send_signal_to_group(signal.SIGTERM)
        wait_until(lambda: not is_alive())
        assert keep_alive_client.get("/healthz").headers["connection"] == "close"
    isolated_stack.kill("replica")


def test_api_key_stays_usable_after_encryption_key_rotation(isolated_stack, operator, provider):
    instance_id, new_key = provider.register_instance(operator), "n" * 40
    gateway_environment = isolated_stack.build_environment("gateway")
    old_keys = json.loads(gateway_environment["CITEWELL_ENCRYPTION_KEYS"])
    subprocess.run(
        [sys.executable, "-m", "citewell_gateway", "maintain"],
        input=json.dumps({"task": MaintenanceTask.REENCRYPT_SECRETS}),
        text=True,
        env=os.environ | gateway_environment | {"CITEWELL_ENCRYPTION_KEYS": json.dumps([new_key, *old_keys])},
        check=True,
    )
    restart_gateway(isolated_stack, CITEWELL_ENCRYPTION_KEYS=json.dumps([new_key]))
    get_success_json(post_chat(operator, instance_id))
    assert provider.calls[0].headers["authorization"] == f"Bearer {provider.api_key}"

    isolated_stack.run_sql("gateway", "UPDATE provider_account SET sealed_key = reverse(sealed_key)")
    assert_error(post_chat(operator, instance_id), 409, "CREDENTIAL_UNREADABLE")
