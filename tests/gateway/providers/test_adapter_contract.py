"""The contract that every registered `ProviderAdapter` passes against the scripted provider.

To add an adapter, add an entry to `CASES`, and add its response format to tests/support/provider.py.
"""

import json
from contextlib import aclosing
from dataclasses import dataclass, replace

import pytest
from aiohttp import web

from citewell_contracts.gateway.inference import (
    ModelType,
    ProviderRefused,
    ProviderReplyInvalid,
    ProviderUnavailable,
    WrongModelType,
)
from citewell_contracts.gateway.instances import InstanceSettings
from citewell_gateway.catalog.snapshot import fetch_snapshot
from citewell_gateway.providers.anthropic import AnthropicAdapter
from citewell_gateway.providers.azure import AzureAdapter
from citewell_gateway.providers.base import extract_ordered_values
from citewell_gateway.providers.connection import Connection, InputTooLong, RemoteModel
from citewell_gateway.providers.deepseek import DeepSeekAdapter
from citewell_gateway.providers.ollama import OllamaAdapter
from citewell_gateway.providers.openai import OpenAIAdapter
from citewell_gateway.providers.registry import PRESETS
from citewell_gateway.providers.tei import TeiAdapter
from citewell_gateway.providers.transport import Transport
from tests.gateway.support import MESSAGES
from tests.support.provider import Fault, Reply
from tests.support.waiting import wait_until_async

CHAT, EMBEDDING, RERANK = ModelType.CHAT, ModelType.EMBEDDING, ModelType.RERANK
API_KEY = "sk-contract"
CHAT_BODY = {"messages": MESSAGES, "max_tokens": 50}
QUERY, TEXTS = "annual leave", ["parking permits", "annual leave days", "leave the building"]
TOOL_CALLS = [("search", {"query": "年假"}), ("now", {})]
TOOLS = [{"type": "function", "function": {"name": name}} for name, _ in TOOL_CALLS]
OPERATION_TYPES = {"chat": CHAT, "stream": CHAT, "embed": EMBEDDING, "rerank": RERANK}


@dataclass(frozen=True)
class AdapterCase:
    # A key of `PRESETS` that uses the adapter.
    provider: str
    # The header that carries `API_KEY`, as a name and a value.
    key_header: tuple[str, str]
    model_list_path: str
    # The expected path and body of each supported operation's request. Other operations are unsupported.
    requests: dict[str, tuple[str, dict]]


OPENAI_STREAM_FIELDS = {"stream": True, "stream_options": {"include_usage": True}}
OPENAI_CHAT_BODY = {"messages": MESSAGES, "model": "scripted", "max_tokens": 50}
AZURE_CHAT_BODY = {"messages": MESSAGES, "model": "scripted", "max_completion_tokens": 50}
ANTHROPIC_CHAT_BODY = {
    "model": "scripted",
    "max_tokens": 50,
    "messages": [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}],
}
CASES = {
    OpenAIAdapter: AdapterCase(
        "openai-compatible",
        ("authorization", f"Bearer {API_KEY}"),
        "/v1/models",
        {
            "chat": ("/v1/chat/completions", OPENAI_CHAT_BODY),
            "stream": ("/v1/chat/completions", OPENAI_CHAT_BODY | OPENAI_STREAM_FIELDS),
            "embed": ("/v1/embeddings", {"model": "scripted", "input": TEXTS}),
            "rerank": ("/v1/rerank", {"model": "scripted", "query": QUERY, "documents": TEXTS, "top_n": 3}),
        },
    ),
    AzureAdapter: AdapterCase(
        "azure",
        ("api-key", API_KEY),
        "/openai/v1/models",
        {
            "chat": ("/openai/v1/chat/completions", AZURE_CHAT_BODY),
            "stream": ("/openai/v1/chat/completions", AZURE_CHAT_BODY | OPENAI_STREAM_FIELDS),
            "embed": ("/openai/v1/embeddings", {"model": "scripted", "input": TEXTS}),
        },
    ),
    AnthropicAdapter: AdapterCase(
        "anthropic",
        ("x-api-key", API_KEY),
        "/v1/models",
        {
            "chat": ("/v1/messages", ANTHROPIC_CHAT_BODY),
            "stream": ("/v1/messages", ANTHROPIC_CHAT_BODY | {"stream": True}),
        },
    ),
    OllamaAdapter: AdapterCase(
        "ollama",
        ("authorization", f"Bearer {API_KEY}"),
        "/v1/models",
        {
            "chat": ("/v1/chat/completions", OPENAI_CHAT_BODY),
            "stream": ("/v1/chat/completions", OPENAI_CHAT_BODY | OPENAI_STREAM_FIELDS),
            "embed": ("/api/embed", {"model": "scripted", "input": TEXTS, "truncate": False}),
            "rerank": ("/v1/rerank", {"model": "scripted", "query": QUERY, "documents": TEXTS, "top_n": 3}),
        },
    ),
    TeiAdapter: AdapterCase(
        "tei",
        ("authorization", f"Bearer {API_KEY}"),
        "/v1/models",
        {"rerank": ("/v1/rerank", {"query": QUERY, "texts": TEXTS, "truncate": True})},
    ),
}


