"""Tests of /v1/chat/completions with the official OpenAI client."""

import json
from http.client import HTTPConnection

import openai
import pytest

from tests.gateway.support import MESSAGES, assert_error, post_chat
from tests.support.provider import Fault, Reply
from tests.support.waiting import wait_until

TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
    for name in ("search", "now")
]
TOOL_CALLS = [("search", {"query": "年假"}), ("now", {})]


@pytest.fixture(params=["openai-compatible", "anthropic"])
def instance_id(request, admin, provider):
    return provider.register_instance(admin, account=provider.add_account(admin, request.param))


def test_chat_returns_completion_with_instance_id_and_usage(openai_client, provider, instance_id):
    provider.replies.append("Twenty days.")
    completion = openai_client.chat.completions.create(model=instance_id, messages=MESSAGES, temperature=0.5)
    choice, usage = completion.choices[0], completion.usage
    assert (choice.message.content, choice.finish_reason) == ("Twenty days.", "stop")
    assert (completion.model, usage.prompt_tokens, usage.completion_tokens) == (instance_id, 11, 7)
    assert (provider.calls[0].body["model"], provider.calls[0].body["temperature"]) == ("scripted", 0.5)


@pytest.mark.parametrize("include_usage", [False, True])
def test_chat_streams_text_and_optional_usage(openai_client, provider, instance_id, include_usage):
    provider.replies.append(Reply(["二十", " days", "."]))
    options = {"stream": True, "stream_options": {"include_usage": include_usage}}
    chunks = list(openai_client.chat.completions.create(model=instance_id, messages=MESSAGES, **options))
    if include_usage:
        assert chunks.pop().usage.total_tokens == 18
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "二十 days."
    assert chunks[-1].choices[0].finish_reason == "stop"


@pytest.mark.parametrize("is_streamed", [False, True])
def test_chat_returns_tool_calls(openai_client, provider, instance_id, is_streamed):
    provider.replies.append(Reply("Looking.", TOOL_CALLS))
    request = {"model": instance_id, "messages": MESSAGES, "tools": TOOLS}
    if is_streamed:
        with openai_client.chat.completions.stream(**request) as stream:
            [choice] = stream.get_final_completion().choices
    else:
        [choice] = openai_client.chat.completions.create(**request).choices
    functions = [tool_call.function for tool_call in choice.message.tool_calls]
    assert [(function.name, json.loads(function.arguments)) for function in functions] == TOOL_CALLS
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", "Looking.")


@pytest.mark.parametrize("interruption", ["drop", "end", "error"])
def test_interrupted_stream_ends_with_error_and_is_not_retried(
    openai_client, provider, instance_id, interruption
):
    provider.replies.append(Reply(["a", "b", "c"], interruption=interruption))
    deltas = []
    with pytest.raises(openai.APIError, match="provider account"):
        for chunk in openai_client.chat.completions.create(model=instance_id, messages=MESSAGES, stream=True):
            deltas.append(chunk.choices[0].delta.content or "")
    assert "".join(deltas) == "abc"
    assert len(provider.calls) == 1


def test_disconnect_during_stream_cancels_provider_request(openai_client, provider, instance_id):
    provider.replies.append(Reply(["a"], interruption="hang"))
    with openai_client.chat.completions.create(model=instance_id, messages=MESSAGES, stream=True) as stream:
        next(stream)
    wait_until(lambda: provider.calls[0].cancelled)


def test_disconnect_before_response_cancels_provider_request(stack, admin, provider):
    body = json.dumps({"model": provider.register_instance(admin), "messages": MESSAGES})
    connection = HTTPConnection(stack.url.removeprefix("http://"))
    with provider.hold_requests():
        connection.request("POST", "/v1/chat/completions", body, {"Authorization": f"Bearer {stack.api_key}"})
        wait_until(lambda: provider.held_count)
        connection.close()
        wait_until(lambda: provider.calls[0].cancelled)


@pytest.mark.parametrize("is_streamed", [False, True])
def test_permanent_error_keeps_provider_message_and_is_not_retried(
    openai_client, provider, instance_id, is_streamed
):
    provider.fault = lambda request: Fault(400, f"prompt is too long for {provider.api_key}")
    retrying_client = openai_client.with_options(max_retries=2)
    with pytest.raises(openai.BadRequestError, match="prompt is too long") as error:
        retrying_client.chat.completions.create(model=instance_id, messages=MESSAGES, stream=is_streamed)
    assert provider.api_key not in error.value.response.text
    assert len(provider.calls) == 1


def test_invalid_requests_return_openai_errors(admin, openai_client, provider):
    with pytest.raises(openai.NotFoundError) as error:
        openai_client.chat.completions.create(model="gpt-none", messages=MESSAGES)
    assert error.value.code == "MODEL_INSTANCE_NOT_FOUND"
    with pytest.raises(openai.AuthenticationError):
        openai_client.with_options(api_key="wrong").models.list()
    assert_error(post_chat(admin, "local-embedding"), 400, "WRONG_MODEL_TYPE")
    instance_id = provider.register_instance(admin)
    for fields in ({"messages": []}, {"max_tokens": "many"}, {"models": ["other"]}, {"model": "agent:"}):
        assert_error(post_chat(admin, instance_id, **fields), 400, "INVALID_REQUEST")
    assert not provider.calls
