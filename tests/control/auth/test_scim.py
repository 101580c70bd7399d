"""SCIM provisioning: conformance, the request shapes of Entra and Okta, and its effect on access."""

import httpx2
import pytest
from scim2_client.engines.httpx2 import SyncSCIMClient
from scim2_tester import Status, check_server

from tests.support.api import generate_name, get_success_json
from tests.support.identities import create_api_key, create_tenant, create_user

USERS_PATH, GROUPS_PATH = "/scim/v2/Users", "/scim/v2/Groups"
USER_SCHEMA = "urn:ietf:params:scim:schemas:core:2.0:User"
GROUP_SCHEMA = "urn:ietf:params:scim:schemas:core:2.0:Group"
ENTERPRISE_SCHEMA = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"


def provision_user(client, **attributes):
    return get_success_json(
        client.post(USERS_PATH, json={"schemas": [USER_SCHEMA], "userName": generate_name(), **attributes})
    )


def provision_group(client, **attributes):
    return get_success_json(
        client.post(
            GROUPS_PATH, json={"schemas": [GROUP_SCHEMA], "displayName": generate_name(), **attributes}
        )
    )


def get_resource_path(resource):
    return f"/scim/v2/{resource['meta']['resourceType']}s/{resource['id']}"


def patch_resource(client, resource, *operations):
    body = {"schemas": ["urn:ietf:params:scim:api:messages:2.0:PatchOp"], "Operations": operations}
    get_success_json(client.patch(get_resource_path(resource), json=body))
    return get_success_json(client.get(get_resource_path(resource)))


def find_ids(client, path, **parameters):
    return [
        resource["id"]
        for resource in get_success_json(client.get(path, params=parameters)).get("Resources", [])
    ]


def test_endpoint_passes_conformance_checks(stack, owner, monkeypatch):
    # After each check, the tester would delete every earlier resource again.
    monkeypatch.setattr("scim2_tester.utils.ResourceManager.cleanup", lambda _: None)
    headers = {"Authorization": f"Bearer {owner.token}"}
    with httpx2.Client(
        base_url=f"{stack.url}/scim/v2", headers=headers, trust_env=False, timeout=120
    ) as client:
        results = check_server(SyncSCIMClient(client), seed=1)
    failures = [
        (result.title, result.reason)
        for result in results
        if result.status in (Status.ERROR, Status.CRITICAL)
    ]
    # The tester removes `active` from a deactivated user, which must not reactivate them.
    assert set(failures) <= {("check_remove_attribute", "Attribute 'active' was not removed")}
    assert len(results) > 100


@pytest.mark.parametrize(
    "operation",
    [
        {"op": "Replace", "path": "active", "value": "False"},
        {"op": "replace", "value": {"active": False}},
        None,
    ],
    ids=["Entra", "Okta", "DELETE"],
)
def test_deactivated_user_is_refused_on_next_request(owner, operation):
    user = provision_user(owner, active=True)
    key = create_api_key(owner, userId=user["id"])
    get_success_json(key.get("/api/me"))
    if operation:
        assert patch_resource(owner, user, operation)["active"] is False
    else:
        get_success_json(owner.delete(get_resource_path(user)))
        assert provision_user(owner, userName=user["userName"])["id"] != user["id"]
    assert key.get("/api/me").status_code == 401
    get_success_json(owner.patch(f"/api/users/{user['id']}", json={"disabled": False}))
    assert key.get("/api/me").status_code == 401


