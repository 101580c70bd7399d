"""Skipped files, archives, `--exclude` and `--metadata` in `citewell import`, `citewell sync` and uploads."""

import hashlib

import pytest

from citewell_cli.ingestion.scanner import scan_paths
from tests.cli.test_ingestion import get_files_by_name, write_files
from tests.support.api import KB_PATH, create_base, get_success_json
from tests.support.documents import build_archive


@pytest.mark.parametrize(
    ("pattern", "expected_names"),
    [
        ("*.log", ["drafts/b.md", "hr/drafts/c.md"]),
        ("drafts/", ["a.log"]),
        ("**/drafts/**", ["a.log"]),
        ("/drafts", ["a.log", "hr/drafts/c.md"]),
        ("hr/drafts", ["a.log", "drafts/b.md"]),
        ("2026", ["a.log", "drafts/b.md", "hr/drafts/c.md"]),
    ],
)
def test_exclude_matches_names_and_relative_paths(tmp_path, pattern, expected_names):
    write_files(tmp_path, dict.fromkeys(["a.log", "drafts/b.md", "hr/drafts/c.md"], "Text."))
    scan = scan_paths([tmp_path], "2026", exclude=[pattern])
    assert [name.removeprefix("2026/") for name in scan.files] == expected_names


def test_sync_reports_skipped_files_and_mirrors_archives(citewell, admin, tmp_path):
    kb_code = create_base(admin)
    archive = build_archive({"a.md": "Gate 4.", "b.md": "Gate 5.", "id_rsa": "x"})
    write_files(
        tmp_path, {"NOTES": "Be early.", "app.yaml": "password: k7Qm2x9w", "a.mp4": "x", "docs.zip": archive}
    )
    result = citewell("sync", kb_code, tmp_path)
    assert result.status == 0 and "k7Qm2x9w" not in result.err
    assert [result.err.count(name) for name in ("app.yaml", "a.mp4", "docs.zip/id_rsa")] == [1, 1, 1]
    assert set(get_files_by_name(admin, kb_code)) == {"NOTES", "docs.zip/a.md", "docs.zip/b.md"}

    write_files(tmp_path, {"docs.zip": build_archive({"a.md": "Gate 4."})})
    summary = citewell("sync", kb_code, tmp_path, "--exclude", "NOTES", "--json").json()
    assert (summary["deleted"], summary["kept"]) == (["docs.zip/b.md"], ["NOTES"])
    assert {file["name"]: file["code"] for file in summary["skippedFiles"]} == {
        "a.mp4": "UNSUPPORTED_TYPE",
        "app.yaml": "CREDENTIAL_FILE",
    }

    write_files(tmp_path, {"docs.zip": archive[:100]})
    assert citewell("sync", kb_code, tmp_path, "--json").json()["kept"] == ["docs.zip/a.md"]


def test_metadata_is_merged_into_new_updated_and_unchanged_files(citewell, admin, tmp_path):
    kb_code = create_base(admin)
    write_files(tmp_path, {"same.md": "Same.", "edited.md": "Old."})
    citewell("import", kb_code, tmp_path, "--metadata", '{"team": "hr", "year": 2025}')
    write_files(tmp_path, {"new.md": "New.", "edited.md": "Edited."})
    citewell("import", kb_code, tmp_path, "--metadata", "year=2026", "--metadata", "code=00731")
    metadata = {"year": 2026, "code": "00731"}
    assert {name: file["metadata"] for name, file in get_files_by_name(admin, kb_code).items()} == {
        "new.md": metadata,
        "same.md": metadata | {"team": "hr"},
        "edited.md": metadata | {"team": "hr"},
    }


def test_uploaded_archive_becomes_folder_and_credentials_are_refused(admin):
    kb_code = create_base(admin)
    base_path = f"{KB_PATH}/{kb_code}"
    archive = build_archive({"a.md": "Gate 4.", "old/b.md": "Gate 5.", "id_rsa": "x"})
    response = admin.post(f"{base_path}/files", files={"file": ("docs.zip", archive)})
    assert get_success_json(response)["name"] == "docs.zip/old/b.md"
    response = admin.post(f"{base_path}/files", files={"file": ("app.yaml", b"password: k7Qm2x9w")})
    assert (response.status_code, response.json()["code"]) == (422, "CREDENTIAL_FILE")
    refusals = get_success_json(admin.get(f"{base_path}/refused-uploads"))["items"]
    assert [refusal["name"] for refusal in refusals] == ["app.yaml", "docs.zip/id_rsa"]

    archive = build_archive({"a.md": "Gate 6."})
    request = {"name": "docs.zip", "size": len(archive), "sha256": hashlib.sha256(archive).hexdigest()}
    upload_id = get_success_json(admin.post(f"{base_path}/uploads", json=request))["id"]
    get_success_json(admin.put(f"{base_path}/uploads/{upload_id}/parts/1", content=archive))
    get_success_json(admin.post(f"{base_path}/uploads/{upload_id}/complete", json={}))
    assert list(get_files_by_name(admin, kb_code)) == ["docs.zip/a.md"]


def test_archive_upload_deletes_only_a_few_of_its_own_files(admin):
    kb_code = create_base(admin)

    def upload_file(name, content):
        response = admin.post(f"{KB_PATH}/{kb_code}/files", files={"file": (name, content)})
        return [warning["code"] for warning in get_success_json(response)["warnings"]]

    def upload_archive(file_count):
        return upload_file("docs.zip", build_archive({f"{i}.md": f"Gate {i}." for i in range(file_count)}))

    assert upload_archive(10) == []
    upload_file("docs.zip/manual.md", b"Added separately.")
    upload_file("docs.zip/9.md", b"Replaced separately.")
    expected_names = set(get_files_by_name(admin, kb_code)) - {"docs.zip/8.md"}
    assert upload_archive(8) == ["ARCHIVE_FILES_DELETED"]
    assert upload_archive(1) == ["ARCHIVE_FILES_KEPT"]
    assert set(get_files_by_name(admin, kb_code)) == expected_names
