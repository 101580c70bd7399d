"""Copies the terms and vectors of a corpus to Milvus, and applies its change log. Nothing is embedded again.

Each row has the change number at which it was written as its version. A source is replaced by writing its rows
and then deleting those with a lower version, so it is searchable throughout, and a step can be repeated.
"""

import asyncio
import secrets
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import psycopg
from psycopg.rows import TupleRow

from citewell_common.context import AppContext
from citewell_common.db.database import OUTAGE_ERRORS
from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload, Queue
from citewell_common.jobs.leases import RunningJob
from citewell_knowledge.index.codecs import decode_halfvecs, format_array_literal
from citewell_knowledge.index.local.keyword_index import SELECT_TERM_ROWS_SQL, add_file_name_terms
from citewell_knowledge.index.local.vector_index import format_select_vectors_sql
from citewell_knowledge.index.milvus import encoding, repository
from citewell_knowledge.index.milvus.repository import Changes, CopyState
from citewell_knowledge.index.milvus.store import (
    TERMS_COLLECTION,
    MilvusStore,
    MilvusUnavailable,
    format_membership,
    get_vectors_collection,
)
from citewell_knowledge.index.sql import execute_sql
from citewell_knowledge.index.targets import CorpusState, read_corpus_states


class SyncPayload(JobPayload):
    corpus_id: str


SYNC_MILVUS = JobKind(
    "milvus.sync", SyncPayload, Queue("milvus", 1), max_attempts=None, max_backoff_seconds=5
)

_POLL_SECONDS = 0.5
# After this time the job ends and is enqueued again, so that it does not starve other corpora.
_MAX_SECONDS_PER_RUN = 10
_SOURCES_PER_STEP = 1000
_ROWS_PER_REQUEST = 1000
# Milvus scans unsealed rows without an index. They are sealed after a bulk write, once writing has paused.
_MIN_FLUSHED_ROWS, _FLUSH_IDLE_SECONDS = 1000, 3
_SELECT_NEXT_SOURCES_SQL = f"""
SELECT source_id, count(*) FROM passage WHERE corpus_id = %s AND source_id > %s
GROUP BY source_id ORDER BY source_id LIMIT {_SOURCES_PER_STEP}"""
_MAX_SEGMENTS_PER_SCAN_STEP = 10_000


