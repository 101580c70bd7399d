"""Scenarios that check that a restore reapplies deletions and revocations made after the backup.

Each scenario is a generator. It creates data and yields for the backup, then deletes or revokes
something and yields for the restore. It then receives the restored installation and checks it.
"""

from citewell.bizindex import BizIndex, Reference
from citewell_cli.launcher.keys import SERVICES
from tests.support.agents import CONVERSATIONS_PATH
from tests.support.api import (
    KB_PATH,
    change_settings,
    create_base,
    generate_name,
    get_success_json,
    search_base,
    upload_and_wait,
    upload_file,
    wait_for_file,
)
from tests.support.identities import (
    create_api_key,
    create_embed_app,
    create_grant,
    create_group,
    create_tenant,
    create_user,
    create_workspace,
)
from tests.support.provider import ScriptedProvider
from tests.support.waiting import wait_until
from tests.support.workload import MEMORIES_PATH

INDEXES_PATH = "/api/business-indexes"
WEBHOOKS_PATH = "/api/webhooks"


def search_hits(client, code):
    return search_base(client, code, "harbour", mode="keyword", minRelevance=0)["hits"]


def search_file_names(client, code):
    return {hit["fileName"] for hit in search_hits(client, code)}


def add_files(admin, code, *names):
    ids = {name: upload_file(admin, code, name, f"The {name} harbour.")["id"] for name in names}
    return {
        name: f"{KB_PATH}/{code}/files/{wait_for_file(admin, code, id)['id']}" for name, id in ids.items()
    }


def get_resource_id(path):
    return path.rpartition("/")[2]


def list_items(client, path):
    return get_success_json(client.get(path))["items"]


def delete_and_revoke_files(source_stack, admin):
    code, reader = create_base(admin, accessMode="FILE_GRANTS"), create_user(admin)
    files = add_files(admin, code, "kept.md", "deleted.md", "purged.md", "revoked.md")
    grants = {
        name: create_grant(admin, code, reader, fileId=get_resource_id(path)) for name, path in files.items()
    }
    yield
    get_success_json(admin.delete(f"{KB_PATH}/{code}/grants/{grants['revoked.md']}"))
    for name in ("deleted.md", "purged.md"):
        get_success_json(admin.delete(files[name]))
    get_success_json(admin.post(f"{files['purged.md']}/purge"))
    restored = yield
    assert search_file_names(restored.create_client(reader.token), code) == {"kept.md"}
    assert [file["name"] for file in list_items(restored.admin, f"{KB_PATH}/{code}/files?deleted=true")] == [
        "deleted.md"
    ]


def delete_restrict_and_move_bases(source_stack, admin):
    deleted_code, restricted_code, moved_code, reader = (
        create_base(admin),
        create_base(admin),
        create_base(admin),
        create_user(admin, None),
    )
    get_success_json(
        admin.post("/api/roles", json={"userId": reader.id, "role": "VIEWER", **create_workspace(admin)})
    )
    for code in (restricted_code, moved_code):
        add_files(admin, code, "open.md")
        assert search_file_names(reader, code) == {"open.md"}
    yield
    get_success_json(admin.delete(f"{KB_PATH}/{deleted_code}"))
    change_settings(admin, restricted_code, accessMode="FILE_GRANTS")
    revision = get_success_json(admin.get(f"{KB_PATH}/{moved_code}/settings-context"))["revision"]
    # The target workspace does not exist in the backup.
    get_success_json(
        admin.post(f"{KB_PATH}/{moved_code}/move", json={"baseRevision": revision, **create_workspace(admin)})
    )
    restored = yield
    assert restored.admin.get(f"{KB_PATH}/{deleted_code}").status_code == 404
    assert search_file_names(restored.create_client(reader.token), restricted_code) == set()
    assert restored.create_client(reader.token).get(f"{KB_PATH}/{moved_code}").status_code == 404
    assert search_file_names(restored.admin, moved_code) == {"open.md"}


