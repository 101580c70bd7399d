"""The tool loop against scripted providers that reject a request without their reasoning state."""

import pytest

from tests.support.agents import ask_agent, create_agent
from tests.support.provider import AnthropicFormat, Fault, OpenAIFormat, Reply

QUESTION = "How many days of annual leave do employees get each year?"
SEARCH_CALL = ("search_local_memory", {"query": QUESTION})
TEXT_DETAIL = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
ENCRYPTED_DETAIL = {"type": "reasoning.encrypted", "index": 1, "data": "opaque"}
GEMINI_CONTENT = {"google": {"thought_signature": "signed"}}
REDACTED_BLOCK = {"type": "redacted_thinking", "data": "opaque"}
build_chunk = OpenAIFormat.build_chunk

# For each provider: the events with its reasoning, and its rule for the assistant message that calls a tool.
CASES = {
    "deepseek": (
        [build_chunk(reasoning_content="I should "), build_chunk(reasoning_content="search.")],
        lambda message: message.get("reasoning_content") == "I should search.",
    ),
    "openrouter": (
        [
            build_chunk(reasoning_details=[TEXT_DETAIL | fields])
            for fields in ({"text": "I should "}, {"text": "search."}, {"signature": "signed"})
        ]
        + [build_chunk(reasoning_details=[ENCRYPTED_DETAIL])],
        lambda message: (
            message.get("reasoning_details")
            == [TEXT_DETAIL | {"text": "I should search.", "signature": "signed"}, ENCRYPTED_DETAIL]
        ),
    ),
    "openai-compatible": (
        [build_chunk(tool_calls=[{"index": 0, "extra_content": GEMINI_CONTENT}])],
        lambda message: message["tool_calls"][0].get("extra_content") == GEMINI_CONTENT,
    ),
    "anthropic": (
        [
            {
                "type": "content_block_start",
                "index": 7,
                "content_block": {"type": "thinking", "thinking": ""},
            },
            AnthropicFormat.build_delta_event(7, type="thinking_delta", thinking="I should "),
            AnthropicFormat.build_delta_event(7, type="thinking_delta", thinking="search."),
            AnthropicFormat.build_delta_event(7, type="signature_delta", signature="signed"),
            {"type": "content_block_stop", "index": 7},
            {"type": "content_block_start", "index": 8, "content_block": REDACTED_BLOCK},
            {"type": "content_block_stop", "index": 8},
        ],
        lambda message: (
            message["content"][:2]
            == [{"type": "thinking", "thinking": "I should search.", "signature": "signed"}, REDACTED_BLOCK]
        ),
    ),
}


def create_tool_loop_agent(admin, handbook, provider, provider_name):
    instance_id = provider.register_instance(
        admin, "CHAT", account=provider.add_account(admin, provider_name)
    )
    return create_agent(admin, [handbook], workflow=[{"type": "tool_loop", "chatInstanceId": instance_id}])


def reject_assistant_messages(provider, is_valid):
    def find_fault(request):
        messages = [message for message in request.body["messages"] if message["role"] == "assistant"]
        return None if all(map(is_valid, messages)) else Fault(400, "The reasoning must be passed back.")

    provider.fault = find_fault


@pytest.mark.parametrize("provider_name", CASES)
def test_tool_loop_replays_reasoning_state(admin, handbook, provider, provider_name):
    events, is_valid = CASES[provider_name]
    reject_assistant_messages(provider, is_valid)
    provider.replies += [Reply(tool_calls=[SEARCH_CALL], extra_events=events), "25 days [1]."]
    code = create_tool_loop_agent(admin, handbook, provider, provider_name)
    assert ask_agent(admin, code, QUESTION)["answer"] == "25 days [1]."


def test_deepseek_gets_reasoning_field_for_earlier_turns(admin, handbook, provider):
    reject_assistant_messages(provider, lambda message: "reasoning_content" in message)
    provider.replies += [Reply(tool_calls=[SEARCH_CALL]), "25 days [1].", "25 [1]."]
    code = create_tool_loop_agent(admin, handbook, provider, "deepseek")
    conversation_id = ask_agent(admin, code, QUESTION)["conversationId"]
    assert ask_agent(admin, code, "Shorter.", conversation_id)["answer"] == "25 [1]."
