"""Users, groups and role assignments."""

import pytest

from tests.support.api import KB_PATH, generate_name, get_success_json
from tests.support.identities import (
    create_api_key,
    create_group,
    create_project,
    create_user,
)


def list_roles(client):
    return [(role["role"], role["projectId"]) for role in get_success_json(client.get("/api/me"))["roles"]]


def test_group_role_follows_membership(owner):
    project, user = create_project(owner), create_user(owner, None)
    group_id = create_group(owner, user)
    get_success_json(
        owner.post(
            "/api/roles", json={"groupId": group_id, "role": "EDITOR", "projectId": project["projectId"]}
        )
    )
    assert list_roles(user) == [("EDITOR", project["projectId"])]
    assert [
        member["id"]
        for member in get_success_json(owner.get("/api/users", params={"groupId": group_id}))["items"]
    ] == [user.id]

    get_success_json(owner.delete(f"/api/groups/{group_id}/members/{user.id}"))
    assert user.get(KB_PATH).status_code == 403


def test_assign_role_replaces_role_on_same_scope(owner):
    user = create_user(owner, "ADMIN")
    get_success_json(owner.post("/api/roles", json={"userId": user.id, "role": "VIEWER"}))
    assert list_roles(user) == [("VIEWER", None)]


def test_tenant_admin_cannot_obtain_installation_right(owner):
    rights_body = {"rights": ["INSTALLATION_MANAGE"]}
    assert owner.post("/api/users", json={"username": "operator", **rights_body}).status_code == 403
    assert owner.patch(f"/api/users/{owner.id}", json=rights_body).status_code == 403
    assert owner.post("/api/keys", json={"name": "Operator", **rights_body}).status_code == 403
    assert owner.post("/api/tenants", json={"code": generate_name(), "name": "Mine"}).status_code == 403


def test_identity_manager_cannot_escalate_privileges(owner):
    manager = create_user(owner, "VIEWER", rights=["IDENTITY_MANAGE"])
    admin_group_id = create_group(owner)
    get_success_json(owner.post("/api/roles", json={"groupId": admin_group_id, "role": "ADMIN"}))
    responses = [
        manager.patch(f"/api/users/{owner.id}", json={"password": "a long enough password"}),
        manager.patch(f"/api/users/{manager.id}", json={"rights": ["IDENTITY_MANAGE", "AUDIT_READ"]}),
        manager.post("/api/keys", json={"name": "Theirs", "userId": owner.id}),
        manager.put(f"/api/groups/{admin_group_id}/members/{manager.id}"),
        manager.patch(f"/api/groups/{admin_group_id}", json={"providerGroup": "everyone"}),
        manager.post("/api/roles", json={"userId": manager.id, "role": "ADMIN"}),
    ]
    assert [response.status_code for response in responses] == [403] * len(responses)


def test_project_admin_assigns_roles_only_on_that_project(owner):
    project, other_project = create_project(owner), create_project(owner)
    project_admin, user = create_user(owner, "ADMIN", project), create_user(owner, None)

    def assign_role(scope):
        return project_admin.post(
            "/api/roles", json={"userId": user.id, "role": "EDITOR", **scope}
        ).status_code

    scopes = (project, {"workspaceId": project["workspaceId"]}, {}, other_project)
    assert [assign_role(scope) for scope in scopes] == [201, 403, 403, 404]
    assert {role["userId"] for role in get_success_json(project_admin.get("/api/roles"))["items"]} == {
        project_admin.id,
        user.id,
    }
    assert (
        get_success_json(project_admin.get("/api/directory", params={"query": user.username.upper()}))[
            "items"
        ][0]["id"]
        == user.id
    )


def test_last_admin_or_last_user_with_right_cannot_be_removed(owner):
    (role,) = get_success_json(owner.get("/api/roles"))["items"]
    for response in (
        owner.delete(f"/api/roles/{role['id']}"),
        owner.patch(f"/api/users/{owner.id}", json={"disabled": True}),
        owner.patch(f"/api/users/{owner.id}", json={"rights": ["IDENTITY_MANAGE"]}),
    ):
        assert (response.status_code, response.json()["code"]) == (409, "LAST_HOLDER")

    create_user(owner, "ADMIN")
    assert owner.delete(f"/api/roles/{role['id']}").status_code == 204


def test_disabling_user_revokes_keys_permanently(owner):
    user = create_user(owner)
    get_success_json(owner.patch(f"/api/users/{user.id}", json={"disabled": True}))
    assert user.get("/api/me").status_code == 401
    get_success_json(owner.patch(f"/api/users/{user.id}", json={"disabled": False}))
    assert user.get("/api/me").status_code == 401
    assert create_api_key(owner, userId=user.id).get("/api/me").status_code == 200


@pytest.mark.parametrize(
    ("path", "first_body", "duplicate_body"),
    [
        ("/api/users", {"username": "Zoë"}, {"username": " ZOE\u0308 "}),
        ("/api/groups", {"name": "HR"}, {"name": "HR"}),
        ("/api/workspaces", {"name": "Sales"}, {"name": "Sales"}),
    ],
)
def test_duplicate_name_returns_409(owner, path, first_body, duplicate_body):
    assert [owner.post(path, json=body).status_code for body in (first_body, duplicate_body)] == [201, 409]
