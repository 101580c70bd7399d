"""Tests of the Azure adapter's URLs and request fields."""

import pytest

from tests.gateway.support import post_chat
from tests.support.api import get_success_json


@pytest.mark.parametrize(
    ("api_version", "expected_path"),
    [(None, "/openai/v1/chat/completions"), ("2024-10-21", "/openai/deployments/scripted/chat/completions")],
)
def test_azure_adapter_selects_path_by_api_version(admin, provider, api_version, expected_path):
    account = provider.add_account(admin, "azure", baseUrl=provider.url, apiVersion=api_version)
    instance_id = provider.register_instance(admin, account=account, maxOutputTokens=100)
    get_success_json(post_chat(admin, instance_id, max_tokens=500))
    [request] = provider.calls
    assert (request.path, request.query.get("api-version")) == (expected_path, api_version)
    assert request.headers["api-key"] == provider.api_key
    assert (request.body["max_completion_tokens"], "max_tokens" in request.body) == (100, False)
