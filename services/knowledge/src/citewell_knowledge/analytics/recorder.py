"""Buffers hit log entries in memory and writes them in batches, outside the request path."""

import asyncio
import logging
from datetime import datetime
from typing import NamedTuple

from prometheus_client import Counter
from sqlalchemy import select

from citewell_common.context import AppContext
from citewell_common.db.database import OUTAGE_ERRORS, get_driver_connection
from citewell_common.retention.guards import format_person_target, lock_targets
from citewell_common.retention.models import ErasureFence

log = logging.getLogger(__name__)

_FLUSH_INTERVAL_SECONDS = 1.0
# Each principal in a batch takes one advisory lock, and PostgreSQL's lock table is limited.
_BATCH_SIZE = 500
_MAX_BUFFERED_ENTRIES = 20_000

DROPPED_ENTRIES = Counter(
    "citewell_hit_log_dropped", "Searches that were not logged because the buffer was full"
)


class HitLogEntry(NamedTuple):
    """A row of `hit_log`. The field names are used as column names."""

    base_id: str
    principal_key: str
    question: str
    outcome: str
    partial: bool
    best_score: float | None
    # Both are PostgreSQL array literals.
    passage_ids: str
    source_ids: str
    keyword: str
    vector: str
    rerank: str
    milliseconds: float
    # When Control admitted the request. Erasure fences are compared with this time.
    created_at: datetime


class HitLogRecorder:
    """A write buffer that never delays or fails a search. A crash loses the last second of entries."""

    def __init__(self, app: AppContext) -> None:
        self._app = app
        self._buffer: list[HitLogEntry] = []
        self._flush_task: asyncio.Task[None] | None = None
        self._unreported_drop_count = 0

    def add_entry(self, entry: HitLogEntry) -> None:
        """Buffer `entry`, or drop it if the buffer is full. Each drop is counted in the metrics and the log."""
        if len(self._buffer) < _MAX_BUFFERED_ENTRIES:
            self._buffer.append(entry)
        else:
            DROPPED_ENTRIES.inc()
            self._unreported_drop_count += 1
        if self._flush_task is None or self._flush_task.done():
            self._flush_task = self._app.spawn_task(self._flush_until_empty())

    async def aclose(self) -> None:
        await self._flush_buffer()

    async def _flush_until_empty(self) -> None:
        while self._buffer:
            await asyncio.sleep(_FLUSH_INTERVAL_SECONDS)
            await self._flush_buffer()

    async def _flush_buffer(self) -> None:
        if drop_count := self._unreported_drop_count:
            self._unreported_drop_count = 0
            log.error(
                "hit log dropped %d entries: its buffer of %d was full", drop_count, _MAX_BUFFERED_ENTRIES
            )
        for _ in range(0, len(self._buffer), _BATCH_SIZE):
            batch, self._buffer = self._buffer[:_BATCH_SIZE], self._buffer[_BATCH_SIZE:]
            try:
                await self._write_batch(batch)
            except OUTAGE_ERRORS:
                self._buffer[:0] = batch
                log.warning(
                    "hit log flush failed: database unavailable, %d entries buffered", len(self._buffer)
                )
                return

    async def _write_batch(self, batch: list[HitLogEntry]) -> None:
        """Insert `batch`, except the entries of principals who were erased after their request began."""
        targets = {format_person_target(entry.principal_key) for entry in batch}
        async with self._app.db.begin_transaction() as session:
            await lock_targets(session, *targets)
            fences = await session.scalars(select(ErasureFence).where(ErasureFence.target.in_(targets)))
            erased_at_by_target = {fence.target: fence.erased_at for fence in fences}
            cursor = (await get_driver_connection(session)).cursor()
            async with cursor.copy(f"COPY hit_log ({', '.join(HitLogEntry._fields)}) FROM STDIN") as copy:
                for entry in batch:
                    erased_at = erased_at_by_target.get(format_person_target(entry.principal_key), 0)
                    # The margin covers the rounding of `created_at` to microseconds.
                    if entry.created_at.timestamp() - 1e-5 > erased_at:
                        await copy.write_row(entry)
