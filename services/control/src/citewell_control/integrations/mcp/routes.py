"""The MCP route."""

import asyncio
import logging
from collections.abc import Callable

from starlette.responses import Response

from citewell_common.context import CallerContext
from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.control.integrations import MCP
from citewell_contracts.runtime.tools import ToolBinding
from citewell_control.auth.csrf import reject_foreign_origin

router = Router()
# The MCP SDK logs the start and end of every request, and the body of any request that it cannot parse.
logging.getLogger("mcp").setLevel(logging.CRITICAL)


def _import_response_class() -> Callable[[CallerContext, ToolBinding], Response]:
    from citewell_control.integrations.mcp.transport import McpResponse

    return McpResponse


@router.handle_operation(MCP)
async def serve_mcp(context: RequestContext, binding: ToolBinding) -> Response:
    reject_foreign_origin(context)
    # Importing the MCP SDK takes about a second, which must block neither start-up nor the event loop.
    response_class = await asyncio.to_thread(_import_response_class)
    return response_class(context, binding)
