"""The in-memory BM25+ index."""

import math
import random
from collections import Counter

import numpy as np
import pytest

from citewell_knowledge.index.keyword_query import TermQuery, weigh_terms
from citewell_knowledge.index.local import bm25
from citewell_knowledge.index.local.keyword_index import KeywordIndex
from citewell_knowledge.index.local.keyword_search import KeywordSearch

WORDS = [f"w{number}" for number in range(40)]
ZIPF_WEIGHTS = [1 / rank for rank in range(1, 41)]


def search_index(index, weights, limit, allowed_source_ids=None):
    """Return the top scores by segment id, after checking that pruned and direct scoring agree."""
    search, query = KeywordSearch(index, allowed_source_ids), TermQuery(weights, {})
    term_weights = weigh_terms(query, [search.match_terms(query)])
    segment_ids, scores = search.find_top_segments(term_weights, limit)
    assert search.score_segments(term_weights, segment_ids).scores[0].tolist() == scores.tolist()
    return dict(zip(segment_ids.tolist(), scores.tolist(), strict=True))


def compute_reference_scores(rows, weights):
    """Compute BM25+ directly from its formula."""
    term_counts = {segment_id: Counter(terms.split()) for segment_id, _, terms, _ in rows}
    mean_length = sum(counts.total() for counts in term_counts.values()) / max(1, len(term_counts))
    scores = Counter()
    for term, weight in weights.items():
        matching_ids = [segment_id for segment_id in term_counts if term in term_counts[segment_id]]
        idf = math.log(1 + (len(term_counts) - len(matching_ids) + 0.5) / (len(matching_ids) + 0.5))
        for segment_id in matching_ids:
            frequency = term_counts[segment_id][term]
            damping = bm25.K1 * (1 - bm25.B + bm25.B * term_counts[segment_id].total() / mean_length)
            scores[segment_id] += (
                weight * idf * (frequency * (bm25.K1 + 1) / (frequency + damping) + bm25.DELTA)
            )
    return scores


@pytest.mark.parametrize("seed", range(12))
def test_updated_index_scores_equal_new_index_and_reference_formula(seed, monkeypatch):
    monkeypatch.setattr(bm25, "_MAX_UNPRUNED_POSTINGS", 8)
    monkeypatch.setattr(bm25, "_TERMS_PER_BATCH", 2)
    rng = random.Random(seed)
    index, rows = KeywordIndex(), []
    for _ in range(30):
        source_id = f"s{rng.randrange(12)}"
        new_rows = [
            (
                rng.getrandbits(60),
                source_id,
                " ".join(rng.choices(WORDS, ZIPF_WEIGHTS, k=rng.randint(1, 25))),
                None,
            )
            for _ in range(rng.choice([0, 1, 5, 40]))
        ]
        index = index.exclude_sources([source_id]).append_rows(new_rows)
        rows = [row for row in rows if row[1] != source_id] + new_rows

        allowed_source_ids = rng.choice([None, [], ["unknown"], [f"s{number}" for number in range(5)]])
        visible_rows = [row for row in rows if allowed_source_ids is None or row[1] in allowed_source_ids]
        weights = {
            word: rng.choice([0.5, 1, 2]) for word in rng.sample([*WORDS, "absent"], rng.randint(1, 8))
        }
        actual = search_index(index, weights, 5, allowed_source_ids)

        new_index = KeywordIndex().append_rows(rng.sample(visible_rows, len(visible_rows)))
        assert actual == search_index(new_index, weights, 5)
        expected = compute_reference_scores(visible_rows, weights)
        assert actual == pytest.approx({segment_id: expected[segment_id] for segment_id in actual}, rel=1e-4)
        expected_top_scores = sorted(expected.values(), reverse=True)[:5]
        assert sorted(actual.values(), reverse=True)[:5] == pytest.approx(expected_top_scores, rel=1e-4)


def test_find_slots_returns_only_live_slots():
    index = KeywordIndex().append_rows([(1, "s", "x", None), (2, "t", "", None), (3, "t", "x y", None)])
    assert index.find_slots(np.array([3, 9, 1])).tolist() == [2, -1, 0]
    assert index.exclude_sources(["t"]).find_slots(np.array([3, 1])).tolist() == [-1, 0]
    assert index.exclude_sources(["t"]).append_rows([(3, "t", "z", None)]).find_slots(
        np.array([3])
    ).tolist() == [3]


def test_weigh_terms_shares_document_frequencies_across_corpora():
    small_index = KeywordIndex().append_rows([(1, "s", "x y", None)])
    large_index = KeywordIndex().append_rows(
        [(2, "s", "x y", None), *((3 + number, "s", "y z", None) for number in range(50))]
    )
    searches, query = (
        [KeywordSearch(small_index, None), KeywordSearch(large_index, None)],
        TermQuery({"x": 1}, {}),
    )
    weights = weigh_terms(query, [search.match_terms(query) for search in searches])
    small_scores, large_scores = (search.find_top_segments(weights, 1)[1].tolist() for search in searches)
    assert small_scores == large_scores
