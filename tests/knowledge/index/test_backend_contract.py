"""The behavior that every `SearchBackend` must have."""

import random

import numpy as np
import pytest

from citewell_common.text.analysis import extract_query_terms
from citewell_knowledge.index.backend import NO_SEGMENT_IDS
from citewell_knowledge.index.keyword_query import TermQuery, weigh_terms
from citewell_knowledge.index.local.backend import LocalBackend
from citewell_knowledge.index.milvus import searcher as milvus_searcher
from citewell_knowledge.index.milvus.backend import MilvusBackend
from citewell_knowledge.index.terms import Definition

BACKENDS = {"local": LocalBackend, "milvus": MilvusBackend}
WORDS = [f"{first}{second}x" for first in "bcdfg" for second in "aeiou"]


@pytest.fixture(params=BACKENDS)
def backend(request, index_app):
    return BACKENDS[request.param](index_app)


async def search_keywords(corpus, backend, text, allowed_source_ids=None, alternatives=None):
    """Return the texts and scores of the five best segments."""
    searcher = await corpus.open_searcher(backend, allowed_source_ids)
    query = TermQuery(extract_query_terms(text), alternatives or {})
    weights = weigh_terms(query, [await searcher.match_terms(query)])
    segment_ids, scores = await searcher.find_top_segments(weights, 5)
    assert (await searcher.score_segments(weights, segment_ids)).scores[0] == pytest.approx(scores)
    assert searcher.stale_detail is None and not searcher.has_lost_candidates
    return dict(zip(await corpus.read_texts(segment_ids), scores.tolist(), strict=True))


async def search_vectors(corpus, backend, text, allowed_source_ids=None):
    searcher = await corpus.open_searcher(backend, allowed_source_ids)
    neighbors = await searcher.find_nearest(corpus.embed_text(text), 5, NO_SEGMENT_IDS)
    assert searcher.stale_detail is None and not searcher.has_lost_candidates
    return set(await corpus.read_texts(neighbors.ids))


async def test_keyword_search_matches_chinese_identifiers_stems_and_alternatives(backend, create_corpus):
    corpus, texts = create_corpus(), ["服务器每周备份", "Part KX-1187 fits", "Running shoes", "paid time off"]
    await corpus.put_texts({"a": texts})
    await corpus.sync_milvus()
    for query, expected_text in zip(["備份", "kx1187", "run"], texts, strict=False):
        assert list(await search_keywords(corpus, backend, query)) == [expected_text]
    assert list(await search_keywords(corpus, backend, "pto", alternatives={"pto": [["paid", "time"]]})) == [
        texts[3]
    ]
    for query in ("absent", "?!", '" or id > 0 or "'):
        assert await search_keywords(corpus, backend, query) == {}


async def test_results_equal_those_of_corpus_with_only_visible_sources(backend, create_corpus, monkeypatch):
    monkeypatch.setattr(milvus_searcher, "SOURCES_PER_REQUEST", 3)
    rng, corpus, texts_by_source_id = random.Random(1), create_corpus(), {}
    for step in range(8):
        changed_sources = {
            f's"{number}': [
                f"{' '.join(rng.choices(WORDS, k=rng.randint(2, 12)))} {rng.random()}" for _ in range(4)
            ]
            for number in rng.sample(range(10), 3)
        }
        await corpus.put_texts(changed_sources)
        texts_by_source_id |= changed_sources
        await corpus.remove_sources(removed_id := rng.choice(list(texts_by_source_id)))
        del texts_by_source_id[removed_id]
        # A search must also see the writes that no worker has processed.
        if step % 3 == 0:
            await corpus.sync_milvus()
        allowed_ids = None if step % 2 else ["unknown", *list(texts_by_source_id)[1:]]
        visible_sources = {
            key: texts_by_source_id[key] for key in (allowed_ids or [None, *texts_by_source_id])[1:]
        }
        await (reference := create_corpus()).put_texts(visible_sources)
        query = " ".join(rng.sample(WORDS, 3))
        expected_scores = await search_keywords(reference, LocalBackend(corpus.app), query)
        assert await search_keywords(corpus, backend, query, allowed_ids) == pytest.approx(expected_scores)
        texts = [text for source_texts in visible_sources.values() for text in source_texts]
        texts.sort(key=lambda text: -corpus.embed_text(text) @ corpus.embed_text(query))
        assert await search_vectors(corpus, backend, query, allowed_ids) == set(texts[:5])


async def test_searcher_excludes_other_corpora_and_forbidden_sources(backend, create_corpus):
    corpus, other_corpus = create_corpus(), create_corpus()
    await corpus.put_texts({"open": ["walrus otter"], "secret": ["walrus, paid time off (PTO)"]})
    await other_corpus.put_texts({"open": ["walrus narwhal"]})
    await corpus.sync_milvus()
    await other_corpus.sync_milvus()
    for allowed_ids, expected_counts, expected_definitions in (
        (None, [2, 1, 0], {Definition("pto", "paid time off")}),
        (["open"], [1, 0, 0], set()),
        ([], [0, 0, 0], set()),
    ):
        searcher = await corpus.open_searcher(backend, allowed_ids)
        assert await searcher.count_segments(["walrus", "paid", "narwhal"]) == expected_counts
        assert (
            await searcher.find_definitions(["pto"])
            == await searcher.find_definitions(["paid"])
            == expected_definitions
        )
        assert len(await search_vectors(corpus, backend, "walrus narwhal", allowed_ids)) == expected_counts[0]


async def test_find_nearest_includes_extra_segments(backend, create_corpus):
    corpus = create_corpus()
    await corpus.put_texts({"a": WORDS})
    await corpus.sync_milvus()
    searcher, query = await corpus.open_searcher(backend), corpus.embed_text(WORDS[0])
    farthest = await searcher.find_nearest(-query, 1, NO_SEGMENT_IDS)
    neighbors = await searcher.find_nearest(query, 1, farthest.ids)
    texts = await corpus.read_texts(neighbors.ids)
    assert texts == [WORDS[0], *await corpus.read_texts(farthest.ids)]
    assert neighbors.vectors == pytest.approx(np.array(list(map(corpus.embed_text, texts))), abs=1e-3)


async def test_statistics_of_large_corpus_are_close_to_exact_counts(backend, create_corpus):
    corpus = create_corpus()
    await corpus.put_texts(
        {"a": [f"bax {'cox' * (number % 2)} {'dux' * (number < 9)}" for number in range(2000)]}
    )
    await corpus.sync_milvus()
    statistics = await (await corpus.open_searcher(backend)).match_terms(TermQuery({"cox": 1, "dux": 1}, {}))
    assert statistics.segment_count == pytest.approx(2000, rel=0.15)
    assert statistics.frequencies == [pytest.approx(1000, rel=0.3), 9]
    await corpus.remove_sources("a")
    await corpus.sync_milvus()
