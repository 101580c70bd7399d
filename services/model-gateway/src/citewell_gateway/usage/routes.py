"""HTTP handlers for usage reports and token budgets."""

from citewell_common.context import AppContext
from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.gateway.usage import (
    GET_TOKEN_BUDGET,
    LIST_EXHAUSTED_BUDGETS,
    READ_USAGE,
    SAVE_TOKEN_BUDGET,
    ExhaustedBudgetView,
    TenantIds,
    TokenBudgetLimits,
    TokenBudgetView,
    UsageQuery,
    UsageView,
)
from citewell_contracts.wire import Nothing, Page
from citewell_gateway.usage import repository
from citewell_gateway.usage.budgets import TokenLedger
from citewell_gateway.usage.meter import UsageMeter

router = Router()


@router.register_startup_hook
async def start_usage_meter(app: AppContext) -> None:
    app.spawn_task(app.get_singleton(UsageMeter).flush_periodically())
    app.spawn_task(app.get_singleton(TokenLedger).flush_periodically())


@router.handle_operation(READ_USAGE)
async def list_usage(context: RequestContext, request: UsageQuery) -> Page[UsageView]:
    await context.app.get_singleton(UsageMeter).flush_usage()
    async with context.db.begin_snapshot() as session:
        return await repository.list_usage(session, context.caller.tenant_id, request)


@router.handle_operation(GET_TOKEN_BUDGET)
async def get_budget(context: RequestContext, request: Nothing) -> TokenBudgetView:
    await context.app.get_singleton(TokenLedger).flush_spending()
    return await repository.describe_budget(context.db, context.caller.tenant_id)


@router.handle_operation(SAVE_TOKEN_BUDGET)
async def save_budget(context: RequestContext, request: TokenBudgetLimits) -> TokenBudgetLimits:
    async with context.db.begin_transaction() as session:
        await repository.save_budget(session, context.caller.tenant_id, request)
    return request


@router.handle_operation(LIST_EXHAUSTED_BUDGETS)
async def list_exhausted_budgets(context: RequestContext, request: TenantIds) -> Page[ExhaustedBudgetView]:
    async with context.db.begin_snapshot() as session:
        return Page(items=await repository.list_exhausted_budgets(session, request.tenant_ids))
