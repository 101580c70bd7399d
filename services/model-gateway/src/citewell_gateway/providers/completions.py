"""Assembles a chat completion from the chunks of its stream."""

from collections.abc import AsyncIterator

from citewell_gateway.providers.base import JsonObject

# Some providers repeat these in every delta, so they are not concatenated.
_CONSTANT_FIELDS = ("role", "id", "type", "name")


def _merge_delta(target: JsonObject, delta: JsonObject) -> None:
    for name, value in delta.items():
        if name == "tool_calls":
            tool_calls = target.setdefault(name, {})
            for tool_call in value or ():
                _merge_delta(tool_calls.setdefault(tool_call.pop("index"), {}), tool_call)
        elif isinstance(value, dict):
            _merge_delta(target.setdefault(name, {}), value)
        elif not target.get(name):
            target[name] = value
        elif value and name not in _CONSTANT_FIELDS:
            target[name] += value


async def assemble_completion(chunks: AsyncIterator[JsonObject]) -> JsonObject:
    completion: JsonObject = {}
    choices: dict[int, JsonObject] = {}
    async for chunk in chunks:
        completion |= {name: value for name, value in chunk.items() if value is not None}
        for part in chunk["choices"]:
            index = part.get("index", 0)
            choice = choices.setdefault(
                index, {"index": index, "message": {"role": "assistant", "content": None}}
            )
            _merge_delta(choice["message"], part.get("delta") or {})
            choice["finish_reason"] = part.get("finish_reason") or choice.get("finish_reason")
    for choice in choices.values():
        if tool_calls := choice["message"].pop("tool_calls", None):
            choice["message"]["tool_calls"] = list(tool_calls.values())
    return completion | {"object": "chat.completion", "choices": list(choices.values())}
