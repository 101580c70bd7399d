"""Tests of the built-in templates and of syncing catalog sources."""

import pytest
from aiohttp import web

from tests.gateway.support import INSTANCES_PATH, post_chat
from tests.support.api import generate_name, get_success_json
from tests.support.waiting import wait_until

SOURCES_PATH, TEMPLATES_PATH = "/api/models/catalog-sources", "/api/models/templates"


class SourceClient:
    """Creates a catalog source and sends requests about it."""

    def __init__(self, admin, **fields):
        self._admin = admin
        self.id = get_success_json(admin.post(SOURCES_PATH, json=fields))["id"]

    def run_sync(self, **options):
        """Request a sync, and return the source once the sync has finished."""

        def get_synced_source():
            source = get_success_json(self._admin.get(f"{SOURCES_PATH}/{self.id}"))
            assert source["state"] != "RUNNING"
            return source

        get_success_json(self._admin.post(f"{SOURCES_PATH}/{self.id}/sync", json=options))
        return wait_until(get_synced_source)

    def get_templates(self, **query):
        """Return the source's templates, keyed by model name."""
        items = get_success_json(self._admin.get(TEMPLATES_PATH, params={"limit": 1000} | query))["items"]
        return {item["model"]: item for item in items if item["sourceId"] == self.id}


def build_entries(*numbers, price="0.000002"):
    return [
        {"id": f"lab/model-{number}", "pricing": {"prompt": price, "completion": "-1"}} for number in numbers
    ]


@pytest.fixture
def openrouter_source(admin, provider):
    provider.pages["/1"] = {"data": build_entries(1, 2), "total_count": 4, "links": {"next": "/2"}}
    provider.pages["/2"] = {"data": build_entries(3, 4), "total_count": 4, "links": {"next": None}}
    source = SourceClient(admin, kind="openrouter", url=f"{provider.url}/1")
    assert not provider.calls
    assert source.run_sync()["state"] == "PUBLISHED"
    assert len(source.get_templates()) == 4
    return source


def test_built_in_templates_are_usable_without_sync(admin, provider):
    local_page = get_success_json(admin.get(TEMPLATES_PATH, params={"provider": "local", "query": "GRANITE"}))
    assert local_page["items"][0]["id"] == "local-embedding"
    [template] = get_success_json(admin.get(TEMPLATES_PATH, params={"provider": "ollama"}))["items"]
    request = {
        "name": generate_name(),
        "accountId": provider.add_account(admin)["id"],
        "templateId": template["id"],
    }
    instance = get_success_json(admin.post(INSTANCES_PATH, json=request | {"maxInputTokens": 100}))
    assert (instance["model"], instance["type"]) == ("nomic-embed-text", "EMBEDDING")
    assert (instance["queryPrefix"], instance["maxInputTokens"]) == ("search_query: ", 100)


def test_failed_sync_leaves_templates_unchanged(provider, openrouter_source):
    original_templates = openrouter_source.get_templates()
    other_origin = provider.url.replace("http:", "https:")
    for second_page, expected_detail in [
        (lambda request: web.Response(status=403), "403"),
        (lambda request: web.Response(text='{"data": [{"id": "lab/mo'), "is truncated"),
        ({"data": build_entries(3)}, "reports 4 models, but 3"),
        ({"data": build_entries(2, 3)}, "reports 4 models, but 3"),
        ({"data": build_entries(3, 4), "links": {"next": "/1"}}, "has a cycle"),
        ({"data": build_entries(3, 4), "links": {"next": other_origin}}, "another server"),
        ({"data": build_entries(3, 4, price="free")}, "cannot be parsed"),
        (["something else"], "expected format"),
    ]:
        provider.pages["/2"] = second_page
        source = openrouter_source.run_sync()
        assert source["state"] == "FAILED" and expected_detail in source["detail"], source
        assert openrouter_source.get_templates() == original_templates


def test_sync_does_not_change_existing_instance(admin, provider, openrouter_source):
    template = openrouter_source.get_templates()["lab/model-1"]
    instance_id = provider.register_instance(admin, model=None, templateId=template["id"])
    original_instance = get_success_json(admin.get(f"{INSTANCES_PATH}/{instance_id}"))
    assert (original_instance["inputPrice"], original_instance["outputPrice"]) == (2, None)

    provider.pages["/1"] = {"data": build_entries(2)}
    assert "allowShrink" in openrouter_source.run_sync()["detail"]
    assert openrouter_source.run_sync(allowShrink=True)["state"] == "PUBLISHED"
    assert list(openrouter_source.get_templates()) == ["lab/model-2"]
    assert openrouter_source.get_templates(includeRetired=True)["lab/model-1"] == template | {
        "state": "RETIRED"
    }
    get_success_json(admin.delete(f"{SOURCES_PATH}/{openrouter_source.id}"))

    assert get_success_json(admin.get(f"{INSTANCES_PATH}/{instance_id}")) == original_instance
    get_success_json(post_chat(admin, instance_id))
    assert provider.calls[-1].body["model"] == "lab/model-1"


def test_sync_parses_models_dev_format(admin, provider):
    models = [
        {"id": "gpt-x", "cost": {"input": 1, "output": 4}, "limit": {"context": 9000, "output": 500}},
        {"id": "text-embedding-x", "limit": {"context": 8191, "output": 1536}, "status": "deprecated"},
        {"id": "painter", "modalities": {"output": ["image"]}},
    ]
    catalog = {"models": {model["id"]: model for model in models}}
    provider.pages["/api.json"] = {"openai": catalog, "unknown-vendor": catalog}
    source = SourceClient(admin, kind="models.dev", url=f"{provider.url}/api.json")
    assert source.run_sync()["detail"].startswith("2 models published")
    chat_model, embedder = (source.get_templates()[name] for name in ("gpt-x", "text-embedding-x"))
    assert (chat_model["defaults"]["outputPrice"], chat_model["defaults"]["maxOutputTokens"]) == (4, 500)
    assert (embedder["type"], embedder["state"]) == ("EMBEDDING", "DEPRECATED")
    assert (embedder["defaults"]["maxInputTokens"], embedder["defaults"]["maxOutputTokens"]) == (8191, None)


def test_sync_reads_all_pages_of_account_model_list(admin, provider):
    pages = {None: {"data": [{"id": "a"}], "has_more": True, "last_id": "a"}, "a": {"data": [{"id": "b"}]}}
    provider.pages["/v1/models"] = lambda request: web.json_response(pages[request.query.get("after_id")])
    source = SourceClient(admin, kind="account", accountId=provider.add_account(admin, "anthropic")["id"])
    assert source.run_sync()["state"] == "PUBLISHED"
    assert source.get_templates().keys() == {"a", "b"}
    assert {request.headers["x-api-key"] for request in provider.calls} == {provider.api_key}
