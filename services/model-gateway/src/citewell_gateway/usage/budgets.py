"""Counts the tokens that tenants and applications spend at providers, and enforces their budgets."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from citewell_common.context import AppContext
from citewell_common.db.database import OUTAGE_ERRORS
from citewell_contracts.access import PLATFORM_DOMAIN, SYSTEM_DOMAIN, Caller
from citewell_contracts.gateway.inference import TokenBudgetExceeded
from citewell_contracts.problems import Problem
from citewell_gateway.usage import repository
from citewell_gateway.usage.meter import FLUSH_INTERVAL_SECONDS, UsageCounters

log = logging.getLogger(__name__)

# An administrator may raise the budget at any time, so a client should not wait for the end of the month.
_MAX_RETRY_AFTER_SECONDS = 3600


class _SpendingKey(NamedTuple):
    tenant_id: str
    day: date
    # Empty for platform users and background jobs.
    embed_app_id: str


def _build_exceeded_error(budget_name: str, reset_day: date) -> TokenBudgetExceeded:
    # The amounts are omitted, since a widget's visitors see this message.
    remaining_time = datetime.combine(reset_day, time(), UTC) - datetime.now(UTC)
    return TokenBudgetExceeded(
        f"The token budget of {budget_name} is exhausted until {reset_day} 00:00 UTC. "
        "An administrator can raise it.",
        retry_after=min(int(remaining_time.total_seconds()) + 1, _MAX_RETRY_AFTER_SECONDS),
    )


class TokenLedger:
    """Adds up spending in memory, and writes it periodically for the other replicas to see."""

    def __init__(self, app: AppContext) -> None:
        self._db = app.db
        self._unsaved_tokens: Counter[_SpendingKey] = Counter()
        self._flush_lock = asyncio.Lock()

    @asynccontextmanager
    async def charge_request(
        self, caller: Caller, estimated_input_tokens: int, usage: UsageCounters
    ) -> AsyncIterator[None]:
        """Raise `TokenBudgetExceeded` if a budget of `caller` is exhausted. Otherwise charge `usage` on exit.

        The estimate is charged in advance, so that concurrent requests count against each other. It stands if
        the provider reports no usage, for example because the client disconnected from a stream.
        """
        domain = caller.principal.domain
        embed_app_id = "" if domain in (PLATFORM_DOMAIN, SYSTEM_DOMAIN) else domain
        key = _SpendingKey(caller.tenant_id, datetime.now(UTC).date(), embed_app_id)
        await self._check_budgets(key, caller.app_tokens_per_day)
        self._unsaved_tokens[key] += estimated_input_tokens
        is_billed = True
        try:
            yield
        except Problem:
            is_billed = usage.estimated_output_tokens > 0
            raise
        finally:
            estimate = estimated_input_tokens + usage.estimated_output_tokens if is_billed else 0
            token_count = usage.input_tokens + usage.output_tokens or estimate
            self._unsaved_tokens[key] += token_count - estimated_input_tokens

    async def _check_budgets(self, key: _SpendingKey, app_tokens_per_day: int | None) -> None:
        state = await repository.read_budget_state(self._db, *key)
        month_start = key.day.replace(day=1)
        unsaved = [
            (other, token_count)
            for other, token_count in self._unsaved_tokens.items()
            if other.tenant_id == key.tenant_id and other.day >= month_start
        ]
        month_total = state.month_total + sum(token_count for _, token_count in unsaved)
        day_total = state.day_total + sum(
            token_count for other, token_count in unsaved if other.day == key.day
        )
        next_day, next_month = key.day + timedelta(days=1), (month_start + timedelta(days=31)).replace(day=1)
        app_day_total = state.app_day_total + self._unsaved_tokens[key]
        for quota, embed_app_id, budget, total, reset_day in (
            ("tokensPerMonth", "", state.tokens_per_month, month_total, next_month),
            ("tokensPerDay", "", state.tokens_per_day, day_total, next_day),
            ("tokensPerDay", key.embed_app_id, app_tokens_per_day, app_day_total, next_day),
        ):
            if budget is not None and total >= budget:
                await repository.record_exhaustion(
                    self._db, key.tenant_id, quota, embed_app_id, budget, reset_day
                )
                owner = "this application" if embed_app_id else "this tenant"
                raise _build_exceeded_error(f"{owner} ({quota})", reset_day)

    async def flush_periodically(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_INTERVAL_SECONDS)
            await self.flush_spending()

    async def flush_spending(self) -> None:
        """Write the unsaved spending. During a database outage, keep it for the next flush."""
        async with self._flush_lock:
            # Rows are locked in key order, so that two replicas cannot deadlock.
            if not (batch := sorted(self._unsaved_tokens.items())):
                return
            try:
                async with self._db.begin_transaction() as session:
                    rows = [key._asdict() | {"tokens": token_count} for key, token_count in batch]
                    await repository.increment_spending(session, rows)
            except OUTAGE_ERRORS:
                log.warning("database unavailable; keeping %d spending rows in memory", len(batch))
                return
            for key, token_count in batch:
                self._unsaved_tokens[key] -= token_count
                if not self._unsaved_tokens[key]:
                    del self._unsaved_tokens[key]

    async def aclose(self) -> None:
        await self.flush_spending()
