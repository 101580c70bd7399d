"""Tests against a provider that applies the vendors' documented restrictions, with their error messages."""

import json
import re
from pathlib import Path

import pytest

from tests.gateway.support import INSTANCES_PATH, assert_error, post_chat, update_resource
from tests.support.api import get_success_json
from tests.support.provider import Fault, Reply, tokenize_text

TOOLS = [{"type": "function", "function": {"name": "search"}}]
# These are retired, or have a shutdown date.
RETIRED_MODELS = {"deepseek-chat", "deepseek-reasoner", "claude-sonnet-4-5", "gpt-4.1", "gpt-4.1-mini"}


def apply_openai_reasoning_rules(request):
    body = request.body
    if body.get("tools") and body.get("reasoning_effort") != "none":
        return Fault(
            400,
            "Function tools with reasoning_effort are not supported for gpt-6-luna in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        )
    if body.get("max_completion_tokens", 10**5) < 1000:
        return Fault(
            400, "Could not finish the message because max_tokens or model output limit was reached."
        )


def apply_claude_sampling_rule(request):
    for name in request.body.keys() & {"temperature", "top_p"}:
        return Fault(400, f"`{name}` is deprecated for this model.")


def apply_qwen_thinking_rule(request):
    if not request.body.get("stream") and request.body.get("enable_thinking", True):
        return Fault(400, "parameter.enable_thinking must be set to false for non-streaming calls")


def apply_qwen_stream_rule(request):
    if not request.body.get("stream"):
        return Fault(400, "This model only support stream mode, please enable the stream parameter.")


def register_model(client, provider, provider_id, rule, model_type="CHAT", **fields):
    provider.fault = rule
    account = provider.add_account(client, provider_id)
    return provider.register_instance(client, model_type, account=account, **fields)


def assert_chat_succeeds(client, instance_id, **fields):
    response = post_chat(client, instance_id, **fields)
    assert response.is_success and "Scripted" in response.text, response.text


@pytest.mark.parametrize("stream", [False, True])
def test_openai_reasoning_is_turned_off_only_for_requests_with_tools(admin, provider, stream):
    instance_id = register_model(admin, provider, "openai", apply_openai_reasoning_rules)
    for fields in ({"tools": TOOLS}, {"tools": TOOLS}, {}):
        assert_chat_succeeds(admin, instance_id, stream=stream, **fields)
    assert [request.body.get("reasoning_effort") for request in provider.calls] == [
        None,
        "none",
        "none",
        None,
    ]
    response = post_chat(admin, instance_id, tools=TOOLS, reasoning_effort="high", stream=stream)
    assert "reasoning_effort" in assert_error(response, 400, "PROVIDER_REFUSED")["message"]


@pytest.mark.parametrize("stream", [False, True])
def test_sampling_parameters_are_omitted_for_model_that_rejects_them(admin, provider, stream):
    instance_id = register_model(admin, provider, "anthropic", apply_claude_sampling_rule)
    assert_chat_succeeds(admin, instance_id, temperature=0.2, top_p=0.9, stream=stream)


def test_temperature_out_of_range_is_reported_to_caller(admin, provider):
    fault = Fault(400, "temperature: range: 0..1")
    instance_id = register_model(admin, provider, "anthropic", lambda request: fault)
    assert_error(post_chat(admin, instance_id, temperature=2), 400, "PROVIDER_REFUSED")
    assert len(provider.calls) == 1


@pytest.mark.parametrize(
    ("provider_id", "rule", "extra_body"),
    [
        ("openai", apply_openai_reasoning_rules, {}),
        ("dashscope", apply_qwen_thinking_rule, {}),
        ("dashscope", apply_qwen_thinking_rule, {"enable_thinking": True}),
        ("dashscope", apply_qwen_stream_rule, {}),
    ],
)
def test_probe_and_completion_work_with_reasoning_model(admin, provider, provider_id, rule, extra_body):
    instance_id = register_model(admin, provider, provider_id, rule, extraBody=extra_body)
    assert get_success_json(admin.post(f"{INSTANCES_PATH}/{instance_id}/probe"))["state"] == "PASSED"
    assert_chat_succeeds(admin, instance_id)


def test_completion_assembled_from_stream_equals_plain_completion(admin, provider):
    provider.answer = lambda body: Reply("Let me search.", [("search", {"query": "年假"}), ("now", {})])
    instance_id = provider.register_instance(admin)
    expected_completion = get_success_json(post_chat(admin, instance_id))
    provider.fault = apply_qwen_stream_rule
    assert get_success_json(post_chat(admin, instance_id)) == expected_completion


@pytest.mark.parametrize("provider_id", ["openai", "anthropic"])
def test_extra_body_is_sent_unless_caller_overrides_it(admin, provider, provider_id):
    extra_body = {"thinking": {"type": "adaptive"}, "temperature": 0.1}
    instance_id = register_model(admin, provider, provider_id, provider.fault, extraBody=extra_body)
    assert_chat_succeeds(admin, instance_id, temperature=0.7)
    assert provider.calls[0].body.items() >= (extra_body | {"temperature": 0.7}).items()
    for invalid_body in ({"model": "other"}, {"padding": "a" * 10_000}):
        response = update_resource(admin, f"{INSTANCES_PATH}/{instance_id}", extraBody=invalid_body)
        assert "extraBody" in assert_error(response, 422, "INVALID_REQUEST")["detail"]


def test_ollama_embeds_end_of_text_that_exceeds_its_context(admin, gateway, provider):
    context_length, embed_text = 256, provider.embed_text

    def reject_long_text(request):
        is_too_long = any(len(tokenize_text(text)) > context_length for text in request.body["input"])
        if is_too_long and request.path == "/api/embed" and request.body.get("truncate") is False:
            return Fault(400, "the input length exceeds the context length")

    provider.embed_text = lambda text, model: embed_text(" ".join(tokenize_text(text)[:context_length]))
    instance_id = register_model(admin, provider, "ollama", reject_long_text, "EMBEDDING")
    [vector] = gateway.embed_texts(instance_id, ["alpha " * 400 + "omega " * 400])
    assert vector @ embed_text("alpha omega") > 0.98


def test_catalog_and_manual_name_no_retired_model():
    root = Path(__file__).parents[3]
    catalog_path = root / "services/model-gateway/src/citewell_gateway/catalog/built_in_templates.json"
    catalog_names = {template["model"] for template in json.loads(catalog_path.read_text())}
    manual = "".join(path.read_text() for path in [root / "README.md", *root.glob("docs/*.md")])
    assert RETIRED_MODELS.isdisjoint(catalog_names | set(re.findall(r"models add \S+ (\S+)", manual)))
