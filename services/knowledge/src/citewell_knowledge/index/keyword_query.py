"""A keyword query and the weights of its terms, which every search backend scores in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from citewell_common.text.analysis import is_han_character

# In a small corpus every term has a low IDF. Coverage adds this many segments that contain no query term.
_SMOOTHING_SEGMENT_COUNT = 200
# Single Chinese characters help ranking, but any long segment contains many of a query's characters by chance.
_HAN_UNIGRAM_WEIGHT = 0.25


class TermQuery(NamedTuple):
    weights: Mapping[str, float]
    # A term also matches a segment that contains all terms of one of its alternatives.
    alternatives: Mapping[str, Sequence[Sequence[str]]]


class TermStatistics(NamedTuple):
    segment_count: int
    # The number of segments that match each term of the query.
    frequencies: Sequence[int]


@dataclass(frozen=True)
class TermWeights:
    """The terms of a query that match a segment, ordered by ascending document frequency."""

    # Their indices in the query.
    order: list[int]
    ranking_weights: list[float]
    # One row per term: its fraction of the query's IDF, without and with `_HAN_UNIGRAM_WEIGHT`.
    coverage_weights: NDArray[np.float32]
    # For every term of the query: its fraction of the query's IDF, and the number of segments that match it.
    idf_fractions: dict[str, float]
    segment_counts: dict[str, int]
    # The query's total IDF, in units of the IDF of a term that occurs in one segment.
    specificity: float
    # The number of segments that were searched.
    segment_count: int


def weigh_terms(query: TermQuery, statistics: Sequence[TermStatistics]) -> TermWeights:
    """Sum the `statistics` of all searched corpora, so that their scores are comparable."""
    terms = query.weights
    frequencies = np.array([corpus.frequencies for corpus in statistics], np.float64).sum(axis=0)
    segment_count = sum(corpus.segment_count for corpus in statistics)
    query_weights = np.array(list(terms.values()))
    ranking_weights = query_weights * _compute_idf(segment_count, frequencies)
    term_idfs = query_weights * _compute_idf(segment_count + _SMOOTHING_SEGMENT_COUNT, frequencies)
    word_idfs = term_idfs * [_HAN_UNIGRAM_WEIGHT if is_han_character(term) else 1 for term in terms]
    coverage_weights = np.array([term_idfs / term_idfs.sum(), word_idfs / word_idfs.sum()], np.float32).T
    order = [index for index in np.argsort(frequencies, kind="stable").tolist() if frequencies[index]]
    return TermWeights(
        order,
        ranking_weights[order].tolist(),
        coverage_weights[order],
        dict(zip(terms, coverage_weights[:, 0].tolist(), strict=True)),
        dict(zip(terms, frequencies.astype(int).tolist(), strict=True)),
        float(word_idfs.sum() / _compute_idf(segment_count + _SMOOTHING_SEGMENT_COUNT, np.ones(()))),
        segment_count,
    )


def _compute_idf(segment_count: int, document_frequencies: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log1p((segment_count - document_frequencies + 0.5) / (document_frequencies + 0.5))
