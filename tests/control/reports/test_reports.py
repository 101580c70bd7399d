"""Failed work, the users of a model, and the people whom a compliance officer can choose."""

import pytest

from tests.support.agents import ask_agent, create_agent
from tests.support.api import KB_PATH, create_base, get_success_json
from tests.support.failures import cause_failures, clear_memory_failure
from tests.support.identities import (
    create_embed_app,
    create_embed_user,
    create_group,
    create_user,
    create_workspace,
)
from tests.support.waiting import wait_until


def list_failures(client):
    return get_success_json(client.get("/api/status/failures"))["items"]


def test_failures_cover_files_connectors_catalog_syncs_and_memory_deliveries(stack, owner, provider):
    assert list_failures(owner) == []
    code = create_base(owner)
    file = cause_failures(stack, owner, provider, code)

    failures = wait_until(lambda: len(failures := list_failures(owner)) == 4 and failures)
    assert [(failure["kind"], failure["kbCode"], failure["name"]) for failure in failures] == [
        ("FILES", code, None),
        ("CONNECTOR", code, "Share"),
        ("CATALOG_SYNC", None, "models.dev"),
        ("MEMORY_DELIVERY", None, None),
    ]
    monitor = create_user(owner, None, rights=["KNOWLEDGE_READ"])
    assert len(list_failures(monitor)) == 4
    assert not {code, "Share"} & {value for failure in list_failures(monitor) for value in failure.values()}

    get_success_json(owner.delete(f"{KB_PATH}/{code}/files/{file['id']}"))
    clear_memory_failure(stack, owner)
    assert [failure["kind"] for failure in list_failures(owner)] == ["CONNECTOR", "CATALOG_SYNC"]


def test_dependents_name_visible_agents_and_bases_and_count_the_others(admin, owner, provider):
    model_id, unused_id = provider.register_instance(owner), provider.register_instance(owner)
    code = create_base(owner, name="Handbook", chatInstanceId=model_id)
    create_agent(owner, [code], model_id, name="Shared helper")
    create_agent(owner, [code], model_id, name="Sales helper", **create_workspace(owner))
    create_agent(owner, [code], name="Quoting helper")

    def summarize_dependents(client, instance_id):
        dependents = get_success_json(client.get(f"/api/models/instances/{instance_id}/dependents"))
        return sorted(item["name"] for item in dependents["items"]), dependents["hiddenCount"]

    assert summarize_dependents(owner, model_id) == (["Handbook", "Sales helper", "Shared helper"], 0)
    assert summarize_dependents(owner, unused_id) == ([], 0)
    manager = create_user(owner, "VIEWER", create_workspace(owner), rights=["MODEL_MANAGE"])
    assert summarize_dependents(manager, model_id) == (["Handbook", "Shared helper"], 1)
    # A local model serves every tenant, which only an operator is told.
    assert summarize_dependents(owner, "local-embedding") == (["Handbook"], 0)
    operator_names, other_tenant_count = summarize_dependents(admin, "local-embedding")
    assert "Handbook" not in operator_names and other_tenant_count >= 1


@pytest.mark.parametrize("right", ["LEGAL_HOLD", "ERASURE", "USER_MAPPING"])
def test_compliance_right_alone_can_look_up_an_applications_users(owner, right):
    app, officer = create_embed_app(owner), create_user(owner, None, rights=[right])
    customer = create_embed_user(owner, app, "shop:Anna")
    get_success_json(customer.post("/api/embed/memories", json={"content": "Likes tea"}))
    agent_code = create_agent(owner, [create_base(owner)], callers=[{"domain": app["id"]}])
    ask_agent(create_embed_user(owner, app, "hanna"), agent_code, "Hello?")
    mapping = {"userId": owner.id, "domain": app["id"], "subject": "bob"}
    get_success_json(owner.post("/api/user-mappings", json=mapping))

    (entry,) = get_success_json(officer.get("/api/directory", params={"kind": "EMBED_APP"}))["items"]
    path = f"/api/embed-apps/{entry['id']}/users"
    assert get_success_json(officer.get(path))["items"] == ["bob", "hanna", "shop:Anna"]
    assert get_success_json(officer.get(path, params={"query": "ANN"}))["items"] == ["hanna", "shop:Anna"]


def test_user_and_group_lists_tell_what_the_caller_may_change(owner):
    manager = create_user(owner, "VIEWER", rights=["IDENTITY_MANAGE"])
    viewer, group_editor = create_user(owner), create_user(owner, None)
    editor_group, plain_group = create_group(owner, group_editor), create_group(owner)
    get_success_json(owner.post("/api/roles", json={"groupId": editor_group, "role": "EDITOR"}))
    changeable_ids = set()
    for path in ("/api/users", "/api/groups"):
        for item in get_success_json(manager.get(path))["items"]:
            assert manager.patch(f"{path}/{item['id']}", json={}).is_success == item["mayChange"]
            changeable_ids |= {item["id"]} if item["mayChange"] else set()
    assert changeable_ids == {manager.id, viewer.id, plain_group}


def test_identity_provider_counts_provisioned_users(owner):
    body = {"schemas": ["urn:ietf:params:scim:schemas:core:2.0:User"], "userName": "provisioned"}
    get_success_json(owner.post("/scim/v2/Users", json=body))
    view = get_success_json(owner.get("/api/identity-provider"))
    assert (view["oidc"], view["provisionedUsers"], view["provisionedGroups"]) == (None, 1, 0)
    assert [user["provisioned"] for user in get_success_json(owner.get("/api/users"))["items"]] == [
        False,
        True,
    ]
