"""Sends signed internal requests to a running Knowledge process."""

import hashlib
import json
import os
import subprocess
import sys
import time

import httpx
import pytest
import redis

from citewell_common.app import UnguardedRoute, create_app, reject_unguarded_routes
from citewell_contracts import signing
from citewell_contracts.knowledge.bases import LIST_BASES, ListBases
from citewell_contracts.operations import ServiceName
from tests.support.services import SERVICE_DEFINITIONS, build_caller, load_settings, open_app_context
from tests.support.waiting import wait_until

PATH = "/ai/knowledge/kb"


@pytest.fixture(scope="module")
def stack(stack_factory):
    return stack_factory(services=("control", "knowledge"), workers=())


def build_signed_headers(
    stack, sender="control", audience="knowledge", method="GET", body=b"", now=None, key_owner=None
):
    secret = json.loads(stack.build_environment(key_owner or sender)["CITEWELL_SIGNING_KEYS"])[audience]
    signer = signing.Signer(ServiceName(sender), ServiceName(audience), secret)
    return signer.build_headers(method, PATH, "", hashlib.sha256(body).digest(), build_caller(), now)


def send_request(stack, headers, method="GET", target=PATH, body=b""):
    url = stack.get_service_url("knowledge") + target
    response = httpx.request(method, url, headers=headers, content=body, trust_env=False, timeout=60)
    return response.status_code, response.json().get("code")


def test_service_rejects_replayed_signature(stack):
    headers = build_signed_headers(stack)
    assert send_request(stack, headers) == (200, None)
    assert send_request(stack, headers) == (401, "SIGNATURE_REPLAYED")


def test_service_rejects_unsigned_request(stack):
    assert send_request(stack, {"authorization": f"Bearer {stack.api_key}"}) == (401, "SIGNATURE_MISSING")


def test_service_rejects_altered_request(stack):
    body, invalid = b'{"code":"a","name":"A"}', (401, "SIGNATURE_INVALID")
    assert (
        send_request(
            stack,
            build_signed_headers(stack, method="POST", body=body),
            "POST",
            body=body.replace(b"A", b"B"),
        )
        == invalid
    )
    assert send_request(stack, build_signed_headers(stack), "POST") == invalid
    assert send_request(stack, build_signed_headers(stack), target=f"{PATH}/other") == invalid
    assert send_request(stack, build_signed_headers(stack), target=f"{PATH}?limit=1") == invalid
    assert (
        send_request(
            stack,
            build_signed_headers(stack)
            | {"citewell-caller": build_signed_headers(stack)["citewell-caller"][4:]},
        )
        == invalid
    )


@pytest.mark.parametrize("offset", [-61, 300])
def test_service_rejects_signature_outside_time_window(stack, offset):
    assert send_request(stack, build_signed_headers(stack, now=time.time() + offset)) == (
        401,
        "SIGNATURE_EXPIRED",
    )


def test_service_rejects_wrong_audience(stack):
    headers = build_signed_headers(stack, audience="gateway")
    assert send_request(stack, headers) == (401, "WRONG_AUDIENCE")
    assert send_request(stack, headers | {"citewell-audience": "knowledge"}) == (401, "SIGNATURE_INVALID")


def test_service_rejects_sender_not_in_operation_callers(stack):
    assert send_request(stack, build_signed_headers(stack, "runtime", method="POST"), "POST") == (
        403,
        "CALLER_NOT_ALLOWED",
    )
    impersonating_headers = build_signed_headers(stack, "control", method="POST", key_owner="runtime")
    assert send_request(stack, impersonating_headers, "POST") == (401, "SIGNATURE_INVALID")


def test_service_rejects_unknown_contract_revision(stack, monkeypatch):
    monkeypatch.setattr(signing, "CONTRACT_REVISION", "0")
    assert send_request(stack, build_signed_headers(stack)) == (409, "CONTRACT_REVISION_UNKNOWN")


async def test_nonce_store_flush_rejects_only_earlier_signatures(stack):
    def flush_valkey():
        redis.Redis.from_url(stack.build_environment("knowledge")["CITEWELL_REDIS_URL"]).flushall()

    headers = build_signed_headers(stack)
    assert send_request(stack, headers) == (200, None)
    flush_valkey()
    assert send_request(stack, headers) == (401, "SIGNATURE_PREDATES_STORE")
    flush_valkey()
    async with open_app_context("control", stack.build_environment("control")) as control:
        assert (
            await control.service_client.send_request(LIST_BASES, ListBases(), build_caller())
        ).items == []


@pytest.mark.parametrize("store", ["valkey", "postgres"])
def test_service_returns_503_during_store_outage_and_recovers(stack, store):
    with stack.kill_temporarily(store):
        assert send_request(stack, build_signed_headers(stack)) == (503, "UNAVAILABLE")
        assert httpx.get(stack.get_service_url("knowledge") + "/readyz", timeout=60).status_code == 503
    wait_until(lambda: send_request(stack, build_signed_headers(stack)) == (200, None))


def test_request_id_propagates_to_every_service_log(stack):
    with stack.create_client() as client:
        response = client.get(f"{PATH}/missing", headers={"x-request-id": "trace-me-0001"})
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["requestId"] == response.headers["x-request-id"] == "trace-me-0001"
    wait_until(lambda: all("trace-me-0001" in stack.read_log(name) for name in ("control", "knowledge")))


def test_service_fails_to_start_without_verify_keys(stack):
    environment = os.environ | stack.build_environment("knowledge") | {"CITEWELL_VERIFY_KEYS": "{}"}
    command = [sys.executable, "-m", "citewell_knowledge", "serve"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode != 0
    assert "CITEWELL_VERIFY_KEYS" in result.stderr


def test_reject_unguarded_routes_raises_for_undeclared_route(stack):
    app = create_app(SERVICE_DEFINITIONS["runtime"], load_settings(stack.build_environment("runtime")))
    reject_unguarded_routes(app)
    app.get("/open")(lambda: "anyone")
    with pytest.raises(UnguardedRoute):
        reject_unguarded_routes(app)
