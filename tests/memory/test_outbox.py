import json
import random

import pytest

from citewell_cli.main import main
from citewell_contracts.knowledge import memories as projection
from citewell_contracts.problems import PersonErased
from citewell_contracts.wire import generate_id
from tests.memory.support import (
    build_caller,
    delete_memory,
    get_memories_path,
    recall_contents,
    save_memory,
    wait_for_outbox,
)
from tests.support.api import get_success_json
from tests.support.provider import ScriptedProvider
from tests.support.retention import send_signed_request, start_erasure, wait_for_receipt
from tests.support.waiting import wait_until


def send_events(stack, caller, **events):
    request = projection.MemoryEvents(owner=caller.principal.key, **events)
    send_signed_request(stack, "control", projection.PROJECT_MEMORIES, request, caller)


def list_projected_texts(stack, memory_id):
    rows = stack.run_sql("knowledge", "SELECT text FROM passage WHERE source_id = %s", [memory_id])
    return [row["text"] for row in rows]


def test_recall_is_current_while_outbox_worker_is_stopped(stack, tenant_admin, user):
    old_memory = save_memory(user, "I prefer oolong tea")
    wait_for_outbox(tenant_admin)
    with stack.kill_temporarily("control-worker"):
        delete_memory(user, old_memory)
        assert list_projected_texts(stack, old_memory["id"])
        assert recall_contents(user, "oolong tea") == []
        save_memory(user, "I prefer espresso")
        reply = get_success_json(
            user.post(f"{get_memories_path(user)}/recall", json={"query": "what do I like to drink?"})
        )
        assert ([item["content"] for item in reply["items"]], reply["partial"]) == (
            ["I prefer espresso"],
            False,
        )


def test_event_of_projected_version_updates_only_its_times(stack, tenant_admin, user):
    memory = save_memory(user, "I prefer oolong tea")
    wait_for_outbox(tenant_admin)
    event = {"id": memory["id"], "version": 1, "text": "Other text", "validFrom": "2020-06-01T00:00:00Z"}
    for restated_at in ("2024-06-01T00:00:00Z", "2022-06-01T00:00:00Z", None):
        send_events(stack, build_caller(tenant_admin, user), written=[event | {"restatedAt": restated_at}])
    [row] = stack.run_sql("knowledge", "SELECT * FROM projected_memory WHERE id = %s", [memory["id"]])
    assert (row["valid_from"].year, row["restated_at"].year) == (2020, 2024)
    assert list_projected_texts(stack, memory["id"]) == [memory["content"]]


def test_write_event_after_delete_event_is_ignored(stack, tenant_admin, user):
    memory = save_memory(user, "I prefer oolong tea")
    delete_memory(user, memory)
    wait_for_outbox(tenant_admin)
    send_events(
        stack,
        build_caller(tenant_admin, user),
        written=[{"id": memory["id"], "version": 1, "text": memory["content"]}],
    )
    assert list_projected_texts(stack, memory["id"]) == recall_contents(user, "oolong tea") == []


def test_projection_converges_for_shuffled_duplicate_events(stack, tenant_admin, user):
    live_ids, deleted_ids = ([generate_id() for _ in range(4)] for _ in range(2))
    events = [
        {"id": memory_id, "version": version, "text": f"Version {version}"}
        for memory_id in live_ids + deleted_ids
        for version in (1, 2, 3)
    ] + deleted_ids
    events *= 2
    random.Random(7).shuffle(events)
    for start in range(0, len(events), 5):
        batch = events[start : start + 5]
        deleted = [event for event in batch if isinstance(event, str)]
        send_events(
            stack,
            build_caller(tenant_admin, user),
            written=[event for event in batch if event not in deleted],
            deleted=deleted,
        )
    assert [list_projected_texts(stack, memory_id) for memory_id in live_ids + deleted_ids] == [
        ["Version 3"]
    ] * 4 + [[]] * 4
    # Control has no rows with these ids, so recall filters them out.
    assert recall_contents(user, "Version 3") == []


