"""Revoking a key as leaked previews and disables the access that was set up with it."""

from datetime import UTC, datetime

from tests.control.auth.test_api_keys import check_authenticated, sign_in_with_link
from tests.control.auth.test_scim import patch_resource, provision_user
from tests.support.api import KB_PATH, create_base, get_success_json
from tests.support.identities import (
    create_api_key,
    create_client,
    create_embed_user,
    create_grant,
    create_group,
    create_tenant,
    create_user,
)

PASSWORD = "a long enough password"


def sign_in_with_password(owner, username):
    browser = create_client(owner.base_url)
    browser.headers["Origin"] = str(owner.base_url).rstrip("/")
    browser.post(
        "/api/sign-in", json={"tenant": owner.tenant_code, "username": username, "password": PASSWORD}
    )
    return browser


def preview_leak(client, key, **parameters):
    return get_success_json(client.get(f"/api/keys/{key.key_id}/leak-preview", params=parameters))


def revoke_as_leaked(client, key, **parameters):
    get_success_json(client.delete(f"/api/keys/{key.key_id}", params={"leaked": True, **parameters}))


def test_leak_preview_lists_batch_grants_and_changed_identities(owner):
    leaked_key, code = create_api_key(owner), create_base(owner, accessMode="FILE_GRANTS")
    users = [provision_user(owner, externalId=name) for name in ("relinked", "readdressed", "renamed")]
    changes = [
        {"externalId": "other"},
        {"emails": [{"value": "director@example.com"}]},
        {"displayName": "Name"},
    ]
    for user, value in zip(users, changes, strict=True):
        patch_resource(leaked_key, user, {"op": "replace", "value": value})
    body = {"add": [{"domain": "platform", "subject": users[2]["id"], "folder": "/"}]}
    (grant,) = get_success_json(leaked_key.patch(f"{KB_PATH}/{code}/grants", json=body))["items"]
    items = preview_leak(owner, leaked_key)["items"]
    assert {item["id"] for item in items} == {users[0]["id"], users[1]["id"], grant["id"]}


def test_leaked_key_revocation_disables_users_and_passwords_transitively(stack, owner):
    leaked_key, unrelated_user = create_api_key(owner), create_user(owner, password=PASSWORD)
    new_admin = create_user(leaked_key, "ADMIN", password=PASSWORD, rights=["IDENTITY_MANAGE"])
    nested_user = create_user(sign_in_with_password(owner, new_admin.username), password=PASSWORD)
    get_success_json(leaked_key.put("/api/me/password", json={"newPassword": PASSWORD}))
    password_session = sign_in_with_password(owner, "admin")
    clients = [new_admin, nested_user, password_session, create_api_key(password_session)]
    link_user = get_success_json(
        sign_in_with_link(leaked_key).post("/api/users", json={"username": "linked"})
    )
    stack.run_sql(
        "control", "DELETE FROM credential WHERE made_with = %s AND kind = 'SIGN_IN'", [leaked_key.key_id]
    )

    items = preview_leak(owner, leaked_key)["items"]
    assert {item["id"] for item in items if item["kind"] == "USER"} == {
        new_admin.id,
        nested_user.id,
        link_user["id"],
    }
    assert all(check_authenticated(*clients))
    revoke_as_leaked(owner, leaked_key)
    get_success_json(owner.patch(f"/api/users/{nested_user.id}", json={"disabled": False}))
    clients += [
        sign_in_with_password(owner, name) for name in ("admin", new_admin.username, nested_user.username)
    ]
    assert not any(check_authenticated(leaked_key, *clients))
    assert all(
        check_authenticated(owner, unrelated_user, sign_in_with_password(owner, unrelated_user.username))
    )
    assert preview_leak(owner, leaked_key)["items"] == []


