"""Listing, replacing, disabling, deleting, restoring and purging files, with holds and retention."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import change_settings, get_status_and_code, get_success_json
from tests.support.knowledge_base import SEARCH_MODES, generate_paragraphs, get_embedded_texts
from tests.support.provider import Fault
from tests.support.waiting import wait_until


def create_hold(knowledge_base, min_seconds=None, max_seconds=None):
    knowledge_base.execute_sql(
        "INSERT INTO hold (id, target, min_seconds, max_seconds) VALUES (%s, %s, %s, %s)",
        knowledge_base.id,
        f"base:{knowledge_base.id}",
        min_seconds,
        max_seconds,
    )


def trigger_job(knowledge_base, kind):
    knowledge_base.execute_sql("UPDATE job SET run_at = now() WHERE kind = %s AND NOT leased", kind)


def test_delete_and_disable_hide_file_immediately_and_are_reversible(knowledge_base, provider):
    path = f"files/{knowledge_base.import_file('note.txt', 'Otters hold hands.')['id']}"
    for hide_file, show_file in (
        (
            lambda: knowledge_base.request_json("DELETE", path),
            lambda: knowledge_base.request_json("POST", f"{path}/restore"),
        ),
        (
            lambda: knowledge_base.request_json("PATCH", path, enabled=False),
            lambda: knowledge_base.request_json("PATCH", path, enabled=True),
        ),
    ):
        hide_file()
        assert [knowledge_base.search_texts("otters", mode) for mode in SEARCH_MODES] == [[]] * 3
        knowledge_base.assert_consistent()
        show_file()
        assert [knowledge_base.search_texts("otters", mode) for mode in SEARCH_MODES] == [
            ["Otters hold hands."]
        ] * 3
    assert get_embedded_texts(provider).count("Otters hold hands.") == 1


def test_disabled_file_stays_disabled_when_replaced(knowledge_base):
    path = f"files/{knowledge_base.import_file('note.txt', 'Otters hold hands.')['id']}"
    knowledge_base.request_json("PATCH", path, enabled=False)
    knowledge_base.import_file("note.txt", "Otters eat clams.")
    assert knowledge_base.search_texts("otters") == []
    knowledge_base.request_json("PATCH", path, enabled=True)
    knowledge_base.wait_until_indexed()
    assert knowledge_base.search_texts("otters", "vector") == ["Otters eat clams."]


def test_upload_after_delete_creates_new_file(knowledge_base):
    deleted_file = knowledge_base.import_file("note.txt", "Otters hold hands.")
    knowledge_base.request_json("DELETE", f"files/{deleted_file['id']}")
    assert knowledge_base.send_request("GET", f"files/{deleted_file['id']}").status_code == 404
    new_file = knowledge_base.import_file("note.txt", "Otters hold hands.")
    assert [hit["fileId"] for hit in knowledge_base.run_search("otters", "hybrid")["hits"]] == [
        new_file["id"]
    ]
    assert [file["id"] for file in knowledge_base.get_json("files", deleted=True)["items"]] == [
        deleted_file["id"]
    ]
    assert get_status_and_code(
        knowledge_base.send_request("POST", f"files/{deleted_file['id']}/restore")
    ) == (409, "NAME_TAKEN")


def test_file_deleted_during_embedding_is_never_searchable(knowledge_base, provider):
    with provider.hold_requests():
        file = knowledge_base.upload_file("ghost.txt", "A ghost story.")
        wait_until(lambda: provider.held_count)
        knowledge_base.request_json("DELETE", f"files/{file['id']}")
    knowledge_base.import_file("later.txt", "A later story.")
    wait_until(
        lambda: (
            not knowledge_base.execute_sql(
                "SELECT 1 FROM job WHERE payload->>'corpusId' = %s", knowledge_base.id
            )
        )
    )
    assert [knowledge_base.search_texts("ghost story", mode) for mode in SEARCH_MODES] == [
        ["A later story."]
    ] * 3
    knowledge_base.assert_consistent()
    knowledge_base.wait_for_file(knowledge_base.request_json("POST", f"files/{file['id']}/restore"))
    assert knowledge_base.search_texts("ghost") == ["A ghost story."]


def test_failed_reparse_keeps_old_text_and_retry_clears_error(knowledge_base, provider):
    text = f"Otters hold hands. {generate_paragraphs(8, 3)}"
    file = knowledge_base.import_file("note.txt", text)
    old_texts = knowledge_base.search_texts("otters")
    change_settings(knowledge_base.client, knowledge_base.code, childSize=60, childMax=100)
    provider.fault = lambda request: Fault(401)
    assert knowledge_base.request_json("POST", "file-actions", action="REPARSE", folder="") == {"changed": 1}
    failed_file = knowledge_base.wait_for_file(file, "FAILED")
    assert (
        failed_file["error"]["code"] == "PROVIDER_REFUSED" and failed_file["liveRevision"] == file["revision"]
    )
    assert knowledge_base.search_texts("otters") == old_texts
    assert knowledge_base.get_json("settings-context")["awaitingRebuild"] == []

    provider.fault = lambda request: None
    assert knowledge_base.request_json("POST", "file-actions", action="RETRY", folder="") == {"changed": 1}
    assert knowledge_base.wait_for_file(file)["error"] is None
    assert 0 < len(knowledge_base.search_texts("otters")[0]) < len(old_texts[0])
    knowledge_base.assert_consistent()


def test_search_returns_exactly_one_revision_during_replacements(knowledge_base):
    knowledge_base.import_file("policy.txt", "Leave is 0 days.")
    finished = threading.Event()

    def collect_hit_counts(mode):
        hit_counts = set()
        while not finished.wait(0.01):
            hit_counts.add(len(knowledge_base.search_texts("leave is days", mode)))
        return hit_counts

    with ThreadPoolExecutor(3) as executor:
        results = executor.map(collect_hit_counts, SEARCH_MODES)
        try:
            for days in range(1, 11):
                knowledge_base.import_file("policy.txt", f"Leave is {days} days.")
        finally:
            finished.set()
        assert list(results) == [{1}] * 3


def test_move_file_keeps_id_and_revision_and_updates_metadata_filter(knowledge_base):
    file = knowledge_base.import_file("a/note.txt", "Otters hold hands.")
    knowledge_base.import_file("taken.txt", "Otters swim.")
    path = f"files/{file['id']}"
    assert get_status_and_code(knowledge_base.send_request("PATCH", path, name="taken.txt")) == (
        409,
        "NAME_TAKEN",
    )
    assert (
        knowledge_base.request_json("PATCH", path, name="b/moved.md", metadata={"team": "zoo"})["revision"]
        == file["revision"]
    )
    (hit,) = knowledge_base.run_search("otters", filter={"metadata": {"team": "zoo"}})["hits"]
    assert (hit["fileId"], hit["fileName"]) == (file["id"], "b/moved.md")


def test_list_files_filters_and_paginates_and_bulk_actions_apply_to_folder(knowledge_base):
    names = ["a/1.txt", "a/2.txt", "a/b/3.txt", "a b/4.txt", "a0/Ärger_100%.txt", "top.txt"]
    knowledge_base.upload_batch(dict.fromkeys(names, "Text."))
    knowledge_base.wait_until_indexed()

    def list_all_pages(path="files", **parameters):
        entries, cursor = [], {}
        while cursor is not None:
            page = knowledge_base.get_json(path, limit=2, **parameters, **cursor)
            entries += [item.get("name") or (item["path"], item["files"]) for item in page["items"]]
            cursor = page["nextCursor"] and {"cursor": page["nextCursor"]}
        return entries

    assert list_all_pages() == sorted(names)
    assert list_all_pages(folder="a") == names[:3]
    assert list_all_pages(folder="a/", recursive=False) == names[:2]
    assert list_all_pages(recursive=False) == ["top.txt"]
    assert list_all_pages(query="äRGER_") == list_all_pages(query="%") == [names[4]]
    assert list_all_pages("folders") == [("a", 3), ("a b", 1), ("a0", 1)]
    assert list_all_pages("folders", folder="a") == [("a/b", 1)]

    for action, expected_hit_count in (
        ("DELETE", 3),
        ("RESTORE", 6),
        ("DISABLE", 3),
        ("ENABLE", 6),
        ("DELETE", 3),
        ("PURGE", 3),
    ):
        assert knowledge_base.request_json("POST", "file-actions", action=action, folder="a") == {
            "changed": 3
        }
        assert len(knowledge_base.search_texts("text", "hybrid")) == expected_hit_count
    assert list_all_pages(deleted=True) == []
    assert knowledge_base.send_request("POST", "file-actions", action="DELETE").status_code == 422
    knowledge_base.assert_consistent()


def test_purge_is_rejected_under_hold_and_otherwise_removes_all_data(knowledge_base):
    knowledge_base.import_file("big.txt", generate_paragraphs(9, 250))
    path = f"files/{knowledge_base.import_file('big.txt', generate_paragraphs(10, 250))['id']}"
    create_hold(knowledge_base)
    knowledge_base.request_json("DELETE", path)
    assert get_status_and_code(knowledge_base.send_request("POST", f"{path}/purge")) == (409, "UNDER_HOLD")
    knowledge_base.execute_sql("DELETE FROM hold WHERE id = %s", knowledge_base.id)
    knowledge_base.request_json("POST", f"{path}/purge")
    assert knowledge_base.send_request("POST", f"{path}/restore").status_code == 404
    wait_until(lambda: not knowledge_base.find_unmatched_objects())
    knowledge_base.assert_consistent()


def test_expiry_purges_long_deleted_files_and_expired_revisions(knowledge_base):
    deleted_file, expired_file, replaced_file = (
        knowledge_base.import_file(f"{name}.txt", f"{name} text") for name in "abc"
    )
    replacement = knowledge_base.import_file("c.txt", "newer text")
    knowledge_base.request_json("DELETE", f"files/{deleted_file['id']}")
    knowledge_base.execute_sql(
        "UPDATE file SET deleted_at = now() - interval '31 days' WHERE id = %s", deleted_file["id"]
    )
    expired_revision_ids = [expired_file["revision"], replaced_file["revision"]]
    knowledge_base.execute_sql(
        "UPDATE file_revision SET created_at = now() - interval '2 days' WHERE id = ANY(%s)",
        expired_revision_ids,
    )
    create_hold(knowledge_base, min_seconds=0, max_seconds=86_400)
    trigger_job(knowledge_base, "files.expire")
    revisions_sql = "SELECT r.id FROM file_revision r JOIN file f ON f.id = file_id WHERE base_id = %s"
    wait_until(
        lambda: (
            knowledge_base.execute_sql(revisions_sql, knowledge_base.id) == [{"id": replacement["revision"]}]
        )
    )
    assert knowledge_base.search_texts("text") == ["newer text"]
    assert len(knowledge_base.execute_sql("SELECT 1 FROM blob WHERE owner_id = %s", replacement["id"])) == 2
    knowledge_base.assert_consistent()


def test_previous_labels_are_preserved_until_hold_is_released(knowledge_base):
    file = knowledge_base.import_file("a.txt", "Otters hold hands.")
    path = f"files/{file['id']}"
    previous_labels_sql = "SELECT name, attributes FROM earlier_label WHERE base_id = %s ORDER BY id"
    knowledge_base.request_json("PATCH", path, metadata={"team": "zoo"})
    create_hold(knowledge_base)
    knowledge_base.request_json("PATCH", path, name="b.txt")
    knowledge_base.request_json("PATCH", path, name="b.txt", enabled=True)
    knowledge_base.request_json(
        "POST", "texts", name="b.txt", text="Otters hold hands.", metadata={"team": "farm"}
    )
    assert knowledge_base.execute_sql(previous_labels_sql, knowledge_base.id) == [
        {"name": name, "attributes": {"team": "zoo"}} for name in ("a.txt", "b.txt")
    ]
    knowledge_base.execute_sql("DELETE FROM hold WHERE id = %s", knowledge_base.id)
    trigger_job(knowledge_base, "retention.sweep")
    wait_until(lambda: not knowledge_base.execute_sql(previous_labels_sql, knowledge_base.id))


def test_delete_base_is_rejected_while_minimum_retention_covers_a_file(knowledge_base):
    file = knowledge_base.import_file("note.txt", "Otters hold hands.")
    backdate_sql = "UPDATE {} SET created_at = now() - interval '2 days' WHERE id = %s"
    knowledge_base.execute_sql(backdate_sql.format("base"), knowledge_base.id)
    create_hold(knowledge_base, min_seconds=86_400)
    assert get_status_and_code(knowledge_base.client.delete(knowledge_base.url)) == (409, "UNDER_HOLD")
    knowledge_base.execute_sql(backdate_sql.format("file_revision"), file["revision"])
    get_success_json(knowledge_base.client.delete(knowledge_base.url))


def test_delete_base_purges_all_its_data(knowledge_base):
    knowledge_base.import_file("big.txt", generate_paragraphs(11, 250))
    collection_id = knowledge_base.get_collection_id()
    get_success_json(knowledge_base.client.delete(knowledge_base.url))
    wait_until(
        lambda: not knowledge_base.execute_sql("SELECT 1 FROM collection WHERE id = %s", collection_id)
    )
    assert knowledge_base.execute_sql("SELECT to_regclass(%s) AS name", f"vectors_{collection_id}") == [
        {"name": None}
    ]
    for table, column in (("file", "base_id"), ("passage", "corpus_id"), ("corpus", "id"), ("base", "id")):
        assert not knowledge_base.execute_sql(f"SELECT 1 FROM {table} WHERE {column} = %s", knowledge_base.id)
    wait_until(lambda: not knowledge_base.find_unmatched_objects())
