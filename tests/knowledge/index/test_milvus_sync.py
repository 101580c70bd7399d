"""The copy of a corpus in Milvus: deletions, backlogs, and stores that no longer agree."""

from unittest import mock

import numpy as np
import pytest

from citewell_knowledge.index.backend import NO_SEGMENT_IDS
from citewell_knowledge.index.corpora import drop_corpus
from citewell_knowledge.index.keyword_query import TermQuery, weigh_terms
from citewell_knowledge.index.layout import invalidate_indexes
from citewell_knowledge.index.milvus import backend, encoding, repository
from citewell_knowledge.index.milvus.store import (
    TERMS_COLLECTION,
    MilvusStore,
    MilvusUnavailable,
    format_membership,
    get_vectors_collection,
)


@pytest.fixture
async def corpus(create_corpus):
    corpus = create_corpus()
    await corpus.put_texts({"a": ["walrus"], "b": ["otter", "seal"]})
    await corpus.sync_milvus()
    return corpus


async def count_terms(corpus, *terms):
    """Return the number of segments with each of `terms`, and whether the search was stale."""
    searcher = await corpus.open_searcher(backend.MilvusBackend(corpus.app))
    return await searcher.count_segments(terms), searcher.stale_detail is not None


def count_rows(milvus, state):
    expression = format_membership("copy_key", [state.copy_key, -state.copy_key])
    with milvus.open_client() as client:
        return [len(client.query(name, expression, ["id"], limit=100)) for name in state.collections]


async def test_sync_deletes_rows_of_removed_sources_and_corpora(corpus, milvus):
    state = await repository.read_state(corpus.app.db, corpus.id)
    assert count_rows(milvus, state) == [4, 4]
    await corpus.remove_sources("b")
    await corpus.sync_milvus()
    assert count_rows(milvus, state) == [2, 2]
    assert (corpus.id, corpus.tenant_id) not in await repository.list_outdated_corpora(corpus.app.db, "")
    async with corpus.app.db.begin_transaction() as session:
        await drop_corpus(session, corpus.id)
    assert (corpus.id, corpus.tenant_id) in await repository.list_outdated_corpora(corpus.app.db, "")
    await corpus.sync_milvus()
    assert count_rows(milvus, state) == [0, 0]
    assert await repository.read_state(corpus.app.db, corpus.id) is None


async def test_search_is_stale_while_backlog_is_too_large(corpus, monkeypatch):
    monkeypatch.setattr(backend, "MAX_PENDING_SEGMENTS", 2)
    await corpus.put_texts({"c": ["narwhal"] * 3})
    assert await count_terms(corpus, "walrus", "narwhal") == ([1, 0], True)
    await corpus.sync_milvus()
    assert await count_terms(corpus, "walrus", "narwhal") == ([1, 3], False)


async def test_gap_in_change_log_copies_corpus_again(corpus, milvus):
    await corpus.remove_sources("b")
    await corpus.put_texts({"c": ["narwhal"]})
    async with corpus.app.db.begin_transaction() as session:
        await invalidate_indexes(session, corpus.id)
    assert await count_terms(corpus, "walrus", "otter") == ([1, 0], True)
    await corpus.sync_milvus()
    assert await count_terms(corpus, "walrus", "otter", "narwhal") == ([1, 0, 1], False)
    assert count_rows(milvus, await repository.read_state(corpus.app.db, corpus.id)) == [3, 3]


@pytest.mark.parametrize("collection", [TERMS_COLLECTION, get_vectors_collection(16)])
async def test_lost_collection_is_reported_and_copied_again(corpus, milvus, collection):
    with milvus.open_client() as client:
        client.drop_collection(collection)
    searcher = await corpus.open_searcher(backend.MilvusBackend(corpus.app), [])
    await searcher.count_segments(["walrus"])
    assert searcher.stale_detail
    assert (corpus.id, corpus.tenant_id) in await repository.list_outdated_corpora(corpus.app.db, "")
    await corpus.sync_milvus()
    assert await count_terms(corpus, "walrus") == ([1], False)
    assert count_rows(milvus, await repository.read_state(corpus.app.db, corpus.id)) == [4, 4]


async def test_database_restored_from_older_backup_does_not_trust_copy(corpus, milvus):
    old_state = await repository.read_state(corpus.app.db, corpus.id)
    await corpus.remove_sources("a")
    await corpus.sync_milvus()
    async with corpus.app.db.begin_transaction() as session:
        await repository.save_state(session, old_state)
    assert (await count_terms(corpus, "otter"))[1]
    await corpus.sync_milvus()
    assert await count_terms(corpus, "otter") == ([1], False)
    assert count_rows(milvus, old_state) == [0, 0]


async def test_copy_is_complete_after_failure_between_its_two_markers(create_corpus):
    corpus, write_marker = create_corpus(), MilvusStore.write_marker
    await corpus.put_texts({"a": ["walrus"]})

    async def fail_for_vectors(store, copy_key, version, dimensions=None):
        if dimensions:
            raise MilvusUnavailable("Injected.")
        await write_marker(store, copy_key, version)

    with mock.patch.object(MilvusStore, "write_marker", fail_for_vectors), pytest.raises(MilvusUnavailable):
        await corpus.sync_milvus()
    await corpus.sync_milvus()
    searcher = await corpus.open_searcher(backend.MilvusBackend(corpus.app))
    assert len((await searcher.find_nearest(corpus.embed_text("walrus"), 5, NO_SEGMENT_IDS)).ids) == 1


async def test_searcher_reports_candidate_that_was_replaced_during_search(corpus):
    searchers = [await corpus.open_searcher(backend.MilvusBackend(corpus.app)) for _ in range(2)]
    query = TermQuery({"walrus": 1}, {})
    weights = weigh_terms(query, [await searcher.match_terms(query) for searcher in searchers])
    await corpus.put_texts({"a": ["walrus tusk"]})
    await searchers[0].find_top_segments(weights, 5)
    await searchers[1].find_nearest(corpus.embed_text("walrus"), 5, NO_SEGMENT_IDS)
    assert all(searcher.has_lost_candidates for searcher in searchers)


def test_row_ids_decode_to_segment_ids_and_expressions_reject_text():
    for copy_key in (1, 2**62):
        segment_ids = [1, 7, 2**47]
        row_ids = [encoding.to_row_id(copy_key, segment_id, 2**15 - 1) for segment_id in segment_ids]
        assert np.array_equal(encoding.to_segment_ids(copy_key, row_ids), segment_ids)
    with pytest.raises(ValueError, match="format code"):
        format_membership("source_key", ["1] or id in [2"])
