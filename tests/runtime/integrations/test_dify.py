import json

from tests.support.api import create_base, get_success_json, upload_and_wait
from tests.support.identities import create_client

QUERY = "How many days of annual leave do employees get?"


def post_retrieval(client, base_code, query=QUERY, **fields):
    body = {
        "knowledge_id": base_code,
        "query": query,
        "retrieval_setting": {"top_k": 3, "score_threshold": 0.0},
    }
    return client.post("/dify/retrieval", json=body | fields)


def test_retrieval_returns_matching_records_or_empty_list(admin, handbook):
    record = get_success_json(post_retrieval(admin, handbook, metadata_condition=None))["records"][0]
    assert "25 days" in record["content"] and record["title"] == "leave.md"
    assert 0.5 <= record["score"] <= 1 and record["metadata"]["locator"]
    assert get_success_json(post_retrieval(admin, handbook, "Which planet has the largest volcano?")) == {
        "records": []
    }


def test_retrieval_passes_connection_test_and_uses_dify_error_codes(stack, admin):
    assert admin.post("/dify/retrieval").status_code == 200
    empty_request = {
        "knowledge_id": "",
        "query": "",
        "retrieval_setting": {"top_k": 1, "score_threshold": 0.0},
    }
    assert get_success_json(admin.post("/dify/retrieval", json=empty_request)) == {"records": []}
    assert admin.post("/dify/retrieval", json=empty_request | {"query": "leave"}).status_code == 422
    response = create_client(stack.url, "cw_wrong").post("/dify/retrieval")
    assert (response.status_code, response.json()["error_code"]) == (403, 1002)
    assert post_retrieval(admin, "no-such-base").json()["error_code"] == 2001


def test_retrieval_filters_by_metadata_condition(admin):
    base_code = create_base(admin)
    for year in (2024, 2026):
        text = f"Employees get {year - 2000} days of annual leave."
        upload_and_wait(admin, base_code, f"{year}.md", text, metadata=json.dumps({"year": year}))
    for value, expected_titles in ((2025, ["2026.md"]), (2030, [])):
        condition = {"conditions": [{"name": "year", "comparison_operator": "≥", "value": value}]}
        assert [
            record["title"]
            for record in get_success_json(post_retrieval(admin, base_code, metadata_condition=condition))[
                "records"
            ]
        ] == expected_titles
