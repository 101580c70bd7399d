"""Aggregates usage in memory and writes it periodically, outside the request path."""

import asyncio
import logging
import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import NamedTuple

from citewell_common.context import AppContext
from citewell_common.db.database import OUTAGE_ERRORS
from citewell_common.retention.guards import is_erased
from citewell_contracts.access import Caller
from citewell_gateway.usage import repository

log = logging.getLogger(__name__)

FLUSH_INTERVAL_SECONDS = 2


class _UsageKey(NamedTuple):
    tenant_id: str
    instance_id: str
    caller: str
    day: date


@dataclass(slots=True)
class UsageCounters:
    # The start time of the earliest counted request, which is compared with the caller's erasure fence.
    started_at: float = math.inf
    calls: int = 0
    failures: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0
    # Charged to budgets if the provider reports no usage. It is not part of usage reports.
    estimated_output_tokens: int = 0

    def apply_prices(self, input_price: float | None, output_price: float | None) -> None:
        """Reset out-of-range token counts to zero, and set `cost` from the prices per million tokens."""
        # The provider reports the counts. One that overflowed its column would fail the write for all tenants.
        self.input_tokens, self.output_tokens = (
            count if 0 <= count < 2**32 else 0 for count in (self.input_tokens, self.output_tokens)
        )
        self.cost = (self.input_tokens * (input_price or 0) + self.output_tokens * (output_price or 0)) / 1e6

    def add_counters(self, other: "UsageCounters") -> None:
        self.started_at = min(self.started_at, other.started_at)
        self.calls += other.calls
        self.failures += other.failures
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        self.cost += other.cost

    def to_columns(self) -> dict[str, float]:
        return {
            "calls": self.calls,
            "failures": self.failures,
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cost": self.cost,
        }


class UsageMeter:
    def __init__(self, app: AppContext) -> None:
        self._db = app.db
        self._pending: defaultdict[_UsageKey, UsageCounters] = defaultdict(UsageCounters)
        self._flush_lock = asyncio.Lock()

    def record_usage(self, caller: Caller, instance_id: str, usage: UsageCounters) -> None:
        today = datetime.now(UTC).date()
        self._pending[_UsageKey(caller.tenant_id, instance_id, caller.principal.key, today)].add_counters(
            usage
        )

    async def flush_periodically(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_INTERVAL_SECONDS)
            await self.flush_usage()

    async def flush_usage(self) -> None:
        """Write the pending usage. During a database outage, keep it for the next flush."""
        async with self._flush_lock:
            batch, self._pending = self._pending, defaultdict(UsageCounters)
            try:
                if batch:
                    await self._write_batch(batch)
            except OUTAGE_ERRORS:
                log.warning("database unavailable; keeping %d usage rows in memory", len(batch))
                for key, usage in batch.items():
                    self._pending[key].add_counters(usage)

    async def _write_batch(self, batch: dict[_UsageKey, UsageCounters]) -> None:
        async with self._db.begin_transaction() as session:
            rows = [
                key._asdict() | usage.to_columns()
                # Rows are locked in key order, so that two replicas cannot deadlock.
                for key, usage in sorted(batch.items())
                if not await is_erased(session, key.caller, usage.started_at)
            ]
            if rows:
                await repository.increment_usage(session, rows)

    async def aclose(self) -> None:
        await self.flush_usage()
