"""Tests of table queries through the public API."""

import pytest

from tests.support.agents import call_tool
from tests.support.api import get_status_and_code, get_success_json
from tests.support.identities import create_grant, create_user
from tests.support.knowledge_base import KnowledgeBaseClient

LIMITS = {f"Depot {number:03}": 100 + number * 37 % 90 for number in range(1, 41)}
DEPOTS = "Depot,Code,Daily limit\n" + "".join(
    f"{name},00{limit},${limit}\n" for name, limit in LIMITS.items()
)
SUM_SQL = 'SELECT count(*), sum("Daily limit") FROM depots'


@pytest.fixture
def knowledge_base(stack, admin):
    return KnowledgeBaseClient(stack, admin)


def fetch_rows(knowledge_base, file, sql):
    return knowledge_base.request_json("POST", f"files/{file['id']}/table-queries", sql=sql)["rows"]


def test_queries_cover_the_live_enabled_rows(knowledge_base):
    file = knowledge_base.import_file("depots.csv", DEPOTS)
    path = f"files/{file['id']}"
    (table,) = knowledge_base.get_json(f"{path}/tables")["items"]
    assert (table["name"], table["rowCount"]) == ("depots", 40)
    assert [(column["name"], column["type"]) for column in table["columns"]] == [
        ("Depot", "VARCHAR"),
        ("Code", "VARCHAR"),
        ("Daily limit", "BIGINT"),
    ]
    assert fetch_rows(knowledge_base, file, SUM_SQL) == [[40, sum(LIMITS.values())]]
    response = knowledge_base.send_request("POST", f"{path}/table-queries", sql="DROP TABLE depots")
    assert get_status_and_code(response) == (422, "INVALID_QUERY")

    text = knowledge_base.get_json(f"{path}/text")
    edited_text = text["text"].replace("Daily limit: $137", "Daily limit: $1,137")
    knowledge_base.request_json("PUT", f"{path}/text", baseRevision=text["revision"], text=edited_text)
    knowledge_base.wait_for_file(file)
    assert fetch_rows(knowledge_base, file, SUM_SQL) == [[40, sum(LIMITS.values()) + 1000]]

    segment = knowledge_base.get_json(f"{path}/segments")["items"][1]
    knowledge_base.request_json("PATCH", f"{path}/segments/{segment['id']}", enabled=False)
    expected_rows = [[name] for name in LIMITS if name not in segment["text"]]
    assert fetch_rows(knowledge_base, file, "SELECT Depot FROM depots") == expected_rows
    assert len(expected_rows) < 40

    knowledge_base.request_json("PATCH", path, enabled=False)
    assert knowledge_base.send_request("POST", f"{path}/table-queries", sql=SUM_SQL).status_code == 404


def test_routes_and_tool_require_a_grant(stack, admin):
    knowledge_base, user = KnowledgeBaseClient(stack, admin, accessMode="FILE_GRANTS"), create_user(admin)
    file = knowledge_base.import_file("depots.csv", DEPOTS)
    url, uri = f"{knowledge_base.url}/files/{file['id']}", f"citewell://source/{file['id']}"
    sql = "SELECT max(\"Daily limit\") AS highest FROM depots WHERE Depot < 'Depot 003'"

    def list_statuses(client):
        tool_call = {"arguments": {"sourceUri": uri, "sql": sql}, "bases": [knowledge_base.code]}
        return [
            client.get(f"{url}/tables").status_code,
            client.post(f"{url}/table-queries", json={"sql": sql}).status_code,
            client.post("/ai/tools/query_table", json=tool_call).status_code,
        ]

    assert list_statuses(user) == [404] * 3
    create_grant(admin, knowledge_base.code, user, fileId=file["id"])
    assert (list_statuses(user), list_statuses(admin)) == ([200] * 3, [404] * 3)
    (table,) = call_tool(user, "query_table", {"sourceUri": uri}, bases=[knowledge_base.code])["tables"]
    assert table["columns"][0]["examples"] == ["Depot 001", "Depot 002", "Depot 003"]
    (passage,) = call_tool(user, "query_table", {"sourceUri": uri, "sql": sql}, bases=[knowledge_base.code])[
        "passages"
    ]
    assert passage["locator"] == {"rows": [2, 3]}
    assert passage["text"].split("\n") == [
        f"Query: {sql}",
        "Result:",
        "highest: 174",
        "Rows used: 2 of 40",
        "Depot: Depot 001 | Code: 00137 | Daily limit: $137",
        "Depot: Depot 002 | Code: 00174 | Daily limit: $174",
    ]
    assert (
        "Depot 001"
        in get_success_json(user.get("/ai/knowledge/source", params={"uri": passage["sourceUri"]}))["text"]
    )
