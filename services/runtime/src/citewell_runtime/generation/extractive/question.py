"""The words and entities of a question, and how much of them a text contains."""

import itertools
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from citewell_common.text.analysis import (
    extract_index_terms,
    extract_names,
    extract_query_terms,
    extract_query_words,
    normalize_text,
)
from citewell_common.text.frequency import get_zipf_frequency
from citewell_common.text.links import strip_link_urls
from citewell_common.text.stopwords import STOP_WORDS
from citewell_contracts.knowledge.candidates import QueryAnalysis

_HEADING_TERM_DISCOUNT = 0.7
# A word that is more frequent than this names no subject.
_MAX_ZIPF = 6.0
YEAR_PATTERN = re.compile(
    r"(?<![\d$€£¥.,])(?:19|20)\d\d(?![\d元块%]| ?(?:dollar|euro|pound|hour|day|word|mile|km|usd|eur))"
)
_CODE_PATTERN = re.compile(r"(?<![\w-])[a-z]++[-_]?\d{2,}[a-z\d-]*", re.ASCII)
_LABELED_NUMBER_PATTERN = re.compile(r"(?<![a-z])([a-z]{3,}+) #?0*(\d{1,9}+)(?![.,]?\d)")
_CONJUNCTION_PATTERN = re.compile(r" (?:and|or|&) |[与和及或]")
# These words precede an amount, not the number of an item.
_NON_LABELS = STOP_WORDS | {
    "above",
    "below",
    "over",
    "under",
    "within",
    "until",
    "since",
    "least",
    "only",
    "every",
}


def extract_term_set(text: str) -> frozenset[str]:
    """Return the index terms of `text`, also without hyphens and without leading zeros."""
    terms = extract_index_terms(f"{text} {text.replace('-', '')}" if "-" in text else text).split()
    return frozenset(terms).union(term.lstrip("0") for term in terms if term.isdigit())


@dataclass(frozen=True)
class Word:
    terms: frozenset[str]
    # From 0 for a very common word to 3.5 for one that is in no frequency list.
    rarity: float
    is_name: bool
    # The fraction of `terms` that no searched segment matches.
    absence: float


class Question:
    """A question with the statistics of its terms in the searched knowledge bases."""

    def __init__(self, text: str, analysis: QueryAnalysis, follow_up: str = "") -> None:
        """`follow_up` is the end of `text`, if the rest is an earlier question that only locates the passage."""
        self.text, self.analysis = text, analysis
        self._follow_up_terms = frozenset(extract_query_terms(follow_up))
        self._terms = {term.term: term for term in analysis.terms}
        # The keyword lane supplies no weights in vector mode.
        weights = {term.term: term.weight for term in analysis.terms} or extract_query_terms(text)
        total_weight = sum(weights.values())
        self._weights = {term: weight / total_weight for term, weight in weights.items()}
        names = extract_names(text)
        self.words = [
            self._build_word(word, word in names) for word in dict.fromkeys(extract_query_words(text))
        ]
        normalized_text = normalize_text(text)
        self.years = set(YEAR_PATTERN.findall(text))
        self.codes = {extract_index_terms(code).split()[0] for code in _CODE_PATTERN.findall(normalized_text)}
        labeled_numbers = _LABELED_NUMBER_PATTERN.findall(normalized_text)
        self._labeled_numbers = [
            (label, number) for label, number in labeled_numbers if label not in _NON_LABELS
        ]
        self._all_terms = self.codes.union(self._weights, *(word.terms for word in self.words))

    def match_terms(self, text: str) -> frozenset[str]:
        """Return the question's terms that `text` contains, directly or through an alternative."""
        text_terms = extract_term_set(text)
        return frozenset(
            term
            for term in self._all_terms
            if term in text_terms
            or (term in self._terms and any(map(text_terms.issuperset, self._terms[term].alternatives)))
        )

    def sum_weights(self, terms: Iterable[str]) -> float:
        """Return the fraction of the question's inverse document frequency that `terms` have."""
        return sum(self._weights.get(term, 0) for term in terms)

    def score_sentence(self, sentence: str, heading_terms: frozenset[str]) -> float:
        """Score a sentence within its section. Terms of the heading apply to every sentence, so they count less."""
        terms = self.match_terms(strip_link_urls(sentence))
        score = self.sum_weights(terms) - _HEADING_TERM_DISCOUNT * self.sum_weights(terms & heading_terms)
        return score + len(terms & self._follow_up_terms)

    def list_missing_rarities(self, matched_terms: Collection[str]) -> list[float]:
        """Return each word's rarity, multiplied by the fraction of its terms that is not in `matched_terms`."""
        return [
            word.rarity * len(word.terms.difference(matched_terms)) / len(word.terms) for word in self.words
        ]

    def names_other_item(self, text: str) -> bool:
        """Return whether the question names an item such as "Room 12", and `text` only others, such as "Room 14"."""
        for label, number in self._labeled_numbers:
            numbers = re.findall(rf"\b{label.capitalize()}:? #?0*(\d+)", text)
            if numbers and number not in numbers:
                return True
        return False

    def names_other_topic(self, heading_path: str, text: str) -> bool:
        """Return whether a heading joins two topics, the question has only one, and `text` only the other."""
        for left, right in itertools.pairwise(_CONJUNCTION_PATTERN.split(heading_path)):
            words = extract_query_words(left)[-1:] + extract_query_words(right)[:1]
            topics = [extract_term_set(word) for word in words]
            is_in_question = [topic <= self._all_terms for topic in topics]
            if is_in_question in ([True, False], [False, True]):
                text_terms = extract_term_set(text)
                if [not topic <= text_terms for topic in topics] == is_in_question:
                    return True
        return False

    def _build_word(self, word: str, is_name: bool) -> Word:
        terms = frozenset(extract_index_terms(word).split())
        absent_count = sum(term in self._terms and not self._terms[term].segment_count for term in terms)
        return Word(terms, max(0, _MAX_ZIPF - get_zipf_frequency(word)), is_name, absent_count / len(terms))
