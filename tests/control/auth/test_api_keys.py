"""Creating, limiting, authenticating and revoking API keys."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from citewell_common.context import AppContext
from citewell_contracts.access import Caller
from citewell_contracts.control.identity import RENEW_CALLER
from citewell_contracts.control.sign_in import SIGN_IN_BY_LINK
from citewell_contracts.operations import ServiceName
from citewell_contracts.problems import Unauthenticated
from citewell_contracts.wire import Nothing
from tests.support.api import KB_PATH, get_success_json
from tests.support.identities import (
    create_api_key,
    create_client,
    create_embed_user,
    create_group,
    create_project,
    create_user,
)
from tests.support.services import load_settings
from tests.support.waiting import wait_until


def format_future_time(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def test_api_key_is_returned_once_and_stored_as_hash(stack, owner):
    key = create_api_key(owner)
    get_success_json(key.get("/api/me"))
    listed_key = get_success_json(owner.get("/api/keys"))["items"][-1]
    assert listed_key["hint"] == key.token[-4:]
    assert listed_key["lastUsedAt"]
    assert key.token not in str(
        [listed_key, stack.run_sql("control", "SELECT * FROM credential"), stack.read_log("control")]
    )


def test_revoked_or_expired_key_fails_on_next_request(stack, owner):
    revoked_key, expired_key = create_api_key(owner), create_api_key(owner, expiresAt=format_future_time(1))
    assert [key.get("/api/me").status_code for key in (revoked_key, expired_key)] == [200, 200]
    get_success_json(owner.delete(f"/api/keys/{revoked_key.key_id}"))
    stack.run_sql("control", "UPDATE credential SET expires_at = now() WHERE id = %s", [expired_key.key_id])
    assert [key.get("/api/me").status_code for key in (revoked_key, expired_key)] == [401, 401]


def check_authenticated(*clients):
    return [client.get("/api/me").status_code == 200 for client in clients]


def sign_in_with_link(key):
    browser = create_client(key.base_url)
    browser.headers["Origin"] = str(key.base_url).rstrip("/")
    get_success_json(
        browser.post(
            SIGN_IN_BY_LINK.path, json={"token": get_success_json(key.post("/api/me/sign-in-links"))["token"]}
        )
    )
    return browser


def test_revoke_key_revokes_descendants_except_callers_subtree(stack, owner):
    leaked_key, unrelated_key = create_api_key(owner), create_api_key(owner)
    child_key, expired_sign_in = create_api_key(leaked_key), sign_in_with_link(leaked_key)
    descendants = [create_api_key(child_key), create_user(leaked_key), create_api_key(expired_sign_in)]
    get_success_json(child_key.delete(f"/api/keys/{child_key.key_id}"))
    expire_sign_ins_sql = "UPDATE credential SET expires_at = now() WHERE made_with = %s AND kind = 'SIGN_IN'"
    stack.run_sql("control", expire_sign_ins_sql, [leaked_key.key_id])
    descendants.append(sign_in_with_link(leaked_key))
    unused_link = {"token": get_success_json(leaked_key.post("/api/me/sign-in-links"))["token"]}
    replacement_key = create_api_key(leaked_key)
    unaffected_clients = [owner, unrelated_key, replacement_key, create_api_key(replacement_key)]
    assert all(check_authenticated(*descendants))
    get_success_json(replacement_key.delete(f"/api/keys/{leaked_key.key_id}"))
    assert not any(check_authenticated(leaked_key, *descendants)) and all(
        check_authenticated(*unaffected_clients)
    )
    assert create_client(stack.url).post(SIGN_IN_BY_LINK.path, json=unused_link).status_code == 401
    event = get_success_json(
        owner.get("/api/audit", params={"action": "key.revoke", "resource": leaked_key.key_id})
    )["items"][0]
    assert descendants[0].key_id in event["resource"]["alsoRevokedIds"]


def test_self_revocation_keeps_descendants_until_requested(owner):
    self_revoked_key, parent_key = create_api_key(owner), create_api_key(owner)
    descendants = [create_api_key(self_revoked_key), create_api_key(parent_key)]
    get_success_json(self_revoked_key.delete(f"/api/keys/{self_revoked_key.key_id}"))
    get_success_json(owner.delete(f"/api/keys/{parent_key.key_id}", params={"madeKeys": "KEEP"}))
    assert owner.delete(f"/api/keys/{self_revoked_key.key_id}").status_code == 404
    assert check_authenticated(self_revoked_key, parent_key, *descendants) == [False, False, True, True]
    get_success_json(owner.delete(f"/api/keys/{self_revoked_key.key_id}", params={"madeKeys": "REVOKE"}))
    assert check_authenticated(*descendants) == [False, True]


def test_create_key_fails_if_parent_is_revoked_concurrently(stack, owner):
    leaked_key = create_api_key(owner)
    with (
        psycopg.connect(stack.database_urls["control"]) as blocking_connection,
        ThreadPoolExecutor(1) as pool,
    ):
        blocking_connection.execute("SELECT FROM user_account WHERE id = %s FOR NO KEY UPDATE", [owner.id])
        creation = pool.submit(leaked_key.post, "/api/keys", json={"name": "Late"})
        wait_until(lambda: stack.run_sql("control", "SELECT 1 FROM pg_locks WHERE NOT granted"))
        get_success_json(owner.delete(f"/api/keys/{leaked_key.key_id}"))
        blocking_connection.commit()
        assert creation.result().status_code == 401


def test_scoped_key_is_limited_to_its_scope_and_cannot_escalate(owner):
    project = create_project(owner)
    for kb_code, scope in (("mine", project), ("other", create_project(owner))):
        get_success_json(owner.post(KB_PATH, json={"code": kb_code, "name": kb_code, **scope}))
    key = create_api_key(
        owner, roles=[{"role": "VIEWER", "projectId": project["projectId"]}], expiresAt=format_future_time(1)
    )
    for client in (key, create_api_key(key)):
        caller = get_success_json(client.get("/api/me"))
        assert caller["rights"] == []
        assert caller["credential"]["expiresAt"]
        assert [
            knowledge_base["code"] for knowledge_base in get_success_json(client.get(KB_PATH))["items"]
        ] == ["mine"]

    first_key_id = get_success_json(owner.get("/api/keys"))["items"][0]["id"]
    responses = [
        key.post("/api/keys", json={"name": "Wider", "roles": [{"role": "VIEWER"}]}),
        key.post("/api/keys", json={"name": "Higher", "roles": [{"role": "EDITOR", **project}]}),
        key.post("/api/keys", json={"name": "Rights", "rights": ["AUDIT_READ"]}),
        key.post("/api/keys", json={"name": "Longer", "expiresAt": format_future_time(2)}),
        key.post("/api/me/sign-in-links"),
        key.put("/api/me/password", json={"newPassword": "a long enough password"}),
        key.delete(f"/api/keys/{first_key_id}"),
    ]
    assert [response.status_code for response in responses] == [403] * len(responses)


def test_key_never_exceeds_roles_of_its_user_or_creator(owner):
    manager, user = create_user(owner, "VIEWER", rights=["IDENTITY_MANAGE"]), create_user(owner, "VIEWER")
    key = create_api_key(manager, userId=user.id)
    get_success_json(owner.post("/api/roles", json={"userId": user.id, "role": "ADMIN"}))
    assert [role["role"] for role in get_success_json(key.get("/api/me"))["roles"]] == ["VIEWER"]
    get_success_json(owner.delete(f"/api/roles/{user.role_id}"))
    assert get_success_json(key.get("/api/me"))["roles"] == []


def test_key_rate_limit_sets_retry_after_and_applies_per_key(owner):
    key = create_api_key(owner, requestsPerMinute=3)
    responses = [key.get("/api/me") for _ in range(4)]
    assert [response.status_code for response in responses] == [200, 200, 200, 429]
    assert 1 <= int(responses[-1].headers["retry-after"]) <= 60
    assert owner.get("/api/me").status_code == 200
    assert (
        create_api_key(owner, requestsPerMinute=3).post("/api/keys", json={"name": "Unlimited"}).status_code
        == 403
    )


@pytest.mark.parametrize(
    "header", ["Bearer", "Bearer cw_unknown", "Basic YTpi", "Bearer a.b.c", "Bearer é".encode()]
)
def test_invalid_authorization_header_returns_401(stack, header):
    assert create_client(stack.url).get("/api/me", headers={"Authorization": header}).status_code == 401


async def test_renew_caller_reloads_groups_and_fails_after_revocation(stack, owner):
    user, embed_user = create_user(owner), create_embed_user(owner, groups=["gold"])
    caller, embed_caller = (
        Caller.model_validate(get_success_json(client.get("/api/me"))) for client in (user, embed_user)
    )
    group_id = create_group(owner, user)
    async with AppContext.open_context(
        ServiceName.RUNTIME, load_settings(stack.build_environment("runtime"))
    ) as runtime:
        renewed_caller = await runtime.service_client.send_request(RENEW_CALLER, Nothing(), caller)
        assert (renewed_caller.groups, renewed_caller.began_at) == ([group_id], caller.began_at)
        assert (
            await runtime.service_client.send_request(RENEW_CALLER, Nothing(), embed_caller) == embed_caller
        )

        get_success_json(owner.delete(f"/api/keys/{user.key_id}"))
        get_success_json(owner.post(f"/api/embed-apps/{embed_user.domain}/secret"))
        for revoked_caller in (caller, embed_caller):
            with pytest.raises(Unauthenticated):
                await runtime.service_client.send_request(RENEW_CALLER, Nothing(), revoked_caller)
    assert owner.post(RENEW_CALLER.path).json()["code"] == "SIGNATURE_MISSING"