class SyncScheduler:
    """Enqueues a job for each outdated copy. Polling keeps Milvus out of the transactions that write."""

    def __init__(self, app: AppContext) -> None:
        self._app, self._store = app, app.get_singleton(MilvusStore)
        self._unflushed_count, self._written_at = 0, 0.0

    def record_write(self, row_count: int) -> None:
        self._unflushed_count, self._written_at = self._unflushed_count + row_count, time.monotonic()

    async def run_forever(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            # Both outages are reported by the jobs and searches that they fail.
            with suppress(MilvusUnavailable, *OUTAGE_ERRORS):
                for corpus_id, tenant_id in await repository.list_outdated_corpora(
                    self._app.db, SYNC_MILVUS.name
                ):
                    async with self._app.db.begin_transaction() as session:
                        payload = SyncPayload(corpus_id=corpus_id)
                        await enqueue_job(session, SYNC_MILVUS, tenant_id, payload, key=corpus_id)
                is_idle = time.monotonic() - self._written_at > _FLUSH_IDLE_SECONDS
                if is_idle and self._unflushed_count >= _MIN_FLUSHED_ROWS:
                    self._unflushed_count = 0
                    await self._store.flush_collections()


async def sync_corpus(job: RunningJob[SyncPayload]) -> None:
    """Advance the corpus's copy for a bounded time, or delete it if the corpus no longer exists."""
    store, deadline = job.app.get_singleton(MilvusStore), time.monotonic() + _MAX_SECONDS_PER_RUN
    state = await repository.read_state(job.db, corpus_id := job.payload.corpus_id)
    corpora = await read_corpus_states(job.db, job.tenant_id, [corpus_id])
    if state and not (corpora and await repository.is_copy_intact(job.db, store, state)):
        await _delete_copy(job, store, state)
        state = None
    if not corpora:
        return
    copier = _CorpusCopier(job, corpora[0], state)
    # If the corpus has switched to another collection, the next job finds the gap in its log.
    with suppress(psycopg.errors.UndefinedTable):
        while await copier.run_step() and time.monotonic() < deadline:
            pass


async def _delete_copy(job: RunningJob[SyncPayload], store: MilvusStore, state: CopyState) -> None:
    collections = await store.list_collections()
    for collection in collections:
        await store.prepare_collection(collection)  # A deletion by expression requires a loaded collection.
    # The markers go first, so that no search takes a partly deleted copy for a whole one.
    for copy_key in (-state.copy_key, state.copy_key):
        for collection in collections:
            await store.delete_rows(collection, f"copy_key == {copy_key:d}")
    async with job.db.begin_transaction() as session:
        await job.confirm_lease(session)
        await execute_sql(session, "DELETE FROM milvus_copy WHERE corpus_id = %s", [state.corpus_id])


class _CorpusCopier:
    def __init__(self, job: RunningJob[SyncPayload], corpus: CorpusState, state: CopyState | None) -> None:
        self._job, self._corpus, self._store = job, corpus, job.app.get_singleton(MilvusStore)
        number = corpus.change_number
        self._is_new = state is None
        self._state = state or CopyState(
            corpus.id, job.tenant_id, secrets.randbits(62) + 1, number, number, None, number, ""
        )

    async def run_step(self) -> bool:
        """Apply some logged changes, or else copy some sources. Return False if there is nothing to do."""
        state, number = self._state, self._corpus.change_number
        if self._is_new or state.dimensions != self._corpus.dimensions:
            self._is_new = False
            await self._apply_changes(Changes(state.synced_number, set(), set()))  # Only writes the markers.
        elif state.synced_number < number:
            changes = await repository.read_changes(
                self._job.db, state.corpus_id, state.synced_number, number, _SOURCES_PER_STEP
            )
            if changes is None:
                state.scan_number, state.scan_cursor = number, ""
            await self._apply_changes(changes or Changes(number, set(), set()))
        elif state.scan_cursor is not None:
            await self._scan_sources(state.scan_cursor)
        else:
            return False
        return True

    async def _apply_changes(self, changes: Changes) -> None:
        state, version = self._state, changes.last_number
        # The markers precede the rows. So a database that is restored from an older backup finds them ahead.
        state.started_number = max(state.started_number, version)
        await self._save_state()
        await self._store.write_marker(state.copy_key, state.started_number)
        if self._corpus.dimensions:
            await self._store.write_marker(state.copy_key, state.started_number, self._corpus.dimensions)
        state.dimensions = self._corpus.dimensions
        source_ids = sorted(changes.source_ids)
        for start in range(0, len(source_ids), _SOURCES_PER_STEP):
            await self._copy_sources(batch := source_ids[start : start + _SOURCES_PER_STEP], version)
            sources = format_membership("source_key", map(encoding.hash_text, batch))
            await self._delete_older_rows(state.collections, version, f" and {sources}")
        if changes.filled_ids:
            await self._copy_vectors("passage_id = ANY(%s::bigint[])", changes.filled_ids, version)
        state.synced_number = version
        await self._save_state()

    async def _scan_sources(self, cursor: str) -> None:
        """Copy the next sources after `cursor`. After the last one, delete the rows that predate the scan."""
        state, source_ids, segment_count = self._state, list[str](), 0
        for source_id, count in await self._job.db.fetch_rows(
            _SELECT_NEXT_SOURCES_SQL, (state.corpus_id, cursor)
        ):
            source_ids.append(source_id)
            if (segment_count := segment_count + count) >= _MAX_SEGMENTS_PER_SCAN_STEP:
                break
        if source_ids:
            await self._copy_sources(source_ids, state.synced_number)
        else:
            await self._delete_older_rows(await self._store.list_collections(), state.scan_number)
        state.scan_cursor = source_ids[-1] if source_ids else None
        await self._save_state()

    async def _delete_older_rows(self, collections: Sequence[str], version: int, condition: str = "") -> None:
        expression = f"copy_key == {self._state.copy_key:d} and version < {version:d}{condition}"
        for collection in collections:
            await self._store.delete_rows(collection, expression)

    async def _copy_sources(self, source_ids: Collection[str], version: int) -> None:
        condition = "source_id = ANY(%s::text[])"
        statement = f"{SELECT_TERM_ROWS_SQL} AND {condition}"
        await self._copy_rows(TERMS_COLLECTION, statement, source_ids, version, self._encode_terms)
        await self._copy_vectors(condition, source_ids, version)

    async def _copy_vectors(
        self, condition: str, ids: Collection[str] | Collection[int], version: int
    ) -> None:
        if dimensions := self._corpus.dimensions:
            statement = f"{format_select_vectors_sql(self._corpus.collection_id)} AND {condition}"
            await self._copy_rows(
                get_vectors_collection(dimensions), statement, ids, version, self._encode_vectors
            )

    async def _copy_rows(
        self,
        collection: str,
        statement: str,
        ids: Collection[str] | Collection[int],
        version: int,
        encode_rows: Callable[[Sequence[TupleRow]], list[dict[str, Any]]],
    ) -> None:
        """Write the rows of `statement`, whose parameters are the corpus id and `ids`, to `collection`."""
        async with (
            self._job.db.pool.connection() as connection,
            connection.transaction(),
            connection.cursor("copied_rows", binary=True) as cursor,
        ):
            await cursor.execute(statement, (self._corpus.id, format_array_literal(ids)))
            while rows := await cursor.fetchmany(_ROWS_PER_REQUEST):
                entities = await asyncio.to_thread(encode_rows, rows)
                for entity, (_, source_id, *_) in zip(entities, rows, strict=True):
                    entity.update(
                        copy_key=self._state.copy_key,
                        source_key=encoding.hash_text(source_id),
                        version=version,
                    )
                await self._store.upsert_rows(collection, entities)
                self._job.app.get_singleton(SyncScheduler).record_write(len(rows))

    def _encode_terms(self, rows: Sequence[TupleRow]) -> list[dict[str, Any]]:
        ranks = encoding.compute_sampling_ranks(np.array([row[0] for row in rows])).tolist()
        entities = []
        for (segment_id, _, stored_terms, file_name), rank in zip(rows, ranks, strict=True):
            terms = add_file_name_terms(stored_terms, file_name).split(" ")
            row_id = encoding.to_row_id(self._state.copy_key, segment_id)
            entities.append(
                {"id": row_id, "length": len(terms), "vector": encoding.build_sparse_vector(terms, rank)}
            )
        return entities

    def _encode_vectors(self, rows: Sequence[TupleRow]) -> list[dict[str, Any]]:
        vectors = decode_halfvecs([row[3] for row in rows], self._corpus.dimensions or 0).tolist()
        return [
            {
                "id": encoding.to_row_id(self._state.copy_key, segment_id, child_index),
                "length": 0,
                "vector": vector,
            }
            for (segment_id, _, child_index, _), vector in zip(rows, vectors, strict=True)
        ]

    async def _save_state(self) -> None:
        async with self._job.db.begin_transaction() as session:
            await self._job.confirm_lease(session)
            await repository.save_state(session, self._state)
