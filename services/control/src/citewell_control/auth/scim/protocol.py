"""Serves a SCIM request with scim2-server, in one transaction."""

from contextlib import AsyncExitStack
from typing import Any

import orjson
from pydantic import ValidationError
from scim2_models import SCIMException
from scim2_server.handler import AsyncScimHandler
from scim2_server.requests import ScimRequest
from scim2_server.responses import ScimResponse
from scim2_server.service import ScimService
from starlette.responses import Response

from citewell_common.http.context import RequestContext
from citewell_common.http.decoding import to_invalid_request
from citewell_contracts.control.scim import SCIM_PATH
from citewell_control.auth.lockout import ensure_no_lockout
from citewell_control.auth.scim.schemas import PROVIDER
from citewell_control.auth.scim.storage import TenantStorage
from citewell_control.auth.settings import build_public_url


def _simplify_member_removals(body: dict[str, Any]) -> dict[str, Any]:
    """Identify each member to remove only by `value`. With a `display` name too, it would match no member."""
    operations = body.get("Operations")
    for operation in operations if isinstance(operations, list) else ():
        match operation:
            case {"op": "remove" | "Remove", "path": "members", "value": [*members]}:
                operation["value"] = [
                    {"value": member.get("value")} if isinstance(member, dict) else member
                    for member in members
                ]
    return body


class ScimServer:
    def __init__(self) -> None:
        self._service = ScimService(PROVIDER)

    async def serve_request(self, context: RequestContext, body: dict[str, Any]) -> Response:
        http_request = context.http_request
        request = ScimRequest(
            method=http_request.method,
            base_url=build_public_url(context.app, SCIM_PATH),
            path=http_request.scope["path"].removeprefix(SCIM_PATH),
            query=dict(http_request.query_params),
            headers=http_request.headers.items(),
            body=orjson.dumps(_simplify_member_removals(body)),
        )
        try:
            response = await self._handle_request(context, request)
        except SCIMException as error:
            response = self._service.error_response(error)
        except ValidationError as error:
            raise to_invalid_request(error) from None
        content = b"" if response.body is None else orjson.dumps(response.body)
        return Response(content, response.status, response.headers)

    async def _handle_request(self, context: RequestContext, request: ScimRequest) -> ScimResponse:
        async with AsyncExitStack() as exit_stack:
            if request.method in ("GET", "HEAD"):
                session = await exit_stack.enter_async_context(context.db.begin_snapshot())
            else:
                session = await exit_stack.enter_async_context(context.db.begin_transaction())
                # Its tenant lock also makes the read and the write of a PATCH atomic.
                await exit_stack.enter_async_context(ensure_no_lockout(session, context.caller.tenant_id))
            return await AsyncScimHandler(self._service, TenantStorage(context, session)).handle(request)
