"""Tests of the Anthropic adapter's request translation."""

import pytest

from tests.gateway.support import assert_error, post_chat
from tests.support.api import get_success_json


@pytest.mark.parametrize("api_version", [None, "2023-01-01"])
def test_anthropic_adapter_translates_messages_images_and_tools(admin, provider, api_version):
    account = provider.add_account(admin, "anthropic", apiVersion=api_version)
    instance_id = provider.register_instance(admin, account=account)
    tool_calls = [{"id": call_id, "function": {"name": "find", "arguments": '{"q": 1}'}} for call_id in "ab"]
    messages = [
        {"role": "system", "content": "Be brief."},
        {
            "role": "user",
            "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}],
        },
        {"role": "assistant", "content": None, "tool_calls": tool_calls},
        *({"role": "tool", "tool_call_id": call_id, "content": "found"} for call_id in "ab"),
    ]
    tools = [{"type": "function", "function": {"name": "find"}}]
    get_success_json(
        post_chat(admin, instance_id, messages=messages, tools=tools, tool_choice="required", stop="END")
    )
    [request] = provider.calls
    assert (request.path, request.headers["x-api-key"]) == ("/v1/messages", provider.api_key)
    assert request.headers["anthropic-version"] == (api_version or "2023-06-01")
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
    tool_uses = [{"type": "tool_use", "id": call_id, "name": "find", "input": {"q": 1}} for call_id in "ab"]
    tool_results = [
        {"type": "tool_result", "tool_use_id": call_id, "content": [{"type": "text", "text": "found"}]}
        for call_id in "ab"
    ]
    assert request.body == {
        "model": "scripted",
        "max_tokens": 4096,
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            {"role": "user", "content": [image]},
            {"role": "assistant", "content": tool_uses},
            {"role": "user", "content": tool_results},
        ],
        "stop_sequences": ["END"],
        "tools": [{"name": "find", "description": "", "input_schema": {"type": "object"}}],
        "tool_choice": {"type": "any"},
    }
    assert_error(post_chat(admin, instance_id, messages=[{"content": "no role"}]), 400, "INVALID_REQUEST")
