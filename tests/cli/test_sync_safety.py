"""`citewell sync` and `citewell import` neither widen access nor lose files."""

import io
import shutil

import pytest

from tests.cli.test_ingestion import get_files_by_name, write_files
from tests.support.api import KB_PATH, create_base, get_success_json, search_base, upload_and_wait
from tests.support.identities import create_grant, create_user

TEMPLATE = "Annual review: to be completed."
NOTES = {f"share/{number}.md": f"Note {number}." for number in range(6)}


def list_readable_names(user, kb_code):
    return list(get_files_by_name(user, kb_code))


def test_sync_move_does_not_carry_file_grant_to_new_path(citewell, admin, tmp_path):
    kb_code, first_user, second_user = (
        create_base(admin, accessMode="FILE_GRANTS"),
        create_user(admin),
        create_user(admin),
    )
    write_files(tmp_path, {"a/review.md": TEMPLATE})
    citewell("sync", kb_code, tmp_path)
    create_grant(admin, kb_code, first_user, fileId=get_files_by_name(admin, kb_code)["a/review.md"]["id"])
    create_grant(admin, kb_code, second_user, folder="b")

    (tmp_path / "a/review.md").unlink()
    write_files(tmp_path, {"b/review-2027.md": TEMPLATE})
    summary = citewell("sync", kb_code, tmp_path, "--json").json()
    assert (summary["moved"], summary["revokedGrants"]) == (["b/review-2027.md"], 1)
    assert list_readable_names(first_user, kb_code) == []
    assert list_readable_names(second_user, kb_code) == ["b/review-2027.md"]


def test_sync_move_does_not_show_edited_text_to_new_grantees(citewell, admin, tmp_path):
    kb_code = create_base(admin, accessMode="FILE_GRANTS")
    first_user, second_user = create_user(admin), create_user(admin)
    write_files(tmp_path, {"a/review.md": TEMPLATE})
    citewell("sync", kb_code, tmp_path)
    file = get_files_by_name(admin, kb_code)["a/review.md"]
    edit = {"baseRevision": file["revision"], "text": "Annual review: no bonus."}
    get_success_json(admin.put(f"{KB_PATH}/{kb_code}/files/{file['id']}/text", json=edit))
    for user, folder in ((first_user, "a"), (first_user, "archive"), (second_user, "b")):
        create_grant(admin, kb_code, user, folder=folder)

    (tmp_path / "a").rename(tmp_path / "archive")
    citewell("sync", kb_code, tmp_path)
    assert "no bonus" in search_base(first_user, kb_code, "annual review", mode="keyword")["hits"][0]["text"]

    (tmp_path / "archive").rename(tmp_path / "b")
    result = citewell("sync", kb_code, tmp_path, "--json")
    assert list_readable_names(second_user, kb_code) == []
    assert result.json()["disabled"] == ["b/review.md"] and "DISABLED b/review.md" in result.err
    assert get_files_by_name(admin, kb_code)["b/review.md"]["edited"]


def test_sync_by_editor_leaves_granted_file_unchanged(citewell, admin, tmp_path, monkeypatch):
    kb_code, user = create_base(admin, accessMode="FILE_GRANTS"), create_user(admin)
    monkeypatch.setenv("CITEWELL_API_KEY", create_user(admin, "EDITOR").token)
    write_files(tmp_path, {"a/review.md": TEMPLATE, "a/index.md": "Index."})
    citewell("sync", kb_code, tmp_path)
    create_grant(admin, kb_code, user, fileId=get_files_by_name(admin, kb_code)["a/review.md"]["id"])
    (tmp_path / "a").rename(tmp_path / "b")
    result = citewell("sync", kb_code, tmp_path, "--json")
    assert (result.status, result.json()["moved"]) == (1, ["b/index.md"])
    assert "FAILED b/review.md" in result.err and "admin role" in result.err
    assert list_readable_names(user, kb_code) == ["a/review.md"]


def test_sync_stops_before_mass_deletion_unless_confirmed(citewell, admin, tmp_path, monkeypatch):
    kb_code = create_base(admin)
    write_files(tmp_path, NOTES | {"index.md": "Index."})
    citewell("sync", kb_code, tmp_path)
    shutil.rmtree(tmp_path / "share")
    write_files(tmp_path, {"new.md": "New."})

    result = citewell("sync", kb_code, tmp_path)
    assert result.status == 1 and "6 of 7" in result.err and "--allow-mass-delete" in result.err
    assert len(citewell("sync", kb_code, tmp_path, "--dry-run", "--json").json()["deleted"]) == 6
    assert set(get_files_by_name(admin, kb_code)) == {*NOTES, "index.md"}

    for reply, expected_names in (("\n", {*NOTES, "index.md"}), ("y\n", {"index.md", "new.md"})):
        terminal = io.StringIO(reply)
        terminal.isatty = lambda: True
        monkeypatch.setattr("sys.stdin", terminal)
        citewell("sync", kb_code, tmp_path)
        assert set(get_files_by_name(admin, kb_code)) == expected_names


