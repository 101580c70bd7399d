"""Decides whether a text contains an expected answer."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

_CITATION_MARKER_PATTERN = re.compile(r"\[\d+\]")
_LINK_TARGET_PATTERN = re.compile(r"\]\([^)\s]*\)")
# After a letter, a digit or a period, a hyphen is not a minus sign.
_NUMBER_PATTERN = re.compile(r"(?:(?<![\w.])-)?\d[\d,]*(?:\.\d+)?", re.ASCII)


def extract_alphanumerics(text: str) -> str:
    """Return the case-folded letters and digits of `text`, outside citation markers and link targets."""
    return "".join(filter(str.isalnum, _LINK_TARGET_PATTERN.sub("", _remove_markers(text)).casefold()))


def contains_answer(text: str, alternatives: Sequence[Sequence[str]]) -> bool:
    """Return whether `text` has all parts of one of `alternatives`. A number must equal a whole number."""
    alphanumerics, numbers = extract_alphanumerics(text), _extract_numbers(text)

    def contains_part(part: str) -> bool:
        if _NUMBER_PATTERN.fullmatch(part.strip("$% ")):
            return _extract_numbers(part) <= numbers
        return extract_alphanumerics(part) in alphanumerics

    return any(all(map(contains_part, parts)) for parts in alternatives)


def _remove_markers(text: str) -> str:
    return _CITATION_MARKER_PATTERN.sub("", unicodedata.normalize("NFKC", text))


def _extract_numbers(text: str) -> set[Decimal]:
    return {Decimal(number.replace(",", "")) for number in _NUMBER_PATTERN.findall(_remove_markers(text))}
