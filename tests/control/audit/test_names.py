"""Names in the audit log, and filters by name, for a caller who has only AUDIT_READ."""

import csv
import hashlib
import io

import pytest

from tests.support.agents import create_agent
from tests.support.api import KB_PATH, get_status_and_code, get_success_json, upload_file
from tests.support.identities import create_embed_user, create_tenant, create_user


@pytest.fixture(scope="module")
def auditor(admin):
    owner = create_tenant(admin)
    workspace = get_success_json(owner.post("/api/workspaces", json={"name": "Überseehandel"}))
    editor = create_user(owner, "EDITOR", {"workspaceId": workspace["id"]}, name="Payroll Clerk")
    base = {"code": "hr", "name": "Personnel", "workspaceId": workspace["id"]}
    get_success_json(editor.post(KB_PATH, json=base))
    create_agent(owner, ["hr"], code="hr", name="Help desk")
    file = upload_file(editor, "hr", "pay/salaries.md", "Salaries are paid monthly.")
    get_success_json(editor.delete(f"{KB_PATH}/hr/files/{file['id']}"))
    auditor = create_user(owner, None, rights=["AUDIT_READ"])
    auditor.owner, auditor.editor = owner, editor
    return auditor


def list_named_events(client, **filters):
    """List (action, names) of the completed events, oldest first."""
    page = get_success_json(client.get("/api/audit", params={"outcome": "DONE", **filters}))
    assert page["unreachable"] == []
    return [(event["action"], [entry["name"] for entry in event["names"]]) for event in page["items"][::-1]]


def test_file_filter_lists_events_with_base_and_file_names(auditor):
    names = ["Personnel", "pay/salaries.md"]
    assert list_named_events(auditor, file="SALARIES") == [("file.upload", names), ("file.delete", names)]
    assert list_named_events(auditor, file="%.*(\\ [") == []


def test_person_filter_matches_events_by_and_about_the_person(auditor):
    actions = [action for action, _ in list_named_events(auditor, person="payroll c")]
    assert actions == [
        "user.create",
        "key.create",
        "role.assign",
        "base.create",
        "file.upload",
        "file.delete",
    ]
    assert len(list_named_events(auditor, person=auditor.editor.username, file="salaries")) == 2


def test_query_matches_scope_base_and_agent_names(auditor):
    actions = [action for action, _ in list_named_events(auditor, query="überSEE")]
    assert actions == ["workspace.create", "role.assign", "base.create"]
    assert list_named_events(auditor, query="help desk") == [("agent.create", ["Help desk"])]
    assert list_named_events(auditor, query="personnel")[0] == ("base.create", ["Personnel", "Überseehandel"])


def test_export_follows_filter_and_has_names(auditor):
    export = auditor.get("/api/audit/export", params={"file": "salaries", "outcome": "DONE"})
    rows = list(csv.DictReader(io.StringIO(export.content.decode("utf-8-sig"))))
    expected = (f"Payroll Clerk ({auditor.editor.username})", "base: Personnel; file: pay/salaries.md")
    assert [(row["actorName"], row["names"]) for row in rows] == [expected] * 2


def test_application_user_is_named_with_its_application(auditor):
    customer = create_embed_user(auditor.owner, subject="c-17")
    get_success_json(customer.post("/api/embed/memories", json={"content": "Likes tea"}))
    (event,) = get_success_json(auditor.get("/api/audit", params={"person": "c-17"}))["items"]
    assert event["actorName"] == f"c-17 ({customer.app['name']})"


def test_deleted_workspace_keeps_its_name(auditor):
    workspace = get_success_json(auditor.owner.post("/api/workspaces", json={"name": "Temporary"}))
    get_success_json(auditor.owner.delete(f"/api/workspaces/{workspace['id']}"))
    assert list_named_events(auditor, query="temporary") == [
        ("workspace.create", ["Temporary"]),
        ("workspace.delete", ["Temporary"]),
    ]


def test_batch_and_resumable_uploads_name_their_files(auditor):
    client, content = auditor.owner, b"Leave is approved by a manager."
    get_success_json(client.post(f"{KB_PATH}/hr/file-batches", files={"file": ("leave-1.md", content)}))
    body = {"name": "leave-2.md", "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    path = f"{KB_PATH}/hr/uploads/" + get_success_json(client.post(f"{KB_PATH}/hr/uploads", json=body))["id"]
    get_success_json(client.put(f"{path}/parts/1", content=content))
    get_success_json(client.post(f"{path}/complete"))
    assert [names[1] for _, names in list_named_events(auditor, file="leave-")] == [
        "leave-1.md",
        "leave-2.md",
    ]


def test_file_filter_matches_many_files(auditor):
    files = [("file", (f"bulk/{number}.md", f"Note {number}")) for number in range(21)]
    get_success_json(auditor.owner.post(f"{KB_PATH}/hr/file-batches", files=files))
    ((action, names),) = list_named_events(auditor, file="bulk/")
    assert (action, len(names)) == ("file.upload", 22)


def test_names_of_another_tenant_are_not_resolved(admin, auditor):
    other_owner = create_tenant(admin)
    assert other_owner.patch(f"/api/users/{auditor.editor.id}", json={}).status_code == 404
    assert other_owner.delete(f"{KB_PATH}/hr").status_code == 404
    events = get_success_json(other_owner.get("/api/audit"))["items"]
    assert [event["names"] for event in events] == [[], [], []]


def test_unreachable_service_is_reported_instead_of_matching_nothing(stack, auditor):
    with stack.kill_temporarily("runtime"):
        page = get_success_json(auditor.get("/api/audit", params={"file": "salaries"}))
        export = auditor.get("/api/audit/export", params={"action": "agent."})
        search = auditor.get("/api/audit/export", params={"query": "help desk"})
    assert (page["unreachable"], len(page["items"][0]["names"])) == (["runtime"], 2)
    assert "(runtime service unreachable)" in export.text
    assert get_status_and_code(search) == (503, "UNAVAILABLE")
