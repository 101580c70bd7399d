"""The rules that all connector types share, tested with a directory."""

import os

import pytest

from tests.knowledge.connectors.support import ConnectorClient
from tests.support.api import get_status_and_code, get_success_json
from tests.support.identities import create_grant, create_user
from tests.support.provider import Fault
from tests.support.waiting import wait_until


@pytest.fixture
def source(create_source):
    return create_source("directory")


@pytest.fixture
def connector(knowledge_base, source):
    return ConnectorClient(knowledge_base, source)


def test_bad_items_are_reported_on_every_run_and_stop_nothing(source, connector, tmp_path):
    source.write_document("good", "The canteen opens at noon.")
    source.write_document("empty", "")
    (source.directory / "fake.pdf").write_text("Not a PDF.")
    (source.directory / "damaged.pdf").write_text("%PDF-1.7 damaged")
    (source.directory / "line\nbreak.txt").write_text("A control character in the name.")
    (source.directory / os.fsdecode(b"latin-\xe9.txt")).write_text("The name is not UTF-8.")
    with (source.directory / "huge.txt").open("wb") as file:
        file.truncate(300 * 2**20)
    (tmp_path / "secret.txt").write_text("Outside the allowed directories.")
    (source.directory / "link.txt").symlink_to(tmp_path / "secret.txt")
    (source.directory / "linked").symlink_to(tmp_path)
    os.mkfifo(source.directory / "pipe.txt")
    for title in (".hidden", "~$lock", ".git/notes"):
        source.write_document(title, "Skipped.")
    (source.directory / "program.exe").write_text("Unsupported.")

    for _ in range(2):
        run = connector.run_sync()
        assert run["errors"] == {
            "empty.txt": "EMPTY_FILE",
            "fake.pdf": "TYPE_MISMATCH",
            "damaged.pdf": "FILE_DAMAGED",
            "huge.txt": "FILE_TOO_LARGE",
            "line\nbreak.txt": "INVALID_REQUEST",
            "latin-?.txt": "INVALID_REQUEST",
        }
        assert (run["counts"]["failed"], run["counts"]["skipped"]) == (6, 7)
    assert set(connector.list_files()) == {"good.txt", "damaged.pdf"}

    source.write_document("empty", "Bicycles go in the basement.")
    assert "empty.txt" not in connector.run_sync()["errors"]
    assert connector.search_names("bicycles") == {"empty.txt"}


def test_emptied_items_need_confirmation_like_deleted_ones(source, connector):
    for text, expected_state in (("Some text.", "SUCCEEDED"), ("", "NEEDS_CONFIRMATION")):
        for number in range(6):
            source.write_document(str(number), text)
        connector.run_sync(expected_state)
    assert len(connector.search_names("text")) == 6


def test_inferred_move_passes_on_neither_grants_nor_edits(create_knowledge_base, source, operator):
    knowledge_base, user = create_knowledge_base(accessMode="FILE_GRANTS"), create_user(operator)
    connector = ConnectorClient(knowledge_base, source)
    source.write_document("a/review", "Blank review form.")
    connector.run_sync()
    file = connector.list_files()["a/review.txt"]
    create_grant(operator, knowledge_base.code, user, fileId=file["id"])
    knowledge_base.request_json(
        "PUT", f"files/{file['id']}/text", text="Review with a low rating.", baseRevision=file["revision"]
    )
    connector.run_sync()
    assert connector.search_names("rating", user)

    (source.directory / "a/review.txt").unlink()
    source.write_document("b/review-2027", "Blank review form.")
    assert connector.run_sync()["errors"] == {"b/review-2027.txt": "CONFLICT"}
    assert not connector.list_files()["b/review-2027.txt"]["enabled"]
    assert knowledge_base.get_json("grants")["items"] == []


def test_emptied_item_leaves_search_and_returns_with_its_history(source, connector):
    source.write_document("other", "The gym opens at six.")
    source.write_document("menu", "The canteen opens at noon.")
    connector.run_sync()
    file_id = connector.list_files()["menu.txt"]["id"]
    source.write_document("menu", "")
    assert connector.run_sync()["changes"] == {"deleted": 1, "failed": 1}
    assert connector.search_names("canteen") == set()
    source.write_document("menu", "The canteen opens at one.")
    assert connector.run_sync()["changes"] == {"added": 1}
    assert connector.list_files()["menu.txt"]["id"] == file_id
    assert connector.search_names("canteen") == {"menu.txt"}


def test_credential_files_are_refused(source, connector):
    source.write_document("notes", f"-----BEGIN PRIVATE KEY-----\n{'A' * 64}\n")
    (source.directory / "credentials.json").write_text('{"user": "deploy"}')
    (source.directory / "__init__.py").touch()
    assert connector.run_sync()["errors"] == dict.fromkeys(
        ("notes.txt", "credentials.json"), "CREDENTIAL_FILE"
    )
    assert connector.list_files() == {}


def test_mass_deletion_needs_confirmation_and_returning_files_keep_history(source, connector):
    for index in range(10):
        source.write_document(f"note{index}", f"Note number {index}.")
    connector.run_sync()
    file_id = connector.list_files()["note0.txt"]["id"]
    for index in range(6):
        source.delete_document(f"note{index}")
    source.write_document("new", "Bicycles go in the basement.")

    assert connector.run_sync("NEEDS_CONFIRMATION")["changes"] == {"added": 1, "missing": 6}
    assert connector.run_sync("NEEDS_CONFIRMATION", confirmedDeletions=5)["changes"] == {"missing": 6}
    assert connector.run_sync(confirmedDeletions=6)["changes"] == {"deleted": 6}

    source.write_document("note0", "Note number 0.")
    assert connector.run_sync()["changes"] == {"added": 1}
    assert connector.list_files()["note0.txt"]["id"] == file_id
    assert "note0.txt" in connector.search_names("note")


