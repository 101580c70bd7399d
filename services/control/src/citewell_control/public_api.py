"""The authentication, placement validation and auditing that apply to all public operations."""

from collections.abc import AsyncGenerator
from typing import Any

from citewell_common.http.context import RequestContext
from citewell_common.http.endpoint import PublicApi
from citewell_common.http.router import Handler
from citewell_common.http.streaming import create_event_stream
from citewell_contracts.access import Placement
from citewell_contracts.catalog import PUBLIC_OPERATIONS
from citewell_contracts.control.sync import SYNC_BATCH, SYNC_MANIFEST
from citewell_contracts.operations import AnyOperation
from citewell_contracts.wire import Wire
from citewell_control.audit.middleware import run_audited_handler
from citewell_control.auth.authentication import authenticate_caller
from citewell_control.auth.scopes import resolve_placement
from citewell_control.forwarding import forward_request
from citewell_control.proxy.sync.authentication import verify_sync_token


def wrap_handler(operation: AnyOperation, local_handler: Handler[Any, Any] | None) -> Handler[Any, Any]:
    """Return the public handler of `operation`. Without a `local_handler`, it forwards the request."""
    handler: Handler[Any, Any] = local_handler or forward_request
    if not operation.audit and not issubclass(operation.request, Placement):
        return handler

    async def handle_with_placement(context: RequestContext, request: Wire) -> Any:
        if isinstance(request, Placement):
            request = await resolve_placement(context, request)
        result = handler(context, request)
        return create_event_stream(result) if isinstance(result, AsyncGenerator) else await result

    async def handle_with_audit(context: RequestContext, request: Wire) -> Any:
        return await run_audited_handler(handle_with_placement, context, request)

    return handle_with_audit if operation.audit else handle_with_placement


PUBLIC_API = PublicApi(
    operations=PUBLIC_OPERATIONS.values(),
    authenticate_caller=authenticate_caller,
    wrap_handler=wrap_handler,
    credential_checks={SYNC_BATCH: verify_sync_token, SYNC_MANIFEST: verify_sync_token},
)