def test_event_read_before_erasure_is_rejected_after_it(stack, tenant_admin, user):
    stale_caller = build_caller(tenant_admin, user)
    wait_for_receipt(tenant_admin, start_erasure(tenant_admin, user))
    with pytest.raises(PersonErased):
        send_events(stack, stale_caller, written=[{"id": generate_id(), "version": 1, "text": "Late"}])
    save_memory(user, "A fresh start")
    assert recall_contents(user, "fresh start") == ["A fresh start"]


def test_dead_event_is_listed_and_can_be_retried(stack, tenant_admin, user):
    with stack.kill_temporarily("knowledge"):
        memory = save_memory(user, "Saved during an outage")
        assert user.post(f"{get_memories_path(user)}/recall", json={"query": "outage"}).status_code == 503

        def exhaust_attempts():
            last_attempt_sql = "UPDATE job SET attempts = 89 WHERE kind = 'memory.deliver' AND tenant_id = %s"
            stack.run_sql("control", last_attempt_sql, [tenant_admin.tenant_id])
            return get_success_json(tenant_admin.get("/api/memory-outbox"))["dead"]

        [event] = wait_until(exhaust_attempts)
    assert event["lastError"].startswith("UNAVAILABLE")
    assert user.post("/api/memory-outbox/retry").status_code == 403
    assert get_success_json(tenant_admin.post("/api/memory-outbox/retry")) == {"queued": 1}
    wait_for_outbox(tenant_admin)
    assert list_projected_texts(stack, memory["id"]) == [memory["content"]]


def test_rebuild_command_repairs_damaged_projection(stack, tenant_admin, monkeypatch, capsys):
    monkeypatch.setenv("CITEWELL_URL", stack.url)
    monkeypatch.setenv("CITEWELL_API_KEY", tenant_admin.token)

    def run_memory_command(*arguments):
        assert main(["memory", *arguments]) == 0
        return capsys.readouterr().out

    memory_id = run_memory_command("add", "I prefer oolong tea", "--type", "preference").strip()
    wait_for_outbox(tenant_admin)
    stack.run_sql(
        "knowledge", "UPDATE passage SET text = 'damaged', live = false WHERE source_id = %s", [memory_id]
    )
    assert "rebuilt" in run_memory_command("rebuild")
    assert list_projected_texts(stack, memory_id) == ["I prefer oolong tea"]
    assert json.loads(run_memory_command("recall", "oolong", "--json"))["items"][0]["id"] == memory_id
    assert "PREFERENCE" in run_memory_command("list")
    assert main(["memory", "erase-all"]) == 1
    assert "erased: 1" in run_memory_command("erase-all", "--yes")
    assert json.loads(run_memory_command("export"))["items"] == []


def test_recall_during_gateway_outage_is_partial_or_fails(stack, user):
    with stack.kill_temporarily("gateway"):
        save_memory(user, "I prefer oolong tea")
        recall_path = f"{get_memories_path(user)}/recall"
        reply = get_success_json(user.post(recall_path, json={"query": "oolong"}))
        assert (len(reply["items"]), reply["partial"]) == (1, True)
        assert user.post(recall_path, json={"query": "what do I like to drink?"}).status_code == 503
    wait_until(lambda: recall_contents(user, "what do I like to drink?"))


def test_rebuild_switches_tenant_to_configured_embedding_model(stack, tenant_admin, user):
    save_memory(user, "I prefer oolong tea")
    wait_for_outbox(tenant_admin)
    with ScriptedProvider(dimensions=16) as provider:
        instances_by_tenant = {tenant_admin.tenant_id: provider.register_instance(tenant_admin, "EMBEDDING")}
        with stack.kill_temporarily("knowledge"):
            # The setting lists only this tenant, so it does not affect other tests.
            stack.supervisor.children["knowledge"].environment["CITEWELL_MEMORY_EMBEDDING_INSTANCES"] = (
                json.dumps(instances_by_tenant)
            )
        get_success_json(tenant_admin.post("/api/memory-outbox/rebuild"))
        wait_for_outbox(tenant_admin)
        assert recall_contents(user, "oolong tea") == ["I prefer oolong tea"]
        assert "I prefer oolong tea" in [
            body["input"][0] for body in provider.get_request_bodies("embeddings")
        ]
