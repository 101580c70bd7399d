"""Runtime's resolution of candidates against a scripted resolver."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest

from citewell.bizindex import BizIndex, Reference
from tests.support.api import get_success_json
from tests.support.identities import create_embed_app, create_project, create_user
from tests.support.waiting import wait_until


def build_ok_result(reference, **record):
    fields = {"version": reference["version"], "title": "Live", "text": f"Live {reference['resourceId']}"}
    return {**reference, "verdict": "OK", "record": fields | record}


class ScriptedResolverHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        references = json.loads(self.rfile.read(int(self.headers["content-length"])))["references"]
        token = self.headers["authorization"].removeprefix("Bearer ")
        self.server.requests.append((jwt.decode(token, options={"verify_signature": False}), references))
        response = self.server.script(references)
        status, body = (
            response if isinstance(response, tuple) else (200, json.dumps({"results": response}).encode())
        )
        self.send_response(status)
        self.send_header("location", "/elsewhere")
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def resolver_server(stack, admin):
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedResolverHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project, server.requests, server.app = create_project(admin), [], create_embed_app(admin)
        url = f"http://127.0.0.1:{server.server_port}/resolve"
        resolver = {"key": "r", "url": url, "timeoutSeconds": 3, "identityDomain": server.app["id"]}
        get_success_json(admin.post("/api/resolvers", json=resolver | project))
        server.path = (
            "/api/business-indexes/"
            + get_success_json(admin.post("/api/business-indexes", json={"name": "I", **project}))["id"]
        )
        key = get_success_json(admin.post(f"{server.path}/sync-keys", json={"sourceSystem": "shop"}))
        BizIndex(stack.url, key["id"], key["secret"]).upsert(
            Reference(
                resource_type="order",
                resource_id=f"SO-{number}",
                version=5,
                resolver_key="r",
                index_text=f"Delayed order SO-{number} indexmarker",
                metadata={"even": number % 2 == 0},
            )
            for number in range(100, 150)
        )
        wait_until(lambda: not get_success_json(admin.get(server.path))["vectorsPending"])
        yield server
        server.shutdown()


def search_index(client, resolver_server, script, **options):
    resolver_server.script, resolver_server.requests = script, []
    response = client.post(f"{resolver_server.path}/search", json={"query": "delayed order", **options})
    assert "indexmarker" not in response.text
    return response


@pytest.mark.parametrize("verdict", ["DENIED", "GONE", "UNKNOWN"])
def test_withheld_record_is_absent_from_response(admin, resolver_server, verdict):
    response = search_index(
        admin,
        resolver_server,
        lambda references: [build_ok_result(reference) | {"verdict": verdict} for reference in references],
    )
    assert get_success_json(response) == {"items": [], "partial": False}


def test_denied_candidates_are_replaced_by_further_candidates(admin, resolver_server):
    def allow_only_in_last_round(references):
        return [build_ok_result(references[-1], version=6)] if len(resolver_server.requests) == 3 else []

    [record] = get_success_json(search_index(admin, resolver_server, allow_only_in_last_round))["items"]
    assert [len(references) for _, references in resolver_server.requests] == [20, 20, 10]
    assert (record["version"], record["newerThanIndex"]) == (6, True)


def test_metadata_filters_candidates(admin, resolver_server):
    result = get_success_json(
        search_index(
            admin,
            resolver_server,
            lambda references: list(map(build_ok_result, references)),
            metadata={"even": True},
            topK=20,
        )
    )
    assert [int(record["resourceId"][3:]) % 2 for record in result["items"]] == [0] * 20


@pytest.mark.parametrize(
    "script",
    [
        lambda _: (500, b"down"),
        lambda _: (307, b""),
        lambda _: (200, b"<html>"),
        lambda _: (200, b'{"results": []}' + b" " * 2**20),
        lambda _: time.sleep(3.5) or [],
        lambda references: [build_ok_result(references[0] | {"resourceId": "another"})],
        lambda references: [build_ok_result(references[0], version=4)],
        lambda references: [build_ok_result(references[0]) | {"record": None}],
        lambda references: [build_ok_result(references[0]), references[0] | {"verdict": "DENIED"}],
    ],
)
def test_resolver_failure_returns_503(admin, resolver_server, script):
    response = search_index(admin, resolver_server, script)
    assert (response.status_code, response.json()["code"], len(resolver_server.requests)) == (
        503,
        "RESOLVER_UNAVAILABLE",
        1,
    )
    assert "SO-1" not in response.text


def test_resolver_receives_mapped_identity(admin, resolver_server):
    user = create_user(admin)
    search_index(user, resolver_server, lambda _: [])
    assert [resolver_server.requests[0][0][claim] for claim in ("domain", "sub")] == ["platform", user.id]
    get_success_json(
        admin.post(
            "/api/user-mappings",
            json={"userId": user.id, "domain": resolver_server.app["id"], "subject": "42"},
        )
    )
    search_index(user, resolver_server, lambda _: [])
    assert [resolver_server.requests[0][0][claim] for claim in ("domain", "sub")] == [
        resolver_server.app["id"],
        "42",
    ]