def move_files(source_stack, admin):
    code, reader = create_base(admin, accessMode="FILE_GRANTS"), create_user(admin)
    files = add_files(admin, code, "open/a.md", "shut/b.md")
    create_grant(admin, code, reader, folder="open")
    get_success_json(admin.post("/api/holds", json={"kbCode": code, "reason": "A lawsuit"}))
    yield
    for name, new_name in (("open/a.md", "aside.md"), ("shut/b.md", "open/a.md"), ("open/a.md", "shut/b.md")):
        get_success_json(admin.patch(files[name], json={"name": new_name, "metadata": {"at": new_name}}))
    restored = yield
    assert [hit["fileId"] for hit in search_hits(restored.create_client(reader.token), code)] == [
        get_resource_id(files["shut/b.md"])
    ]
    assert get_success_json(restored.admin.get(files["open/a.md"]))["metadata"] == {"at": "shut/b.md"}
    label_rows = restored.run_sql(
        "knowledge",
        "SELECT name FROM earlier_label WHERE file_id = %s",
        [get_resource_id(files["open/a.md"])],
    )
    assert label_rows == [{"name": "open/a.md"}]


def edit_files(source_stack, admin):
    code = create_base(admin)
    files = add_files(admin, code, "edited.md", "replaced.md", "reread.md", "failed.md")
    yield
    revision = get_success_json(admin.get(files["edited.md"]))["revision"]
    get_success_json(
        admin.put(f"{files['edited.md']}/text", json={"baseRevision": revision, "text": "A port."})
    )
    upload_file(admin, code, "replaced.md", "A port.")
    get_success_json(admin.post(f"{files['reread.md']}/reparse", json={}))
    upload_and_wait(admin, code, "failed.md", "<!-- -->", expect="FAILED")
    restored = yield
    assert search_file_names(restored.admin, code) == {"reread.md", "failed.md"}
    assert f"{code}: edited.md ({get_resource_id(files['edited.md'])})" in restored.report
    assert f"{code}: replaced.md" in restored.report and "reread.md" not in restored.report


def disable_segments(source_stack, admin):
    code = create_base(admin)
    text = "# One\n\n" + "The harbour has a secret. " * 7 + "\n\n# Two\n\nThe harbour has a pier."
    unchanged_id, rechunked_id = (
        upload_and_wait(admin, code, name, text)["id"] for name in ("same.md", "recut.md")
    )
    yield
    change_settings(admin, code, childSize=100, childMax=120, childrenPerParent=1)
    get_success_json(admin.post(f"{KB_PATH}/{code}/files/{rechunked_id}/reparse", json={}))
    wait_for_file(admin, code, rechunked_id)
    for segments_path in (
        f"{KB_PATH}/{code}/files/{file_id}/segments" for file_id in (unchanged_id, rechunked_id)
    ):
        get_success_json(
            admin.patch(
                f"{segments_path}/{list_items(admin, segments_path)[0]['id']}", json={"enabled": False}
            )
        )
    restored = yield
    [hit] = search_hits(restored.admin, code)
    assert hit["fileId"] == unchanged_id and "secret" not in hit["text"]
    assert f"{code}: recut.md" in restored.report


def revoke_keys_groups_and_origins(source_stack, admin):
    key, group = create_api_key(admin), create_group(admin, providerGroup="staff")
    app = create_embed_app(admin, allowedOrigins=["https://shop.example"])["id"]
    yield
    get_success_json(admin.delete(f"/api/keys/{key.key_id}"))
    get_success_json(admin.delete(f"/api/groups/{group}"))
    get_success_json(admin.patch(f"/api/embed-apps/{app}", json={"allowedOrigins": []}))
    restored = yield
    assert restored.create_client(key.token).get(KB_PATH).status_code == 401
    assert group not in [item["id"] for item in list_items(restored.admin, "/api/groups")]
    assert [item["allowedOrigins"] for item in list_items(restored.admin, "/api/embed-apps")] == [[]]


def delete_and_edit_memories(source_stack, admin):
    owner = create_user(admin)
    retained_memory, deleted_memory, edited_memory = (
        get_success_json(owner.post(MEMORIES_PATH, json={"content": text}))
        for text in ("Tea", "Coffee", "Milk and gin")
    )
    yield
    get_success_json(owner.delete(f"{MEMORIES_PATH}/{deleted_memory['id']}"))
    for memory, change in ((retained_memory, {"type": "FACT"}), (edited_memory, {"content": "Milk"})):
        get_success_json(
            owner.put(f"{MEMORIES_PATH}/{memory['id']}", json={"baseRevision": memory["revision"], **change})
        )
    restored = yield
    assert [
        memory["content"] for memory in list_items(restored.create_client(owner.token), MEMORIES_PATH)
    ] == ["Tea"]
    assert edited_memory["id"] in restored.report and deleted_memory["id"] not in restored.report
    assert "Milk" not in restored.revocations


