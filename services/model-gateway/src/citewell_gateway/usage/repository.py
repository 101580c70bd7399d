"""Queries on daily usage totals and token budgets."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.database import Database
from citewell_common.db.pagination import build_page, decode_cursor
from citewell_contracts.gateway.usage import (
    ExhaustedBudgetView,
    TokenBudgetLimits,
    TokenBudgetView,
    UsageQuery,
    UsageView,
)
from citewell_contracts.wire import Page
from citewell_gateway.models.usage import ExhaustedBudget, ModelUsage, TokenBudget, TokenSpending

_KEY_COLUMNS = (ModelUsage.tenant_id, ModelUsage.instance_id, ModelUsage.caller, ModelUsage.day)
_COUNTER_COLUMNS = (
    ModelUsage.calls,
    ModelUsage.failures,
    ModelUsage.input_tokens,
    ModelUsage.output_tokens,
    ModelUsage.cost,
)
_BUDGET_STATE_SQL = """
SELECT budget.tokens_per_day, budget.tokens_per_month, spending.*
FROM (
    SELECT coalesce(sum(tokens), 0)::bigint,
           coalesce(sum(tokens) FILTER (WHERE day = %(day)s), 0)::bigint,
           coalesce(sum(tokens) FILTER (WHERE day = %(day)s AND embed_app_id = %(app_id)s), 0)::bigint
    FROM token_spending WHERE tenant_id = %(tenant_id)s AND day >= %(month_start)s
) AS spending
LEFT JOIN token_budget AS budget ON budget.tenant_id = %(tenant_id)s
"""
_RECORD_EXHAUSTION_SQL = """
INSERT INTO exhausted_budget AS stored (tenant_id, quota, embed_app_id, token_limit, resets_on)
VALUES (%s, %s, %s, %s, %s) ON CONFLICT (tenant_id, quota, embed_app_id) DO UPDATE
SET token_limit = excluded.token_limit, resets_on = excluded.resets_on, exhausted_at = now()
WHERE (stored.token_limit, stored.resets_on) <> (excluded.token_limit, excluded.resets_on)
"""
# Shorter than the time for which Knowledge keeps a delivery, so that it reports each exhaustion once.
_EXHAUSTION_REPORT_PERIOD = timedelta(days=7)
_APP_SPENDING_SQL = (
    "SELECT embed_app_id, tokens FROM token_spending WHERE tenant_id = %s AND day = %s AND embed_app_id <> ''"
)


async def increment_usage(session: AsyncSession, rows: Sequence[dict[str, Any]]) -> None:
    """Add the counters of `rows` to the stored totals, inserting the rows that do not exist."""
    statement = insert(ModelUsage)
    sums = {column.key: column + statement.excluded[column.key] for column in _COUNTER_COLUMNS}
    await session.execute(statement.on_conflict_do_update(index_elements=_KEY_COLUMNS, set_=sums), rows)


async def list_usage(session: AsyncSession, tenant_id: str, query: UsageQuery) -> Page[UsageView]:
    """Return the totals per instance and caller, summed over the days that `query` selects."""
    sort_key = ModelUsage.instance_id + " " + ModelUsage.caller
    sums = (func.sum(column).label(column.key) for column in _COUNTER_COLUMNS)
    statement = select(ModelUsage.instance_id, ModelUsage.caller, *sums).where(
        ModelUsage.tenant_id == tenant_id
    )
    if query.instance_id:
        statement = statement.where(ModelUsage.instance_id == query.instance_id)
    if query.since:
        statement = statement.where(ModelUsage.day >= query.since)
    if query.until:
        statement = statement.where(ModelUsage.day <= query.until)
    if query.cursor:
        statement = statement.where(sort_key > decode_cursor(query.cursor))
    statement = statement.group_by(ModelUsage.instance_id, ModelUsage.caller).order_by(sort_key)
    rows = (await session.execute(statement.limit(query.limit + 1))).all()
    return build_page(
        rows, query.limit, lambda row: f"{row.instance_id} {row.caller}", UsageView.model_validate
    )


class BudgetState(NamedTuple):
    """A tenant's budgets and saved spending, in the column order of `_BUDGET_STATE_SQL`."""

    tokens_per_day: int | None
    tokens_per_month: int | None
    month_total: int
    day_total: int
    app_day_total: int


async def read_budget_state(db: Database, tenant_id: str, day: date, embed_app_id: str) -> BudgetState:
    parameters = {
        "tenant_id": tenant_id,
        "day": day,
        "month_start": day.replace(day=1),
        "app_id": embed_app_id,
    }
    return BudgetState(*(await db.fetch_rows(_BUDGET_STATE_SQL, parameters))[0])


async def increment_spending(session: AsyncSession, rows: Sequence[dict[str, Any]]) -> None:
    statement = insert(TokenSpending)
    await session.execute(
        statement.on_conflict_do_update(
            index_elements=(TokenSpending.tenant_id, TokenSpending.day, TokenSpending.embed_app_id),
            set_={"tokens": TokenSpending.tokens + statement.excluded.tokens},
        ),
        rows,
    )


async def save_budget(session: AsyncSession, tenant_id: str, budget: TokenBudgetLimits) -> None:
    values = budget.model_dump(by_alias=False)
    statement = insert(TokenBudget).values(tenant_id=tenant_id, **values)
    await session.execute(
        statement.on_conflict_do_update(index_elements=[TokenBudget.tenant_id], set_=values)
    )


async def describe_budget(db: Database, tenant_id: str) -> TokenBudgetView:
    today = datetime.now(UTC).date()
    state = await read_budget_state(db, tenant_id, today, "")
    return TokenBudgetView(
        tokens_per_day=state.tokens_per_day,
        tokens_per_month=state.tokens_per_month,
        spent_today=state.day_total,
        spent_this_month=state.month_total,
        spent_today_by_app=dict(await db.fetch_rows(_APP_SPENDING_SQL, (tenant_id, today))),
    )


async def record_exhaustion(
    db: Database, tenant_id: str, quota: str, embed_app_id: str, limit: int, resets_on: date
) -> None:
    await db.fetch_rows(_RECORD_EXHAUSTION_SQL, (tenant_id, quota, embed_app_id, limit, resets_on))


async def list_exhausted_budgets(session: AsyncSession, tenant_ids: list[str]) -> list[ExhaustedBudgetView]:
    statement = select(ExhaustedBudget).where(
        ExhaustedBudget.tenant_id.in_(tenant_ids),
        ExhaustedBudget.exhausted_at > func.now() - _EXHAUSTION_REPORT_PERIOD,
    )
    return [
        ExhaustedBudgetView.model_validate(
            vars(row) | {"limit": row.token_limit, "embed_app_id": row.embed_app_id or None}
        )
        for row in await session.scalars(statement)
    ]
