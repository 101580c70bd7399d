"""Invalid input never causes a server error. CITEWELL_FUZZ_EXAMPLES sets the number of requests per route."""

import json
import os
import random

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.control.public_api.resources import MATRIX_ROWS

MAX_EXAMPLES = int(os.environ.get("CITEWELL_FUZZ_EXAMPLES", "6"))
LOCAL_MODELS_PATH = "/api/models/local"
# These routes connect to the URL in this field, or to a default URL, so it is set to the test's mock server.
ADDRESS_FIELDS = {
    "/api/models/accounts": "baseUrl",
    "/api/models/catalog-sources": "url",
    "/api/resolvers": "url",
}


@pytest.fixture(scope="module")
def schema(openapi_document):
    return schemathesis.openapi.from_dict(openapi_document)


def get_authorized_client(resources, admin, row):
    """Return the resource owner, or the installation's administrator if the route rejects tenant administrators."""
    return (
        admin
        if row.expected_statuses["other tenant"] == row.expected_statuses["embed user"] == 403
        and not row.path.startswith("/api/embed/")
        else resources.get_owner_client(row.path)
    )


def insert_valid_values(case, resources, row, rng):
    """Replace most generated values with valid ones, since a random id only exercises the 404 path."""
    valid_parameters = list(resources.get_path_parameters(row.path).items())
    for name, value in valid_parameters[: -1 if row.is_destructive else None]:
        if rng.random() < 0.8:
            case.path_parameters[name] = value
    if isinstance(case.body, dict) and case.media_type == "application/json" and rng.random() < 0.6:
        case.body |= {
            name: value for name, value in resources.get_request_fields(row).items() if rng.random() < 0.8
        }


def override_outbound_urls(case, resources, row):
    if row.path.startswith(f"{LOCAL_MODELS_PATH}/"):
        case.path_parameters["id"] = "absent"
    # No other type of connector may be created, since it would connect to a generated address.
    if row.path.endswith("/connectors") and isinstance(case.body, dict):
        case.body["type"] = "directory"
    for prefix, field in ADDRESS_FIELDS.items():
        if row.path in (prefix, f"{prefix}/{{id}}") and isinstance(case.body, dict):
            case.body[field] = resources.ids["url"]


@pytest.mark.parametrize("row", MATRIX_ROWS, ids=str)
def test_route_rejects_nul_and_lone_surrogates(resources, admin, row):
    client, fields = get_authorized_client(resources, admin, row), resources.get_request_fields(row)
    for name in [name for name, value in fields.items() if isinstance(value, str) and name != "file"]:
        if row.method == "GET":
            responses = [resources.send_request(client, row, params=fields | {name: "a\0"})]
        else:
            responses = [
                resources.send_request(client, row, content=json.dumps(fields | {name: invalid_text}))
                for invalid_text in ("a\0", "a\ud800")
            ]
        assert all(response.status_code in (400, 422) for response in responses), [
            response.text for response in responses
        ]
    response = client.request(
        row.method,
        row.path.format_map(dict.fromkeys(resources.get_path_parameters(row.path), "a%00"))
        + "?a=%00%ED%A0%80",
        content=b"\0",
    )
    assert response.is_client_error, response.text


@pytest.mark.parametrize("path", ["/api/sign-in", "/api/users", "/ai/knowledge/search", "/api/me/memories"])
def test_oversized_body_is_rejected_with_or_without_content_length(resources, path):
    body = json.dumps({"query": "a" * 5 * 2**20}).encode()
    for content in (body, iter([body])):
        response = resources.owner.post(path, content=content)
        assert (response.status_code, response.json()["code"]) == (413, "TOO_LARGE")


@pytest.mark.parametrize("row", MATRIX_ROWS, ids=str)
def test_fuzzed_requests_cause_no_server_error(stack, resources, admin, openapi_document, schema, row):
    operation, rng = schema[row.path][row.method], random.Random(str(row))
    headers = {"Authorization": get_authorized_client(resources, admin, row).headers["authorization"]}
    strategies = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
    operation_schema = openapi_document["paths"][row.path][row.method.lower()]
    has_input = operation_schema["parameters"] or "requestBody" in operation_schema
    failures = []

    @settings(
        max_examples=MAX_EXAMPLES if has_input else 1,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(case=st.one_of(strategies))
    def send_case(case):
        insert_valid_values(case, resources, row, rng)
        override_outbound_urls(case, resources, row)
        response = case.call(base_url=stack.url, headers=headers, timeout=120, allow_redirects=False)
        if response.status_code >= 500:
            failures.append((case.path_parameters, case.query, case.body, response.text))
        if (row.method, row.path, response.status_code) == ("POST", LOCAL_MODELS_PATH, 201):
            admin.delete(f"{LOCAL_MODELS_PATH}/{response.json()['id']}")

    send_case()
    assert failures[:3] == []
