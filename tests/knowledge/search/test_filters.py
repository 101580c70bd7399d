import json

import pytest

from tests.support.agents import AGENTS_PATH, call_tool, create_agent
from tests.support.api import KB_PATH, create_base, get_success_json, upload_and_wait
from tests.support.identities import create_embed_user
from tests.support.searching import get_file_names, post_search

HOSTILE_TEXT = "%(x)s'); -- \\\""
METADATA_BY_NAME = {
    "HR/a.md": {"year": 2024, "tags": ["hr", "legal"], "signed": "2026-03-01", "team": "Sales"},
    "HR/old/b.md": {"year": 2026, "tags": ["hr"], "signed": "2026-03-01T23:30:00-02:00", "draft": False},
    "HRX/c.md": {"year": "2025", "tags": "it", "signed": "2026-03-01T15:00", "team": ""},
    "d_.md": {"year": "soon", "tags": [], "signed": "2023-02-30", HOSTILE_TEXT: HOSTILE_TEXT},
    "e.md": {},
}


@pytest.fixture(scope="module")
def labeled_base(admin):
    code = create_base(admin)
    file_ids = {
        name: upload_and_wait(admin, code, name, f"Kettle prices, {name}", metadata=json.dumps(metadata))[
            "id"
        ]
        for name, metadata in METADATA_BY_NAME.items()
    }
    return code, file_ids


def to_initials(file_names):
    return "".join(sorted(name.rpartition("/")[2][0] for name in file_names))


def search_initials(client, code, search_filter):
    response = post_search(client, code, "kettle prices", minRelevance=0, filter=search_filter)
    return to_initials(get_file_names(get_success_json(response)))


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({}, "abcde"),
        ({"year": 2026}, "b"),
        ({"year": "2026"}, ""),
        ({"draft": False}, "b"),
        ({"year": {"ne": 2026}}, "acde"),
        ({"year": {"gte": 2025}}, "bc"),
        ({"year": {"gt": 999, "lt": 2025.5}}, "ac"),
        ({"year": {"lte": 2024}}, "a"),
        ({"year": {"in": [2024, "soon"]}}, "ad"),
        ({"year": {"in": []}}, ""),
        ({"tags": "hr"}, "ab"),
        ({"tags": ["legal", "hr"]}, "a"),
        ({"tags": {"in": ["legal", "it"]}}, "ac"),
        ({"tags": {"ne": "hr"}}, "cde"),
        ({"tags": {"gte": "i"}}, "ac"),
        ({"tags": {"exists": True}, "team": {"exists": False}}, "bd"),
        ({"signed": {"gte": "2026-03-01", "lte": "2026-03-01"}}, "ac"),
        ({"signed": {"gt": "2026-03-01"}}, "b"),
        ({"signed": {"gt": "2024-01-01", "lt": "2026-03-01T16:00:00+01:00"}}, "a"),
        ({"signed": {"gte": "2026-03"}}, "abc"),
        ({HOSTILE_TEXT: HOSTILE_TEXT}, "d"),
        ({HOSTILE_TEXT: {"gte": HOSTILE_TEXT}}, "d"),
    ],
)
def test_search_applies_metadata_operators(admin, labeled_base, metadata, expected):
    assert search_initials(admin, labeled_base[0], {"metadata": metadata}) == expected


def test_search_combines_folder_file_ids_and_metadata(admin, labeled_base):
    code, file_ids = labeled_base
    for folder, expected in (("HR", "ab"), ("/HR/old/", "b"), ("", "abcde"), ("H%", ""), ("e.md", "")):
        assert search_initials(admin, code, {"folder": folder}) == expected
    selected_ids = [file_ids["HR/a.md"], file_ids["e.md"]]
    assert search_initials(admin, code, {"folder": "HR", "fileIds": selected_ids}) == "a"
    assert search_initials(admin, code, {"folder": "HR", "metadata": {"year": {"gt": 2024}}}) == "b"
    assert search_initials(admin, code, {"fileIds": []}) == ""


@pytest.mark.parametrize(
    "condition", [{}, {"eq": None}, {"like": "a"}, {"in": "hr"}, {"gt": [1]}, {"eq": {"a": 1}}, None]
)
def test_search_rejects_invalid_condition(admin, labeled_base, condition):
    response = post_search(admin, labeled_base[0], "kettle", filter={"metadata": {"year": condition}})
    assert response.status_code == 422
    assert "filter.metadata.year" in response.json()["detail"]


def test_file_metadata_keeps_lists_within_limits(admin, labeled_base):
    path = f"{KB_PATH}/{labeled_base[0]}/files/{labeled_base[1]['HR/a.md']}"
    assert get_success_json(admin.get(path))["metadata"]["tags"] == ["hr", "legal"]
    for value in ([0] * 101, ["a" * 600] * 2, [["nested"]], [2**63]):
        assert admin.patch(path, json={"metadata": {"tags": value}}).status_code == 422