def test_editors_changes_survive_runs(source, connector, knowledge_base):
    for title in ("disabled", "deleted", "purged", "renamed"):
        source.write_document(title, f"Marker {title}.")
    connector.run_sync()
    paths = {
        name.removesuffix(".txt"): f"files/{file['id']}" for name, file in connector.list_files().items()
    }
    knowledge_base.request_json("PATCH", paths["disabled"], enabled=False)
    knowledge_base.request_json("PATCH", paths["renamed"], name="chosen.txt", metadata={"year": 2025})
    knowledge_base.request_json("DELETE", paths["deleted"])
    knowledge_base.request_json("POST", f"{paths['purged']}/purge")

    source.write_document("disabled", "Marker, edited in the source.")
    source.write_document("renamed", "Marker, also edited.")
    source.get_path("deleted").touch()
    assert connector.run_sync()["changes"] == {"updated": 2}
    source.rename_document("disabled", "moved")
    assert connector.run_sync()["changes"] == {"moved": 1}
    assert connector.search_names("marker") == {"chosen.txt"}
    assert connector.list_files()["chosen.txt"]["metadata"] == {"year": 2025}


def test_connector_touches_only_its_own_files(source, connector, knowledge_base, create_source):
    uploaded = knowledge_base.import_file("leave.txt", "Uploaded by an editor.")
    other_source = create_source("directory")
    other_source.write_document("leave", "From the other connector.")
    other_connector = ConnectorClient(knowledge_base, other_source, folder="other")
    other_connector.run_sync()
    source.write_document("leave", "Employees get twenty vacation days.")
    assert connector.run_sync()["changes"] == {"added": 1}
    assert connector.run_sync()["changes"] == {}
    (name,) = connector.search_names("vacation")
    assert (
        name.startswith("leave (") and connector.list_files()["leave.txt"]["revision"] == uploaded["revision"]
    )

    knowledge_base.request_json("PATCH", f"files/{uploaded['id']}", name="uploaded.txt")
    assert connector.run_sync()["changes"] == {"moved": 1}
    assert connector.search_names("vacation") == {"leave.txt"}

    knowledge_base.request_json("DELETE", connector.path)
    get_success_json(
        knowledge_base.client.delete(f"{knowledge_base.url}/{other_connector.path}?keepFiles=true")
    )
    files = connector.list_files()
    assert set(files) == {"uploaded.txt", "other/leave.txt"}
    assert files["other/leave.txt"]["source"]["connectorId"] is None
    assert knowledge_base.get_json("connectors")["items"] == []


def test_patterns_select_items(source, knowledge_base):
    for title in ("a", "docs/b", "docs/drafts/c"):
        source.write_document(title, f"Text of {title}.")
    config = source.config | {"include": ["docs/*"], "exclude": ["*/drafts/*"]}
    connector = ConnectorClient(knowledge_base, source, config=config)
    connector.run_sync()
    assert set(connector.list_files()) == {"docs/b.txt"}


def test_schedule_starts_runs_until_it_is_removed(source, knowledge_base):
    source.write_document("leave", "Employees get twenty vacation days.")
    connector = ConnectorClient(knowledge_base, source, intervalSeconds=1)
    wait_until(lambda: connector.search_names("vacation"))
    source.write_document("parking", "Bicycles go in the basement.")
    wait_until(lambda: connector.search_names("bicycles"))
    last_run = connector.update_fields(intervalSeconds=None)["lastRun"]
    connector.wait_for_run(last_run)
    assert knowledge_base.get_json(connector.path)["nextRunAt"] is None


def test_run_stays_active_until_files_are_searchable(source, connector, provider):
    source.write_document("leave", "Employees get twenty vacation days.")
    with provider.hold_requests():
        run = connector.start_run()
        wait_until(lambda: connector.get_run(run)["counts"]["indexing"] == 1)
        assert connector.start_run()["id"] == run["id"]
    connector.wait_for_run(run)
    assert connector.search_names("vacation")


def test_next_run_retries_import_that_provider_failed(source, connector, provider):
    source.write_document("leave", "Employees get twenty vacation days.")
    provider.fault = lambda request: Fault(401)
    assert list(connector.run_sync()["errors"]) == ["leave.txt"]
    provider.fault = lambda request: None
    assert connector.run_sync()["errors"] == {}
    assert connector.search_names("vacation")


def test_hold_preserves_files_that_source_deletes(source, connector, knowledge_base):
    for title in ("kept", "held"):
        source.write_document(title, f"Text of {title}.")
    connector.run_sync()
    file_id = connector.list_files()["held.txt"]["id"]
    # The route that places a hold also needs Runtime, which this stack does not run.
    knowledge_base.execute_sql(
        "INSERT INTO hold (id, target) VALUES ('audit', %s)", f"base:{knowledge_base.id}"
    )
    source.delete_document("held")
    assert connector.run_sync()["changes"] == {"deleted": 1}
    assert get_status_and_code(knowledge_base.send_request("POST", f"files/{file_id}/purge")) == (
        409,
        "UNDER_HOLD",
    )
