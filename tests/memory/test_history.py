"""Tests of duplicate memories, and of the history of superseded ones."""

from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from tests.memory.support import ERASE_ALL, edit_memory, list_contents, recall_contents, save_memory
from tests.support.api import get_status_and_code, get_success_json
from tests.support.identities import create_project
from tests.support.retention import find_tables_containing, generate_marker, run_concurrently
from tests.support.waiting import wait_until

MEMORIES_PATH = "/api/me/memories"


def list_history(client, memory):
    items = get_success_json(client.get(f"{MEMORIES_PATH}/{memory['id']}/history"))["items"]
    return [(item["content"], item["validFrom"][:4], item["validUntil"][:4]) for item in items]


def post_undo(client, memory):
    return client.post(f"{MEMORIES_PATH}/{memory['id']}/undo", json={"baseRevision": memory["revision"]})


def test_same_content_type_and_project_is_stored_once(tenant_admin):
    save = partial(save_memory, tenant_admin, "I prefer tea")
    [(memory_id, revision)] = {(memory["id"], memory["revision"]) for memory in run_concurrently(*[save] * 4)}
    assert revision == "1"
    project_id = create_project(tenant_admin)["projectId"]
    assert len({memory_id, save(type="RULE")["id"], save(projectId=project_id)["id"]}) == 3
    merged = save(tags=["drink"], semanticKey="drink", expiresAt=str(datetime.now(UTC) + timedelta(hours=1)))
    assert (merged["id"], merged["tags"], merged["expiresAt"]) == (memory_id, ["drink"], None)
    assert save()["semanticKey"] == "drink"
    assert save(semanticKey="breakfast")["id"] != memory_id


def test_supersession_orders_history_by_valid_from_and_can_be_undone(user):
    first = save_memory(user, "I live in Boston", validFrom="2020-01-01T00:00:00Z", tags=["home"])
    current = save_memory(user, "I live in Oregon", validFrom="2024-01-01T00:00:00Z", supersedes=first["id"])
    assert (current["id"], current["tags"]) == (first["id"], ["home"])
    current = save_memory(user, "I live in Leeds", validFrom="2015-01-01T00:00:00Z", supersedes=first["id"])
    assert list_contents(user) == ["I live in Oregon"]
    assert list_history(user, first) == [
        ("I live in Leeds", "2015", "2024"),
        ("I live in Boston", "2020", "2024"),
    ]

    undone = get_success_json(post_undo(user, current))["memory"]
    assert undone["content"] == "I live in Oregon"
    assert get_status_and_code(post_undo(user, current)) == (409, "REVISION_CONFLICT")
    assert list_history(user, first) == [("I live in Boston", "2020", "2024")]
    restored = get_success_json(post_undo(user, undone))["memory"]
    assert (restored["content"], restored["validFrom"]) == (first["content"], first["validFrom"])
    edited = get_success_json(edit_memory(user, save_memory(user, "I have a cta"), content="I have a cat"))
    assert get_status_and_code(post_undo(user, edited)) == (409, "NOTHING_TO_UNDO")


def test_undo_restores_expiry_and_existing_group(user):
    group_id = get_success_json(user.post(f"{MEMORIES_PATH}/groups", json={"name": "Places"}))["id"]
    save_memory(user, "I live in Boston", semanticKey="home", groupId=group_id)
    save_temporary = partial(
        save_memory, user, "I live in Porto", semanticKey="home", expiresAt="2999-01-01T00:00:00Z"
    )
    restored = get_success_json(post_undo(user, save_temporary()))["memory"]
    assert (restored["content"], restored["expiresAt"], restored["groupId"]) == (
        "I live in Boston",
        None,
        group_id,
    )
    temporary = save_temporary()
    get_success_json(user.delete(f"{MEMORIES_PATH}/groups/{group_id}"))
    assert get_success_json(post_undo(user, temporary))["memory"]["groupId"] is None


def test_history_entry_is_hidden_and_destroyed_when_it_expires(stack, user):
    save_memory(user, "I am in Oslo", semanticKey="location", expiresAt="2999-01-01T00:00:00Z")
    memory = save_memory(user, "I am in Porto", semanticKey="location")
    [entry] = get_success_json(user.get(f"{MEMORIES_PATH}/export"))["history"]
    assert entry["expiresAt"].startswith("2999")
    stack.run_sql("control", "UPDATE memory_history SET expires_at = now() WHERE id = %s", [entry["id"]])
    assert (
        list_history(user, memory) == get_success_json(user.get(f"{MEMORIES_PATH}/export"))["history"] == []
    )
    assert get_status_and_code(post_undo(user, memory)) == (409, "NOTHING_TO_UNDO")
    stack.run_sql("control", "UPDATE job SET run_at = now() WHERE kind = 'retention.sweep' AND NOT leased")
    wait_until(
        lambda: not stack.run_sql("control", "SELECT id FROM memory_history WHERE id = %s", [entry["id"]])
    )
    assert list_contents(user) == ["I am in Porto"]


@pytest.mark.parametrize("fields", [{}, {"semanticKey": "home"}])
def test_saving_duplicate_restarts_retention_and_wins_conflict(user, fields):
    first = save_memory(user, "I live in Boston", validFrom="2020-01-01T00:00:00Z", **fields)
    save_memory(user, "I moved to Oregon")
    assert recall_contents(user, "Where do I live?")[0] == "I moved to Oregon"
    repeated = save_memory(user, "I live in Boston", **fields)
    assert all(repeated[name] == first[name] for name in ("id", "revision", "validFrom"))
    assert repeated["restatedAt"] == repeated["updatedAt"] > first["updatedAt"]
    assert recall_contents(user, "Where do I live?")[0] == "I live in Boston"
    get_success_json(edit_memory(user, repeated, validFrom="2019-01-01T00:00:00Z"))
    assert recall_contents(user, "Where do I live?")[0] == "I moved to Oregon"


@pytest.mark.parametrize("method", ["delete", "erase-all", "erasure"])
def test_history_is_destroyed_with_its_memory(stack, tenant_admin, user, method):
    marker = generate_marker()
    save_memory(user, f"I live in {marker}", semanticKey="home")
    memory = save_memory(user, "I live in Porto", semanticKey="home")
    assert len(list_history(user, memory)) == 1
    if method == "delete":
        get_success_json(user.delete(f"{MEMORIES_PATH}/{memory['id']}"))
    elif method == "erase-all":
        get_success_json(user.post(f"{MEMORIES_PATH}/erase-all", json=ERASE_ALL))
    else:
        body = {"person": {"subject": user.id}, "confirmation": "ERASE_PERSON"}
        get_success_json(tenant_admin.post("/api/erasures", json=body))
    assert user.get(f"{MEMORIES_PATH}/{memory['id']}/history").status_code == 404
    wait_until(lambda: not find_tables_containing(stack, marker), interval=1)


def test_hold_prevents_deletion_of_history(tenant_admin, user):
    save_memory(user, "I live in Boston", semanticKey="home")
    memory = save_memory(user, "I live in Porto", semanticKey="home", validFrom="2015-01-01T00:00:00Z")
    get_success_json(
        tenant_admin.post("/api/holds", json={"person": {"subject": user.id}, "reason": "Audit"})
    )
    assert get_status_and_code(user.delete(f"{MEMORIES_PATH}/{memory['id']}/history")) == (409, "UNDER_HOLD")
    assert get_status_and_code(post_undo(user, memory)) == (409, "UNDER_HOLD")
