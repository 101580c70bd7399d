import pytest

from tests.support.api import get_success_json


@pytest.mark.parametrize(
    ("provider_name", "path", "page", "expected_tokens"),
    [
        (
            "vllm",
            "/v1/models",
            {"data": [{"id": "other", "max_model_len": 1}, {"id": "scripted", "max_model_len": 9000}]},
            9000,
        ),
        ("openrouter", "/v1/models", {"data": [{"id": "scripted", "context_length": 64_000}]}, 64_000),
        ("ollama", "/api/ps", {"models": [{"model": "scripted:latest", "context_length": 2048}]}, 2048),
        ("openai-compatible", "/v1/models", {"data": [{"id": "scripted"}]}, None),
        ("openai-compatible", "/v1/models", ["not", "a", "list of models"], None),
    ],
)
def test_probe_stores_context_window_that_server_reports(
    admin, provider, provider_name, path, page, expected_tokens
):
    provider.pages[path] = page
    instance_id = provider.register_instance(
        admin, "CHAT", account=provider.add_account(admin, provider_name)
    )
    instance_path = f"/api/models/instances/{instance_id}"
    assert get_success_json(admin.post(f"{instance_path}/probe"))["state"] == "PASSED"
    assert get_success_json(admin.get(instance_path))["probe"]["contextTokens"] == expected_tokens
