"""Snapshots of in-memory indexes, which a restarted process maps."""

from unittest import mock

import pytest

from citewell_knowledge.index.backend import NO_SEGMENT_IDS
from citewell_knowledge.index.local import caches, snapshots
from citewell_knowledge.index.local.keyword_search import KeywordSearch
from citewell_knowledge.index.targets import read_corpus_states

CACHE_TYPES = (caches.KeywordCache, caches.VectorCache)


async def load_indexes(corpus, index_caches):
    (state,) = await read_corpus_states(corpus.app.db, corpus.tenant_id, [corpus.id])
    return [await cache.load_index(state) for cache in index_caches]


async def search_after_restart(corpus):
    """Return the results of new caches, and whether they loaded all rows from the database."""
    with mock.patch.object(
        caches._IndexCache, "_load_rows", autospec=True, side_effect=caches._IndexCache._load_rows
    ) as spy:
        keyword_index, vector_index = await load_indexes(
            corpus, [cache_type(corpus.app) for cache_type in CACHE_TYPES]
        )
    search = KeywordSearch(keyword_index, None)
    neighbors = vector_index.find_nearest(corpus.embed_text("walrus"), 9, None, NO_SEGMENT_IDS)
    results = (
        search.count_segments(["walrus", "otter", "narwhal"]),
        len(search.find_definitions(["pto", "sla"])),
        sorted(await corpus.read_texts(neighbors.ids)),
    )
    return results, any(len(call.args) == 3 for call in spy.call_args_list)


def list_snapshot_files(corpus):
    return list(corpus.app.settings.data_dir.glob(f"index-snapshots/*/{corpus.id}*/*"))


@pytest.fixture
async def corpus(create_corpus, monkeypatch):
    """A corpus with snapshots that were saved after the source "gone" was removed."""
    monkeypatch.setattr(caches, "MIN_SNAPSHOT_ENTRIES", 1)
    corpus = create_corpus()
    await corpus.put_texts(
        {"a": ["walrus", "paid time off (PTO)"], "b": ["otter"], "gone": ["secret level agreement (SLA)"]}
    )
    index_caches = [cache_type(corpus.app) for cache_type in CACHE_TYPES]
    await load_indexes(corpus, index_caches)
    await corpus.remove_sources("gone")
    for cache in index_caches:
        await cache.refresh_snapshots()
    return corpus


async def test_restart_maps_snapshot_and_applies_later_changes(corpus):
    assert await search_after_restart(corpus) == (
        ([1, 1, 0], 1, ["otter", "paid time off (PTO)", "walrus"]),
        False,
    )
    await corpus.put_texts({"b": ["narwhal"]})
    assert await search_after_restart(corpus) == (
        ([1, 0, 1], 1, ["narwhal", "paid time off (PTO)", "walrus"]),
        False,
    )


@pytest.mark.parametrize("fault", ["truncated files", "other history"])
async def test_restart_ignores_invalid_snapshot(corpus, fault):
    expected_results, _ = await search_after_restart(corpus)
    if fault == "other history":
        await corpus.app.db.fetch_rows(
            "UPDATE corpus_change SET created_at = now() WHERE corpus_id = %s", [corpus.id]
        )
    else:
        for path in list_snapshot_files(corpus):
            if path.suffix != ".json":
                path.write_bytes(b"0")
    assert await search_after_restart(corpus) == (expected_results, True)


async def test_snapshots_do_not_keep_removed_content(corpus, monkeypatch):
    assert not any(b"secret" in path.read_bytes() for path in list_snapshot_files(corpus))
    _, vector_index = await load_indexes(corpus, [cache_type(corpus.app) for cache_type in CACHE_TYPES])
    assert vector_index.values.any(axis=1).sum() == 3
    monkeypatch.setattr(snapshots, "MAX_OUTDATED_SECONDS", 0)
    await corpus.remove_sources("b")
    for cache_type in CACHE_TYPES:
        await cache_type(corpus.app).refresh_snapshots()
    assert not list_snapshot_files(corpus)
