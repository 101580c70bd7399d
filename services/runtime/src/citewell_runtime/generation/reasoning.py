"""Separates a model's reasoning from its reply, and keeps the reasoning that a provider requires back."""

import re
from typing import Any

_REASONING_START = "<think>"
# After a backtick, the tag is the subject of the reply.
_REASONING_END_PATTERN = re.compile(r"(?<!`)</think>")
_REASONING_OPENING_PATTERN = re.compile(
    r"<think>|(?:okay|ok|alright|hmm+|so)[,.] |let(?: me|'s) |(?:the user|we need to|i need to|first, i) "
    r"|thinking process|嗯|好的?，(?:我|用户|现在)|首先，(?:我|用户)|用户(?:问|想|询问)|我们被问",
    re.IGNORECASE,
)
# The delta fields of DeepSeek, and of vLLM, Ollama and OpenRouter.
_TEXT_FIELDS = ("reasoning_content", "reasoning")
_DETAIL_TEXT_FIELDS = {"reasoning.text": "text", "reasoning.summary": "summary"}


def find_reply_start(content: str) -> int | None:
    """Return the offset after the reasoning in `content`, or None if no reasoning has ended.

    Some chat templates put the opening tag into the prompt, so only the closing tag is required.
    """
    return max((match.end() for match in _REASONING_END_PATTERN.finditer(content)), default=None)


def strip_reasoning(content: str) -> str:
    """Return the reply in `content`, which is empty if its reasoning is unfinished."""
    reply = content[find_reply_start(content) :].lstrip()
    return "" if reply.startswith(_REASONING_START) else reply


def starts_like_reasoning(content: str) -> bool:
    content = content.lstrip()
    return _REASONING_START.startswith(content) or _REASONING_OPENING_PATTERN.match(content) is not None


class ReasoningState:
    """The reasoning fields of one streamed message. Providers reject a tool result if they are not replayed."""

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}

    def apply_delta(self, delta: dict[str, Any]) -> None:
        for name in _TEXT_FIELDS:
            if isinstance(text := delta.get(name), str):
                self.fields[name] = self.fields.get(name, "") + text
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        if blocks := delta.get("thinking_blocks"):
            self.fields.setdefault("thinking_blocks", []).extend(blocks)

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """Add one of OpenRouter's `reasoning_details`. A signature covers the whole text, so fragments are joined."""
        details = self.fields.setdefault("reasoning_details", [])
        text_field = _DETAIL_TEXT_FIELDS.get(detail.get("type", ""))
        previous = details[-1] if details else {}
        is_same_block = all(previous.get(name) == detail.get(name) for name in ("type", "index"))
        if text_field and is_same_block and not previous.get("signature"):
            text = (previous.get(text_field) or "") + (detail.get(text_field) or "")
            previous |= {name: value for name, value in detail.items() if value} | {text_field: text}
        else:
            details.append(dict(detail))
