"""Estimates token counts for a model whose tokenizer is unknown."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

# Many tokenizers give each digit and punctuation mark its own token, and split rare words into short pieces.
_ASCII_TOKEN_PATTERN = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}| {2,8}| (?=\d)|[\x00-\x1f!-\x7f]")
# The role and the delimiters that a chat template adds.
_MESSAGE_OVERHEAD_TOKENS = 8


def estimate_tokens(text: str) -> int:
    """Return a high estimate of the token count of `text`. Outside ASCII, two bytes of UTF-8 count as a token."""
    non_ascii_bytes = len(text.encode(errors="replace")) - len(text.encode("ascii", "ignore"))
    return len(_ASCII_TOKEN_PATTERN.findall(text)) + (non_ascii_bytes + 1) // 2


def estimate_json_tokens(value: object) -> int:
    return estimate_tokens(orjson.dumps(value).decode())


def estimate_message_tokens(messages: Iterable[Mapping[str, Any]]) -> int:
    return sum(
        _MESSAGE_OVERHEAD_TOKENS
        + estimate_tokens(message["content"] or "")
        + (estimate_json_tokens(message["tool_calls"]) if "tool_calls" in message else 0)
        for message in messages
    )
