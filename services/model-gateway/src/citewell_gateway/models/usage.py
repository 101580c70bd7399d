"""The tables of daily usage totals and token budgets."""

from datetime import date

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from citewell_common.db.tables import CreatedAt
from citewell_gateway.models.table import Table


class ModelUsage(Table):
    __tablename__ = "model_usage"

    tenant_id: Mapped[str] = mapped_column(primary_key=True)
    # Not a foreign key: the totals remain after their instance is deleted.
    instance_id: Mapped[str] = mapped_column(primary_key=True)
    caller: Mapped[str] = mapped_column(primary_key=True, index=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    calls: Mapped[int] = mapped_column(BigInteger)
    failures: Mapped[int] = mapped_column(BigInteger)
    input_tokens: Mapped[int] = mapped_column(BigInteger)
    output_tokens: Mapped[int] = mapped_column(BigInteger)
    cost: Mapped[float]
    created_at: Mapped[CreatedAt]


class TokenSpending(Table):
    """The tokens charged to budgets. Unlike `ModelUsage` it names no person, so an erasure does not reduce it."""

    __tablename__ = "token_spending"

    tenant_id: Mapped[str] = mapped_column(primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    # Empty for platform users and background jobs.
    embed_app_id: Mapped[str] = mapped_column(primary_key=True)
    tokens: Mapped[int] = mapped_column(BigInteger)


class TokenBudget(Table):
    __tablename__ = "token_budget"

    tenant_id: Mapped[str] = mapped_column(primary_key=True)
    tokens_per_day: Mapped[int | None] = mapped_column(BigInteger)
    tokens_per_month: Mapped[int | None] = mapped_column(BigInteger)


class ExhaustedBudget(Table):
    """The latest period and limit with which a budget refused a request."""

    __tablename__ = "exhausted_budget"

    tenant_id: Mapped[str] = mapped_column(primary_key=True)
    quota: Mapped[str] = mapped_column(primary_key=True)
    # Empty for a budget of the whole tenant.
    embed_app_id: Mapped[str] = mapped_column(primary_key=True)
    token_limit: Mapped[int] = mapped_column(BigInteger)
    resets_on: Mapped[date]
    exhausted_at: Mapped[CreatedAt]
