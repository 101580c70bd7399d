"""The adapter for Anthropic's Messages API, which translates from and to OpenAI's chat format."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

import orjson

from citewell_contracts.problems import InvalidRequest
from citewell_gateway.providers.base import (
    JsonObject,
    ProviderAdapter,
    build_truncated_stream_error,
    get_max_output_tokens,
)
from citewell_gateway.providers.connection import Connection, Endpoint, RemoteModel
from citewell_gateway.providers.transport import Transport, parse_json

_CHAT_PATH = "messages"
_DEFAULT_API_VERSION = "2023-06-01"
# The API requires `max_tokens` in every request.
_DEFAULT_MAX_TOKENS = 4096
_TOOL_CHOICE_TYPES = {"auto": "auto", "required": "any", "none": "none"}
_INPUT_TOKEN_FIELDS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
# The API requires these back, unchanged, with a tool result. They travel in a message's `thinking_blocks`.
_THINKING_BLOCK_TYPES = ("thinking", "redacted_thinking")
_FINISH_REASONS = {
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}


class AnthropicAdapter(ProviderAdapter):
    def build_endpoint(self, connection: Connection, path: str, model_name: str | None = None) -> Endpoint:
        headers = {"anthropic-version": connection.api_version or _DEFAULT_API_VERSION}
        if connection.api_key:
            headers["x-api-key"] = connection.api_key
        return Endpoint(connection, f"{connection.base_url}/{path}", headers)

    async def complete_chat(self, transport: Transport, model: RemoteModel, body: JsonObject) -> JsonObject:
        endpoint = self.build_endpoint(model.connection, _CHAT_PATH)
        return _translate_response(
            await transport.post_json(model, endpoint, _translate_request(model, body))
        )

    async def stream_chat(
        self, transport: Transport, model: RemoteModel, body: JsonObject
    ) -> AsyncGenerator[JsonObject]:
        endpoint = self.build_endpoint(model.connection, _CHAT_PATH)
        request = _translate_request(model, body) | {"stream": True}
        translator = _StreamTranslator()
        async with aclosing(transport.stream_events(model, endpoint, request)) as payloads:
            async for payload in payloads:
                if chunk := translator.translate_event(parse_json(model.connection, payload)):
                    yield chunk
        if not translator.is_finished:
            raise build_truncated_stream_error(model)


def _translate_request(model: RemoteModel, body: JsonObject) -> JsonObject:
    max_tokens = get_max_output_tokens(model, model.settings.extra_body | body) or _DEFAULT_MAX_TOKENS
    # Ignoring these fields would return a response of another shape than the caller requested.
    if (body.get("n") or 1) != 1 or body.get("response_format") not in (None, {"type": "text"}):
        raise InvalidRequest("An Anthropic instance supports neither `n` nor `response_format`. Omit them.")
    try:
        return {
            **model.settings.extra_body,
            "model": model.model_name,
            "max_tokens": max_tokens,
            **_translate_messages(body["messages"]),
            **_translate_options(body),
        }
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InvalidRequest("`messages` or `tools` is not in OpenAI's chat format.") from None


def _translate_messages(messages: list[JsonObject]) -> JsonObject:
    """Return the request's `messages` field, and its `system` field if there are system messages."""
    system_blocks: list[JsonObject] = []
    turns: list[JsonObject] = []
    for message in messages:
        role, blocks = message["role"], _translate_content(message.get("content"))
        if role in ("system", "developer"):
            system_blocks += blocks
            continue
        if role == "tool":
            tool_result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": blocks}
            role, blocks = "user", [tool_result]
        blocks[:0] = message.get("thinking_blocks") or ()
        blocks += [_build_tool_use(tool_call) for tool_call in message.get("tool_calls") or ()]
        if turns and turns[-1]["role"] == role:  # The results of parallel tool calls must share one turn.
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    return {"messages": turns} | ({"system": system_blocks} if system_blocks else {})


def _translate_content(content: str | list[JsonObject] | None) -> list[JsonObject]:
    if not content:
        return []
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [
        {"type": "text", "text": part["text"]}
        if part["type"] == "text"
        else _build_image_block(part["image_url"]["url"])
        for part in content
    ]


