"""Sends a retention operation to the other services."""

import asyncio
from collections.abc import Iterable

from citewell_common.context import AppContext
from citewell_contracts.access import Caller
from citewell_contracts.operations import Operation, RequestT, ServiceName, bind_to_service
from citewell_contracts.wire import Nothing

# In erasure order. Runtime is first, since Knowledge's summaries are derived from its conversations.
PEER_SERVICES = (ServiceName.RUNTIME, ServiceName.GATEWAY, ServiceName.KNOWLEDGE)


async def broadcast_request(
    app: AppContext,
    tenant_id: str,
    operation: Operation[RequestT, Nothing],
    request: RequestT,
    service_names: Iterable[ServiceName] = PEER_SERVICES,
) -> None:
    """Send `request` to all of `service_names` concurrently. Raise the first error only after all have ended."""
    calls = (
        app.service_client.send_request(
            bind_to_service(service_name, operation), request, Caller.create_system_caller(tenant_id)
        )
        for service_name in service_names
    )
    for result in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
