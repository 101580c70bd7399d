"""Vector backfills, HNSW builds and caches while files change."""

import asyncio
from functools import partial
from unittest import mock

import numpy as np
import psycopg
import pytest

from citewell_knowledge.index.backend import NO_SEGMENT_IDS
from citewell_knowledge.index.corpora import drop_corpus, ensure_corpus, rebuild_vectors
from citewell_knowledge.index.local import caches, hnsw
from citewell_knowledge.index.local.backend import LocalSearcher
from citewell_knowledge.index.segments import Source, build_text_segments
from citewell_knowledge.index.targets import SearchTarget, read_corpus_states
from citewell_knowledge.index.writer import put_sources, remove_sources
from citewell_knowledge.maintenance.inspections import INSPECTIONS
from citewell_knowledge.models.index import CorpusKind
from tests.knowledge.files.state_machine import FileStateMachine
from tests.knowledge.files.support import (
    build_markdown,
    connect_database,
    split_sections,
    wait_for_blocked_backend,
)


async def test_shared_collection_discards_late_vectors_of_removed_source(knowledge_base, worker):
    db, state_machine = worker.app.db, FileStateMachine(knowledge_base, worker)
    tenant_id = knowledge_base.get_json("")["ownership"]["tenantId"]
    instance_id = knowledge_base.get_json("index")["live"]["embeddingInstanceId"]
    async with db.begin_transaction() as session:
        first_corpus, second_corpus = [
            await ensure_corpus(session, tenant_id, CorpusKind.MEMORY, key, instance_id)
            for key in ("one", "two")
        ]
        for corpus in (first_corpus, second_corpus):
            await put_sources(
                session,
                corpus.id,
                [Source(name, "1", build_text_segments(f"Likes {name}.")) for name in "ab"],
            )
    assert first_corpus.collection_id == second_corpus.collection_id
    await state_machine.start_job()
    await state_machine.start_job()
    async with db.begin_transaction() as session:
        await remove_sources(session, first_corpus.id, ["a"])
        await rebuild_vectors(session, second_corpus.id)
    while state_machine.paused_jobs:
        await state_machine.resume_job()
    await worker.run_all_jobs()
    vectors_sql = f"SELECT corpus_id, source_id FROM vectors_{first_corpus.collection_id} ORDER BY 1, 2"
    assert await db.fetch_rows(vectors_sql) == [
        (first_corpus.id, "b"),
        (second_corpus.id, "a"),
        (second_corpus.id, "b"),
    ]
    async with db.begin_transaction() as session:
        await drop_corpus(session, second_corpus.id)
    assert await db.fetch_rows(vectors_sql) == [(first_corpus.id, "b")]
    assert await db.fetch_rows("SELECT vectors_stale FROM corpus WHERE id = %s", [first_corpus.id]) == [
        (False,)
    ]


