"""The context manager around every model request, which enforces budgets, records usage and translates errors."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from citewell_common.context import AppContext, CallerContext
from citewell_common.scheduling import release_slot
from citewell_contracts.gateway.local import LOCAL_PREFIX
from citewell_gateway.inference.batching import estimate_json_tokens
from citewell_gateway.local_models.lifecycle import LocalModel
from citewell_gateway.onnx.batching import QueueClosed
from citewell_gateway.providers.connection import RemoteModel
from citewell_gateway.usage.budgets import TokenLedger
from citewell_gateway.usage.meter import UsageCounters, UsageMeter


class LocalServerLocks(defaultdict[tuple[str, str], asyncio.Lock]):
    """One lock for each model id and tenant id."""

    def __init__(self, app: AppContext) -> None:
        super().__init__(asyncio.Lock)


@contextmanager
def translate_model_errors(model: RemoteModel | LocalModel) -> Iterator[None]:
    """Raise a lookup, type or value error as `ProviderReplyInvalid`, since it means a malformed response."""
    try:
        yield
    except (KeyError, IndexError, TypeError, AttributeError, ValueError, QueueClosed) as error:
        if isinstance(model, RemoteModel):
            reason = "returned a response that does not match its protocol"
            raise model.connection.build_invalid_reply_error(reason) from None
        if isinstance(error, QueueClosed):
            raise model.build_not_ready_error() from None
        raise


@asynccontextmanager
async def track_usage(
    context: CallerContext, model: RemoteModel | LocalModel, model_input: object
) -> AsyncIterator[UsageCounters]:
    """Yield the counters of one request, and record them on exit. An exception counts as a failure.

    A provider's model is charged to the caller's token budgets. `model_input` is the JSON value sent to it.
    """
    usage = UsageCounters(context.caller.began_at, calls=1, failures=1)
    async with AsyncExitStack() as exit_stack:
        if not model.id.startswith(LOCAL_PREFIX):
            ledger = context.app.get_singleton(TokenLedger)
            await exit_stack.enter_async_context(
                ledger.charge_request(context.caller, estimate_json_tokens(model_input), usage)
            )
        release_slot()  # Providers and local models have their own queues.
        if isinstance(model, RemoteModel) and model.id.startswith(LOCAL_PREFIX):
            # A local server's queue is shared and FIFO. With one request per tenant in it, tenants alternate.
            locks = context.app.get_singleton(LocalServerLocks)
            await exit_stack.enter_async_context(locks[model.id, context.caller.tenant_id])
        try:
            with translate_model_errors(model):
                yield usage
            usage.failures = 0
        except asyncio.CancelledError:
            # No failure of an in-process model: a search cancels a prefetched embedding that it does not need.
            usage.failures = int(isinstance(model, RemoteModel))
            raise
        finally:
            if isinstance(model, RemoteModel):
                usage.apply_prices(model.settings.input_price, model.settings.output_price)
            context.app.get_singleton(UsageMeter).record_usage(context.caller, model.id, usage)
