"""Dispatching by method and path."""

import httpx
import pytest
from starlette.responses import JSONResponse
from starlette.routing import Route

from citewell_common.http.dispatch import ServiceApplication
from citewell_common.http.middleware import RequestMiddleware


def create_route(method, path):
    async def describe_match(request):
        return JSONResponse([path, request.path_params])

    return Route(path, describe_match, methods=[method])


@pytest.fixture
async def client():
    app = ServiceApplication(openapi_url=None, redirect_slashes=False)
    app.router.routes += [create_route("POST", "/notes/search"), create_route("GET", "/notes/{id}")]
    app.add_middleware(RequestMiddleware, 10, {})
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://service") as client:
        yield client


@pytest.mark.parametrize(
    ("method", "path", "expected"),
    [
        ("POST", "/notes/search", ["/notes/search", {}]),
        ("GET", "/notes/search", ["/notes/{id}", {"id": "search"}]),
        ("GET", "/notes/%7Bid%7D", ["/notes/{id}", {"id": "{id}"}]),
    ],
)
async def test_dispatch_selects_route_by_method_and_path(client, method, path, expected):
    assert (await client.request(method, path)).json() == expected


@pytest.mark.parametrize(
    ("method", "path", "expected"),
    [("PUT", "/notes/search", (405, "METHOD_NOT_ALLOWED")), ("POST", "/notes/search/", (404, "NOT_FOUND"))],
)
async def test_dispatch_returns_problem_without_matching_route(client, method, path, expected):
    response = await client.request(method, path)
    assert (response.status_code, response.json()["code"]) == expected