async def test_hnsw_build_does_not_block_writers_and_restarts_after_failure(knowledge_base, worker):
    first_file = knowledge_base.upload_file("a.md", build_markdown(1, 40))
    await worker.run_all_jobs()
    collection_id = knowledge_base.get_collection_id()
    table = f"vectors_{collection_id}"
    knowledge_base.execute_sql(f"ANALYZE {table}")

    async def try_build_hnsw_index(threshold):
        with mock.patch.object(worker.app.get_settings(hnsw.HnswSettings), "graph_from_values", threshold):
            await hnsw.build_hnsw_indexes(worker.app)
        rows = knowledge_base.execute_sql("SELECT has_graph FROM collection WHERE id = %s", collection_id)
        return rows[0]["has_graph"]

    assert not await try_build_hnsw_index(40 * 32)
    with connect_database(knowledge_base) as writer_connection:
        writer_connection.execute(f"LOCK {table} IN ROW EXCLUSIVE MODE")
        build_task = asyncio.create_task(try_build_hnsw_index(39 * 32))
        builder_pid = await wait_for_blocked_backend(knowledge_base, f"CREATE INDEX CONCURRENTLY {table}%")
        assert not await try_build_hnsw_index(39 * 32), "a concurrent build must skip the collection"
        knowledge_base.request_json("DELETE", f"files/{first_file['id']}")
        knowledge_base.upload_file("b.md", build_markdown(2, 40))
        await worker.run_all_jobs()
        assert sorted(knowledge_base.search_texts("otter", "vector", topK=100)) == split_sections(
            build_markdown(2, 40)
        )
        knowledge_base.execute_sql("SELECT pg_terminate_backend(%s)", builder_pid)
        with pytest.raises(psycopg.OperationalError):
            await build_task
    assert await try_build_hnsw_index(39 * 32)
    is_valid_sql = "SELECT indisvalid FROM pg_index WHERE indexrelid = %s::regclass"
    assert knowledge_base.execute_sql(is_valid_sql, hnsw.get_hnsw_index_name(collection_id)) == [
        {"indisvalid": True}
    ]
    [extension] = knowledge_base.execute_sql("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    async with worker.app.db.begin_snapshot() as session:
        findings = [finding for inspect in INSPECTIONS for finding in await inspect(worker.app, session)]
    is_reported = any("older than 0.8.4" in finding.problem for finding in findings)
    assert is_reported == ([*map(int, extension["extversion"].split("."))] < [0, 8, 4])
    assert sorted(knowledge_base.search_texts("otter", "vector", topK=100)) == split_sections(
        build_markdown(2, 40)
    )


async def read_corpus_state(worker, corpus_id):
    ((tenant_id,),) = await worker.app.db.fetch_rows(
        "SELECT tenant_id FROM corpus WHERE id = %s", [corpus_id]
    )
    (state,) = await read_corpus_states(worker.app.db, tenant_id, [corpus_id])
    return state


async def test_backfill_updates_vector_cache_without_rebuilding_keyword_cache(knowledge_base, worker):
    knowledge_base.upload_file("a.md", build_markdown(1, 3))
    await worker.run_all_jobs()
    async with worker.app.db.begin_transaction() as session:
        await put_sources(session, knowledge_base.id, [Source("a", "1", build_text_segments("Otters."))])
    keyword_cache, vector_cache = caches.KeywordCache(worker.app), caches.VectorCache(worker.app)
    state = await read_corpus_state(worker, knowledge_base.id)
    keyword_index, old_vector_index = (
        await keyword_cache.load_index(state),
        await vector_cache.load_index(state),
    )
    await worker.run_all_jobs()
    state = await read_corpus_state(worker, knowledge_base.id)
    assert (await vector_cache.load_index(state)).slots.live_count == old_vector_index.slots.live_count + 1
    assert await keyword_cache.load_index(state) is keyword_index
    async with worker.app.db.begin_transaction() as session:
        await remove_sources(session, knowledge_base.id, ["a"])


async def test_full_vector_cache_falls_back_to_database_until_entries_are_idle(
    knowledge_base, worker, monkeypatch
):
    knowledge_base.upload_file("a.md", build_markdown(1, 30))
    await worker.run_all_jobs()
    app, state = worker.app, await read_corpus_state(worker, knowledge_base.id)
    cache = caches.VectorCache(app)
    index_bytes = (await caches.VectorCache(app).load_index(state)).nbytes
    monkeypatch.setattr(cache, "_free_bytes", index_bytes)
    monkeypatch.setattr(caches, "_LARGE_BYTES", 0)
    monkeypatch.setitem(app._instances, caches.VectorCache, cache)
    query = np.linspace(-1, 2, state.dimensions, dtype=np.float32)
    search = partial(LocalSearcher(app, SearchTarget(state, None)).find_nearest, query, 30, NO_SEGMENT_IDS)

    cached_result = await search()
    await cache.load_index(state._replace(id="other-corpus"))
    assert not cache.try_admit(state)
    assert sorted((await search()).ids) == sorted(cached_result.ids) != []
    monkeypatch.setattr(caches, "IDLE_SECONDS", 0)
    assert cache.try_admit(state)
