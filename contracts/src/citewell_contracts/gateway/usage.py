"""Token usage and cost of model calls."""

from datetime import date, datetime

from pydantic import Field

from citewell_contracts.gateway.accounts import MODEL_MANAGER
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import Id, Input, Nothing, Page, PageRequest, TokenLimit, Wire


class UsageQuery(PageRequest):
    instance_id: Id | None = None
    since: date | None = Field(default=None, description="The first day, in UTC.")
    until: date | None = Field(default=None, description="The last day.")


class UsageView(Wire):
    instance_id: str
    caller: str = Field(description="A principal as `tenant:domain:subject`.")
    calls: int
    failures: int
    input_tokens: int
    output_tokens: int
    cost: float = Field(description="At the instance's prices when each call was made.")


class TokenBudgetLimits(Input):
    tokens_per_day: TokenLimit | None = Field(default=None, description="Per UTC day. `null` is unlimited.")
    tokens_per_month: TokenLimit | None = Field(default=None, description="Per calendar month in UTC.")


class TokenBudgetView(Wire):
    tokens_per_day: int | None
    tokens_per_month: int | None
    spent_today: int
    spent_this_month: int
    spent_today_by_app: dict[str, int] = Field(description="By the id of the embedding application.")


class TenantIds(Input):
    tenant_ids: list[Id]


class ExhaustedBudgetView(Wire):
    tenant_id: str
    quota: str
    embed_app_id: str | None
    limit: int
    resets_on: date
    exhausted_at: datetime


READ_USAGE = Operation(
    ServiceName.GATEWAY,
    "GET",
    "/api/models/usage",
    UsageQuery,
    Page[UsageView],
    MODEL_MANAGER,
    "Usage and cost per instance and caller",
)
GET_TOKEN_BUDGET = Operation(
    ServiceName.GATEWAY,
    "GET",
    "/api/models/budget",
    Nothing,
    TokenBudgetView,
    MODEL_MANAGER,
    "Read the tenant's token budget and spending",
)
SAVE_TOKEN_BUDGET = Operation(
    ServiceName.GATEWAY,
    "PUT",
    "/api/models/budget",
    TokenBudgetLimits,
    TokenBudgetLimits,
    MODEL_MANAGER,
    "Set the tenant's token budget",
    "model.budget",
)
LIST_EXHAUSTED_BUDGETS = Operation(
    ServiceName.GATEWAY,
    "POST",
    "/internal/exhausted-budgets",
    TenantIds,
    Page[ExhaustedBudgetView],
    MODEL_MANAGER,
    "List the budgets that have recently refused a request",
    public=False,
    callers=(ServiceName.KNOWLEDGE,),
)
