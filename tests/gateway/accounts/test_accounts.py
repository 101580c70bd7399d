"""Tests of provider accounts and the handling of their API keys."""

import json

from tests.gateway.support import ACCOUNTS_PATH, INSTANCES_PATH, assert_error, post_chat, update_resource
from tests.support.api import get_success_json
from tests.support.provider import Fault, ScriptedProvider


def test_update_account_keeps_key_when_mask_is_sent_back(admin, provider):
    account = provider.add_account(admin, apiKey=f" {provider.api_key}\n")
    path = f"{ACCOUNTS_PATH}/{account['id']}"
    updated_account = get_success_json(update_resource(admin, path, name="Renamed"))
    assert (updated_account["name"], updated_account["apiKey"]) == ("Renamed", "********")
    get_success_json(post_chat(admin, provider.register_instance(admin, account=account)))
    assert provider.calls[0].headers["authorization"] == f"Bearer {provider.api_key}"
    assert_error(admin.put(path, json=account), 409, "REVISION_CONFLICT")


def test_update_account_keeps_omitted_fields(admin, provider):
    account = provider.add_account(admin, apiVersion="2024-10-21", enabled=False)
    request = {"revision": account["revision"], "name": "Renamed", "provider": account["provider"]}
    updated_account = get_success_json(admin.put(f"{ACCOUNTS_PATH}/{account['id']}", json=request))
    assert updated_account == account | {"name": "Renamed", "revision": "2"}


def test_update_account_requires_key_for_new_origin(admin, provider):
    account = provider.add_account(admin)
    path, instance_id = f"{ACCOUNTS_PATH}/{account['id']}", provider.register_instance(admin, account=account)
    get_success_json(update_resource(admin, path, baseUrl=f"{provider.url}/another/path"))
    with ScriptedProvider() as other_provider:
        assert_error(update_resource(admin, path, baseUrl=other_provider.url), 422, "CREDENTIAL_REQUIRED")
        request_without_key = get_success_json(admin.get(path)) | {"baseUrl": other_provider.url}
        del request_without_key["apiKey"]
        assert_error(admin.put(path, json=request_without_key), 422, "CREDENTIAL_REQUIRED")
        response = update_resource(admin, path, baseUrl=other_provider.url, apiKey=None)
        assert get_success_json(response)["apiKey"] is None
        get_success_json(post_chat(admin, instance_id))
        assert "authorization" not in other_provider.calls[0].headers


def test_api_key_is_absent_from_responses_logs_and_tables(stack, admin, provider):
    provider.fault = lambda request: Fault(403, f"{provider.api_key} is blocked")
    account = provider.add_account(admin)
    instance_id = provider.register_instance(admin, account=account)
    invalid_key_response = admin.post(
        ACCOUNTS_PATH, json={"name": "n", "provider": "openai", "apiKey": provider.api_key + "é"}
    )
    assert invalid_key_response.status_code == 422
    responses = [
        invalid_key_response,
        post_chat(admin, instance_id),
        admin.post(f"{INSTANCES_PATH}/{instance_id}/probe"),
        admin.get(ACCOUNTS_PATH),
    ]
    assert "is blocked" in responses[2].text
    outputs = [json.dumps(account), *(response.text for response in responses)]
    for service in ("control", "gateway"):
        outputs.append(stack.read_log(service))
        [row] = stack.run_sql(service, "SELECT schema_to_xml('public', true, true, '')::text AS dump")
        outputs.append(row["dump"])
    assert account["name"] in outputs[-1]
    assert not any(provider.api_key in output for output in outputs)


def test_delete_account_fails_while_instance_uses_it(admin, provider):
    account = provider.add_account(admin)
    path, instance_id = f"{ACCOUNTS_PATH}/{account['id']}", provider.register_instance(admin, account=account)
    assert_error(admin.delete(path), 409, "PROVIDER_ACCOUNT_IN_USE")
    get_success_json(admin.delete(f"{INSTANCES_PATH}/{instance_id}"))
    assert admin.delete(path).status_code == 204
    assert_error(admin.get(path), 404, "PROVIDER_ACCOUNT_NOT_FOUND")