def test_sync_restores_returning_file_with_its_state(citewell, admin, tmp_path):
    kb_code, user = create_base(admin, accessMode="FILE_GRANTS"), create_user(admin)
    contents = {"dose.md": "Take 500 mg daily.", "draft.md": "An unapproved draft.", "review.md": TEMPLATE}
    write_files(tmp_path, contents | {"index.md": "Index."})
    citewell("sync", kb_code, tmp_path)
    files = get_files_by_name(admin, kb_code)
    paths = {name: f"{KB_PATH}/{kb_code}/files/{file['id']}" for name, file in files.items()}
    correction = {"baseRevision": files["dose.md"]["revision"], "text": "Take 50 mg daily."}
    get_success_json(admin.put(f"{paths['dose.md']}/text", json=correction))
    get_success_json(admin.patch(paths["draft.md"], json={"enabled": False, "metadata": {"year": 2026}}))
    for name in contents:
        create_grant(admin, kb_code, user, fileId=files[name]["id"])
        (tmp_path / name).unlink()
    assert len(citewell("sync", kb_code, tmp_path, "--json").json()["deleted"]) == 3

    write_files(tmp_path, contents | {"review.md": "Another person's review."})
    summary = citewell("sync", kb_code, tmp_path, "--json").json()
    restored_files = get_files_by_name(admin, kb_code)
    assert {name: file["id"] for name, file in restored_files.items()} == {
        name: file["id"] for name, file in files.items()
    }
    assert (summary["restored"], summary["updated"], summary["added"]) == (list(contents), ["review.md"], [])
    assert (restored_files["draft.md"]["enabled"], restored_files["draft.md"]["metadata"]) == (
        False,
        {"year": 2026},
    )
    assert [hit["text"] for hit in search_base(user, kb_code, "mg daily", mode="keyword")["hits"]] == [
        "Take 50 mg daily."
    ]
    # A file that returns with other content may be another document, so it loses its file grants.
    assert list_readable_names(user, kb_code) == ["dose.md"]


def test_sync_moves_file_onto_name_of_deleted_file(citewell, admin, tmp_path):
    kb_code = create_base(admin)
    write_files(tmp_path, {"draft.md": "The new text.", "final.md": "The old text."})
    citewell("sync", kb_code, tmp_path)
    draft_id = get_files_by_name(admin, kb_code)["draft.md"]["id"]
    (tmp_path / "final.md").unlink()
    citewell("sync", kb_code, tmp_path)
    (tmp_path / "draft.md").rename(tmp_path / "final.md")
    assert citewell("sync", kb_code, tmp_path, "--json").json()["moved"] == ["final.md"]
    assert get_files_by_name(admin, kb_code)["final.md"]["id"] == draft_id


def test_sync_deletes_only_files_that_it_stored_or_found(citewell, admin, tmp_path):
    kb_code = create_base(admin)
    for name in ("uploaded.md", "found.md"):
        upload_and_wait(admin, kb_code, name, f"The file {name}.")
    write_files(tmp_path, {"found.md": "The file found.md.", "copy.md": "The file uploaded.md."})
    summary = citewell("sync", kb_code, tmp_path, "--json").json()
    assert set(get_files_by_name(admin, kb_code)) == {"uploaded.md", "found.md", "copy.md"}
    assert (summary["added"], summary["kept"]) == (["copy.md"], ["uploaded.md"])

    (tmp_path / "found.md").unlink()
    assert citewell("sync", kb_code, tmp_path, "--json").json()["deleted"] == ["found.md"]


@pytest.mark.parametrize("command", ["import", "sync"])
def test_command_skips_and_reports_links_out_of_directory(citewell, admin, tmp_path, command):
    kb_code, directory = create_base(admin), tmp_path / "public"
    write_files(tmp_path, {"public/a.md": "Public text.", "public-not/pay.md": "Secret salaries."})
    (directory / "alias.md").symlink_to("a.md")
    (directory / "pay.md").symlink_to("../public-not/pay.md")
    (directory / "hr").symlink_to(tmp_path / "public-not")
    (tmp_path / "shortcut").symlink_to(directory)

    result = citewell(command, kb_code, tmp_path / "shortcut", "--json")
    assert set(get_files_by_name(admin, kb_code)) == {"a.md", "alias.md"}
    assert result.json()["skippedLinks"] == [str(tmp_path / "shortcut" / name) for name in ("hr", "pay.md")]
    assert result.status == 0 and "--follow-links" in result.err

    citewell(command, kb_code, directory, "--follow-links")
    citewell(command, kb_code, directory)
    assert set(get_files_by_name(admin, kb_code)) == {"a.md", "alias.md", "pay.md", "hr/pay.md"}
