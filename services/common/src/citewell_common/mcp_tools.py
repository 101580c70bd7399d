"""Runtime's tools as an MCP server, for `/mcp` and for `citewell mcp`. Import it only when needed."""

from importlib.metadata import version
from typing import Any

import orjson
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from pydantic import ValidationError

from citewell_common.mcp_statistics import (
    STATISTICS_TOOL,
    RequestSender,
    StatisticsArguments,
    get_statistics,
    has_editable_base,
)
from citewell_contracts.problems import InvalidRequest, Problem
from citewell_contracts.runtime.tools import CALL_TOOL, LIST_TOOLS, TOOL_RULES, ToolBinding, ToolCall
from citewell_contracts.wire import Nothing


def create_tool_server(send_request: RequestSender, binding: ToolBinding) -> Server[Any]:
    """Create the MCP server. Tool arguments cannot override `binding` or the credential of `send_request`."""

    async def list_tools(context: object, parameters: object) -> types.ListToolsResult:
        try:
            descriptions = (await send_request(LIST_TOOLS, Nothing())).items
            if await has_editable_base(send_request, binding):
                descriptions.append(STATISTICS_TOOL)
        except Problem as problem:
            raise MCPError(types.INTERNAL_ERROR, problem.detail) from None
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.input_schema,
                annotations=types.ToolAnnotations(read_only_hint=tool.read_only, open_world_hint=False),
            )
            for tool in descriptions
        ]
        return types.ListToolsResult(tools=tools)

    async def run_tool(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if name != STATISTICS_TOOL.name:
            request = ToolCall.model_construct(**vars(binding), name=name, arguments=arguments)
            return (await send_request(CALL_TOOL, request)).result
        try:
            return await get_statistics(send_request, binding, StatisticsArguments.model_validate(arguments))
        except ValidationError as error:
            field_error = error.errors()[0]
            raise InvalidRequest(f"{field_error['loc'][0]}: {field_error['msg']}") from None

    async def call_tool(context: object, parameters: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result, is_error = await run_tool(parameters.name, parameters.arguments or {}), False
        except Problem as problem:
            result, is_error = {"error": problem.code, "detail": problem.detail}, True
        content = types.TextContent(text=orjson.dumps(result).decode())
        return types.CallToolResult(content=[content], structured_content=result, is_error=is_error)

    return Server(
        "citewell",
        version=version("citewell"),
        instructions=TOOL_RULES,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        # No argument is sent as a header, so a tool call does not need the tool list first.
        get_tool_input_schema=lambda name: None,
    )
