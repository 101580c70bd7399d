"""Creating, listing and moving knowledge bases, and saving their settings."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import KB_PATH, change_settings, create_base, generate_name, get_success_json
from tests.support.identities import create_project, create_tenant, create_user
from tests.support.provider import ScriptedProvider


def get_settings_context(client, code):
    return get_success_json(client.get(f"{KB_PATH}/{code}/settings-context"))


def save_settings(client, code, revision, **changes):
    return client.put(
        f"{KB_PATH}/{code}/settings-if-unchanged", json={"baseRevision": revision, "changes": changes}
    )


def test_create_base_defaults_to_shared_and_requires_unique_code_per_tenant(admin):
    body = {"code": generate_name("手册"), "name": "Handbook"}
    response = admin.post(KB_PATH, json=body)
    assert response.status_code == 201
    assert (response.json()["ownership"]["scope"], response.json()["accessMode"]) == ("SHARED", "ALL_CALLERS")
    assert get_success_json(admin.get(f"{KB_PATH}/{body['code']}")) == response.json()
    assert admin.post(KB_PATH, json=body).status_code == 409
    assert create_tenant(admin).post(KB_PATH, json=body).status_code == 201
    assert admin.post(KB_PATH, json={"code": "a/b", "name": "x"}).status_code == 422


def test_save_settings_accepts_exactly_one_of_concurrent_saves(admin):
    code = create_base(admin)
    revision = get_settings_context(admin, code)["revision"]
    with ThreadPoolExecutor(50) as executor:
        responses = list(
            executor.map(
                lambda index: save_settings(admin, code, revision, description=str(index)), range(50)
            )
        )
    assert sorted(response.status_code for response in responses) == [200] + [409] * 49
    assert get_settings_context(admin, code) == next(
        response.json() for response in responses if response.is_success
    )


def test_save_settings_keeps_omitted_fields_and_reports_pending_rebuild(admin):
    code = create_base(admin, description="kept", minRelevance=0)
    before = get_settings_context(admin, code)
    after = change_settings(admin, code, childSize=250)
    assert after["settings"] == before["settings"] | {"childSize": 250}
    assert (before["awaitingRebuild"], after["awaitingRebuild"]) == ([], ["segments"])


@pytest.mark.parametrize(
    "changes",
    [{"scope": "PROJECT"}, {"status": "DISABLED"}, {"collectionId": "x"}, {"name": None}, {"childSize": 900}],
)
def test_save_settings_with_invalid_change_writes_nothing(admin, changes):
    code = create_base(admin)
    before = get_settings_context(admin, code)
    assert save_settings(admin, code, before["revision"], description="new", **changes).status_code == 422
    assert get_settings_context(admin, code) == before


def test_revision_is_invalid_after_move_or_recreation(admin):
    code = create_base(admin)
    initial_revision = get_settings_context(admin, code)["revision"]
    moved_base = get_success_json(
        admin.post(f"{KB_PATH}/{code}/move", json={"baseRevision": initial_revision, **create_project(admin)})
    )
    assert save_settings(admin, code, initial_revision, name="x").json()["code"] == "REVISION_CONFLICT"
    get_success_json(admin.delete(f"{KB_PATH}/{code}"))
    get_success_json(admin.post(KB_PATH, json={"code": code, "name": code}))
    assert [
        save_settings(admin, code, old_revision, name="x").status_code
        for old_revision in (initial_revision, moved_base["revision"])
    ] == [409, 409]


def test_set_status_and_save_settings_preserve_each_other(admin):
    code = create_base(admin)
    revision = get_settings_context(admin, code)["revision"]
    get_success_json(admin.put(f"{KB_PATH}/{code}/status", json={"status": "DISABLED"}))
    get_success_json(save_settings(admin, code, revision, name="Renamed"))
    knowledge_base = get_success_json(admin.get(f"{KB_PATH}/{code}"))
    assert (knowledge_base["name"], knowledge_base["status"]) == ("Renamed", "DISABLED")


def test_save_settings_requires_readable_enabled_model_of_expected_type(admin):
    project = create_project(admin)
    editor, code = create_user(admin, "EDITOR", project), generate_name("kb")
    get_success_json(editor.post(KB_PATH, json={"code": code, "name": code, **project}))
    revision = get_settings_context(editor, code)["revision"]
    with ScriptedProvider() as provider:
        chat_model_id = provider.register_instance(admin, "CHAT")
        hidden_model_id = provider.register_instance(admin, "RERANK", **create_project(admin))
        disabled_model_id = provider.register_instance(admin, "RERANK", enabled=False)
    statuses = [
        save_settings(editor, code, revision, rerankInstanceId=instance_id).status_code
        for instance_id in (chat_model_id, hidden_model_id, disabled_model_id)
    ]
    assert statuses == [422, 404, 409]


def test_list_bases_filters_by_scope_before_pagination(admin):
    tenant_admin = create_tenant(admin)
    viewer_project, other_project = create_project(tenant_admin), create_project(tenant_admin)
    for number in range(6):
        get_success_json(
            tenant_admin.post(
                KB_PATH,
                json={
                    "code": f"kb{number}",
                    "name": "Base",
                    **(viewer_project if number % 2 else other_project),
                },
            )
        )
    viewer = create_user(tenant_admin, "VIEWER", viewer_project)
    first_page = get_success_json(viewer.get(KB_PATH, params={"limit": 2}))
    second_page = get_success_json(
        viewer.get(KB_PATH, params={"limit": 2, "cursor": first_page["nextCursor"]})
    )
    assert [item["code"] for item in first_page["items"] + second_page["items"]] == ["kb1", "kb3", "kb5"]
    assert (second_page["nextCursor"], viewer.get(f"{KB_PATH}/kb0").status_code) == (None, 404)


@pytest.mark.parametrize("path", ["/ai/knowledge/base", f"{KB_PATH}/any/config"])
def test_save_settings_without_revision_is_rejected(admin, path):
    response = admin.put(path, json={"name": "Overwritten"})
    assert (response.status_code, response.json()["code"]) == (409, "KNOWLEDGE_SETTINGS_REVISION_REQUIRED")
    assert "settings-context" in response.text
    assert "settings-if-unchanged" in response.text
