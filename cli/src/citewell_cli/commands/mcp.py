"""`citewell mcp`: serves the tools over standard input and output."""

import asyncio

import click
from mcp.server.stdio import stdio_server

from citewell import AsyncClient
from citewell_common.mcp_tools import create_tool_server
from citewell_contracts.runtime.tools import ToolBinding


@click.command()
@click.option(
    "--bases", metavar="KB,KB", help="Search only these knowledge bases (default: all that you can read)."
)
@click.option(
    "--agent", metavar="CODE", help="Search this agent's knowledge bases. You must be allowed to call it."
)
@click.option("--conversation", metavar="ID", help="Also search this conversation's summaries.")
def run_command(bases: str | None, agent: str | None, conversation: str | None) -> int:
    binding = ToolBinding(
        bases=bases.split(",") if bases else None,
        agent_code=agent,
        conversation_id=conversation,
    )
    asyncio.run(_serve_tools(binding))
    return 0


async def _serve_tools(binding: ToolBinding) -> None:
    async with AsyncClient() as client, stdio_server() as (read_stream, write_stream):
        server = create_tool_server(client.call, binding)
        await server.run(read_stream, write_stream, server.create_initialization_options())
