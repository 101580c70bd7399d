"""Fusion of the lanes' signals, relevance, and blending with rerank scores."""

from dataclasses import replace

import numpy as np
import pytest

from citewell_knowledge.retrieval.fusion import fuse_signals
from citewell_knowledge.retrieval.reranking import blend_scores
from citewell_knowledge.retrieval.signals import KeywordSignals, VectorSignals


def build_keyword_signals(*coverage, is_cross_script=False, length=100, specificity=3, segment_count=1000):
    coverage, ones = np.array(coverage, np.float32), np.ones(len(coverage))
    return KeywordSignals(
        10 * coverage,
        coverage,
        coverage,
        length * ones,
        is_cross_script * ones > 0,
        segment_count,
        specificity,
    )


def build_vector_signals(*similarity, personal_score=None):
    return VectorSignals(np.array(similarity, np.float32), None, personal_score)


def compute_relevance(coverage, similarity, personal_score=None, **keyword_options):
    """Return the relevance of a single candidate."""
    keyword = build_keyword_signals(coverage, **keyword_options)
    return fuse_signals(keyword, build_vector_signals(similarity, personal_score=personal_score), "score")[1][
        0
    ]


@pytest.mark.parametrize("seed", range(30))
def test_relevance_is_non_increasing_and_between_zero_and_one(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 60)
    coverage = rng.random(count) * (rng.random(count) < rng.random())
    keyword = build_keyword_signals(*coverage, is_cross_script=seed % 2 == 1)
    similarity = np.where(rng.random(count) < seed % 3 / 2, np.nan, rng.normal(0.5, 3, count))
    vector = VectorSignals(similarity.astype(np.float32), rng.normal(size=(count, 8)).astype(np.float32))
    for signals in (
        (keyword, vector),
        (keyword, None),
        (None, build_vector_signals(*np.nan_to_num(similarity))),
    ):
        for method in ("score", "rrf"):
            order, relevance, _ = fuse_signals(*signals, method)
            assert sorted(order) == list(range(count))
            assert ((relevance >= 0) & (relevance <= 1)).all()
            assert (np.diff(relevance) <= 1e-12).all()


def test_fuse_signals_prefers_lane_with_stronger_signal():
    assert fuse_signals(build_keyword_signals(0.1, 0), build_vector_signals(0.6, 1.0), "score")[
        0
    ].tolist() == [1, 0]
    assert fuse_signals(build_keyword_signals(0.9, 0.3), build_vector_signals(0.5, 0.55), "score")[
        0
    ].tolist() == [0, 1]


def test_missing_terms_lower_relevance_only_in_query_script():
    assert compute_relevance(0, 0.85) < 0.5 < compute_relevance(0, 0.85, is_cross_script=True)


def test_coverage_weighs_more_for_specific_query_and_short_segment():
    assert compute_relevance(0.4, 0.75, specificity=2) < 0.5 < compute_relevance(0.4, 0.75, specificity=6)
    assert compute_relevance(0.4, 0.75, length=300) < 0.5 < compute_relevance(0.4, 0.75, length=30)
    assert compute_relevance(0.4, 0.6, length=30, segment_count=10) == compute_relevance(
        0.4, 0.6, segment_count=10
    )
    assert compute_relevance(0.05, 0.75, specificity=20) < 0.5


def test_semantic_relevance_decreases_with_corpus_size():
    small, medium, large = (compute_relevance(0, 1, segment_count=count) for count in (10, 100, 10_000))
    assert small > medium > 0.5 > large


def test_general_query_penalizes_only_weakly_similar_memories():
    def score_memory(similarity, personal_score):
        return compute_relevance(0, similarity, personal_score, segment_count=5)

    assert score_memory(0.35, personal_score=0) < 0.05 < score_memory(0.35, personal_score=1)
    assert score_memory(0.9, 0) == score_memory(0.9, 1) == score_memory(0.9, None) > 0.5


def test_blend_scores_promotes_confident_match_despite_low_rerank_weight():
    fusion_scores, relevance = np.array([1.5, 0.5, 0.4]), np.array([0.9, 0.1, 0.1])
    order, scores = blend_scores(fusion_scores, relevance, np.array([0.2, 0.6, 0.99]), rerank_weight=0.2)
    assert (order.tolist(), (scores >= 0.5).tolist()) == ([0, 2, 1], [True, True, False])
    assert blend_scores(fusion_scores, relevance, np.array([0.1, 0.8, 0.1]), rerank_weight=4)[0].tolist() == [
        1,
        0,
        2,
    ]


def test_segment_in_other_script_is_relevant_only_near_best_similarity():
    keyword = replace(build_keyword_signals(1, 0), is_cross_script=np.array([False, True]))
    for best_similarity, is_relevant in ((1.3, False), (0.85, True)):
        _, relevance, _ = fuse_signals(keyword, build_vector_signals(best_similarity, 0.85), "score")
        assert (relevance[1] >= 0.5) == is_relevant


@pytest.mark.parametrize(("specificity", "expected_order"), [(2, [1, 0]), (6, [0, 1])])
def test_specific_chinese_match_outranks_more_similar_segment_on_same_scale(specificity, expected_order):
    keyword, vector = build_keyword_signals(0.9, 0.7, specificity=specificity), build_vector_signals(0.6, 1.1)
    default_order, _, default_scores = fuse_signals(keyword, vector, "score")
    order, _, scores = fuse_signals(replace(keyword, is_chinese_query=True), vector, "score")
    assert (default_order.tolist(), order.tolist()) == ([1, 0], expected_order)
    assert scores.tolist() == default_scores.tolist()
