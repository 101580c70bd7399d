"""Tests of creating, updating, disabling and probing model instances."""

import pytest

from tests.gateway.support import ACCOUNTS_PATH, INSTANCES_PATH, assert_error, post_chat, update_resource
from tests.support.api import get_success_json
from tests.support.provider import Fault


def test_chat_returns_distinct_codes_for_disabled_and_deleted_resources(admin, provider):
    account = provider.add_account(admin)
    instance_id = provider.register_instance(admin, account=account)
    path = f"{INSTANCES_PATH}/{instance_id}"
    provider.register_instance(admin, account=account)
    get_success_json(update_resource(admin, f"{ACCOUNTS_PATH}/{account['id']}", enabled=False))
    assert_error(post_chat(admin, instance_id), 409, "PROVIDER_ACCOUNT_DISABLED")
    assert get_success_json(admin.get(path))["enabled"]
    get_success_json(update_resource(admin, path, enabled=False))
    assert_error(response := post_chat(admin, instance_id), 409, "MODEL_INSTANCE_DISABLED")
    assert response.headers["x-should-retry"] == "false"
    get_success_json(admin.delete(path))
    assert_error(post_chat(admin, instance_id), 404, "MODEL_INSTANCE_NOT_FOUND")
    assert not provider.calls


def test_update_instance_checks_revision_and_keeps_omitted_fields(admin, provider):
    path = f"{INSTANCES_PATH}/{provider.register_instance(admin, maxRetries=1)}"
    original = get_success_json(admin.get(path))
    updated = get_success_json(admin.put(path, json={"revision": original["revision"], "name": "Renamed"}))
    assert updated == original | {"name": "Renamed", "revision": updated["revision"]}
    assert_error(admin.put(path, json=original), 409, "REVISION_CONFLICT")


def test_update_instance_rejects_vector_space_change(admin, provider):
    path = f"{INSTANCES_PATH}/{provider.register_instance(admin, 'EMBEDDING')}"
    changes = {"model": "other", "dimensions": 32, "queryPrefix": "q", "passagePrefix": "p", "type": "CHAT"}
    for name, value in (changes | {"accountId": provider.add_account(admin)["id"]}).items():
        assert_error(update_resource(admin, path, **{name: value}), 409, "SETTING_IS_FIXED")
    assert get_success_json(update_resource(admin, path, batchSize=3))["batchSize"] == 3
    assert_error(
        update_resource(admin, f"{INSTANCES_PATH}/local-embedding", name="Mine"), 409, "SETTING_IS_FIXED"
    )


def test_update_instance_resets_probe_when_account_or_model_changes(admin, provider):
    path = f"{INSTANCES_PATH}/{provider.register_instance(admin)}"
    other_account_id = provider.add_account(admin, "anthropic")["id"]
    for changes, expected_state in [
        ({"name": "Renamed", "maxRetries": 1}, "PASSED"),
        ({"model": "other"}, "NOT_RUN"),
        ({"accountId": other_account_id}, "NOT_RUN"),
    ]:
        get_success_json(admin.post(f"{path}/probe"))
        instance = get_success_json(update_resource(admin, path, **changes))
        assert changes.items() <= instance.items()
        assert instance["probe"]["state"] == expected_state
    assert instance["provider"] == "anthropic"


def test_create_instance_requires_type_that_provider_supports(admin, provider):
    request = {"name": "n", "accountId": provider.add_account(admin, "anthropic")["id"], "model": "m"}
    assert_error(admin.post(INSTANCES_PATH, json=request), 422, "INVALID_REQUEST")
    assert_error(admin.post(INSTANCES_PATH, json=request | {"type": "EMBEDDING"}), 422, "INVALID_REQUEST")


@pytest.mark.parametrize("model_type", ["CHAT", "EMBEDDING", "RERANK"])
def test_probe_instance_updates_only_probe_field(admin, provider, model_type):
    path = f"{INSTANCES_PATH}/{provider.register_instance(admin, model_type)}"
    original = get_success_json(admin.get(path))
    assert original["probe"]["state"] == "NOT_RUN"
    assert get_success_json(admin.post(f"{path}/probe"))["state"] == "PASSED"
    provider.fault = lambda request: Fault(401)
    failed_probe = get_success_json(admin.post(f"{path}/probe"))
    assert failed_probe["state"] == "FAILED" and "401" in failed_probe["detail"]
    assert get_success_json(admin.get(path)) == original | {"probe": failed_probe}
