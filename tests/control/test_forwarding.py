"""Validation of forwarded responses, against a mock Knowledge service."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from citewell_common.http.context import RequestContext
from citewell_contracts.knowledge.bases import GET_SETTINGS, InBase
from citewell_contracts.problems import BadReply, NotFound
from citewell_control.forwarding import forward_request
from tests.support.services import build_caller, open_app_context

OWNERSHIP = {"tenantId": "tenant", "scope": "PROJECT", "workspaceId": "w", "projectId": "mine"}
SETTINGS_BODY = {"revision": "r", "settings": {"name": "Base"}, "ownership": OWNERSHIP, "awaitingRebuild": []}


@pytest.fixture(scope="module")
def environment(infra):
    return infra.create_environment("control")


async def forward_to_mock(environment, ownerships, body=SETTINGS_BODY, contract_version="1"):
    async def send_response(request):
        headers = {"citewell-contract": contract_version, "citewell-ownership": json.dumps(ownerships)}
        return web.json_response(body, headers=headers)

    mock_app = web.Application()
    mock_app.router.add_get("/{any:.*}", send_response)
    async with TestServer(mock_app) as server:
        peers = {"knowledge": str(server.make_url(""))}
        async with open_app_context("control", environment, peers=peers) as control:
            context = RequestContext(
                control,
                build_caller(workspace_id="w", project_id="mine"),
                operation=GET_SETTINGS,
                http_request=None,
            )
            return await forward_request(context, InBase(kb_code="base"))


async def test_forward_request_returns_response_within_scope(environment):
    assert json.loads((await forward_to_mock(environment, [OWNERSHIP])).body) == SETTINGS_BODY


async def test_forward_request_accepts_thousand_ownerships(environment):
    assert json.loads((await forward_to_mock(environment, [OWNERSHIP] * 1000)).body) == SETTINGS_BODY


@pytest.mark.parametrize("overrides", [{"tenantId": "other"}, {"projectId": "theirs"}])
async def test_forward_request_raises_not_found_outside_scope(environment, overrides):
    with pytest.raises(NotFound):
        await forward_to_mock(environment, [OWNERSHIP, OWNERSHIP | overrides])


@pytest.mark.parametrize(
    "fault",
    [
        {"ownerships": []},
        {"ownerships": [OWNERSHIP | {"projectId": None}]},
        {"ownerships": [OWNERSHIP], "body": {"revision": "r"}},
        {"ownerships": [OWNERSHIP], "contract_version": "0"},
    ],
)
async def test_forward_request_rejects_invalid_response(environment, fault):
    with pytest.raises(BadReply):
        await forward_to_mock(environment, **fault)