def delete_and_edit_summaries(source_stack, admin):
    path = f"{CONVERSATIONS_PATH}/{get_success_json(admin.post(CONVERSATIONS_PATH, json={}))['id']}"
    for text in ("Sales signs.", "The budget is 80.", "We meet in Aalborg."):
        event = {"compactionId": generate_name(), "phase": "COMMITTED", "summary": text}
        get_success_json(admin.post(f"{path}/compactions", json=event))
    wait_until(lambda: [item["state"] for item in list_items(admin, f"{path}/compactions")] == ["STORED"] * 3)
    wait_until(lambda: [item["status"] for item in list_items(admin, f"{path}/summaries")] == ["READY"] * 3)
    retained_summary, deleted_summary, edited_summary = list_items(admin, f"{path}/summaries")
    yield
    get_success_json(admin.delete(f"{path}/summaries/{deleted_summary['id']}"))
    get_success_json(
        admin.put(
            f"{path}/summaries/{edited_summary['id']}",
            json={"baseRevision": edited_summary["revision"], "text": "No."},
        )
    )
    restored = yield
    assert [item["id"] for item in list_items(restored.admin, f"{path}/summaries")] == [
        retained_summary["id"]
    ]
    assert restored.admin.post(f"{path}/summaries/{edited_summary['id']}/restore", json={}).status_code == 404
    undeleted = get_success_json(
        restored.admin.post(f"{path}/summaries/{deleted_summary['id']}/restore", json={})
    )
    assert undeleted["text"] == deleted_summary["text"]


def delete_webhook_and_replace_secret(source_stack, admin):
    with ScriptedProvider() as receiver:
        body = {"url": receiver.url, "events": ["quota.exhausted"]}
        kept_id, rotated_id, deleted_id = (
            get_success_json(admin.post(WEBHOOKS_PATH, json=body))["id"] for _ in range(3)
        )
    query = "SELECT encrypted_secret FROM webhook WHERE id = %s"
    old_secret_rows = source_stack.run_sql("knowledge", query, [rotated_id])
    yield
    get_success_json(admin.post(f"{WEBHOOKS_PATH}/{rotated_id}/secret", json={"overlapSeconds": 0}))
    get_success_json(admin.delete(f"{WEBHOOKS_PATH}/{deleted_id}"))
    restored = yield
    webhooks = list_items(restored.admin, WEBHOOKS_PATH)
    assert {item["id"]: item["enabled"] for item in webhooks} == {kept_id: True, rotated_id: False}
    assert restored.run_sql("knowledge", query, [rotated_id]) != old_secret_rows
    assert rotated_id in restored.report and kept_id not in restored.report


def commit_pending_summaries(source_stack, admin):
    unheld_id, held_id = (get_success_json(admin.post(CONVERSATIONS_PATH, json={}))["id"] for _ in range(2))
    paths = [f"{CONVERSATIONS_PATH}/{conversation}/compactions" for conversation in (unheld_id, held_id)]
    for path in paths:
        get_success_json(
            admin.post(path, json={"compactionId": "c", "phase": "STARTED", "summary": "Sales signs."})
        )
    yield
    get_success_json(admin.post("/api/holds", json={"conversationId": held_id, "reason": "A lawsuit"}))
    for path in paths:
        get_success_json(admin.post(path, json={"compactionId": "c", "phase": "COMMITTED"}))
    wait_until(lambda: all(list_items(admin, path)[0]["state"] == "STORED" for path in paths))
    restored = yield
    retained_rows = restored.run_sql(
        "runtime", "SELECT conversation_id FROM compaction WHERE summary = 'Sales signs.'"
    )
    assert retained_rows == [{"conversation_id": held_id}]
    for path in paths:
        [compaction] = list_items(restored.admin, path)
        assert (compaction["state"], compaction["error"]["code"]) == ("FAILED", "SUMMARY_NOT_RESTORED")


