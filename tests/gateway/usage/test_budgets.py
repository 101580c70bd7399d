"""Tests of the token budgets of tenants and embedding applications."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gateway.support import assert_error, post_chat
from tests.support.agents import create_agent
from tests.support.api import create_base, get_success_json, upload_and_wait
from tests.support.identities import create_api_key, create_embed_app, create_embed_user, create_tenant
from tests.support.provider import Fault, OpenAIFormat, Reply
from tests.support.waiting import wait_until

BUDGET_PATH = "/api/models/budget"
TOKENS_PER_CHAT = OpenAIFormat.USAGE["total_tokens"]


def get_budget(client):
    return get_success_json(client.get(BUDGET_PATH))


@pytest.mark.parametrize("field", ["tokensPerDay", "tokensPerMonth"])
def test_exhausted_tenant_budget_refuses_only_that_tenants_provider_calls(admin, owner, provider, field):
    instance_id, other_tenant = provider.register_instance(owner), create_tenant(admin)
    get_success_json(owner.put(BUDGET_PATH, json={field: 2 * TOKENS_PER_CHAT}))
    get_success_json(post_chat(owner, instance_id))
    assert get_budget(owner)["spentToday"] == TOKENS_PER_CHAT
    assert post_chat(owner, instance_id, stream=True).text.endswith("[DONE]\n\n")

    for stream in (False, True):
        response = post_chat(owner, instance_id, stream=stream)
        assert field in assert_error(response, 429, "TOKEN_BUDGET_EXCEEDED")["message"]
    assert len(provider.calls) == 2
    get_success_json(owner.post("/v1/embeddings", json={"model": "local-embedding", "input": "leave"}))
    get_success_json(post_chat(other_tenant, provider.register_instance(other_tenant)))

    get_success_json(owner.put(BUDGET_PATH, json={field: None}))
    get_success_json(post_chat(owner, instance_id))
    assert get_budget(owner)["spentThisMonth"] == 3 * TOKENS_PER_CHAT


def test_spending_of_earlier_month_does_not_count(stack, owner, provider):
    statement = "INSERT INTO token_spending VALUES (%s, current_date - 32, '', 1000)"
    stack.run_sql("gateway", statement, [owner.tenant_id])
    get_success_json(owner.put(BUDGET_PATH, json={"tokensPerDay": 100, "tokensPerMonth": 100}))
    get_success_json(post_chat(owner, provider.register_instance(owner)))


def test_running_request_counts_against_budget_and_failed_request_does_not(owner, provider):
    instance_id = provider.register_instance(owner)
    get_success_json(owner.put(BUDGET_PATH, json={"tokensPerDay": 100}))
    provider.fault = lambda request: Fault(400)
    with ThreadPoolExecutor() as executor, provider.hold_requests():
        executor.submit(post_chat, owner, instance_id, messages=[{"role": "user", "content": "word " * 100}])
        wait_until(lambda: provider.held_count)
        assert_error(post_chat(owner, instance_id), 429, "TOKEN_BUDGET_EXCEEDED")
    assert get_budget(owner)["spentToday"] == 0


def test_stream_without_reported_usage_is_charged_by_estimate(owner, provider):
    provider.replies.append(Reply("word " * 100, interruption="end"))
    post_chat(owner, provider.register_instance(owner), stream=True)
    assert 100 <= get_budget(owner)["spentToday"] <= 400


def test_import_fails_with_cause_when_budget_is_exhausted(owner, provider):
    code = create_base(owner, embeddingInstanceId=provider.register_instance(owner, "EMBEDDING"))
    get_success_json(owner.put(BUDGET_PATH, json={"tokensPerDay": 0}))
    failed_file = upload_and_wait(owner, code, "a.txt", "A line.", expect="FAILED")
    assert "TOKEN_BUDGET_EXCEEDED" in json.dumps(failed_file)
    assert not provider.calls


def test_application_budget_is_shared_by_its_users_and_spares_other_callers(owner, provider):
    code, instance_id = create_base(owner), provider.register_instance(owner)
    upload_and_wait(owner, code, "leave.txt", "Employees have twenty days of annual leave.")
    app, other_app = create_embed_app(owner, tokensPerDay=1), create_embed_app(owner)
    agent = create_agent(
        owner, [code], instance_id, callers=[{"domain": app["id"]}, {"domain": other_app["id"]}]
    )
    provider.answer = lambda body: "Twenty days [1]."

    def ask_question(client):
        messages = [{"role": "user", "content": "How many days of annual leave do employees have?"}]
        return post_chat(client, f"agent:{agent}", messages=messages)

    get_success_json(ask_question(create_embed_user(owner, app)))
    app_key = create_api_key(owner, embedAppId=app["id"])
    app_key.headers["X-Citewell-User"] = "customer"
    for client in (create_embed_user(owner, app), app_key):
        assert "application" in assert_error(ask_question(client), 429, "TOKEN_BUDGET_EXCEEDED")["message"]
    assert get_budget(owner)["spentTodayByApp"] == {app["id"]: TOKENS_PER_CHAT}
    get_success_json(ask_question(create_embed_user(owner, other_app)))
    get_success_json(post_chat(owner, instance_id))

    get_success_json(owner.patch(f"/api/embed-apps/{app['id']}", json={"tokensPerDay": None}))
    get_success_json(ask_question(app_key))


def test_new_application_has_rate_limit_and_token_budget(owner):
    app = get_success_json(owner.post("/api/embed-apps", json={"name": "Widget"}))
    assert (app["requestsPerMinute"], app["tokensPerDay"]) == (120, 2_000_000)
    assert "appTokensPerDay" not in get_success_json(create_embed_user(owner, app).get("/api/me"))
