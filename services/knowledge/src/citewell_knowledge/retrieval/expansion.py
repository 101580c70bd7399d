"""Finds other spellings, abbreviations and synonyms of a query's words.

Every lookup goes through the caller's searchers, so a file that the caller cannot read has no effect.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, filterfalse
from string import ascii_lowercase

from citewell_common.text.analysis import (
    extract_index_terms,
    extract_query_terms,
    find_word_boundaries,
    stem_english_words,
)
from citewell_common.text.frequency import is_common_word
from citewell_common.text.stopwords import STOP_WORDS
from citewell_knowledge.retrieval.informal_words import FORMAL_FORMS
from citewell_knowledge.retrieval.searchers import SearcherGroup

# A group of phrases that mean the same.
SynonymGroup = Sequence[str]

# A word that is not part of an identifier, a path or an address.
_WORD_PATTERN = re.compile(r"(?<![A-Za-z0-9_./@-])[A-Za-z]++(?:-[A-Za-z]++)?+(?![0-9_/@-]|\.\w)")
# The lookahead lets matches overlap, as in "I back up".
_COMPOUND_PATTERN = re.compile(r"\b(?=([A-Za-z]++(?:-[A-Za-z]++| (?:up|out|in|on|off|back|over|down)))\b)")
# A whole Latin token that is no unit, as in "2 hr", or one of the Chinese informal words, which no spaces delimit.
_TOKEN_PATTERN = re.compile(
    "|".join([r"(?<![\w./@-])(?<!\d )[A-Za-z\d]++(?![_/@-]|\.\w)", *filterfalse(str.isascii, FORMAL_FORMS)]),
    re.ASCII,
)
# The frequency list lacks many derived words, such as "rehired".
_PREFIX_PATTERN = re.compile(r"^(?:re|un)(?=[a-z]{3,}(?:ed|ing)$)")
# A shorter word is one edit away from too many others.
_MIN_CORRECTED_LENGTH, _MAX_CORRECTED_LENGTH = 5, 20
# Two letters, such as "MS", stand for too many things to be searched implicitly.
_MIN_ADDED_ABBREVIATION_LENGTH = 3
# These bound the time that a long query takes.
_MAX_CORRECTIONS = 3
_MAX_CORRECTED_QUERY_LENGTH = 300
_MAX_EQUIVALENTS = 12


@dataclass(frozen=True)
class Equivalent:
    """A `phrase` of the query, and an `alternative` that counts as a match for it."""

    phrase: str
    alternative: str
    # Whether `phrase` is in no segment, so that a model should read `alternative` instead.
    is_replacement: bool = False


async def find_equivalents(
    query: str, searchers: SearcherGroup, synonyms: Sequence[SynonymGroup]
) -> list[Equivalent]:
    query_terms = set(extract_index_terms(query).split())
    words = list(dict.fromkeys(_WORD_PATTERN.findall(query)))
    equivalents = [
        *_find_synonyms(query_terms, synonyms),
        *await _find_abbreviations(query_terms, words, searchers),
    ]
    if len(query) <= _MAX_CORRECTED_QUERY_LENGTH:
        explained_phrases = {equivalent.phrase.lower() for equivalent in equivalents}
        equivalents += await _find_formal_forms(query, explained_phrases, searchers)
        other_words = [word for word in words if word.lower() not in explained_phrases]
        equivalents += await _find_corrections(query, other_words, searchers)
        equivalents += await _find_compounds(query, searchers)
    return equivalents[:_MAX_EQUIVALENTS]


def group_alternative_terms(equivalents: Sequence[Equivalent]) -> dict[str, list[list[str]]]:
    """Map each affected query term to lists of terms. A segment matches it if it has all terms of one list."""
    alternatives: dict[str, list[list[str]]] = {}
    for equivalent in equivalents:
        if alternative_terms := list(extract_query_terms(equivalent.alternative)):
            for term in _get_phrase_terms(equivalent.phrase):
                alternatives.setdefault(term, []).append(alternative_terms)
    return alternatives


def rewrite_query(query: str, equivalents: Sequence[Equivalent]) -> str:
    """Return `query` for a model to read: with replacements made, and each other alternative in parentheses."""
    for equivalent in equivalents:
        phrase, alternative = equivalent.phrase, equivalent.alternative
        pattern = re.compile(rf"(?<![A-Za-z]){re.escape(phrase)}(?![A-Za-z])", re.IGNORECASE)
        if match := pattern.search(query):
            replacement = alternative if equivalent.is_replacement else f"{match[0]} ({alternative})"
            query = query[: match.start()] + replacement + query[match.end() :]
        elif not equivalent.is_replacement:
            query += f" ({alternative})"
    return query


@lru_cache(maxsize=20_000)
def _get_phrase_terms(phrase: str) -> frozenset[str]:
    return frozenset(extract_index_terms(phrase).split())


def _find_synonyms(query_terms: set[str], synonyms: Sequence[SynonymGroup]) -> Iterator[Equivalent]:
    for group in synonyms:
        if phrases := [phrase for phrase in group if frozenset() < _get_phrase_terms(phrase) <= query_terms]:
            phrase = max(phrases, key=len)
            yield from (Equivalent(phrase, alternative) for alternative in group if alternative != phrase)


async def _find_abbreviations(
    query_terms: set[str], words: Sequence[str], searchers: SearcherGroup
) -> list[Equivalent]:
    equivalents = []
    lookup_keys = query_terms.union(word.lower() for word in words)
    for short_form, long_form in sorted(await searchers.find_definitions(lookup_keys)):
        # "CAR" is an abbreviation, but "car" is not.
        has_short_form = short_form.upper() in words or (
            short_form in words and not is_common_word(short_form)
        )
        has_long_form = _get_phrase_terms(long_form) <= query_terms
        if has_short_form and not has_long_form:
            equivalents.append(Equivalent(short_form, long_form))
        elif has_long_form and not has_short_form and len(short_form) >= _MIN_ADDED_ABBREVIATION_LENGTH:
            equivalents.append(Equivalent(long_form, short_form.upper()))
    return equivalents


async def _find_formal_forms(
    query: str, explained_phrases: set[str], searchers: SearcherGroup
) -> list[Equivalent]:
    """Expand the informal words that no segment has. One that a segment has may mean something else there."""
    return [
        Equivalent(word, formal_form, is_replacement=True)
        for word in dict.fromkeys(_iter_informal_words(query))
        if word not in explained_phrases
        and not all(await searchers.count_segments(list(_get_phrase_terms(word))))
        for formal_form in FORMAL_FORMS[word]
    ]


def _iter_informal_words(query: str) -> Iterator[str]:
    """Yield the keys of `FORMAL_FORMS` in `query`, except names such as "Ram" and parts of other words."""
    for match in _TOKEN_PATTERN.finditer(query):
        is_informal = match[0].lower() in FORMAL_FORMS and not (match[0].istitle() and match[0][0].isalpha())
        if is_informal and (match[0].isascii() or find_word_boundaries(query).issuperset(match.span())):
            yield match[0].lower()


async def _find_compounds(query: str, searchers: SearcherGroup) -> list[Equivalent]:
    """Return the closed form of a hyphenated word or of a verb with its particle, if a segment has it."""
    equivalents = [
        Equivalent(phrase, re.sub("[- ]", "", phrase))
        for phrase in dict.fromkeys(_COMPOUND_PATTERN.findall(query))
        if phrase.partition(" ")[0].lower() not in STOP_WORDS
    ]
    counts = await searchers.count_segments([extract_index_terms(item.alternative) for item in equivalents])
    return list(compress(equivalents, counts))


async def _find_corrections(query: str, words: Sequence[str], searchers: SearcherGroup) -> list[Equivalent]:
    """Return corrections for those of `words` that are in no segment and no dictionary."""
    words = [
        word
        for word in words
        if word.isalpha()
        and _MIN_CORRECTED_LENGTH <= len(word) <= _MAX_CORRECTED_LENGTH
        # A capital letter inside the query marks a name, and a similar name is somebody else's.
        and word[query.startswith(word) :].islower()
    ]
    counts = await searchers.count_segments(list(map(extract_index_terms, words)))
    unknown_words = [
        word
        for word, count in zip(words, counts, strict=True)
        if not count and not any(map(is_common_word, (word.lower(), _PREFIX_PATTERN.sub("", word.lower()))))
    ]
    return [
        Equivalent(word, correction, is_replacement=True)
        for word in unknown_words[:_MAX_CORRECTIONS]
        if (correction := await _correct_word(word.lower(), searchers))
    ]


async def _correct_word(word: str, searchers: SearcherGroup) -> str | None:
    """Return the word one edit from `word` that is in most segments. A dictionary word is preferred."""
    candidates = sorted(_generate_edits(word))
    stems = stem_english_words(candidates)
    matches = [
        (is_common_word(candidate), segment_count, -abs(len(candidate) - len(stem)), candidate)
        for candidate, stem, segment_count in zip(
            candidates, stems, await searchers.count_segments(stems), strict=True
        )
        if segment_count
    ]
    return max(matches)[-1] if matches else None


def _generate_edits(word: str) -> set[str]:
    """Return all deletions, transpositions, replacements and insertions. People rarely mistype the first letter."""
    edits: set[str] = set()
    for index in range(1, len(word) + 1):
        prefix, suffix = word[:index], word[index:]
        edits.update((prefix + suffix[1:], prefix + suffix[1:2] + suffix[:1] + suffix[2:]))
        edits.update(prefix + letter + rest for letter in ascii_lowercase for rest in (suffix, suffix[1:]))
    return edits
