"""Splits a block's text into units: sentences, or parts of a sentence that is too long for one child."""

import re
import unicodedata
from collections.abc import Iterator
from math import ceil

from citewell_common.text.sentences import find_sentence_ends
from citewell_knowledge.parsers.characters import UNSPACED_SCRIPT_RANGES

# The offsets [start, end) in a text, in code points.
TextRange = tuple[int, int]

_NON_WHITESPACE_PATTERN = re.compile(r"\S")
# Separators at which to split a long sentence, in order of preference. None occurs inside a number or a URL.
_SEPARATORS = tuple(
    map(re.compile, (r"\n| \| ", r"[;:]\s|[；：]", r",\s|[，、]", r"\s", f"[{UNSPACED_SCRIPT_RANGES}]"))
)
_URL_OR_NUMBER_PATTERN = re.compile(r"https?://[!-~]+|\d+(?:[.,]\d+)*")


def split_into_units(
    text: str, target_size: int, max_size: int, *, split_sentences: bool
) -> Iterator[TextRange]:
    """Yield whitespace-trimmed ranges of at most `max_size` code points. A sentence that fits is not split."""
    offset = 0
    for end in (*(find_sentence_ends(text) if split_sentences else ()), len(text)):
        while match := _NON_WHITESPACE_PATTERN.search(text, offset, end):
            start = match.start()
            offset = (
                end
                if end - start <= max_size
                else _find_split_offset(text, start, end, target_size, max_size)
            )
            yield start, start + len(text[start:offset].rstrip())


def _find_split_offset(text: str, start: int, end: int, target_size: int, max_size: int) -> int:
    target_offset = start + min(target_size, ceil((end - start) / 2))
    for min_offset in (start + target_size // 2, start + 1):
        for separator in _SEPARATORS:
            if candidates := [
                match.end() for match in separator.finditer(text, min_offset, start + max_size)
            ]:
                return min(candidates, key=lambda candidate: abs(candidate - target_offset))
    # Without a separator, split at `max_size`, but not inside a URL or a number, or before a combining mark.
    offset = start + max_size
    for match in _URL_OR_NUMBER_PATTERN.finditer(text, start, offset + 20):
        if start < match.start() < offset < match.end():
            return match.start()
    while offset > start + 1 and unicodedata.category(text[offset]).startswith("M"):
        offset -= 1
    return offset
