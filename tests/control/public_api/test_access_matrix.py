"""Calls every route of the OpenAPI document as five kinds of caller, none of whom owns the resources."""

import pytest

from tests.control.public_api.resources import CALLER_NAMES, CANARY, MATRIX_ROWS
from tests.support.identities import (
    create_client,
    create_embed_user,
    create_project,
    create_tenant,
    create_user,
)


@pytest.fixture(scope="module")
def callers(admin, resources):
    owner = resources.owner
    other_project = create_project(owner, {"workspaceId": resources.project["workspaceId"]})
    clients = (
        create_client(admin.base_url),
        create_tenant(admin),
        create_user(owner, "ADMIN", other_project),
        create_user(owner, "VIEWER", resources.project),
        # The same subject as the owner of the embed memories, in another application.
        create_embed_user(owner, subject=resources.embed_owner.id),
    )
    return dict(zip(CALLER_NAMES, clients, strict=True))


def test_access_matrix_has_one_row_per_route(openapi_document):
    routes = [
        f"{method.upper()} {path}"
        for path, methods in openapi_document["paths"].items()
        for method in methods
    ]
    assert set(routes) ^ set(map(str, MATRIX_ROWS)) == set(), "Update access_matrix.txt to match the API."
    assert len(routes) == len(MATRIX_ROWS)


@pytest.mark.parametrize("row", MATRIX_ROWS, ids=str)
def test_route_returns_expected_status_and_leaks_no_content(resources, callers, row):
    responses = {name: resources.send_request(client, row) for name, client in callers.items()}
    statuses = {name: response.status_code for name, response in responses.items()}
    assert statuses == row.expected_statuses, [
        response.text[:200]
        for name, response in responses.items()
        if statuses[name] != row.expected_statuses[name]
    ]
    assert [name for name, response in responses.items() if CANARY.lower() in response.text.lower()] in (
        [],
        ["viewer"],
    )


def test_owner_can_access_resources_that_return_404_to_others(resources):
    """Verify that each expected 404 is for an existing resource. This deletes the resources, so it runs last."""
    not_found_rows = [
        row
        for row in MATRIX_ROWS
        if row.expected_statuses["anonymous"] != 404
        and 404 in row.expected_statuses.values()
        and "absent" not in resources.get_path_parameters(row.path).values()
    ]
    not_found_rows.sort(key=lambda row: (row.is_destructive, -len(row.path) if row.is_destructive else 0))
    responses = {
        str(row): resources.send_request(resources.get_owner_client(row.path), row) for row in not_found_rows
    }
    failures = {
        row: response.text
        for row, response in responses.items()
        if response.status_code in (401, 403, 404) or response.is_server_error
    }
    assert failures == {}
