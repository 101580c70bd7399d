"""Restoring many deleted files at once."""

from datetime import datetime, timedelta

from tests.support.api import get_status_and_code


def list_names(knowledge_base, **filters):
    return sorted(file["name"] for file in knowledge_base.get_json("files", **filters)["items"])


def test_restore_folder_undoes_only_latest_deletion(knowledge_base):
    obsolete_file, *_ = [knowledge_base.import_file(f"a/{name}.txt", name) for name in ("old", "one", "two")]
    knowledge_base.request_json("DELETE", f"files/{obsolete_file['id']}")
    knowledge_base.request_json("POST", "file-actions", action="DELETE", folder="a")
    knowledge_base.request_json("POST", "file-actions", action="RESTORE", folder="a")
    assert list_names(knowledge_base) == ["a/one.txt", "a/two.txt"]
    assert list_names(knowledge_base, deleted=True) == ["a/old.txt"]


def test_restore_skips_and_reports_name_conflicts(knowledge_base):
    file_ids = [knowledge_base.import_file(name, name)["id"] for name in ("one.txt", "two.txt")]
    knowledge_base.request_json("POST", "file-actions", action="DELETE", fileIds=file_ids)
    knowledge_base.import_file("one.txt", "A replacement.")
    result = knowledge_base.request_json("POST", "file-actions", action="RESTORE", fileIds=file_ids)
    assert result == {"changed": 1, "skipped": ["one.txt"]}
    response = knowledge_base.send_request("POST", "file-actions", action="RESTORE", fileIds=file_ids)
    assert get_status_and_code(response) == (409, "NAME_TAKEN")
    knowledge_base.assert_consistent()


def test_list_deleted_files_shows_purge_time(knowledge_base):
    file = knowledge_base.import_file("one.txt", "Text.")
    knowledge_base.request_json("DELETE", f"files/{file['id']}")
    (deleted_file,) = knowledge_base.get_json("files", deleted=True)["items"]
    deleted_at, purge_at = (datetime.fromisoformat(deleted_file[key]) for key in ("deletedAt", "purgeAt"))
    assert (file["purgeAt"], purge_at - deleted_at) == (None, timedelta(days=30))