def _build_image_block(url: str) -> JsonObject:
    if not url.startswith("data:"):
        return {"type": "image", "source": {"type": "url", "url": url}}
    media_type, data = url.removeprefix("data:").split(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def _build_tool_use(tool_call: JsonObject) -> JsonObject:
    function = tool_call["function"]
    arguments = orjson.loads(function.get("arguments") or "{}")
    return {"type": "tool_use", "id": tool_call["id"], "name": function["name"], "input": arguments}


def _translate_options(body: JsonObject) -> JsonObject:
    options = {name: body[name] for name in ("temperature", "top_p") if body.get(name) is not None}
    if stop := body.get("stop"):
        options["stop_sequences"] = [stop] if isinstance(stop, str) else stop
    if tools := body.get("tools"):
        options["tools"] = [_translate_tool(tool["function"]) for tool in tools]
        requested_choice = body.get("tool_choice") or "auto"
        tool_choice: JsonObject = (
            {"type": _TOOL_CHOICE_TYPES[requested_choice]}
            if isinstance(requested_choice, str)
            else {"type": "tool", "name": requested_choice["function"]["name"]}
        )
        if body.get("parallel_tool_calls") is False and requested_choice != "none":
            tool_choice["disable_parallel_tool_use"] = True
        options["tool_choice"] = tool_choice
    return options


def _translate_tool(function: JsonObject) -> JsonObject:
    schema = function.get("parameters") or {"type": "object"}
    return {"name": function["name"], "description": function.get("description", ""), "input_schema": schema}


def _translate_response(response: JsonObject) -> JsonObject:
    blocks = response["content"]
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    message: JsonObject = {"role": "assistant", "content": text or None}
    if tool_uses := [block for block in blocks if block["type"] == "tool_use"]:
        message["tool_calls"] = [
            _build_tool_call(tool_use, orjson.dumps(tool_use["input"]).decode()) for tool_use in tool_uses
        ]
    if thinking_blocks := [block for block in blocks if block["type"] in _THINKING_BLOCK_TYPES]:
        message["thinking_blocks"] = thinking_blocks
    finish_reason = _FINISH_REASONS.get(response["stop_reason"], "stop")
    return {
        "id": response["id"],
        "object": "chat.completion",
        "created": int(time.time()),
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": _translate_usage(response["usage"]),
    }


def _translate_usage(usage: JsonObject) -> JsonObject:
    input_tokens = sum(usage.get(name) or 0 for name in _INPUT_TOKEN_FIELDS)
    output_tokens = usage.get("output_tokens", 0)
    return {
        "prompt_tokens": input_tokens,
        "completion_tokens": output_tokens,
        "total_tokens": input_tokens + output_tokens,
    }


def _build_tool_call(tool_use: JsonObject, arguments: str) -> JsonObject:
    return {
        "id": tool_use["id"],
        "type": "function",
        "function": {"name": tool_use["name"], "arguments": arguments},
    }


class _StreamTranslator:
    """Translates the events of one Anthropic stream to OpenAI chunks."""

    def __init__(self) -> None:
        self.is_finished = False
        self._common_fields: JsonObject = {"object": "chat.completion.chunk", "created": int(time.time())}
        self._usage: JsonObject = {}
        # Anthropic indexes all content blocks, while OpenAI indexes only the tool calls.
        self._tool_indexes_by_block: dict[int, int] = {}
        self._blocks_without_arguments: set[int] = set()
        self._thinking_blocks: dict[int, JsonObject] = {}

    def translate_event(self, event: JsonObject) -> JsonObject | None:
        """Return the chunk for `event`, or None if it has no equivalent."""
        match event:
            case {"type": "message_start", "message": message}:
                self._common_fields["id"], self._usage = message["id"], message["usage"]
                return self._build_chunk({"role": "assistant", "content": ""})
            case {
                "type": "content_block_start",
                "index": index,
                "content_block": {"type": "tool_use"} as tool_use,
            }:
                tool_index = self._tool_indexes_by_block[index] = len(self._tool_indexes_by_block)
                self._blocks_without_arguments.add(index)
                tool_call = {"index": tool_index} | _build_tool_call(tool_use, "")
                return self._build_chunk({"tool_calls": [tool_call]})
            case {"type": "content_block_start", "index": index, "content_block": block} if (
                block["type"] in _THINKING_BLOCK_TYPES
            ):
                self._thinking_blocks[index] = block
            case {"type": "content_block_delta", "index": index, "delta": delta} if (
                index in self._thinking_blocks
            ):
                block, field_name = self._thinking_blocks[index], delta["type"].removesuffix("_delta")
                block[field_name] = block.get(field_name, "") + delta[field_name]
            case {"type": "content_block_stop", "index": index} if index in self._thinking_blocks:
                return self._build_chunk({"thinking_blocks": [self._thinking_blocks.pop(index)]})
            case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}:
                return self._build_chunk({"content": text})
            case {"type": "content_block_delta", "index": index, "delta": {"partial_json": part}} if part:
                return self._build_arguments_chunk(index, part)
            case {"type": "content_block_stop", "index": index} if index in self._blocks_without_arguments:
                return self._build_arguments_chunk(index, "{}")
            case {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}:
                self._usage |= {name: count for name, count in usage.items() if count is not None}
                return self._build_chunk({}, _FINISH_REASONS.get(stop_reason, "stop"))
            case {"type": "message_stop"}:
                self.is_finished = True
                return self._common_fields | {"choices": [], "usage": _translate_usage(self._usage)}
        return None

    def _build_arguments_chunk(self, block_index: int, arguments: str) -> JsonObject:
        self._blocks_without_arguments.discard(block_index)
        tool_call = {"index": self._tool_indexes_by_block[block_index], "function": {"arguments": arguments}}
        return self._build_chunk({"tool_calls": [tool_call]})

    def _build_chunk(self, delta: JsonObject, finish_reason: str | None = None) -> JsonObject:
        return self._common_fields | {
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        }
