"""A maximum retention period previews the existing data that it destroys, needs a confirmation, and is audited."""

from tests.memory.support import list_contents, save_memory
from tests.support.api import (
    KB_PATH,
    create_base,
    get_status_and_code,
    get_success_json,
    upload_and_wait,
    wait_for_file,
)
from tests.support.identities import create_embed_user, create_user
from tests.support.retention import describe_person
from tests.support.waiting import wait_until

POLICIES_PATH = "/api/retention-policies"
DAY_SECONDS = 86_400


def list_event_resources(client, action):
    events = get_success_json(client.get("/api/audit", params={"action": action, "outcome": "DONE"}))
    return [event["resource"] for event in events["items"]]


def test_file_policy_is_previewed_confirmed_and_audited(stack, tenant_admin):
    kb_code = create_base(tenant_admin)
    files_path = f"{KB_PATH}/{kb_code}/files"
    old_file, new_file = (upload_and_wait(tenant_admin, kb_code, name, name) for name in ("old.md", "new.md"))
    backdate_sql = "UPDATE file_revision SET created_at = now() - interval '2 days' WHERE file_id = %s"
    stack.run_sql("knowledge", backdate_sql, [old_file["id"]])
    get_success_json(tenant_admin.post(f"{files_path}/{old_file['id']}/reparse", json={}))
    wait_for_file(tenant_admin, kb_code, old_file["id"])

    policy = {"kbCode": kb_code, "maxSeconds": DAY_SECONDS}
    response = tenant_admin.post(POLICIES_PATH, json=policy)
    assert get_status_and_code(response) == (409, "CONFIRMATION_REQUIRED")
    assert response.json()["wouldDestroy"] == [
        {"data": "files", "count": 1, "items": [{"id": old_file["id"], "name": "old.md"}]},
        {"data": "earlier revisions", "count": 1, "items": [{"id": old_file["revision"], "name": "old.md"}]},
    ]
    roleless_response = create_user(tenant_admin, None, rights=["LEGAL_HOLD"]).post(
        POLICIES_PATH, json=policy
    )
    assert old_file["id"] in roleless_response.text and "old.md" not in roleless_response.text
    policy["confirmation"] = response.json()["confirmation"]
    for changes in ({"maxSeconds": 3600}, {"confirmation": "是"}):
        assert tenant_admin.post(POLICIES_PATH, json=policy | changes).status_code == 409
    assert get_success_json(tenant_admin.get(POLICIES_PATH))["items"] == []

    policy_id = get_success_json(tenant_admin.post(POLICIES_PATH, json=policy))["id"]
    stack.run_sql("knowledge", "UPDATE job SET run_at = now() WHERE kind = 'files.expire' AND NOT leased")
    wait_until(lambda: tenant_admin.get(f"{files_path}/{old_file['id']}").status_code == 404)
    get_success_json(tenant_admin.get(f"{files_path}/{new_file['id']}"))
    get_success_json(tenant_admin.delete(f"{POLICIES_PATH}/{policy_id}"))
    [set_event] = list_event_resources(tenant_admin, "retention.set")
    assert (set_event["maxSeconds"], set_event["wouldDestroy"]["files"]) == (DAY_SECONDS, 1)
    assert list_event_resources(tenant_admin, "retention.destroy") == [
        {"id": policy_id, "data": "files", "count": 1, "ids": [old_file["id"]]}
    ]


def test_mapping_needs_confirmation_to_extend_policy_to_old_data(stack, tenant_admin, user):
    customer = create_embed_user(tenant_admin)
    memory = save_memory(customer, "Old")
    save_memory(user, "New")
    stack.run_sql(
        "control", "UPDATE memory SET updated_at = now() - interval '2 days' WHERE id = %s", [memory["id"]]
    )
    policy = {"person": describe_person(user), "maxSeconds": DAY_SECONDS}
    policy_id = get_success_json(tenant_admin.post(POLICIES_PATH, json=policy))["id"]

    mapping = {"userId": user.id, **describe_person(customer)}
    response = tenant_admin.post("/api/user-mappings", json=mapping)
    assert get_status_and_code(response) == (409, "CONFIRMATION_REQUIRED")
    assert response.json()["wouldDestroy"] == [{"data": "memories", "count": 1, "items": []}]
    mapping["confirmation"] = response.json()["confirmation"]
    get_success_json(tenant_admin.post("/api/user-mappings", json=mapping))
    assert wait_until(lambda: list_event_resources(tenant_admin, "retention.destroy")) == [
        {"id": policy_id, "data": "memories", "count": 1, "ids": []}
    ]
    assert (list_contents(customer), list_contents(user)) == ([], ["New"])


def test_preview_stores_nothing_and_saved_policy_shows_on_its_base(tenant_admin):
    kb_code = create_base(tenant_admin)
    upload_and_wait(tenant_admin, kb_code, "old.md", "Old text")
    viewer, base_path = create_user(tenant_admin), f"{KB_PATH}/{kb_code}/retention-policies"
    get_success_json(tenant_admin.post("/api/holds", json={"kbCode": kb_code}))
    harmless = tenant_admin.post(
        f"{POLICIES_PATH}/preview", json={"kbCode": kb_code, "maxSeconds": DAY_SECONDS}
    )
    assert get_success_json(harmless) == {"wouldDestroy": [], "confirmation": None}
    policy = {"kbCode": kb_code, "maxSeconds": 60}
    preview = get_success_json(tenant_admin.post(f"{POLICIES_PATH}/preview", json=policy))
    assert [item["name"] for entry in preview["wouldDestroy"] for item in entry["items"]] == ["old.md"]
    assert get_success_json(viewer.get(base_path))["items"] == []

    get_success_json(
        tenant_admin.post(POLICIES_PATH, json=policy | {"confirmation": preview["confirmation"]})
    )
    assert get_success_json(viewer.get(base_path))["items"] == [{"minSeconds": 0, "maxSeconds": 60}]
