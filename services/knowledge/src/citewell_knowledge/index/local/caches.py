"""Per-process LRU caches of keyword and vector indexes, updated from the change log before each use."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, Self, TypeVar

from pydantic import Field

from citewell_common.context import AppContext
from citewell_common.settings import Settings
from citewell_knowledge.index.codecs import format_array_literal
from citewell_knowledge.index.local.keyword_index import SELECT_TERM_ROWS_SQL, KeywordIndex
from citewell_knowledge.index.local.slots import SlotTable
from citewell_knowledge.index.local.snapshots import IndexExport, Snapshot, SnapshotStore
from citewell_knowledge.index.local.vector_index import VectorIndex, format_select_vectors_sql
from citewell_knowledge.index.targets import CorpusState, find_corpus_state

log = logging.getLogger(__name__)

# A load of at least this many rows uses a server-side cursor.
_MIN_CURSOR_ROWS = 1000
_CURSOR_BATCH_SIZE = 10_000
# An index is reloaded when its dead slots outnumber its live slots by more than this.
_MAX_EXCESS_DEAD_SLOTS = 1000
_MAX_CONCURRENT_LOADS = 3
# A smaller index is cheap to reload, so its eviction is not tracked.
_LARGE_BYTES = 2**20
IDLE_SECONDS = 60
# A smaller index loads from the database within about a second.
MIN_SNAPSHOT_ENTRIES = 50_000
_SNAPSHOT_INTERVAL_SECONDS = 10
_SELECT_CHANGES_SQL = """
SELECT source_ids, filled_ids FROM corpus_change WHERE corpus_id = %s AND number > %s AND number <= %s"""


class IndexCacheSettings(Settings):
    keyword_cache_megabytes: int = Field(default=1024, ge=1)
    vector_cache_megabytes: int = Field(default=2048, ge=1)


class _Index(Protocol):
    @property
    def slots(self) -> SlotTable: ...

    @property
    def nbytes(self) -> int: ...

    def exclude_sources(self, source_ids: Collection[str]) -> Self: ...

    def append_rows(self, rows: Sequence[Any]) -> Self: ...

    def export_arrays(self) -> IndexExport: ...

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> Self: ...


IndexT = TypeVar("IndexT", bound=_Index)
# A corpus id and the statement that selects its rows, so that a new vector table gets a new entry.
_CacheKey = tuple[str, str]


@dataclass
class _CacheEntry(Generic[IndexT]):
    change_number: int
    index: IndexT
    last_used_at: float = field(default_factory=time.monotonic)


def _get_snapshot_name(corpus: CorpusState) -> str:
    return f"{corpus.id}-{corpus.collection_id}"


class _IndexCache(ABC, Generic[IndexT]):
    def __init__(self, app: AppContext, capacity_megabytes: int, kind: str) -> None:
        self._db, self._snapshots = app.db, SnapshotStore(app, kind)
        self._free_bytes = capacity_megabytes * 2**20
        self._entries: OrderedDict[_CacheKey, _CacheEntry[IndexT]] = OrderedDict()
        self._update_tasks: dict[_CacheKey, asyncio.Task[_CacheEntry[IndexT]]] = {}
        # A load holds a pooled connection for a long time, and searches need the remaining ones.
        self._load_semaphore = asyncio.Semaphore(_MAX_CONCURRENT_LOADS)

    def prefetch_index(self, corpus: CorpusState) -> IndexT | None:
        """Return the cached index if it is current. Otherwise start a background update and return None."""
        key = self._get_key(corpus)
        if (entry := self._entries.get(key)) and entry.change_number >= corpus.change_number:
            self._entries.move_to_end(key)
            entry.last_used_at = time.monotonic()
            return entry.index
        if key not in self._update_tasks:
            self._update_tasks[key] = asyncio.create_task(self._update_entry(key, corpus))
            # Mark a failure as retrieved: waiters report it, and there may be none.
            self._update_tasks[key].add_done_callback(lambda task: task.cancelled() or task.exception())
        return None

    async def load_index(self, corpus: CorpusState) -> IndexT:
        """Return an index with all changes up to `corpus.change_number`. Cancellation does not stop the load."""
        while (index := self.prefetch_index(corpus)) is None:
            entry = await asyncio.shield(self._update_tasks[self._get_key(corpus)])
            if entry.change_number >= corpus.change_number:
                return entry.index
        return index

    def discard_index(self, corpus: CorpusState) -> None:
        if entry := self._entries.pop(self._get_key(corpus), None):
            self._free_bytes += entry.index.nbytes

    async def refresh_snapshots(self) -> None:
        """Delete the outdated snapshots, and save one of each large cached index that has none."""
        await self._snapshots.delete_outdated_snapshots()
        for key in [
            key for key, entry in self._entries.items() if len(entry.index.slots) >= MIN_SNAPSHOT_ENTRIES
        ]:
            corpus = await find_corpus_state(self._db, key[0])
            if (
                corpus
                and key == self._get_key(corpus)
                and not self._snapshots.has_snapshot(name := _get_snapshot_name(corpus))
            ):
                index = await self.load_index(corpus)
                await self._snapshots.save_snapshot(
                    name, corpus.id, corpus.change_number, index.export_arrays, index.nbytes
                )

    async def aclose(self) -> None:
        for task in self._update_tasks.values():
            task.cancel()
        await asyncio.gather(*self._update_tasks.values(), return_exceptions=True)

    @abstractmethod
    def _build_select_sql(self, corpus: CorpusState) -> str:
        """Build the statement that selects the index's rows. It takes the corpus id and ends in a WHERE clause."""

    @abstractmethod
    def _create_empty_index(self, corpus: CorpusState) -> IndexT: ...

    async def _apply_backfill(self, index: IndexT, corpus: CorpusState, segment_ids: Sequence[int]) -> IndexT:
        """Update `index` after `segment_ids` received their vectors."""
        return index

    def _get_key(self, corpus: CorpusState) -> _CacheKey:
        return corpus.id, self._build_select_sql(corpus)

    async def _update_entry(self, key: _CacheKey, corpus: CorpusState) -> _CacheEntry[IndexT]:
        try:
            old_entry = self._entries.get(key) or await self._load_snapshot(corpus)
            index = await self._apply_changes(corpus, old_entry) if old_entry else None
            if index is None:
                if self._snapshots.has_snapshot(name := _get_snapshot_name(corpus)):
                    await self._snapshots.delete_snapshot(name)
                index = await self._load_rows(self._create_empty_index(corpus), corpus)
            self._store_entry(key, entry := _CacheEntry(corpus.change_number, index))
            return entry
        finally:
            del self._update_tasks[key]

    async def _load_snapshot(self, corpus: CorpusState) -> _CacheEntry[IndexT] | None:
        if (snapshot := await self._snapshots.load_snapshot(_get_snapshot_name(corpus))) is None:
            return None
        index = await asyncio.to_thread(self._create_empty_index(corpus).from_snapshot, snapshot)
        return _CacheEntry(snapshot.change_number, index)

    async def _apply_changes(self, corpus: CorpusState, entry: _CacheEntry[IndexT]) -> IndexT | None:
        """Apply the changes logged since `entry`. Return None if the log has a gap or most slots are dead."""
        changes = await self._db.fetch_rows(
            _SELECT_CHANGES_SQL, (corpus.id, entry.change_number, corpus.change_number)
        )
        if len(changes) != corpus.change_number - entry.change_number:
            return None
        index = entry.index
        # The rows may be newer than `change_number`. That is harmless, because a change reloads whole sources.
        if changed_source_ids := {source_id for source_ids, _ in changes for source_id in source_ids}:
            index = index.exclude_sources(changed_source_ids)
            if len(index.slots) > 2 * index.slots.live_count + _MAX_EXCESS_DEAD_SLOTS:
                return None
            index = await self._load_rows(
                index, corpus, "AND source_id = ANY(%s::text[])", format_array_literal(changed_source_ids)
            )
        backfilled_ids = [segment_id for _, filled_ids in changes for segment_id in filled_ids]
        return await self._apply_backfill(index, corpus, backfilled_ids) if backfilled_ids else index

    async def _load_rows(
        self, index: IndexT, corpus: CorpusState, condition: str = "", *values: str
    ) -> IndexT:
        """Append the corpus's rows that match `condition`, whose parameters are `values`, to `index`."""
        statement, parameters = f"{self._build_select_sql(corpus)} {condition}", (corpus.id, *values)
        rows = await self._db.fetch_rows(f"{statement} LIMIT {_MIN_CURSOR_ROWS}", parameters, binary=True)
        if len(rows) < _MIN_CURSOR_ROWS:
            return await asyncio.to_thread(index.append_rows, rows)
        async with (
            self._load_semaphore,
            self._db.pool.connection() as connection,
            connection.transaction(),
            connection.cursor("entries", binary=True) as cursor,
        ):
            await cursor.execute(statement, parameters)
            while rows := await cursor.fetchmany(_CURSOR_BATCH_SIZE):
                index = await asyncio.to_thread(index.append_rows, rows)
        return index

    def _store_entry(self, key: _CacheKey, entry: _CacheEntry[IndexT]) -> None:
        if old_entry := self._entries.pop(key, None):
            self._free_bytes += old_entry.index.nbytes
        self._entries[key] = entry
        self._free_bytes -= entry.index.nbytes
        while self._free_bytes < 0 and len(self._entries) > 1:
            self._evict_entry(next(iter(self._entries)))

    def _evict_entry(self, key: _CacheKey) -> None:
        self._free_bytes += self._entries.pop(key).index.nbytes


