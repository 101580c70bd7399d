"""Detects text that refers to earlier text."""

import re

from citewell_common.text.analysis import extract_query_words, normalize_text

_CONTINUATION_PATTERN = re.compile(
    r"^\W*(?:and|but|also|then|what about|how about)\b|^\W*why\W*$|\b(?:those|these|the same)\b"
    r"|\b(?:that|this|there)\W*$|\b(?:is|does|was|did|for|about|of) (?:that|this)\b"
    r"|^\W*(?:那|还有)|它|(?<!其)[他她]|[这那][个些样种项]|上述|刚才|^.{1,10}呢\W*$"
)
# "IT" is a department, and the "it" of "is it safe to" or "does it take to" refers to nothing.
_PRONOUN_PATTERN = re.compile(
    r"\b(?:[Ii]t(?!(?:'s)?(?: \w+){1,2} (?:to|if|that)\b)|[Ii]ts|[Tt]he(?:y|m|ir)|[Hh](?:e|im|is|er)|[Ss]he)\b"
)
# With this many subject words before it, a pronoun refers to one of them: "Can employees carry over their leave?"
_MIN_ANTECEDENT_WORD_COUNT = 3
_POSSESSIVES = {"its", "their", "his", "her"}


def has_anaphora(text: str) -> bool:
    """Return whether `text` refers to earlier text, for example with a pronoun."""
    if _CONTINUATION_PATTERN.search(normalize_text(text)):
        return True
    if (pronoun := _PRONOUN_PATTERN.search(text)) is None:
        return False
    min_word_count = 1 if pronoun[0] in _POSSESSIVES else _MIN_ANTECEDENT_WORD_COUNT
    return len(extract_query_words(text[: pronoun.start()])) < min_word_count
