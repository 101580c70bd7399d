"""Assembles the streamed reply of a chat model, and withholds its reasoning."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from citewell_common.context import AppContext
from citewell_contracts.runtime.answers import ModelGaveNoAnswer
from citewell_runtime.generation.chat_model import TRUNCATED_FINISH_REASONS, ChatModel, Message
from citewell_runtime.generation.reasoning import (
    ReasoningState,
    find_reply_start,
    starts_like_reasoning,
    strip_reasoning,
)

# The first text is delayed until its opening words show whether it is reasoning, and a short reasoning has ended.
_INITIAL_DELAY_SECONDS = 0.5


class _InlineReasoners:
    """The instances whose latest reply in this process began with reasoning in its `content`."""

    def __init__(self, app: AppContext) -> None:
        self.instance_ids: set[str] = set()


class StreamedReply:
    """A streamed chat reply. Its attributes are final once `stream_text` has ended."""

    def __init__(self, model: ChatModel, messages: list[Message], **extra_fields: Any) -> None:
        self._model = model
        self._chunks = model.stream_chunks(messages, **extra_fields)
        self._reasoner_ids = model.context.app.get_singleton(_InlineReasoners).instance_ids
        self._tool_calls_by_index: dict[int, dict[str, Any]] = {}
        self._reasoning = ReasoningState()
        self._content = ""
        self._has_update = asyncio.Event()
        self.is_truncated = False

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        return list(self._tool_calls_by_index.values())

    def to_message(self, tool_calls: list[dict[str, Any]]) -> Message:
        """Return the assistant message that precedes the results of `tool_calls` in the next request."""
        message = {"role": "assistant", "content": self._content or None, "tool_calls": tool_calls}
        return message | self._reasoning.fields

    async def stream_text(self, *, is_incremental: bool) -> AsyncGenerator[str, None]:
        """Yield the text without its reasoning: as it arrives if `is_incremental`, and otherwise at the end."""
        reader, yielded_text = asyncio.create_task(self._read_chunks()), ""
        try:
            if is_incremental:
                await self._has_update.wait()
            await asyncio.wait([reader], timeout=_INITIAL_DELAY_SECONDS if is_incremental else None)
            while True:
                self._has_update.clear()
                is_finished = reader.done()
                text = self._get_visible_text(is_complete=is_finished and not reader.exception())
                if not text.startswith(yielded_text):
                    raise ModelGaveNoAnswer(
                        "The text so far was the chat model's reasoning, not its answer. Ask again."
                    )
                if len(text) > len(yielded_text):
                    yield text[len(yielded_text) :]
                    yielded_text = text
                if is_finished:
                    await reader
                    return
                await self._has_update.wait()
        finally:
            reader.cancel()
            await asyncio.gather(reader, return_exceptions=True)

    def _get_visible_text(self, *, is_complete: bool) -> str:
        instance_id = self._model.instance_id
        if find_reply_start(self._content) is not None:
            self._reasoner_ids.add(instance_id)
        elif is_complete and not self.is_truncated:
            self._reasoner_ids.discard(instance_id)
        elif instance_id in self._reasoner_ids or (not is_complete and starts_like_reasoning(self._content)):
            return ""
        return strip_reasoning(self._content)

    async def _read_chunks(self) -> None:
        usage = None
        try:
            async with aclosing(self._chunks) as chunks:
                async for chunk in chunks:
                    # Some providers report running totals in every chunk.
                    usage = chunk.body.get("usage") or usage
                    for choice in chunk.body.get("choices") or ():
                        self._apply_delta(choice.get("delta") or {})
                        self.is_truncated |= choice.get("finish_reason") in TRUNCATED_FINISH_REASONS
            self._model.add_usage(usage)
        finally:
            self._has_update.set()

    def _apply_delta(self, delta: dict[str, Any]) -> None:
        if content := delta.get("content"):
            self._content += content
            self._has_update.set()
        self._reasoning.apply_delta(delta)
        for call_delta in delta.get("tool_calls") or ():
            index = call_delta.get("index", len(self._tool_calls_by_index))
            tool_call = self._tool_calls_by_index.setdefault(
                index, {"id": f"call_{index}", "type": "function", "function": {"name": "", "arguments": ""}}
            )
            function_delta = call_delta.get("function") or {}
            tool_call["id"] = call_delta.get("id") or tool_call["id"]
            tool_call["function"]["name"] = function_delta.get("name") or tool_call["function"]["name"]
            tool_call["function"]["arguments"] += function_delta.get("arguments") or ""
            # Gemini puts its `thought_signature` here.
            if extra_content := call_delta.get("extra_content"):
                tool_call["extra_content"] = extra_content