def delete_business_records(source_stack, admin):
    def build_reference(name, version=1):
        fields = {"resource_type": "order", "resource_id": name, "resolver_key": "r"}
        return Reference(**fields, version=version, index_text=f"Order {name} {version}")

    index_id, deleted_index_id = (
        get_success_json(admin.post(INDEXES_PATH, json={"name": "Orders"}))["id"] for _ in range(2)
    )
    key = get_success_json(admin.post(f"{INDEXES_PATH}/{index_id}/sync-keys", json={"sourceSystem": "shop"}))
    resolver = get_success_json(admin.post("/api/resolvers", json={"key": "r", "url": source_stack.url}))[
        "id"
    ]
    with BizIndex(source_stack.url, key["id"], key["secret"]) as sync:
        sync.full_sync(map(build_reference, ("kept", "changed", "removed")))
        yield
        sync.full_sync([build_reference("kept"), build_reference("changed", 2)])
    get_success_json(admin.delete(f"{INDEXES_PATH}/{deleted_index_id}"))
    get_success_json(admin.delete(f"/api/resolvers/{resolver}"))
    restored = yield
    assert [(item["id"], item["references"]) for item in list_items(restored.admin, INDEXES_PATH)] == [
        (index_id, 1)
    ]
    texts = restored.run_sql("knowledge", "SELECT text FROM passage WHERE corpus_id = %s", [index_id])
    assert texts == [{"text": "Order kept 1"}]
    assert not list_items(restored.admin, "/api/resolvers")


def delete_and_move_models(source_stack, admin):
    with ScriptedProvider() as provider:
        account = provider.add_account(admin)
        retained_path, deleted_path, moved_path = (
            f"/api/models/instances/{provider.register_instance(admin)}" for _ in range(3)
        )
        yield
        get_success_json(admin.delete(f"/api/models/accounts/{account['id']}"))
        get_success_json(admin.delete(deleted_path))
        source_stack.run_sql(
            "gateway",
            "UPDATE model_instance SET workspace_id = 'w' WHERE id = %s",
            [get_resource_id(moved_path)],
        )
    restored = yield
    assert [
        get_success_json(restored.admin.get(path))["enabled"] for path in (retained_path, deleted_path)
    ] == [True, False]
    assert not get_success_json(restored.admin.get(f"/api/models/accounts/{account['id']}"))["enabled"]
    assert restored.run_sql("gateway", "SELECT id FROM model_instance WHERE workspace_id = 'w'") == [
        {"id": get_resource_id(moved_path)}
    ]


def create_hold_and_erasure(source_stack, admin):
    erased_user, held_user = create_user(admin), create_user(admin)
    get_success_json(erased_user.post(MEMORIES_PATH, json={"content": "I live in Aarhus"}))
    yield
    hold = get_success_json(
        admin.post("/api/holds", json={"person": {"subject": held_user.id}, "reason": "A lawsuit"})
    )["id"]
    erasure_request = {"person": {"subject": erased_user.id}, "confirmation": "ERASE_PERSON"}
    erasure = get_success_json(admin.post("/api/erasures", json=erasure_request))["id"]
    restored = yield
    assert all(restored.run_sql(service, "SELECT id FROM hold WHERE id = %s", [hold]) for service in SERVICES)
    wait_until(
        lambda: get_success_json(restored.admin.get(f"/api/erasures/{erasure}"))["state"] == "COMPLETED"
    )
    assert not restored.run_sql("control", "SELECT id FROM memory WHERE content LIKE '%Aarhus%'")


def disable_tenant_with_connector(source_stack, admin):
    owner, directory = create_tenant(admin), source_stack.source_directory / generate_name()
    directory.mkdir(parents=True)
    body = {"name": "Test", "type": "directory", "config": {"path": str(directory)}}
    connector = get_success_json(owner.post(f"{KB_PATH}/{create_base(owner)}/connectors", json=body))
    yield
    get_success_json(admin.patch(f"/api/tenants/{owner.tenant_id}", json={"disabled": True}))
    restored = yield
    query = "SELECT next_run_at FROM connector WHERE id = %s"
    wait_until(lambda: restored.run_sql("knowledge", query, [connector["id"]]) == [{"next_run_at": None}])


RESTORE_SCENARIOS = [
    delete_and_revoke_files,
    delete_restrict_and_move_bases,
    move_files,
    edit_files,
    disable_segments,
    revoke_keys_groups_and_origins,
    delete_and_edit_memories,
    delete_and_edit_summaries,
    delete_webhook_and_replace_secret,
    commit_pending_summaries,
    delete_business_records,
    delete_and_move_models,
    create_hold_and_erasure,
    disable_tenant_with_connector,
]
