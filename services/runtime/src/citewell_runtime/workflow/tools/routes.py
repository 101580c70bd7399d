"""HTTP handlers that let external agents list and call tools."""

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.runtime import tools as api
from citewell_contracts.wire import Nothing, Page
from citewell_runtime.workflow.tools import service

router = Router()


@router.handle_operation(api.LIST_TOOLS)
async def list_tools(context: RequestContext, request: Nothing) -> Page[api.ToolDescription]:
    return Page(items=service.load_external_tools().describe_tools())


@router.handle_operation(api.CALL_TOOL)
async def call_tool(context: RequestContext, request: api.ToolCall) -> api.ToolResult:
    return api.ToolResult(result=await service.call_tool(context, request))
