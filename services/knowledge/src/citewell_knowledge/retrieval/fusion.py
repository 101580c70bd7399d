"""Combines the lanes' signals into a ranking and a relevance for each candidate, without I/O.

Both lanes use absolute scales rather than per-query normalization. A lane with only weak matches, such as the
keyword lane for a query in another language, therefore contributes little.
"""

import numpy as np
from numpy.typing import NDArray

from citewell_contracts.knowledge.search import Fusion
from citewell_knowledge.index.backend import Mask
from citewell_knowledge.retrieval import relevance
from citewell_knowledge.retrieval.signals import Floats, KeywordSignals, VectorSignals

DEFAULT_RRF_K = 10
# The fusion score is `lexical_score + _SIMILARITY_WEIGHT * similarity`.
_SIMILARITY_WEIGHT = 0.6
# The weight of query coverage in the lexical score. The remainder is BM25+.
_COVERAGE_WEIGHT = 0.25
# A segment in another script gets this fraction of its similarity as an estimated lexical score.
_CROSS_SCRIPT_WEIGHT = 0.35
# Pseudo-relevance feedback: similarity to the top candidates, which are weighted by a softmax, is a bonus.
_FEEDBACK_WEIGHT = 0.2
_FEEDBACK_TEMPERATURE = 0.1
# Chinese bigrams are so selective that a segment which matches many of them beats a more similar one.
# These are (x, y) points for `np.interp`, of a factor for the keyword lane's weight.
_CHINESE_BOOST_BY_MATCHED_SPECIFICITY = ((2, 4), (1, 2))
# The fusion score assumed for a segment without vectors whose lexical score gives a relevance of 0.5.
_FUSION_SCORE_AT_THRESHOLD = 0.93


def fuse_signals(
    keyword: KeywordSignals | None,
    vector: VectorSignals | None,
    method: Fusion,
    keyword_weight: float = 1,
    rrf_k: int = DEFAULT_RRF_K,
) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Return the candidates' indices, best first, and in that order their relevance and fusion scores.

    Ties keep their input order.
    """
    if keyword and vector and not np.isnan(vector.similarity).all():
        lexical_scores = _compute_lexical_scores(keyword)
        if method == "rrf":
            fusion_scores = _compute_reciprocal_ranks(keyword.bm25_scores, keyword.bm25_scores > 0, rrf_k)
            fusion_scores += _compute_reciprocal_ranks(vector.similarity, ~np.isnan(vector.similarity), rrf_k)
        else:
            fusion_scores = _compute_fusion_scores(keyword, lexical_scores, vector, keyword_weight)
            if vector.personal_score is None and (boost := _compute_keyword_boost(keyword)) > 1:
                boosted_scores = _compute_fusion_scores(
                    keyword, lexical_scores, vector, boost * keyword_weight
                )
                # Only the order changes, because reranking and answers are calibrated on the scores' scale.
                fusion_scores[np.argsort(-boosted_scores, kind="stable")] = -np.sort(-fusion_scores)
        evidence = relevance.score_hybrid(keyword, lexical_scores, vector.similarity)
    elif keyword:
        fusion_scores = _compute_lexical_scores(keyword)
        evidence = relevance.score_lexical(fusion_scores)
    else:
        assert vector is not None
        fusion_scores, evidence = vector.similarity, relevance.score_semantic(vector.similarity)
    if vector and vector.personal_score is not None:
        evidence = relevance.adjust_memory_evidence(evidence, vector.personal_score)
    order = np.argsort(-fusion_scores, kind="stable")
    return order, relevance.compute_relevance(evidence[order], fusion_scores[order]), fusion_scores[order]


def _compute_lexical_scores(keyword: KeywordSignals) -> Floats:
    """Return scores from 0 to 1. BM25+ is unbounded, so its maximum is scaled to the maximum coverage."""
    scaled_bm25 = keyword.bm25_scores * (keyword.coverage.max() / max(keyword.bm25_scores.max(), 1e-9))
    lexical_scores: Floats = (1 - _COVERAGE_WEIGHT) * scaled_bm25 + _COVERAGE_WEIGHT * keyword.coverage
    return lexical_scores


def _compute_keyword_boost(keyword: KeywordSignals) -> float:
    if not keyword.is_chinese_query:
        return 1
    matched_specificity = keyword.word_coverage.max() * keyword.query_specificity
    return float(np.interp(matched_specificity, *_CHINESE_BOOST_BY_MATCHED_SPECIFICITY))


def _compute_fusion_scores(
    keyword: KeywordSignals, lexical_scores: Floats, vector: VectorSignals, keyword_weight: float
) -> Floats:
    has_vector = ~np.isnan(vector.similarity)
    # Impute the similarity of a segment without vectors from its lexical score.
    imputed_similarity = (
        _FUSION_SCORE_AT_THRESHOLD * relevance.score_lexical(lexical_scores) - lexical_scores
    ) / _SIMILARITY_WEIGHT
    similarity = np.where(has_vector, vector.similarity, imputed_similarity)
    # The bonus shrinks if segments in another script do match query terms, such as a name or an identifier.
    max_cross_script_score = lexical_scores.max(where=keyword.is_cross_script, initial=0)
    cross_script_bonus = (keyword.is_cross_script & has_vector) * np.maximum(
        0, _CROSS_SCRIPT_WEIGHT * similarity - max_cross_script_score / 2
    )
    scores: Floats = keyword_weight * (lexical_scores + cross_script_bonus) + _SIMILARITY_WEIGHT * similarity
    if vector.vectors is not None:
        scores += _FEEDBACK_WEIGHT * _compute_feedback_similarity(scores, vector.vectors, has_vector)
    return scores


def _compute_feedback_similarity(fusion_scores: Floats, vectors: Floats, has_vector: Mask) -> Floats:
    """Return each candidate's similarity to the centroid of `vectors`, weighted by a softmax of `fusion_scores`."""
    weights = (
        np.exp(np.minimum(fusion_scores - fusion_scores[has_vector].max(), 0) / _FEEDBACK_TEMPERATURE)
        * has_vector
    )
    similarity = vectors @ (weights @ vectors) / weights.sum()
    return np.asarray(np.where(has_vector, similarity, similarity[has_vector].max()))


def _compute_reciprocal_ranks(scores: Floats, has_score: Mask, rrf_k: int) -> Floats:
    ranks = np.argsort(np.argsort(-scores, kind="stable")) + 1
    return (has_score / (rrf_k + ranks)).astype(np.float32)
