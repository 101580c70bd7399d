"""Maps segments, sources and terms to the numbers that Milvus stores. No text is sent to Milvus.

A segment's sparse vector has one dimension per term, with the term's BM25+ impact as its weight. Milvus's own
BM25 would take its statistics from all rows, including those that the caller may not read. Instead, document
frequencies are counted, or estimated from a fixed pseudo-random sample, among the visible rows only.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from citewell_knowledge.index.backend import SegmentIds
from citewell_knowledge.index.local.bm25 import DELTA, K1, B
from citewell_knowledge.index.terms import parse_definitions

SparseVector = dict[int, float]

# Every segment has this dimension. Those of terms start after it.
ALL_SEGMENTS_DIMENSION = 0
# The fraction of the segments that have a second dimension for each term, weighted by their sampling priority.
SAMPLED_FRACTION = 1 / 8
_TERM_HASH_COUNT = 2**31 - 2
_CHILD_BITS = 15
_ID_MASK = 2**63 - 1
# A stored impact cannot follow the corpus's mean length. It only selects candidates, which are then rescored.
_ASSUMED_MEAN_LENGTH = 100


def hash_text(text: str) -> int:
    """Return a non-negative 63-bit hash."""
    return xxh3_64_intdigest(text.encode()) & _ID_MASK


def get_term_dimension(term: str) -> int:
    """Return the dimension of the impact of `term`. The next one is that of its sampling priority."""
    return 2 + 2 * (hash_text(term) % _TERM_HASH_COUNT)


def get_definition_term(key: str) -> str:
    """Return the term of the segments that define an abbreviation with `key`. No word contains "?"."""
    return f"?{key}"


def to_row_id(copy_key: int, segment_id: int, child_index: int = 0) -> int:
    """Return a primary key. The random `copy_key` separates the copies that share a collection."""
    return (copy_key + (segment_id << _CHILD_BITS) + child_index) & _ID_MASK


def to_segment_ids(copy_key: int, row_ids: Sequence[int]) -> SegmentIds:
    return ((np.array(row_ids, np.int64) - copy_key) & _ID_MASK) >> _CHILD_BITS


def compute_sampling_ranks(segment_ids: SegmentIds) -> NDArray[np.float64]:
    """Return a uniform pseudo-random number in (0, 1) for each id, with SplitMix64's mixing function."""
    mixed = segment_ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return ((mixed >> np.uint64(12)).astype(np.float64) + 0.5) / 2**52


def estimate_count(sample_ids: SegmentIds, limit: int, sampled_fraction: float) -> int:
    """Estimate a set's size from those of its sampled members that have the `limit` lowest sampling ranks."""
    if len(sample_ids) < limit:
        return round(len(sample_ids) / sampled_fraction)
    # The k-minimum-values estimator, whose relative error is about 1 / sqrt(limit).
    return round((limit - 1) / float(np.sort(compute_sampling_ranks(sample_ids))[limit - 1]))


def build_sparse_vector(terms: Sequence[str], sampling_rank: float) -> SparseVector:
    damping = K1 * (1 - B + B * len(terms) / _ASSUMED_MEAN_LENGTH)
    # Search returns the highest weights, which are those of the lowest ranks.
    priority = 1 - math.log(sampling_rank)
    counts = Counter(terms)
    for definition in parse_definitions(" ".join(term for term in counts if "=" in term)):
        counts.update(map(get_definition_term, definition.lookup_keys))
    vector = {ALL_SEGMENTS_DIMENSION: priority}
    for term, count in counts.items():
        vector[dimension := get_term_dimension(term)] = count * (K1 + 1) / (count + damping) + DELTA
        if sampling_rank < SAMPLED_FRACTION:
            vector[dimension + 1] = priority
    return vector
