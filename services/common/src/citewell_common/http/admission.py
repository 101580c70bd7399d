"""Limits the requests that each tenant has in flight, so that an overload rejects only those who cause it."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from citewell_contracts.problems import Unavailable

# The process-wide limit, as a multiple of the tenants' limit. The excess is for requests that are not yet
# authenticated, and for tenants that are below their share.
PROCESS_LIMIT_FACTOR = 4
# A client that ignores Retry-After would otherwise keep the process busy with authenticating and rejecting it.
REJECTION_DELAY_SECONDS = 1


class Overloaded(Unavailable):
    code = "OVERLOADED"


@contextmanager
def _count_request(counts: Counter[str], tenant_id: str) -> Iterator[None]:
    counts[tenant_id] += 1
    try:
        yield
    finally:
        counts[tenant_id] -= 1
        if not counts[tenant_id]:
            del counts[tenant_id]


class AdmissionController:
    def __init__(self, max_in_flight: int) -> None:
        self._max_in_flight = max_in_flight
        self._admitted_counts: Counter[str] = Counter()
        self._delayed_counts: Counter[str] = Counter()

    @asynccontextmanager
    async def admit_request(self, tenant_id: str) -> AsyncIterator[None]:
        """Raise `Overloaded` if the process is at its limit and `tenant_id` has at least an equal share of it."""
        counts, limit = self._admitted_counts, self._max_in_flight
        if counts[tenant_id] * len(counts) >= limit and counts.total() >= limit:
            if self._delayed_counts.total() < limit:
                with _count_request(self._delayed_counts, tenant_id):
                    await asyncio.sleep(REJECTION_DELAY_SECONDS)
            raise Overloaded(
                "This tenant has too many requests in flight (CITEWELL_MAX_REQUESTS_IN_FLIGHT). Retry shortly."
            )
        with _count_request(counts, tenant_id):
            yield
