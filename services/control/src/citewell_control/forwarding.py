"""Forwards public requests to the service that owns the operation, and validates its responses."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any

import aiohttp
from pydantic import TypeAdapter, ValidationError
from starlette.responses import Response

from citewell_common.context import CallerContext
from citewell_common.http.context import RequestContext
from citewell_common.http.streaming import StreamResponse, create_event_stream
from citewell_common.uploads import Upload
from citewell_contracts.access import Caller, Ownership, Role
from citewell_contracts.operations import (
    AnyOperation,
    Operation,
    RequestT,
    ResponseT,
    ServiceName,
    bind_to_service,
)
from citewell_contracts.problems import BadReply, NotFound, Unavailable
from citewell_contracts.signing import OWNERSHIP_HEADER
from citewell_contracts.wire import Wire

_OWNERSHIPS_ADAPTER = TypeAdapter(list[Ownership])
_DOWNLOAD_HEADERS = ("content-type", "content-length", "content-disposition", "etag")


async def forward_request(context: RequestContext, request: Wire) -> Response:
    """Handle the request's own operation by forwarding it."""
    return await forward_operation(context, context.operation, request, context.upload)


async def forward_operation(
    context: CallerContext, operation: AnyOperation, request: Wire, upload: Upload | None = None
) -> Response:
    """Send `request` to the owner of `operation`. Return its response after checking schema and ownership."""
    if operation.returns == "events":
        return create_event_stream(context.stream_responses(operation, request))
    if operation.returns == "bytes":
        return await _forward_download(context, operation, request)
    async with context.app.service_client.open_response(
        operation, request, context.caller, upload
    ) as response:
        body = await response.read()
    _check_ownership(context.caller, operation, response)
    operation.parse_response(body)
    return Response(body, response.status, media_type="application/json" if body else None)


async def query_services(
    context: CallerContext,
    service_names: list[ServiceName],
    operation: Operation[RequestT, ResponseT],
    request: RequestT,
    query_control: Callable[[], Awaitable[ResponseT]] | None = None,
) -> dict[ServiceName, ResponseT | None]:
    """Call `operation` in each service, or `query_control` for Control. An unreachable service maps to None."""

    async def query_service(service_name: ServiceName) -> ResponseT | None:
        try:
            if service_name is ServiceName.CONTROL and query_control:
                return await query_control()
            return await context.send_request(bind_to_service(service_name, operation), request)
        except (Unavailable, BadReply):
            return None

    return dict(zip(service_names, await asyncio.gather(*map(query_service, service_names)), strict=True))


async def _forward_download(context: CallerContext, operation: AnyOperation, request: Wire) -> Response:
    headers: dict[str, str] = {}

    async def iter_chunks() -> AsyncGenerator[bytes, Any]:
        async with context.app.service_client.open_response(operation, request, context.caller) as response:
            _check_ownership(context.caller, operation, response)
            headers.update(
                {name: response.headers[name] for name in _DOWNLOAD_HEADERS if name in response.headers}
            )
            yield b""
            async for chunk in response.content.iter_any():
                yield chunk

    chunks = iter_chunks()
    # The first, empty chunk arrives after the ownership is checked and `headers` is filled.
    await anext(chunks)
    return StreamResponse(chunks, None, headers)


def _check_ownership(caller: Caller, operation: AnyOperation, response: aiohttp.ClientResponse) -> None:
    """Authorize `caller` for the resources in `response` again, in case a query of their owner is wrong."""
    try:
        ownerships = _OWNERSHIPS_ADAPTER.validate_json(response.headers.get(OWNERSHIP_HEADER, "[]"))
    except ValidationError as error:
        raise BadReply(
            f"The {operation.owner} service returned an invalid {OWNERSHIP_HEADER} header."
        ) from error
    if not ownerships and "kbCode" in operation.path_fields:
        raise BadReply(f"The {operation.owner} service did not report the knowledge base's ownership.")
    scope = caller.get_access_scope(operation.access.role or Role.VIEWER)
    if not all(scope.contains_ownership(ownership) for ownership in ownerships):
        raise NotFound("The resource does not exist or is not accessible.")
