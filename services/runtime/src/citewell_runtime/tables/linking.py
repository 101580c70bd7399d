"""Links the words of a question to keywords and to the columns and cell values of one table."""

import re
from dataclasses import dataclass, field, replace
from itertools import groupby

from citewell_contracts.knowledge.tables import TableProfile
from citewell_runtime.tables.plan import is_date_column, is_number_column
from citewell_runtime.tables.vocabulary import (
    Keyword,
    Tokens,
    has_sequence,
    is_han_text,
    is_number,
    load_keywords,
    tokenize_text,
)

_MAX_PHRASE_TOKENS = 20
_MAX_TOKENS_PER_WORD = 6
_PARENTHESIS_PATTERN = re.compile(r"\s*[(（].*?[)）]|\^\S+")
_CAPITALIZED_WORD_PATTERN = re.compile(r"(?<![A-Za-z'’])[A-Z][A-Za-z]*")
_PADDED_NUMBER_PATTERN = re.compile(r"(?<![\d.,])0\d+")
_SKIPPED_WORDS = tokenize_text("the year")
# A word in the question, and words for the same thing in a column's name.
_COLUMN_SYNONYMS = {
    "country": "nation nationality",
    "nation": "country nationality",
    "nationality": "country nation",
    "people": "population attendance",
    "spectators": "attendance",
    "attend": "attendance",
    "populous": "population",
    "cost": "price",
    "expensive": "price cost",
    "cheapest": "price cost",
    "pay": "salary wage",
    "old": "age",
    "tallest": "height",
    "heaviest": "weight",
    "weigh": "weight",
    "longest": "length duration",
    "shortest": "length duration height",
    "long": "length duration",
    "place": "position rank location",
    "against": "opponent",
    "city": "location town",
}


@dataclass
class Term:
    """A phrase of the question. If it has no keyword, columns or values, it is unknown or a number."""

    tokens: Tokens
    keyword: Keyword | None = None
    # Indexes of the columns that it may name.
    columns: list[int] = field(default_factory=list)
    # The cell values that it may name, by column index.
    values: dict[int, list[str]] = field(default_factory=dict)
    # Whether it is only a part of those names or values.
    is_partial: bool = False
    # Whether it is capitalized within a sentence, as a name is.
    is_proper_noun: bool = False
    # The tokens of the question before and after it.
    tokens_before: Tokens = ()
    tokens_after: Tokens = ()

    @property
    def previous_word(self) -> str:
        """The word that introduces it, as "by" does in "by the year 2021"."""
        return next((token for token in reversed(self.tokens_before) if token not in _SKIPPED_WORDS), "")

    @property
    def is_unlinked(self) -> bool:
        return not (self.keyword or self.columns or self.values)

    @property
    def number(self) -> str | None:
        return self.tokens[0] if len(self.tokens) == 1 and is_number(self.tokens[0]) else None


def list_name_variants(name: str) -> list[Tokens]:
    """Return the tokens of `name` with and without its remarks in parentheses."""
    return list(filter(None, dict.fromkeys(map(tokenize_text, (name, _PARENTHESIS_PATTERN.sub("", name))))))


def _find_proper_nouns(question: str) -> dict[int, str]:
    """Return the words that are capitalized, other than for starting a sentence, by token index."""
    if question.isupper() or question.istitle():
        return {}
    return {
        len(tokenize_text(prefix)): match[0]
        for match in _CAPITALIZED_WORD_PATTERN.finditer(question)
        if (prefix := question[: match.start()].rstrip())[-1:] not in ("", ".", "?", "!")
        or (len(match[0]) > 1 and match[0].isupper())
        if match[0] != "I"
    }


def _select_spelling(values: list[str], question: str) -> list[str]:
    """Of `values` such as "Depot 015" and "Depot 15", return those with the leading zeros of `question`."""
    padded_numbers = set(_PADDED_NUMBER_PATTERN.findall(question))
    shared_numbers = padded_numbers.intersection(_PADDED_NUMBER_PATTERN.findall(" ".join(values)))
    return [
        value for value in values if set(_PADDED_NUMBER_PATTERN.findall(value)) == shared_numbers
    ] or values


