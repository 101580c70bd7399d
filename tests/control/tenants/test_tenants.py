"""Tenants, workspaces and projects."""

import asyncio

import psycopg
import pytest

from citewell_common.context import AppContext
from citewell_contracts.operations import ServiceName
from citewell_control.tenants.service import bootstrap_default_tenant
from tests.support.agents import create_agent
from tests.support.api import KB_PATH, create_base, generate_name, get_success_json
from tests.support.identities import create_project, create_tenant, create_user, create_workspace
from tests.support.services import load_settings


def test_disabled_tenant_is_rejected_until_enabled(admin, owner):
    for disabled, status in ((True, 401), (False, 200)):
        get_success_json(admin.patch(f"/api/tenants/{owner.tenant_id}", json={"disabled": disabled}))
        assert owner.get("/api/me").status_code == status


def test_placement_is_validated_and_workspace_is_filled_in(admin, owner):
    project, foreign_project = create_project(owner), create_project(create_tenant(admin))

    def create_placed_base(**placement):
        return owner.post(KB_PATH, json={"code": generate_name(), "name": "Placed", **placement})

    assert (
        get_success_json(create_placed_base(projectId=project["projectId"]))["ownership"]["workspaceId"]
        == project["workspaceId"]
    )
    assert create_placed_base(**foreign_project).status_code == 404
    assert create_placed_base(workspaceId=foreign_project["workspaceId"]).status_code == 404
    assert create_placed_base(projectId=project["projectId"], **create_workspace(owner)).status_code == 404


def test_delete_project_or_workspace_requires_it_to_be_empty(owner):
    project = create_project(owner)
    project_path, workspace_path = (
        f"/api/projects/{project['projectId']}",
        f"/api/workspaces/{project['workspaceId']}",
    )
    member = create_user(owner, "EDITOR", project)
    get_success_json(member.post(KB_PATH, json={"code": "inside", "name": "Inside", **project}))
    create_base(owner)
    assert [owner.delete(path).status_code for path in (workspace_path, project_path)] == [409, 409]

    get_success_json(owner.delete(f"{KB_PATH}/inside"))
    assert [owner.delete(path).status_code for path in (project_path, workspace_path)] == [204, 204]
    assert get_success_json(member.get("/api/me"))["roles"] == []


async def test_concurrent_bootstrap_runs_once_and_keeps_key_revoked(infra, monkeypatch):
    environment = infra.create_environment("control", migrate=True)
    monkeypatch.setenv("CITEWELL_BOOTSTRAP_API_KEY", environment["CITEWELL_BOOTSTRAP_API_KEY"])
    settings = load_settings(environment)
    async with AppContext.open_context(ServiceName.CONTROL, settings) as control:
        await asyncio.gather(*(bootstrap_default_tenant(control) for _ in range(4)))
        await control.db.fetch_rows("UPDATE credential SET revoked_at = now()")
        await bootstrap_default_tenant(control)
    with psycopg.connect(settings.database_url) as connection:
        assert connection.execute("SELECT revoked_at IS NOT NULL FROM credential").fetchall() == [(True,)]
        assert connection.execute("SELECT username FROM user_account").fetchall() == [("admin",)]


@pytest.mark.parametrize("resource", ["business index", "agent", "resolver", "model instance"])
def test_delete_project_rejects_every_kind_of_scoped_resource(owner, provider, resource):
    project = create_project(owner)
    if resource == "model instance":
        path = f"/api/models/instances/{provider.register_instance(owner, **project)}"
    elif resource == "agent":
        path = f"/ai/agents/{create_agent(owner, [create_base(owner)], **project)}"
    else:
        collection_path, body = {
            "business index": ("/api/business-indexes", {"name": "Orders"}),
            "resolver": ("/api/resolvers", {"key": "orders", "url": provider.url}),
        }[resource]
        path = f"{collection_path}/{get_success_json(owner.post(collection_path, json=body | project))['id']}"
    project_path = f"/api/projects/{project['projectId']}"
    response = owner.delete(project_path)
    assert response.status_code == 409
    assert response.json()["code"] == "NOT_EMPTY" and resource in response.json()["detail"]
    get_success_json(owner.delete(path))
    assert owner.delete(project_path).status_code == 204
