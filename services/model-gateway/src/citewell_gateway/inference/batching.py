"""Splits texts and batches to fit a model's limits without truncation, and combines the results."""

import asyncio
from collections.abc import Coroutine, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from citewell_gateway.onnx.weights import FloatArray
from citewell_gateway.providers.connection import Connection

ResultT = TypeVar("ResultT")

# In characters. A shorter text is never split, since its length cannot be why a model rejects it.
MIN_SPLIT_LENGTH = 64
_IMAGE_TOKENS = 1500


def estimate_tokens(text: str) -> int:
    """Overestimate the token count for an unknown tokenizer: one per three ASCII or one Han character."""
    return len(text.encode()) // 3 + 2


def estimate_json_tokens(value: object) -> int:
    """Estimate the tokens of all strings in the JSON `value`. An inline image is not billed by its length."""
    if isinstance(value, str):
        return _IMAGE_TOKENS if value.startswith("data:image/") else estimate_tokens(value) if value else 0
    if isinstance(value, dict):
        value = list(value.values())
    return sum(map(estimate_json_tokens, value)) if isinstance(value, list) else 0


def split_in_half(text: str) -> list[str]:
    """Split `text` at a space up to 40 characters before its middle, or else at its middle."""
    middle = len(text) // 2
    space_index = text.rfind(" ", middle - min(middle // 2, 40), middle)
    split_index = space_index if space_index > 0 else middle
    return [text[:split_index], text[split_index:]]


def merge_vectors(parts: Sequence[str], vectors: Sequence[FloatArray]) -> FloatArray:
    """Return the normalized sum of `vectors`, weighted by the lengths of the text `parts` that they embed."""
    weighted_sum = np.array([len(part) for part in parts], np.float32) @ np.stack(vectors)
    return np.asarray(weighted_sum / np.linalg.norm(weighted_sum))


def iter_batches(texts: Sequence[str], max_size: int, max_tokens: int) -> Iterator[list[str]]:
    """Yield consecutive batches within both limits. A text over `max_tokens` forms its own batch."""
    batch: list[str] = []
    batch_tokens = 0
    for text in texts:
        text_tokens = estimate_tokens(text)
        if batch and (len(batch) >= max_size or batch_tokens + text_tokens > max_tokens):
            yield batch
            batch, batch_tokens = [], 0
        batch.append(text)
        batch_tokens += text_tokens
    yield batch


async def gather_or_cancel(coroutines: Iterable[Coroutine[Any, Any, ResultT]]) -> list[ResultT]:
    """Run `coroutines` concurrently. Unlike `asyncio.gather`, cancel the others when one fails."""
    tasks = [asyncio.ensure_future(coroutine) for coroutine in coroutines]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def to_finite_array(connection: Connection, values: list[Any]) -> FloatArray:
    """Convert a provider's vectors or scores to an array. Raise if any number is not finite."""
    array = np.array(values, np.float32)
    if not np.isfinite(array).all():
        raise connection.build_invalid_reply_error("returned numbers that are not finite")
    return array
