"""Request helpers and assertions for the Model Gateway's tests."""

import asyncio
import base64
import json
from contextlib import aclosing
from types import SimpleNamespace

import numpy as np

from citewell_common.rpc.client import ServiceClient
from citewell_contracts.access import Caller
from citewell_contracts.gateway.inference import EMBED, RERANK, EmbedRequest, RerankRequest
from citewell_contracts.gateway.local import LocalModelState
from citewell_contracts.operations import ServiceName
from tests.support.api import get_success_json
from tests.support.waiting import wait_until

ACCOUNTS_PATH = "/api/models/accounts"
INSTANCES_PATH = "/api/models/instances"
LOCAL_MODELS_PATH = "/api/models/local"
MESSAGES = [{"role": "user", "content": "Hello"}]


def assert_error(response, expected_status, expected_code):
    """Assert the status and code of a problem document or an OpenAI error, and return its fields."""
    body = response.json()
    error = body.get("error", body)
    assert (response.status_code, error.get("code")) == (expected_status, expected_code), response.text
    return error


class GatewayClient:
    """Sends requests to the gateway that are signed as the service `sender`, on behalf of the first tenant."""

    def __init__(self, stack, sender=ServiceName.KNOWLEDGE, url=None):
        self._sender, environment = sender, stack.build_environment(sender)
        self._settings = SimpleNamespace(
            peers={ServiceName.GATEWAY: url or stack.get_service_url("gateway")},
            signing_keys={ServiceName.GATEWAY: json.loads(environment["CITEWELL_SIGNING_KEYS"])["gateway"]},
        )
        self.tenant_id = stack.run_sql("control", "SELECT id FROM tenant ORDER BY id LIMIT 1")[0]["id"]

    def send_request(self, operation, request):
        async def send_signed_request():
            async with aclosing(ServiceClient(self._sender, self._settings)) as client:
                return await client.send_request(
                    operation, request, Caller.create_system_caller(self.tenant_id)
                )

        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            return runner.run(send_signed_request())

    def embed_texts(self, instance_id, texts, purpose="passage", space=None):
        request = EmbedRequest(instance_id=instance_id, texts=texts, purpose=purpose, space=space)
        response = self.send_request(EMBED, request)
        return np.frombuffer(base64.b64decode(response.vectors), "<f4").reshape(
            len(texts), response.dimensions
        )

    def rerank_documents(self, instance_id, query, documents):
        request = RerankRequest(instance_id=instance_id, query=query, documents=documents)
        return self.send_request(RERANK, request).scores


def post_chat(client, instance_id, **fields):
    return client.post("/v1/chat/completions", json={"model": instance_id, "messages": MESSAGES} | fields)


def update_resource(client, path, **changes):
    """GET the resource at `path`, and PUT all of its fields back with `changes` applied."""
    return client.put(path, json=get_success_json(client.get(path)) | changes)


def wait_for_idle_model(client, model_id):
    """Return the local model once it is neither downloading nor starting."""

    def get_idle_model():
        model = get_success_json(client.get(f"{LOCAL_MODELS_PATH}/{model_id}"))
        assert not LocalModelState(model["state"]).busy
        return model

    return wait_until(get_idle_model, timeout=500)


def run_model_command(client, model_id, command):
    """Send `command` to the local model, and return the model once the command has finished."""
    get_success_json(client.post(f"{LOCAL_MODELS_PATH}/{model_id}/{command}"))
    return wait_for_idle_model(client, model_id)
