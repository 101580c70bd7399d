"""Computes the terms that the keyword index holds for a segment, beyond the words of its text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from citewell_common.text.analysis import extract_index_terms
from citewell_common.text.links import strip_link_urls
from citewell_common.text.stopwords import STOP_WORDS

_HYPHENATED_PATTERN = re.compile(r"(?<![\w/.-])[A-Za-z]++-[A-Za-z]++(?![\w/-])")
_SHORT_FORM_REGEX = r"[A-Z][A-Za-z&]{0,6}[A-Z]"
_SHORT_FORM_IN_PARENTHESES_PATTERN = re.compile(rf"[(（]\s*[\"“]?({_SHORT_FORM_REGEX})s?[\"”]?\s*[)）]")
_LONG_FORM_IN_PARENTHESES_PATTERN = re.compile(
    rf"\b({_SHORT_FORM_REGEX}) ?[(（]([A-Za-z][A-Za-z &-]{{5,80}})[)）]"
)
_MAX_LONG_FORM_LENGTH = 100
# A shorter heading's initials would match unrelated acronyms.
_TITLE_CASE_HEADING_PATTERN = re.compile(r"(?:^|> )((?:[A-Z][a-z]+ ){2,4}[A-Z][a-z]+)(?= >|$)", re.MULTILINE)
# No word contains "=", so a definition cannot be confused with one.
_DEFINITION_TERM_PATTERN = re.compile(r"=[a-z]+=[a-z_]+")


class Definition(NamedTuple):
    """An abbreviation and its long form, in lower case."""

    short_form: str
    long_form: str

    @property
    def term(self) -> str:
        """The term under which a defining segment is indexed, so that access rules apply to the definition."""
        return f"={self.short_form}={self.long_form.replace(' ', '_')}"

    @property
    def lookup_keys(self) -> tuple[str, str]:
        """The short form, and the first term of the long form."""
        return self.short_form, extract_index_terms(self.long_form.split()[0])


def extract_segment_terms(context: str, text: str) -> str:
    """Return the stored terms of a segment: its words, its compounds without hyphens, and its definitions."""
    text = strip_link_urls(text)
    full_text = f"{context}\n{text}"
    compounds = " ".join(_HYPHENATED_PATTERN.findall(full_text)).replace("-", "") if "-" in full_text else ""
    definition_terms = dict.fromkeys(definition.term for definition in _find_definitions(context, text))
    return " ".join(filter(None, (extract_index_terms(f"{full_text}\n{compounds}"), *definition_terms)))


def parse_definitions(stored_terms: str) -> list[Definition]:
    """Return the definitions among the result of `extract_segment_terms`."""
    return [
        Definition(*term[1:].replace("_", " ").split("="))
        for term in _DEFINITION_TERM_PATTERN.findall(stored_terms)
    ]


@lru_cache(maxsize=1024)
def extract_file_name_terms(file_name: str) -> str:
    """Return the terms of the last component of `file_name`. Generated names, such as `3f9a.md`, have none."""
    parts = re.findall(r"[^\W_]+", re.sub(r"^.*/|\.\w+$", "", file_name))
    words = [part for part in parts if not part.isascii() or part.isalpha() or part.isdigit()]
    return "" if all(map(str.isdigit, words)) else extract_index_terms(" ".join(words))


def _find_definitions(context: str, text: str) -> Iterator[Definition]:
    for heading in _TITLE_CASE_HEADING_PATTERN.findall("\n".join((context, text.partition("\n")[0]))):
        words = heading.lower().split()
        if STOP_WORDS.isdisjoint(words):
            yield Definition("".join(word[0] for word in words), " ".join(words))
    full_text = f"{context}\n{text}"
    pairs = _LONG_FORM_IN_PARENTHESES_PATTERN.findall(full_text) if "(" in text or "（" in text else []
    for match in _SHORT_FORM_IN_PARENTHESES_PATTERN.finditer(full_text):
        pairs.append((match[1], full_text[max(0, match.start() - _MAX_LONG_FORM_LENGTH) : match.start()]))
    for short_form, preceding_text in pairs:
        initials = short_form.lower().replace("&", "")
        if long_form := _match_initials(initials, re.findall("[a-z]+", preceding_text.lower())):
            yield Definition(initials, long_form)


def _match_initials(initials: str, words: list[str]) -> str | None:
    """Return the last of `words` whose first letters spell `initials`. Stop words between them may be skipped."""
    remaining_count = len(initials)
    for index in reversed(range(len(words))):
        if words[index][0] == initials[remaining_count - 1]:
            remaining_count -= 1
            if not remaining_count:
                return " ".join(words[index:])
        elif words[index] not in STOP_WORDS:
            break
    return None