# Without tools, DeepSeek's requests equal those of any OpenAI-compatible server.
CASES[DeepSeekAdapter] = replace(CASES[OpenAIAdapter], provider="deepseek")


def select_cases(*operations, is_supported=True):
    """Return a decorator that runs a test for each adapter and each of `operations` that it supports."""
    parameters = [
        pytest.param(case, operation, id=f"{case.provider}-{operation}", marks=pytest.mark.slow)
        for case in CASES.values()
        for operation in operations
        if (operation in case.requests) == is_supported
    ]
    return pytest.mark.parametrize(("case", "operation"), parameters)


class AdapterClient:
    """Calls one adapter with fixed inputs."""

    def __init__(self, case, transport, base_url):
        self.adapter, self.transport = PRESETS[case.provider].adapter, transport
        connection = Connection("Contract account", case.provider, base_url, None, API_KEY)
        self.model = RemoteModel("instance", "scripted", InstanceSettings(max_retries=1), None, connection)

    def stream_chat(self, body=CHAT_BODY):
        return self.adapter.stream_chat(self.transport, self.model, body)

    async def run_operation(self, operation, chat_body=CHAT_BODY):
        match operation:
            case "chat":
                return await self.adapter.complete_chat(self.transport, self.model, chat_body)
            case "stream":
                return [chunk async for chunk in self.stream_chat(chat_body)]
            case "embed":
                return await self.adapter.embed_texts(self.transport, self.model, TEXTS, is_bulk=False)
            case "rerank":
                return await self.adapter.rerank_texts(self.transport, self.model, QUERY, TEXTS)

    async def list_models(self):
        endpoint = self.adapter.build_model_list_endpoint(self.model.connection)
        return (await fetch_snapshot(self.transport, endpoint)).pages


@pytest.fixture
async def client(case, provider):
    async with aclosing(Transport(app=None)) as transport:
        yield AdapterClient(case, transport, f"{provider.url}/v1")


def merge_chunks(chunks):
    """Combine stream chunks into a completion, as an OpenAI client does."""
    choices = [choice for chunk in chunks for choice in chunk["choices"]]
    tool_calls = {}
    for delta in (delta for choice in choices for delta in choice["delta"].get("tool_calls", ())):
        if delta["index"] in tool_calls:
            tool_calls[delta["index"]]["function"]["arguments"] += delta["function"]["arguments"]
        else:
            tool_calls[delta["index"]] = delta
    message = {
        "role": choices[0]["delta"]["role"],
        "content": "".join(choice["delta"].get("content") or "" for choice in choices),
        "tool_calls": [tool_calls[index] for index in range(len(tool_calls))],
    }
    choice = {"message": message, "finish_reason": choices[-1]["finish_reason"]}
    return {"choices": [choice], "usage": chunks[-1]["usage"]}


async def get_completion(client, operation, body=CHAT_BODY):
    result = await client.run_operation(operation, body)
    return merge_chunks(result) if operation == "stream" else result


def test_every_registered_adapter_has_case():
    assert {type(preset.adapter) for preset in PRESETS.values()} == CASES.keys()
    for adapter_type, case in CASES.items():
        assert type(PRESETS[case.provider].adapter) is adapter_type


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_preset_offers_only_types_that_its_adapter_supports(preset):
    required_operations = {
        name for name, model_type in OPERATION_TYPES.items() if model_type in preset.model_types
    }
    assert required_operations <= CASES[type(preset.adapter)].requests.keys()


@pytest.mark.parametrize("indexes", [[0], [0, 0], [0, 2], [0, 1, 1]])
def test_extract_ordered_values_rejects_missing_or_duplicate_index(indexes):
    connection = Connection("Contract account", "tei", "", None, None)
    model = RemoteModel("instance", "scripted", InstanceSettings(), None, connection)
    with pytest.raises(ProviderReplyInvalid, match="each of 2 texts"):
        extract_ordered_values(model, [{"index": index, "score": 1} for index in indexes], "score", 2)


@select_cases(*OPERATION_TYPES)
async def test_adapter_sends_expected_request(client, provider, case, operation):
    await client.run_operation(operation)
    [request] = provider.calls
    expected_path, expected_body = case.requests[operation]
    # Serialized bodies are compared, so that the order of fields is checked too.
    assert (request.path, json.dumps(request.body)) == (expected_path, json.dumps(expected_body))
    assert [header for header in request.headers.items() if API_KEY in header[1]] == [case.key_header]
    assert request.headers["content-type"] == "application/json"


