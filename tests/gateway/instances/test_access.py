"""Tests of who may read, use and manage accounts, instances and catalog sources."""

from tests.gateway.support import (
    ACCOUNTS_PATH,
    INSTANCES_PATH,
    LOCAL_MODELS_PATH,
    assert_error,
    post_chat,
    update_resource,
)
from tests.support.api import get_success_json
from tests.support.identities import (
    create_embed_user,
    create_project,
    create_tenant,
    create_user,
    create_workspace,
)


def can_access_instance(client, instance_id):
    """Return whether the instance is listed, and assert that reading and calling it agree with that."""
    items = get_success_json(client.get(INSTANCES_PATH, params={"limit": 1000}))["items"]
    is_listed = instance_id in [item["id"] for item in items]
    responses = client.get(f"{INSTANCES_PATH}/{instance_id}"), post_chat(client, instance_id)
    assert {response.status_code for response in responses} == {200 if is_listed else 404}
    return is_listed


def test_instance_access_follows_ownership_scope(admin, provider):
    project = create_project(admin)
    member, non_member = create_user(admin, scope=project), create_user(admin, scope=create_workspace(admin))
    tenant_instance_id = provider.register_instance(admin)
    project_instance_id = provider.register_instance(admin, projectId=project["projectId"])
    assert can_access_instance(member, tenant_instance_id)
    assert can_access_instance(member, project_instance_id)
    assert can_access_instance(non_member, tenant_instance_id)
    assert not can_access_instance(non_member, project_instance_id)
    get_success_json(
        admin.post(f"{INSTANCES_PATH}/{tenant_instance_id}/move", json={"revision": "1"} | project)
    )
    assert not can_access_instance(non_member, tenant_instance_id)
    assert_error(post_chat(create_embed_user(admin), tenant_instance_id), 403, "FORBIDDEN")


def test_tenants_share_only_local_models(admin, provider):
    account, other_tenant = provider.add_account(admin), create_tenant(admin)
    assert not can_access_instance(other_tenant, provider.register_instance(admin, account=account))
    assert_error(other_tenant.get(f"{ACCOUNTS_PATH}/{account['id']}"), 404, "PROVIDER_ACCOUNT_NOT_FOUND")
    instance = {"name": "n", "accountId": account["id"], "type": "CHAT", "model": "m"}
    assert_error(other_tenant.post(INSTANCES_PATH, json=instance), 404, "PROVIDER_ACCOUNT_NOT_FOUND")
    source = {"kind": "account", "accountId": account["id"]}
    assert_error(
        other_tenant.post("/api/models/catalog-sources", json=source), 404, "PROVIDER_ACCOUNT_NOT_FOUND"
    )
    assert get_success_json(other_tenant.get("/api/models/usage"))["items"] == []
    get_success_json(other_tenant.post("/v1/embeddings", json={"model": "local-embedding", "input": "text"}))
    assert_error(other_tenant.post(f"{LOCAL_MODELS_PATH}/local-minilm/stop"), 403, "FORBIDDEN")


def test_account_requires_model_manage_and_custom_url_requires_admin(admin, provider):
    editor, manager = create_user(admin, "EDITOR"), create_user(admin, rights=["MODEL_MANAGE"])
    account = {"name": "n", "provider": "openai"}
    assert_error(editor.post(ACCOUNTS_PATH, json=account), 403, "FORBIDDEN")
    assert_error(manager.post(ACCOUNTS_PATH, json=account | {"baseUrl": provider.url}), 403, "FORBIDDEN")
    path = f"{ACCOUNTS_PATH}/{get_success_json(manager.post(ACCOUNTS_PATH, json=account))['id']}"
    assert_error(update_resource(manager, path, baseUrl=provider.url), 403, "FORBIDDEN")
    get_success_json(update_resource(manager, path, name="Renamed"))
    mirror_source = {"kind": "openrouter", "url": provider.url}
    assert_error(manager.post("/api/models/catalog-sources", json=mirror_source), 403, "FORBIDDEN")


def test_embeddings_rejects_caller_without_role(admin):
    request = {"model": "local-embedding", "input": "text"}
    assert_error(create_user(admin, role=None).post("/v1/embeddings", json=request), 403, "FORBIDDEN")