def retrieve_dify_initials(client, code, *conditions, logical_operator="and"):
    fields = ("name", "comparison_operator", "value")
    body = {
        "knowledge_id": code,
        "query": "kettle prices",
        "retrieval_setting": {"top_k": 10, "score_threshold": 0.01},
        "metadata_condition": {
            "logical_operator": logical_operator,
            "conditions": [dict(zip(fields, condition, strict=True)) for condition in conditions],
        },
    }
    records = get_success_json(client.post("/dify/retrieval", json=body))["records"]
    return to_initials(record["title"] for record in records)


@pytest.mark.parametrize(
    ("name", "comparison", "value", "expected"),
    [
        ("team", "contains", "ale", "a"),
        ("team", "not contains", "ale", "bcde"),
        ("document_name", "start with", "HR/", "ab"),
        ("document_name", "end with", "_.md", "d"),
        ("year", "is", "2026", "b"),
        ("draft", "is", "false", "b"),
        ("tags", "is not", "hr", "cde"),
        ("tags", "in", ["legal", "it"], "ac"),
        (["team", "year"], "not in", "Sales, soon", "bce"),
        ("team", "empty", None, "bcde"),
        ("tags", "not empty", None, "abc"),
        ("year", "=", "2026.0", "b"),
        ("year", "=", "soon", "d"),
        ("year", "≠", 2025, "abde"),
        ("year", ">", "999", "abc"),
        ("year", "<", "soon", ""),
        ("year", "≥", 2025, "bc"),
        ("year", "≤", 2024.5, "a"),
        ("signed", "before", "2026-03-01T12:00:00Z", "ad"),
        ("signed", "after", 1700000000, "abc"),
        ("signed", "after", "tomorrow", ""),
    ],
)
def test_dify_applies_comparison_operators(admin, labeled_base, name, comparison, value, expected):
    assert retrieve_dify_initials(admin, labeled_base[0], (name, comparison, value)) == expected


def test_dify_applies_logical_operators(admin, labeled_base):
    conditions = [("tags", "is", "hr"), ("year", "≥", 2025)]
    assert retrieve_dify_initials(admin, labeled_base[0], *conditions) == "b"
    assert retrieve_dify_initials(admin, labeled_base[0], *conditions, logical_operator="or") == "abc"


def test_agent_filters_limit_every_tool(admin, labeled_base):
    code, file_ids = labeled_base
    filters = [{"folder": "HR/old"}, {"metadata": {"tags": {"in": ["it"]}}}]
    visitor = create_embed_user(admin)
    workflow = [*({"type": "retrieve", "filter": item} for item in filters), {"type": "answer"}]
    agent = create_agent(admin, [code], workflow=workflow, callers=[{"domain": visitor.domain}])
    stored_node = get_success_json(admin.get(f"{AGENTS_PATH}/{agent}"))["definition"]["workflow"][1]
    assert stored_node["filter"]["metadata"] == filters[1]["metadata"]

    def search_as_visitor(**arguments):
        result = call_tool(
            visitor, "search_local_memory", {"query": "kettle prices", **arguments}, agentCode=agent
        )
        return to_initials(passage["name"] for passage in result["passages"])

    assert search_as_visitor() == "bc"
    assert search_as_visitor(filter={"folder": "HR"}) == "b"
    for tool in ("read_local_source", "query_table"):
        for name, expected_status in (("HRX/c.md", 200), ("HR/a.md", 404)):
            body = {"agentCode": agent, "arguments": {"sourceUri": f"citewell://source/{file_ids[name]}"}}
            assert visitor.post(f"/ai/tools/{tool}", json=body).status_code == expected_status


def test_host_filter_limits_tools_over_rest_and_mcp(admin, labeled_base):
    code, host_filter = labeled_base[0], {"metadata": {"year": {"gte": 2025}}}
    listing = call_tool(admin, "list_knowledge", {"sourceId": code}, bases=[code], filter=host_filter)
    assert to_initials(document["name"] for document in listing["documents"]) == "bc"
    arguments = {"query": "kettle prices", "filter": {"folder": "HR"}}
    response = admin.post(
        "/mcp",
        params={"bases": code, "filter": json.dumps(host_filter)},
        headers={"Accept": "application/json, text/event-stream"},
        json={
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": "search_local_memory", "arguments": arguments},
        },
    )
    passages = get_success_json(response)["result"]["structuredContent"]["passages"]
    assert to_initials(passage["name"] for passage in passages) == "b"
