import contextlib
import sys

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.agents import create_agent
from tests.support.api import create_base, get_success_json
from tests.support.identities import create_api_key, create_client, create_embed_app, create_user
from tests.support.waiting import wait_until_async

SEARCH_CALL = ("search_local_memory", {"query": "How many days of annual leave do employees get?"})


@contextlib.asynccontextmanager
async def connect_client(url, token, headers=None, **options):
    headers = {"Authorization": f"Bearer {token}", **(headers or {})}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


async def test_statistics_tool_serves_only_editors_of_bound_bases_and_is_audited(stack, admin, handbook):
    tool, editor = "get_knowledge_statistics", create_user(admin, "EDITOR")
    async with connect_client(f"{stack.url}/mcp?bases={handbook}", editor.token) as client:
        assert tool in {item.name for item in (await client.list_tools()).tools}
        await client.call_tool("search_local_memory", {"query": "orbital period of Neptune"})

        async def get_statistics():
            statistics = (await client.call_tool(tool, {"sourceId": handbook})).structured_content
            questions = {item["question"] for item in statistics["noEvidenceQuestions"]}
            return "orbital period of Neptune" in questions and statistics

        statistics = await wait_until_async(get_statistics, interval=0.5)
        assert statistics["files"]["ready"] >= 1
        for arguments in ({"sourceId": create_base(admin)}, {"sourceId": handbook, "days": 0}):
            assert (await client.call_tool(tool, arguments)).is_error
    audit_sql = "SELECT 1 FROM audit_event WHERE subject = %s AND action = 'hits.questions'"
    assert stack.run_sql("control", audit_sql, [editor.id])
    async with connect_client(f"{stack.url}/mcp", create_user(admin).token) as client:
        assert (await client.call_tool(tool, {"sourceId": handbook})).structured_content[
            "error"
        ] == "FORBIDDEN"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_mcp_client_calls_tools_over_http(stack, admin, handbook, mode):
    user = create_user(admin)
    get_success_json(user.post("/api/me/memories", json={"content": "My favourite drink is oolong tea."}))
    async with connect_client(f"{stack.url}/mcp?bases={handbook}", user.token, mode=mode) as client:
        assert "latest request comes first" in client.instructions and "conflicts" in client.instructions
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert names == {
            "search_local_memory",
            "read_local_source",
            "query_table",
            "recall_memory",
            "list_knowledge",
        }
        passage = (await client.call_tool(*SEARCH_CALL)).structured_content["passages"][0]
        assert "25 days" in passage["text"] and passage["name"] == "leave.md"
        page = await client.call_tool("read_local_source", {"sourceUri": passage["sourceUri"]})
        assert "31 March" in page.content[0].text
        assert (
            "oolong"
            in (await client.call_tool("recall_memory", {"query": "favourite drink"})).content[0].text
        )
        assert (await client.call_tool("search_local_memory", {})).is_error
        assert (await client.call_tool("save_memory", {"content": "x"})).is_error


async def test_mcp_client_calls_tools_over_stdio(stack, handbook):
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "citewell_cli", "mcp", "--bases", handbook],
        env={"CITEWELL_URL": stack.url, "CITEWELL_API_KEY": stack.api_key},
    )
    async with Client(command) as client:
        assert "25 days" in (await client.call_tool(*SEARCH_CALL)).structured_content["passages"][0]["text"]


async def test_embed_key_has_rights_of_user_in_header(stack, admin, handbook):
    app = create_embed_app(admin)
    key = create_api_key(admin, embedAppId=app["id"]).token
    code = create_agent(admin, [handbook], callers=[{"domain": app["id"], "subject": "42"}])
    for user, query, expects_evidence in (
        ("42", f"?agentCode={code}", True),
        ("43", f"?agentCode={code}", False),
        ("42", "", False),
    ):
        async with connect_client(f"{stack.url}/mcp{query}", key, {"X-Citewell-User": user}) as client:
            assert ("25 days" in (await client.call_tool(*SEARCH_CALL)).content[0].text) is expects_evidence


def test_mcp_rejects_anonymous_cross_origin_and_malformed_requests(stack, admin):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert create_client(stack.url).post("/mcp", json=ping).status_code == 401
    assert admin.post("/mcp", json=ping, headers={"Origin": "https://pages.example"}).status_code == 403
    request_headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    assert admin.post("/mcp", content="{", headers=request_headers).status_code == 400
