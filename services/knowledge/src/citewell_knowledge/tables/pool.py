"""Runs table queries in child processes with time and memory limits. Each child caches the files it loaded."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from citewell_common.context import AppContext
from citewell_contracts.knowledge.tables import create_memory_limit_error, create_time_limit_error
from citewell_contracts.problems import Problem, Unavailable
from citewell_knowledge.parsers.child_process import ChildProcess
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.limits import MB
from citewell_knowledge.parsers.messages import FAILED
from citewell_knowledge.tables.messages import NOT_LOADED, TableRequest

_CHILD_MODULE = "citewell_knowledge.tables.child_main"
_POOL_SIZE = 3
_MAX_MEMORY_MEGABYTES = 4096
_LOAD_TIMEOUT_SECONDS = 150
# A child interrupts a query itself, which keeps its cache. It is killed if that takes this much longer.
_INTERRUPT_TIMEOUT_SECONDS = 10
_IDLE_TIMEOUT_SECONDS = 300


@dataclass(eq=False)
class _Worker:
    process: ChildProcess = field(default_factory=lambda: ChildProcess(_CHILD_MODULE))
    # The child may have evicted some of these.
    cache_keys: set[str] = field(default_factory=set)


class TablePool:
    """Get it with `AppContext.get_singleton`."""

    def __init__(self, _: AppContext) -> None:
        self._semaphore = asyncio.Semaphore(_POOL_SIZE)
        self._tenant_semaphores: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._idle_timers: dict[_Worker, asyncio.TimerHandle] = {}

    async def send_request(
        self, tenant_id: str, request: TableRequest, build_load_request: Callable[[], Awaitable[TableRequest]]
    ) -> bytes:
        """Return the JSON response to `request`, after loading its file if necessary. Raise `Problem` on failure."""
        # One child always remains for other tenants.
        tenant_semaphore = self._tenant_semaphores.setdefault(tenant_id, asyncio.Semaphore(_POOL_SIZE - 1))
        async with tenant_semaphore, self._semaphore:
            worker = self._acquire_worker(request.cache_key)
            try:
                response = await _call_worker(worker, request)
                if response == NOT_LOADED:
                    await _call_worker(worker, await build_load_request())
                    worker.cache_keys.add(request.cache_key)
                    response = await _call_worker(worker, request)
            except BaseException:
                worker.process.kill_process()
                raise
            self._release_worker(worker)
        if response.startswith(FAILED):
            raise Problem.from_document(json.loads(response[1:]))
        return response[1:]

    async def aclose(self) -> None:
        for worker in list(self._idle_timers):
            self._kill_idle_worker(worker)

    def _acquire_worker(self, cache_key: str) -> _Worker:
        for worker in sorted(self._idle_timers, key=lambda idle: cache_key not in idle.cache_keys):
            self._idle_timers.pop(worker).cancel()
            if worker.process.is_alive():
                return worker
            worker.process.kill_process()
        return _Worker()

    def _release_worker(self, worker: _Worker) -> None:
        # Retained memory must leave room for the next file or query.
        if worker.process.measure_memory() > _MAX_MEMORY_MEGABYTES * MB * 3 / 4:
            worker.process.kill_process()
        else:
            loop = asyncio.get_running_loop()
            self._idle_timers[worker] = loop.call_later(_IDLE_TIMEOUT_SECONDS, self._kill_idle_worker, worker)

    def _kill_idle_worker(self, worker: _Worker) -> None:
        self._idle_timers.pop(worker).cancel()
        worker.process.kill_process()


async def _call_worker(worker: _Worker, request: TableRequest) -> bytes:
    # The first request also waits for the process to start.
    is_query = request.sql and worker.cache_keys
    timeout = request.timeout_seconds + _INTERRUPT_TIMEOUT_SECONDS if is_query else _LOAD_TIMEOUT_SECONDS
    try:
        return await asyncio.to_thread(
            worker.process.send_request, request, timeout, _MAX_MEMORY_MEGABYTES * MB
        )
    except ParseError as error:
        if error.code == "MEMORY_LIMIT":
            raise create_memory_limit_error(_MAX_MEMORY_MEGABYTES) from None
        if error.code == "TIME_LIMIT":
            raise create_time_limit_error(request.timeout_seconds if is_query else timeout) from None
        raise Unavailable("The table query process crashed. Retry the request.") from None
