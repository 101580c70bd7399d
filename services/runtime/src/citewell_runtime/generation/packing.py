"""Selects the history and the passages that fit a model's context window."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TypeVar

from citewell_contracts.runtime.answers import Citation
from citewell_runtime.generation.chat_model import Message
from citewell_runtime.generation.citations import Excerpt
from citewell_runtime.generation.prompts import format_excerpt
from citewell_runtime.generation.tokens import estimate_message_tokens, estimate_tokens

ItemT = TypeVar("ItemT")

# The fraction of the free tokens that is reserved for earlier turns.
HISTORY_FRACTION = 0.3
# A long passage is cut, so that this many fit.
_MIN_PASSAGE_COUNT = 4
_MIN_EXCERPT_LENGTH = 100


def interleave_lists(lists: Iterable[Sequence[ItemT]]) -> Iterator[ItemT]:
    """Yield the first item of each of `lists`, then the second, and so on."""
    return (item for items in zip_longest(*lists) for item in items if item is not None)


def count_fitting_exchanges(exchanges: Sequence[Sequence[Message]], max_tokens: int) -> int:
    """Return how many of the last `exchanges` fit into `max_tokens`."""
    for count, messages in enumerate(reversed(exchanges)):
        max_tokens -= estimate_message_tokens(messages)
        if max_tokens < 0:
            return count
    return len(exchanges)


def count_excerpt_tokens(excerpts: Iterable[Excerpt]) -> int:
    return sum(estimate_tokens(format_excerpt(excerpt)) + 1 for excerpt in excerpts)


def select_excerpts(passages: Sequence[Citation], max_tokens: int) -> list[Excerpt]:
    """Return the best of `passages` that fit into `max_tokens`, by number. Each kind is sorted best first."""
    whole_passages = [Excerpt.from_citation(passage) for passage in passages]
    if count_excerpt_tokens(whole_passages) <= max_tokens:
        return whole_passages
    # Scores of different kinds are not comparable, so the kinds take turns.
    kinds = dict.fromkeys(passage.kind for passage in passages)
    passages_by_kind = ([passage for passage in passages if passage.kind is kind] for kind in kinds)
    excerpts: list[Excerpt] = []
    for passage in interleave_lists(passages_by_kind):
        reserved_count = max(1, min(_MIN_PASSAGE_COUNT, len(passages)) - len(excerpts))
        excerpt = _cut_passage(passage, max_tokens // reserved_count) or _cut_passage(passage, max_tokens)
        if excerpt:
            excerpts.append(excerpt)
            max_tokens -= count_excerpt_tokens([excerpt])
    return sorted(excerpts, key=lambda excerpt: excerpt.citation.number)


def _cut_passage(passage: Citation, max_tokens: int) -> Excerpt | None:
    """Return the longest part of `passage` around its matched text that fits, or None if it is too short."""
    text_length = len(passage.text)
    match_start = max(passage.text.find(passage.matched_text), 0)

    def build_excerpt(length: int) -> Excerpt:
        margin = max(0, length - len(passage.matched_text)) // 2
        start = max(0, min(match_start - margin, text_length - length))
        return Excerpt(passage, start, start + length)

    def count_tokens(length: int) -> int:
        return count_excerpt_tokens([build_excerpt(length)])

    if count_tokens(text_length) <= max_tokens:
        return build_excerpt(text_length)
    lengths = range(_MIN_EXCERPT_LENGTH, text_length)
    fitting_count = bisect_right(lengths, max_tokens, key=count_tokens)
    return build_excerpt(lengths[fitting_count - 1]) if fitting_count else None
