"""Testing a connection without storing a connector."""

from aiohttp import web

from tests.support.api import KB_PATH, create_base, get_success_json
from tests.support.provider import ScriptedProvider


def test_connection_test_sends_stored_credentials_only_to_their_source(admin):
    base_path = f"{KB_PATH}/{create_base(admin)}"
    with ScriptedProvider() as site, ScriptedProvider() as other_site:
        site.pages["/guide"] = lambda request: web.Response(text="<p>A guide.</p>", content_type="text/html")
        source = {"type": "website", "config": {"url": f"{site.url}/guide"}}
        connector = source | {"name": "Site", "credentials": {"token": "secret"}, "intervalSeconds": None}
        connector_id = get_success_json(admin.post(f"{base_path}/connectors", json=connector))["id"]

        def check_connection(**changes):
            body = source | {"connectorId": connector_id} | changes
            return get_success_json(admin.post(f"{base_path}/connector-tests", json=body))

        result = check_connection()
        assert (result["error"], len(result["names"])) == (None, 1)
        assert site.calls[-1].headers["authorization"] == "Bearer secret"

        assert check_connection(config={"url": f"{other_site.url}/guide"})["names"] == []
        assert other_site.calls and not any("authorization" in call.headers for call in other_site.calls)
    assert check_connection()["error"]["code"] == "SOURCE_UNAVAILABLE"