class KeywordCache(_IndexCache[KeywordIndex]):
    def __init__(self, app: AppContext) -> None:
        super().__init__(app, app.get_settings(IndexCacheSettings).keyword_cache_megabytes, "keywords")

    def _build_select_sql(self, corpus: CorpusState) -> str:
        return SELECT_TERM_ROWS_SQL

    def _create_empty_index(self, corpus: CorpusState) -> KeywordIndex:
        return KeywordIndex()


class VectorCache(_IndexCache[VectorIndex]):
    def __init__(self, app: AppContext) -> None:
        super().__init__(app, app.get_settings(IndexCacheSettings).vector_cache_megabytes, "vectors")
        self._evicted_bytes: dict[_CacheKey, int] = {}

    def try_admit(self, corpus: CorpusState) -> bool:
        """Return whether `corpus` is searched in memory. A corpus with an HNSW index never is.

        To prevent thrashing, an evicted corpus is readmitted only if it fits without evicting an entry that
        was used in the last `IDLE_SECONDS`.
        """
        if corpus.has_hnsw_index:
            return False
        if (required_bytes := self._evicted_bytes.get(key := self._get_key(corpus))) is None:
            return True
        idle_cutoff = time.monotonic() - IDLE_SECONDS
        idle_bytes = sum(
            entry.index.nbytes for entry in self._entries.values() if entry.last_used_at <= idle_cutoff
        )
        if required_bytes <= self._free_bytes + idle_bytes:
            del self._evicted_bytes[key]
        return key not in self._evicted_bytes

    def _build_select_sql(self, corpus: CorpusState) -> str:
        return format_select_vectors_sql(corpus.collection_id)

    def _create_empty_index(self, corpus: CorpusState) -> VectorIndex:
        return VectorIndex.create_empty(corpus.dimensions or 0)

    async def _apply_backfill(
        self, index: VectorIndex, corpus: CorpusState, segment_ids: Sequence[int]
    ) -> VectorIndex:
        return await self._load_rows(
            index.exclude_segments(segment_ids),
            corpus,
            "AND passage_id = ANY(%s::bigint[])",
            format_array_literal(segment_ids),
        )

    def _evict_entry(self, key: _CacheKey) -> None:
        if (size_bytes := self._entries[key].index.nbytes) > _LARGE_BYTES:
            self._evicted_bytes[key] = size_bytes
        super()._evict_entry(key)


async def maintain_snapshots(app: AppContext) -> None:
    """Refresh the snapshots of both caches until the process stops."""
    while True:
        for cache in (app.get_singleton(KeywordCache), app.get_singleton(VectorCache)):
            try:
                await cache.refresh_snapshots()
            except Exception:  # Outdated snapshots must still be deleted in the next round.
                log.exception("index snapshots were not refreshed")
        await asyncio.sleep(_SNAPSHOT_INTERVAL_SECONDS)