@select_cases(*OPERATION_TYPES)
async def test_adapter_omits_key_header_without_api_key(client, provider, case, operation):
    client.model = replace(client.model, connection=replace(client.model.connection, api_key=None))
    await client.run_operation(operation)
    assert case.key_header[0] not in provider.calls[0].headers


@select_cases(*OPERATION_TYPES, is_supported=False)
async def test_adapter_rejects_unsupported_operation(client, provider, case, operation):
    with pytest.raises(
        WrongModelType, match=f"{case.provider} does not support .* {OPERATION_TYPES[operation]}"
    ):
        await client.run_operation(operation)
    assert not provider.calls


@select_cases("chat", "stream")
async def test_adapter_returns_text_and_usage_in_openai_format(client, provider, operation):
    provider.replies.append(Reply(["二十", " days", "."]))
    completion = await get_completion(client, operation)
    [choice] = completion["choices"]
    assert (choice["message"]["role"], choice["message"]["content"]) == ("assistant", "二十 days.")
    assert choice["finish_reason"] == "stop"
    assert completion["usage"] == {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


@select_cases("chat", "stream")
async def test_adapter_returns_tool_calls_in_openai_format(client, provider, operation):
    provider.replies.append(Reply("Looking.", TOOL_CALLS))
    [choice] = (await get_completion(client, operation, CHAT_BODY | {"tools": TOOLS}))["choices"]
    tool_calls = choice["message"]["tool_calls"]
    functions = [tool_call["function"] for tool_call in tool_calls]
    assert [(function["name"], json.loads(function["arguments"])) for function in functions] == TOOL_CALLS
    assert [tool_call["id"] for tool_call in tool_calls] == ["call_0", "call_1"]
    assert (choice["message"]["content"], choice["finish_reason"]) == ("Looking.", "tool_calls")
    assert all(json.dumps(name) in json.dumps(provider.calls[0].body) for name, _ in TOOL_CALLS)


@select_cases("stream")
@pytest.mark.parametrize("interruption", ["drop", "end", "error"])
async def test_adapter_raises_after_interrupted_stream(client, provider, operation, interruption):
    provider.replies.append(Reply(["a", "b", "c"], interruption=interruption))
    text = ""
    with pytest.raises(ProviderUnavailable, match="Contract account"):
        async for chunk in client.stream_chat():
            text += chunk["choices"][0]["delta"].get("content") or ""
    assert (text, len(provider.calls)) == ("abc", 1)


@select_cases("stream")
async def test_adapter_disconnects_when_stream_is_closed(client, provider, operation):
    async def is_request_cancelled():
        return provider.calls[0].cancelled

    provider.replies.append(Reply(["a"], interruption="hang"))
    async with aclosing(client.stream_chat()) as chunks:
        await anext(chunks)
        assert not await is_request_cancelled()
    await wait_until_async(is_request_cancelled)


@select_cases("embed")
async def test_adapter_returns_vectors_in_input_order(client, provider, operation):
    assert await client.run_operation(operation) == ([provider.embed_text(text) for text in TEXTS], 8)


@select_cases("rerank")
async def test_adapter_returns_scores_in_input_order(client, operation):
    assert (await client.run_operation(operation)).values == [0, 1, 0.5]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES.values(), ids=lambda case: case.provider)
async def test_adapter_lists_all_model_pages_with_api_key(client, provider, case):
    pages = {None: {"data": [{"id": "a"}], "has_more": True, "last_id": "a"}, "a": {"data": [{"id": "b"}]}}
    provider.pages[case.model_list_path] = lambda request: web.json_response(
        pages[request.query.get("after_id")]
    )
    assert await client.list_models() == list(pages.values())
    assert all(case.key_header in request.headers.items() for request in provider.calls)


@select_cases(*OPERATION_TYPES)
@pytest.mark.parametrize(
    ("status", "expected_error", "expected_request_count"),
    [
        (400, ProviderRefused, 1),
        (401, ProviderRefused, 1),
        (429, ProviderUnavailable, 2),
        (503, ProviderUnavailable, 2),
    ],
)
async def test_adapter_translates_http_error_without_api_key(
    client, provider, operation, status, expected_error, expected_request_count
):
    provider.fault = lambda request: Fault(status, f"rejected {API_KEY}", {"retry-after-ms": "1"})
    with pytest.raises(expected_error, match=f"Contract account.*HTTP {status}") as error:
        await client.run_operation(operation)
    assert API_KEY not in error.value.detail
    assert len(provider.calls) == expected_request_count


@select_cases("embed")
@pytest.mark.parametrize(
    ("fault", "is_too_long"),
    [(Fault(413), True), (Fault(400, "too many tokens"), True), (Fault(400, "no such model"), False)],
)
async def test_adapter_reports_whether_input_is_too_long(client, provider, operation, fault, is_too_long):
    provider.fault = lambda request: fault
    with pytest.raises(ProviderRefused) as error:
        await client.run_operation(operation)
    assert isinstance(error.value.__cause__, InputTooLong) == is_too_long