class TableLinker:
    def __init__(self, table: TableProfile) -> None:
        self._columns = table.column_profiles
        self._columns_by_name: dict[Tokens, list[int]] = {}
        self._values_by_text: dict[Tokens, dict[int, list[str]]] = {}
        for i, column in enumerate(self._columns):
            for tokens in list_name_variants(column.name):
                self._columns_by_name.setdefault(tokens, []).append(i)
            for value in () if is_number_column(column) or is_date_column(column) else column.values:
                for tokens in list_name_variants(value):
                    self._values_by_text.setdefault(tokens, {}).setdefault(i, []).append(value)

    def link_question(self, question: str) -> list[Term]:
        """Split `question` into terms, preferring the longest phrase, and then link parts of names and values."""
        tokens, proper_nouns = tokenize_text(question), _find_proper_nouns(question)
        terms, start = [], 0
        while start < len(tokens):
            term = self._match_longest_phrase(tokens[start : start + _MAX_PHRASE_TOKENS])
            if len(term.tokens) == 1 and (word := proper_nouns.get(start)) and not term.columns:
                # "IT", "US" and "Max" are names, even though they are spelled like keywords.
                is_acronym = term.keyword is Keyword.FILLER and word.isupper()
                term.keyword = None if term.values or is_acronym else term.keyword
            terms.append(term)
            start += len(term.tokens)
        linked_terms, start = [], 0
        for is_word, group in groupby(terms, key=lambda term: term.is_unlinked and not term.number):
            run = list(group)
            for term in self._match_parts(tuple(term.tokens[0] for term in run)) if is_word else run:
                end = start + len(term.tokens)
                linked_terms.append(
                    replace(
                        term,
                        values=term.values
                        if term.is_partial
                        else {i: _select_spelling(values, question) for i, values in term.values.items()},
                        is_proper_noun=start in proper_nouns,
                        tokens_before=tokens[:start],
                        tokens_after=tokens[end:],
                    )
                )
                start = end
        return linked_terms

    def find_synonym_columns(self, token: str) -> list[int]:
        synonyms = next(
            (
                tokenize_text(words)
                for word, words in _COLUMN_SYNONYMS.items()
                if tokenize_text(word) == (token,)
            ),
            (),
        )
        return sorted(
            {
                i
                for name, indexes in self._columns_by_name.items()
                if set(name) & set(synonyms)
                for i in indexes
            }
        )

    def _match_longest_phrase(self, tokens: Tokens) -> Term:
        for length in range(len(tokens), 0, -1):
            phrase = tokens[:length]
            term = Term(
                phrase,
                load_keywords().get(phrase),
                list(self._columns_by_name.get(phrase, ())),
                dict(self._values_by_text.get(phrase, {})),
            )
            if not term.is_unlinked:
                return term
        return Term(tokens[:1])

    def _match_parts(self, tokens: Tokens) -> list[Term]:
        if not tokens:
            return []
        # A single Chinese character is too common to identify a name.
        min_length = 2 if is_han_text(tokens[0]) else 1
        for length in range(len(tokens), min_length - 1, -1):
            term = self._match_part(tokens[:length])
            if not term.is_unlinked:
                return [term, *self._match_parts(tokens[length:])]
        return [
            Term(tokens[:1], columns=self.find_synonym_columns(tokens[0])),
            *self._match_parts(tokens[1:]),
        ]

    def _match_part(self, phrase: Tokens) -> Term:
        columns = {
            i
            for name, indexes in self._columns_by_name.items()
            if has_sequence(name, phrase)
            for i in indexes
        }
        term = Term(phrase, columns=sorted(columns), is_partial=True)
        for tokens, values_by_column in () if columns else self._values_by_text.items():
            # One word of a long remark does not identify it.
            if len(tokens) <= _MAX_TOKENS_PER_WORD * len(phrase) and has_sequence(tokens, phrase):
                for i, values in values_by_column.items():
                    if self._columns[i].has_all_values:
                        term.values.setdefault(i, []).extend(values)
        return term
