"""Wraps the MCP SDK's stateless transport in an ASGI response."""

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from citewell_common.context import CallerContext
from citewell_common.mcp_tools import create_tool_server
from citewell_contracts.control.audit import AuditOutcome
from citewell_contracts.operations import Operation, RequestT, ResponseT
from citewell_contracts.runtime.tools import ToolBinding
from citewell_control.audit.service import AuditRecorder, extract_identifiers

# The route has already checked the credential and the origin. The SDK's check would allow only localhost.
_SECURITY_SETTINGS = TransportSecuritySettings(enable_dns_rebinding_protection=False)


class McpResponse(Response):
    """Serves one request with a new MCP server, which is bound to that request's caller."""

    def __init__(self, context: CallerContext, binding: ToolBinding) -> None:
        super().__init__()
        self._context = context
        self._manager = StreamableHTTPSessionManager(
            create_tool_server(self._send_request, binding),
            json_response=True,
            stateless=True,
            security_settings=_SECURITY_SETTINGS,
        )

    async def _send_request(
        self, operation: Operation[RequestT, ResponseT], request: RequestT, /
    ) -> ResponseT:
        """Call `operation` with the access rule and the audit event of its own route."""
        context = self._context
        operation.access.check_caller(context.caller)
        response = await context.send_request(operation, request)
        if operation.audit:
            audit = AuditRecorder(context.caller, operation.audit, extract_identifiers(request))
            await audit.append_event(context.db, AuditOutcome.DONE)
        return response

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._manager.run():
            await self._manager.handle_request(scope, receive, send)
