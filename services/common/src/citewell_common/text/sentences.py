"""Finds where sentences end."""

import re
from collections.abc import Iterator

_SENTENCE_END_PATTERN = re.compile(r"""[。！？؟।]+[”’」』）》"']*|[.!?…]["'”’)\]]*(?:\^[\d,]+)?(?=\s)""")
_ABBREVIATION_PATTERN = re.compile(
    r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Nos?|Figs?|Eq|Sec|Vol|vs|cf|al|pp?|approx|e\.g|i\.e)|^\s*\d+)\.$"
)


def find_sentence_ends(text: str) -> Iterator[int]:
    for match in _SENTENCE_END_PATTERN.finditer(text):
        if not _ABBREVIATION_PATTERN.search(text, max(0, match.end() - 8), match.end()):
            yield match.end()
