"""Tests of the API reference at /docs."""

import json

from citewell_contracts.catalog import PUBLIC_OPERATIONS
from citewell_control.system.openapi import build_openapi_json
from citewell_control.system.route_errors import _SPECIFIC_CODES
from tests.support.chromium import launch_chromium


def test_routes_have_resource_tags_and_their_errors():
    paths = json.loads(build_openapi_json())["paths"]
    operation = paths["/ai/knowledge/kb/{kbCode}/files/{id}"]["patch"]
    assert operation["tags"] == ["Files"]
    assert set(operation["responses"]["default"]["description"].splitlines()) >= {
        "- **404** `FILE_NOT_FOUND`, `KNOWLEDGE_BASE_NOT_FOUND`",
        "- **409** `NAME_TAKEN`, `REVISION_CONFLICT`",
    }
    assert set(" ".join(_SPECIFIC_CODES).split()) <= PUBLIC_OPERATIONS.keys()


async def test_reference_page_shows_route_without_other_hosts(stack):
    urls, errors = [], []
    async with launch_chromium() as browser:
        page = await browser.new_page()
        page.on("request", lambda request: urls.append(request.url))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.set_default_timeout(60_000)
        await page.goto(f"{stack.url}/docs#/Webhooks/getWebhook")
        await page.get_by_text("WEBHOOK_NOT_FOUND").wait_for()
    assert errors == []
    assert all(url.startswith((stack.url, "data:")) for url in urls)