def test_user_accepts_entra_shapes_and_never_stores_password(stack, owner):
    user = provision_user(
        owner,
        schemas=[USER_SCHEMA, ENTERPRISE_SCHEMA],
        userName="Test_User@Example.org",
        externalId="0a21f0f2",
        password="never stored anywhere",
        meta={"resourceType": "User"},
        name={"formatted": "Test User"},
        roles=[],
    )
    changed_user = patch_resource(
        owner,
        user,
        {"op": "Replace", "path": 'emails[type eq "work"].value', "value": "work@example.org"},
        {"op": "Add", "path": f"{ENTERPRISE_SCHEMA}:manager", "value": "26118915"},
    )
    assert changed_user["emails"] == [{"type": "work", "value": "work@example.org"}]
    provision_user(owner)
    for scim_filter in (
        'userName eq "test_user@example.ORG"',
        'externalId eq "0a21f0f2"',
        'emails[type eq "work"].value eq "work@example.org"',
    ):
        assert find_ids(owner, USERS_PATH, filter=scim_filter) == [user["id"]]
    assert find_ids(owner, USERS_PATH, startIndex=1, count=1) == [user["id"]]
    [row] = stack.run_sql("control", "SELECT * FROM user_account WHERE id = %s", [user["id"]])
    assert (row["name"], row["password_hash"]) == ("Test User", None) and "never stored" not in str(row)


@pytest.mark.parametrize("is_entra", [True, False], ids=["Entra", "Okta"])
def test_group_membership_controls_roles(owner, is_entra):
    user, group = provision_user(owner), provision_group(owner, externalId="8aa1a0c0", members=[])
    key, local_user = create_api_key(owner, userId=user["id"]), create_user(owner, None)
    get_success_json(owner.post("/api/roles", json={"groupId": group["id"], "role": "EDITOR"}))
    get_success_json(owner.put(f"/api/groups/{group['id']}/members/{local_user.id}"))
    member = {"value": user["id"], "display": "Test User"} | ({"$ref": None} if is_entra else {})
    patch_resource(owner, group, {"op": "Add", "path": "members", "value": [member]})
    assert get_success_json(key.get("/api/me"))["roles"][0]["role"] == "EDITOR"
    scim_filter = f'displayName eq "{group["displayName"].upper()}"'
    assert find_ids(owner, GROUPS_PATH, filter=scim_filter, excludedAttributes="members") == [group["id"]]

    removal = (
        {"path": "members", "value": [member]} if is_entra else {"path": f'members[value eq "{user["id"]}"]'}
    )
    renaming = {"op": "replace", "value": {"id": group["id"], "displayName": "Renamed"}}
    assert patch_resource(owner, group, {"op": "remove", **removal}, renaming)["displayName"] == "Renamed"
    assert get_success_json(key.get("/api/me"))["roles"] == []
    assert get_success_json(local_user.get("/api/me"))["groups"] == [group["id"]]


def test_scim_cannot_reach_local_foreign_or_more_privileged_users(admin, owner):
    response = owner.post(USERS_PATH, json={"schemas": [USER_SCHEMA], "userName": "Admin"})
    assert (response.status_code, response.json()["scimType"]) == (409, "uniqueness")
    assert owner.delete(f"{USERS_PATH}/{owner.id}").status_code == 404
    foreign_user = provision_user(create_tenant(admin))
    assert not provision_group(owner, members=[{"value": foreign_user["id"]}, {"value": owner.id}]).get(
        "members"
    )

    user, group, manager = (
        provision_user(owner),
        provision_group(owner),
        create_user(owner, rights=["IDENTITY_MANAGE"]),
    )
    for assignee in ({"userId": user["id"]}, {"groupId": group["id"]}):
        get_success_json(owner.post("/api/roles", json={"role": "ADMIN", **assignee}))
    assert manager.put(get_resource_path(user), json=user | {"externalId": "mine"}).status_code == 403
    assert (
        manager.put(get_resource_path(group), json=group | {"members": [{"value": user["id"]}]}).status_code
        == 403
    )


@pytest.mark.parametrize(
    "attributes",
    [{"userName": "a" * 201}, {"userName": " "}, {"externalId": "a" * 9000}, {"displayName": "a\0"}],
)
def test_invalid_user_returns_scim_error(owner, attributes):
    response = owner.post(USERS_PATH, json={"schemas": [USER_SCHEMA], "userName": "clerk", **attributes})
    assert (response.status_code, response.json()["scimType"]) == (400, "invalidValue")
