"""Estimates how likely a segment is to be relevant to the query, without I/O.

Each rule yields an evidence score, where 1 corresponds to a relevance of 0.5. A segment gets the maximum.
"""

import numpy as np

from citewell_knowledge.retrieval.signals import Floats, KeywordSignals

# The hybrid rule. The weights come from a logistic regression on English and Chinese questions.
_SIMILARITY_WEIGHT = 0.74
_SPECIFICITY_WEIGHT = 0.12
_LENGTH_WEIGHT = 0.1
_HYBRID_THRESHOLD = 1.14
# A long query exceeds this matched specificity in some segment by chance.
_MAX_MATCHED_SPECIFICITY = 4
_TYPICAL_LENGTH = 100
_MAX_LENGTH = 400
# The `*_BY_*` constants are (x, y) points for `np.interp`.
# IDF is unreliable in a small corpus, so a short segment gets no bonus there.
_MIN_LENGTH_BY_SEGMENT_COUNT = ((100, 1000), (_TYPICAL_LENGTH, 30))

# The lexical rules: for a segment without vectors, and for a near-verbatim match whatever its similarity.
_LEXICAL_THRESHOLD = 0.4
_VERBATIM_THRESHOLD = 0.85
# The semantic rules: where terms cannot match, and where they could have. Chance matches grow with corpus size.
_SIMILARITY_THRESHOLD = 0.71
_PARAPHRASE_THRESHOLD_BY_SEGMENT_COUNT = ((10, 100, 1000), (0.8, 0.96, 1.05))

# Multiplies a memory's evidence deficit below 1, from a general query to a personal one.
_PENALTY_BY_PERSONAL_SCORE = ((0.0, 0.4), (1.6, 0.8))

_SIGMOID_STEEPNESS = 4.5
# Breaks ties where a segment inherits its evidence from a lower-ranked one.
_TIE_BREAK_WEIGHT = 0.02


def score_lexical(lexical_scores: Floats) -> Floats:
    return 1 + (lexical_scores - _LEXICAL_THRESHOLD) / (1 - _LEXICAL_THRESHOLD)


def score_semantic(similarity: Floats) -> Floats:
    return similarity / _SIMILARITY_THRESHOLD


def score_hybrid(keyword: KeywordSignals, lexical_scores: Floats, similarity: Floats) -> Floats:
    """Compute the evidence from both lanes. Where `similarity` is NaN, use only `lexical_scores`."""
    # Equal coverage is stronger evidence for a longer query, and weaker evidence for a longer segment.
    matched_specificity = np.minimum(
        keyword.word_coverage * keyword.query_specificity, _MAX_MATCHED_SPECIFICITY
    )
    min_length = np.interp(keyword.segment_count, *_MIN_LENGTH_BY_SEGMENT_COUNT)
    log_length = np.log(keyword.lengths.clip(min_length, _MAX_LENGTH) / _TYPICAL_LENGTH)
    hybrid_scores = (
        keyword.word_coverage
        + _SIMILARITY_WEIGHT * similarity
        + _SPECIFICITY_WEIGHT * matched_specificity
        - _LENGTH_WEIGHT * log_length
    )
    # Similarity alone is reliable only for the nearest segments, so subtract the gap to the highest one.
    semantic_scores = similarity - (np.fmax.reduce(similarity) - similarity)
    paraphrase_threshold = np.interp(keyword.segment_count, *_PARAPHRASE_THRESHOLD_BY_SEGMENT_COUNT)
    semantic_evidence = np.where(
        keyword.is_cross_script, score_semantic(semantic_scores), semantic_scores / paraphrase_threshold
    )
    evidence = np.where(
        np.isnan(similarity),
        score_lexical(lexical_scores),
        np.maximum(hybrid_scores / _HYBRID_THRESHOLD, semantic_evidence),
    )
    return np.asarray(np.maximum(evidence, lexical_scores / _VERBATIM_THRESHOLD))


def adjust_memory_evidence(evidence: Floats, personal_score: float) -> Floats:
    """Raise `evidence` below 1 for a query about the caller, and lower it for a general query."""
    penalty = np.interp(personal_score, *_PENALTY_BY_PERSONAL_SCORE)
    return np.where(evidence < 1, 1 - penalty * (1 - evidence), evidence)


def compute_relevance(evidence: Floats, fusion_scores: Floats) -> Floats:
    """Map `evidence`, given in rank order, to a relevance from 0 to 1 that never increases down the ranking."""
    tie_breaks = _TIE_BREAK_WEIGHT * fusion_scores.astype(np.float64)
    monotonic_evidence = np.maximum.accumulate((evidence - tie_breaks)[::-1])[::-1] + tie_breaks
    return np.asarray(0.5 + 0.5 * np.tanh(_SIGMOID_STEEPNESS / 2 * (monotonic_evidence - 1)))
