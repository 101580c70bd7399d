"""Shares the event loop of an API process between tenants.

A request must hold one of its tenant's few slots while it computes, and gives it up while it waits for another
service or a provider. So a tenant's backlog waits in a queue, and not on the event loop that all tenants share.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from weakref import WeakValueDictionary

# A request that is blocked, for example on a row lock, loses its slot after this time and continues without one.
MAX_HOLD_SECONDS = 0.5
# A tenant competes for the process for this long after its latest request.
CONTENTION_SECONDS = 5
# Enough to saturate a process, and few enough that another tenant's first request is not delayed much.
UNCONTENDED_SLOT_COUNT = 16


class _SlotQueue:
    """A semaphore whose limit is evaluated each time that a slot is assigned."""

    def __init__(self, get_limit: Callable[[], int]) -> None:
        self._get_limit = get_limit
        self._held_count = 0
        self._waiters: deque[asyncio.Future[None]] = deque()

    async def acquire(self, *, has_priority: bool) -> None:
        waiter = asyncio.get_running_loop().create_future()
        (self._waiters.appendleft if has_priority else self._waiters.append)(waiter)
        self._assign_slots()
        try:
            await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled():
                self.release()
            raise

    def release(self) -> None:
        self._held_count -= 1
        self._assign_slots()

    def _assign_slots(self) -> None:
        while self._waiters and self._held_count < self._get_limit():
            if not (waiter := self._waiters.popleft()).cancelled():
                self._held_count += 1
                waiter.set_result(None)


class _RequestSlot:
    """One request's claim to a slot. The tasks that the request spawns share it."""

    def __init__(self, queue: _SlotQueue, is_contended: Callable[[], bool]) -> None:
        self._queue, self.is_contended = queue, is_contended
        # Set exactly while the slot is held.
        self._expiry_timer: asyncio.TimerHandle | None = None
        self._is_closed = self._is_acquiring = False
        self.suspension_count = 0

    async def acquire(self, *, has_priority: bool) -> None:
        # Only one task of a request queues. A second one would wait for the slot that the first one gets.
        if self._is_closed or self._is_acquiring or self.suspension_count:
            return
        self._is_acquiring = True
        try:
            await self._queue.acquire(has_priority=has_priority)
        finally:
            self._is_acquiring = False
        if self._is_closed or self.suspension_count:  # Another task of the request ran in the meantime.
            self._queue.release()
        else:
            self._expiry_timer = asyncio.get_running_loop().call_later(MAX_HOLD_SECONDS, self.release)

    def release(self) -> None:
        if self._expiry_timer:
            self._expiry_timer.cancel()
            self._expiry_timer = None
            self._queue.release()

    def close(self) -> None:
        self._is_closed = True
        self.release()


_current_slot: ContextVar[_RequestSlot | None] = ContextVar("current_slot", default=None)


class TenantScheduler:
    def __init__(self, contended_slot_count: int) -> None:
        self._contended_slot_count = contended_slot_count
        self._queues: WeakValueDictionary[str, _SlotQueue] = WeakValueDictionary()
        self._latest_tenant_id: str | None = None
        self._latest_request_time = self._contended_until = float("-inf")

    @asynccontextmanager
    async def hold_slot(self, tenant_id: str) -> AsyncIterator[None]:
        """Wait for one of the slots of `tenant_id`, and hold it until the block ends."""
        if tenant_id != self._latest_tenant_id:
            self._contended_until = self._latest_request_time + CONTENTION_SECONDS
        self._latest_tenant_id, self._latest_request_time = tenant_id, time.monotonic()
        slot = _RequestSlot(
            self._queues.setdefault(tenant_id, _SlotQueue(self._get_slot_count)), self._is_contended
        )
        token = _current_slot.set(slot)
        try:
            await slot.acquire(has_priority=False)
            yield
        finally:
            slot.close()
            _current_slot.reset(token)

    def _is_contended(self) -> bool:
        return time.monotonic() < self._contended_until

    def _get_slot_count(self) -> int:
        if self._is_contended():
            return self._contended_slot_count
        return max(UNCONTENDED_SLOT_COUNT, self._contended_slot_count)


def has_competing_tenants() -> bool:
    """Return whether several tenants are using the process that serves the current request."""
    slot = _current_slot.get()
    return slot is not None and slot.is_contended()


def release_slot() -> None:
    """Give up the current request's slot, if it has one."""
    if slot := _current_slot.get():
        slot.release()


@asynccontextmanager
async def suspend_slot() -> AsyncIterator[None]:
    """Give up the current request's slot while the block waits for something outside this process."""
    if not (slot := _current_slot.get()):
        yield
        return
    slot.release()
    slot.suspension_count += 1
    try:
        yield
    finally:
        slot.suspension_count -= 1
    # A request that has started goes first, since its timeouts are running.
    await slot.acquire(has_priority=True)
