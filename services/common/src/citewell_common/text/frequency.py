"""How common a word is in general English or Chinese, whatever a knowledge base contains."""

import math
import re
from collections.abc import Mapping
from functools import cache

# The lists contain the words that occur at least once in a million. Any other word is assumed to be a bit rarer.
_UNLISTED_ZIPF = 2.5
# These are fractions of a text's letters.
_MIN_ENGLISH_FRACTION, _MAX_NON_ASCII_FRACTION = 0.45, 0.05


def is_common_word(word: str) -> bool:
    """Return whether the normalized `word` is in the frequency list of its language."""
    return word in _load_frequencies("en" if word.isascii() else "zh")


def is_english(text: str) -> bool:
    """Return whether `text` consists largely of common English words, and has few letters of other scripts."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    letters = "".join(words)
    english_count = sum(len(word) for word in words if word.isascii() and is_common_word(word))
    non_ascii_count = sum(not letter.isascii() for letter in letters)
    has_english_words = english_count >= _MIN_ENGLISH_FRACTION * len(letters)
    return has_english_words and non_ascii_count <= _MAX_NON_ASCII_FRACTION * len(letters)


def get_zipf_frequency(word: str) -> float:
    """Return the base-10 logarithm of the normalized `word`'s occurrences per billion words."""
    frequency = _load_frequencies("en" if word.isascii() else "zh").get(word)
    return math.log10(frequency) + 9 if frequency else _UNLISTED_ZIPF


@cache
def _load_frequencies(language: str) -> Mapping[str, float]:
    from wordfreq import get_frequency_dict  # Imported lazily: it takes 0.3 seconds.

    return get_frequency_dict(language, "small")
