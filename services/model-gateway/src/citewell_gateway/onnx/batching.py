"""A queue whose worker threads batch texts of similar length across requests, and serve tenants equally."""

import itertools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from citewell_gateway.onnx.weights import FloatArray

TokenIds = list[int]
# Takes the texts of a batch and their padded length, and returns one row per text.
BatchRunner = Callable[[Sequence[TokenIds], int], FloatArray]

# Larger batches exceed the CPU cache and are no faster.
MAX_BATCH_TOKENS = 512
# A text is padded to a multiple of this, regardless of the rest of its batch, so its result is deterministic.
LENGTH_STEP = 2
# A tenant that was idle while others were served may run this many tokens ahead of them: about one answer.
MAX_CREDIT_TOKENS = 2048


def compute_padded_length(token_ids: TokenIds) -> int:
    return -(-len(token_ids) // LENGTH_STEP) * LENGTH_STEP


class QueueClosed(Exception):
    """The model was stopped before the submitted texts were processed."""


@dataclass
class _Request:
    texts: Sequence[TokenIds]
    sequence_number: int
    rows: dict[int, FloatArray] = field(default_factory=dict)
    future: Future[FloatArray] = field(default_factory=Future)

    def set_error(self, error: Exception) -> None:
        with suppress(InvalidStateError):  # The future has already failed or was cancelled.
            self.future.set_exception(error)

    def set_row(self, index: int, row: FloatArray) -> None:
        self.rows[index] = row
        if len(self.rows) == len(self.texts):
            with suppress(InvalidStateError):
                self.future.set_result(np.stack([self.rows[key] for key in range(len(self.texts))]))


# A request and the index of one of its texts.
_QueueItem = tuple[_Request, int]


@dataclass
class _TenantBacklog:
    # The tokens processed for this tenant, raised to the level of the other tenants, less its credit, when it arrives.
    served_tokens: int
    running_count: int = 0
    # Set while tenants compete and this one has several requests pending. It then leaves one thread idle.
    is_throttled: bool = False
    items_by_length: dict[int, deque[_QueueItem]] = field(default_factory=dict)

    @property
    def is_active(self) -> bool:
        return bool(self.items_by_length or self.running_count)

    def pop_batch(self, is_fifo: bool) -> tuple[int, list[_QueueItem]]:
        """Return the next batch and its padded length."""
        queues = self.items_by_length
        if is_fifo:
            padded_length = min(queues, key=lambda length: queues[length][0][0].sequence_number)
        else:
            padded_length = next(iter(queues))
        queue = queues.pop(padded_length)
        items = [queue.popleft() for _ in range(min(len(queue), max(1, MAX_BATCH_TOKENS // padded_length)))]
        if queue:
            queues[padded_length] = queue
        batch = [(request, index) for request, index in items if not request.future.done()]
        self.served_tokens += padded_length * len(batch)
        return padded_length, batch


class BatchQueue:
    """Runs one batch per worker thread, which gives more throughput than splitting a batch across cores.

    `parallel_runner`, if set, uses several cores. It replaces `runner` when there is only one batch to run.
    A tenant's text lengths are served round-robin, or those of its oldest request first if `is_fifo` is set.
    If `is_background` is set, all other work preempts the threads, so no tenant is throttled.
    """

    def __init__(
        self,
        name: str,
        runner: BatchRunner,
        thread_count: int,
        niceness: int = 0,
        parallel_runner: BatchRunner | None = None,
        is_fifo: bool = False,
        is_background: bool = False,
    ) -> None:
        self._runner, self._parallel_runner = runner, parallel_runner or runner
        self._is_contended = False
        self._is_fifo, self._is_background = is_fifo, is_background
        self._backlogs: dict[str, _TenantBacklog] = {}
        self._sequence_numbers = itertools.count()
        self._condition = threading.Condition()
        self._is_closed = False
        self._threads = [
            threading.Thread(target=self._run_worker, args=(niceness,), name=name, daemon=True)
            for _ in range(thread_count)
        ]
        for thread in self._threads:
            thread.start()

    def submit_texts(
        self, texts: Sequence[TokenIds], tenant_id: str = "", is_contended: bool = False
    ) -> Future[FloatArray]:
        """Return a future of one row per text, in input order. Cancelling it drops the pending texts.

        If `is_contended` is true, other tenants need processor time, though perhaps not in this queue.
        """
        request = _Request(texts, next(self._sequence_numbers))
        with self._condition:
            if self._is_closed:
                raise QueueClosed
            self._is_contended = is_contended
            backlog = self._get_backlog(tenant_id)
            backlog.is_throttled = is_contended and not self._is_background and bool(backlog.items_by_length)
            for index, token_ids in enumerate(texts):
                padded_length = compute_padded_length(token_ids)
                backlog.items_by_length.setdefault(padded_length, deque()).append((request, index))
            self._condition.notify(len(texts))
        return request.future

    def stop_workers(self) -> None:
        """Fail the pending requests with `QueueClosed`, and wait for the running batches to finish."""
        with self._condition:
            self._is_closed = True
            for backlog in self._backlogs.values():
                for request, _ in itertools.chain(*backlog.items_by_length.values()):
                    request.set_error(QueueClosed())
            self._backlogs.clear()
            self._condition.notify_all()
        for thread in self._threads:
            thread.join()

    def _get_backlog(self, tenant_id: str) -> _TenantBacklog:
        """Return the tenant's backlog, and forget the idle tenants that have their full credit."""
        levels = [backlog.served_tokens for backlog in self._backlogs.values() if backlog.is_active]
        min_served_tokens = min(levels, default=0) - MAX_CREDIT_TOKENS
        self._backlogs = {
            key: backlog
            for key, backlog in self._backlogs.items()
            if backlog.is_active or (levels and backlog.served_tokens > min_served_tokens)
        }
        return self._backlogs.setdefault(tenant_id, _TenantBacklog(min_served_tokens))

    def _find_next_backlog(self) -> _TenantBacklog | None:
        """Return the backlog that was served least, among those that may start a batch."""
        max_throttled_count = max(1, len(self._threads) - 1)
        backlogs = [backlog for backlog in self._backlogs.values() if backlog.items_by_length]
        return min(
            (b for b in backlogs if not b.is_throttled or b.running_count < max_throttled_count),
            key=lambda backlog: backlog.served_tokens,
            default=None,
        )

    def _run_worker(self, niceness: int) -> None:
        if sys.platform == "linux":  # On other systems, niceness applies to the whole process.
            os.nice(niceness)
        while True:
            with self._condition:
                while not (backlog := self._find_next_backlog()):
                    if self._is_closed:
                        return
                    self._condition.wait()
                padded_length, batch = backlog.pop_batch(self._is_fifo)
                is_only_batch = not (
                    self._is_contended or any(other.is_active for other in self._backlogs.values())
                )
                backlog.running_count += 1
            if batch:
                _run_batch(self._parallel_runner if is_only_batch else self._runner, padded_length, batch)
            with self._condition:
                backlog.running_count -= 1
                if backlog.items_by_length:
                    self._condition.notify()


def _run_batch(runner: BatchRunner, padded_length: int, batch: list[_QueueItem]) -> None:
    try:
        rows = runner([request.texts[index] for request, index in batch], padded_length)
    except Exception as error:
        for request, _ in batch:
            request.set_error(error)
    else:
        for (request, index), row in zip(batch, rows, strict=True):
            request.set_row(index, row)