def test_leaked_key_revocation_removes_access_of_existing_user(owner):
    user, kb_code = (
        create_user(owner, None, rights=["KNOWLEDGE_READ"]),
        create_base(owner, accessMode="FILE_GRANTS"),
    )
    group_id, leaked_key = create_group(owner), create_api_key(owner)
    index_id = get_success_json(leaked_key.post("/api/business-indexes", json={"name": "Orders"}))["id"]
    sync_keys_path, customer = f"/api/business-indexes/{index_id}/sync-keys", create_embed_user(leaked_key)
    for method, path, body in (
        ("POST", "/api/roles", {"userId": user.id, "role": "ADMIN"}),
        ("PATCH", f"/api/users/{user.id}", {"rights": ["KNOWLEDGE_READ", "AUDIT_READ"]}),
        ("PUT", f"/api/groups/{group_id}/members/{user.id}", None),
        ("PATCH", f"/api/groups/{group_id}", {"providerGroup": "everyone"}),
        (
            "POST",
            "/api/user-mappings",
            {"userId": user.id, "domain": customer.domain, "subject": customer.id},
        ),
        ("POST", sync_keys_path, {"sourceSystem": "shop"}),
    ):
        get_success_json(leaked_key.request(method, path, json=body))
    create_grant(leaked_key, kb_code, user, folder="/")

    preview = preview_leak(owner, leaked_key)
    expected_kinds = "RIGHT MEMBERSHIP PROVIDER_GROUP ROLE APPLICATION SYNC_KEY MAPPING GRANT"
    assert [item["kind"] for item in preview["items"]] == expected_kinds.split()
    assert preview["otherActions"] == {"business-index.create": 1, "group.change": 1, "user.change": 1}
    revoke_as_leaked(owner, leaked_key)
    caller = get_success_json(user.get("/api/me"))
    assert (caller["roles"], caller["groups"], caller["rights"]) == ([], [], ["KNOWLEDGE_READ"])
    assert check_authenticated(customer) == [False]
    for path in (sync_keys_path, "/api/user-mappings", f"{KB_PATH}/{kb_code}/grants"):
        assert get_success_json(owner.get(path))["items"] == []
    assert get_success_json(owner.get("/api/groups"))["items"][0]["providerGroup"] is None
    assert preview_leak(owner, leaked_key)["items"] == []


def test_leaked_key_revocation_keeps_earlier_access_and_the_caller(owner):
    leaked_key = create_api_key(owner)
    earlier_user = create_user(leaked_key, password=PASSWORD)
    leaked_since = datetime.now(UTC).isoformat()
    later_user = create_user(leaked_key)
    get_success_json(owner.delete(f"/api/keys/{leaked_key.key_id}"))
    revoke_as_leaked(owner, leaked_key, leakedSince=leaked_since)
    assert check_authenticated(sign_in_with_password(owner, earlier_user.username)) == [True]
    assert get_success_json(owner.get(f"/api/users/{later_user.id}"))["disabled"]

    first_key = create_api_key(owner)
    successor = create_user(first_key, "ADMIN", rights=get_success_json(owner.get("/api/me"))["rights"])
    revoke_as_leaked(successor, first_key)
    assert get_success_json(successor.get("/api/me"))["roles"][0]["role"] == "ADMIN"


def test_leaked_key_revocation_needs_permissions_for_each_item(owner):
    manager = create_user(owner, rights=["IDENTITY_MANAGE"])
    leaked_key = create_api_key(manager)
    get_success_json(leaked_key.post("/api/users", json={"username": "clerk"}))
    get_success_json(owner.patch(f"/api/users/{manager.id}", json={"rights": []}))
    assert manager.delete(f"/api/keys/{leaked_key.key_id}", params={"leaked": True}).status_code == 403


def test_leaked_key_revocation_disables_created_tenant(admin):
    leaked_key = create_api_key(admin)
    tenant_admin = create_tenant(leaked_key)
    revoke_as_leaked(admin, leaked_key)
    assert check_authenticated(tenant_admin) == [False]
