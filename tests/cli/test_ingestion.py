"""`citewell import` and `citewell sync`: file names, change detection and error reports."""

import os
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell_cli.ingestion.diff import compute_changes
from citewell_cli.ingestion.scanner import LocalFile, ScanResult, scan_paths
from citewell_contracts.knowledge.files import FileView
from tests.support.api import KB_PATH, generate_name, get_success_json


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def get_files_by_name(admin, kb_code):
    return {file["name"]: file for file in get_success_json(admin.get(f"{KB_PATH}/{kb_code}/files"))["items"]}


@pytest.mark.parametrize(
    ("paths", "expected_names"),
    [
        (["co"], {"HR/report.md", "Sales/report.md", "Sales/café.md"}),
        (["co/HR", "notes.md"], {"HR/report.md", "notes.md"}),
        (["co/HR/report.md", "co/Sales/report.md"], {"HR/report.md", "Sales/report.md"}),
        (["notes.md", "notes.md", "co/HR/~$report.docx"], {"notes.md"}),
    ],
)
def test_scan_paths_derives_relative_names_and_skips_ignored_files(tmp_path, paths, expected_names):
    decomposed_name = unicodedata.normalize("NFD", "co/Sales/café.md")
    ignored_names = ["co/HR/~$report.docx", "co/Thumbs.db", "co/.git/config", "co/__MACOSX/a.md"]
    write_files(
        tmp_path,
        dict.fromkeys(
            ["co/HR/report.md", "co/Sales/report.md", "notes.md", decomposed_name, *ignored_names], "x"
        ),
    )
    (tmp_path / "co/HR/loop").symlink_to(".")
    os.mkfifo(tmp_path / "co/pipe.txt")
    scan = scan_paths([tmp_path / path for path in paths])
    assert (set(scan.files), scan.errors) == (expected_names, {})


DIGESTS_BY_NAME = st.dictionaries(
    st.sampled_from(["a.md", "b.md", "x/a.md", "x/b.md", "c.txt"]), st.sampled_from("123")
)


@settings(derandomize=True, max_examples=200)
@given(DIGESTS_BY_NAME, DIGESTS_BY_NAME)
def test_compute_changes_makes_remote_files_equal_local_files(local_digests, remote_digests):
    scan = ScanResult({name: LocalFile(name, Path(name), 1) for name in local_digests})
    for name, file in scan.files.items():
        file.sha256 = local_digests[name]
    remote_files = [
        FileView.model_construct(name=name, size=1, sha256=digest, synced=True, deleted_at=None)
        for name, digest in remote_digests.items()
    ]
    changes = compute_changes(scan, remote_files, mirror=True)
    final_digests = dict(remote_digests)
    for name, file in changes.moved.items():
        assert name not in final_digests
        final_digests[name] = final_digests.pop(file.name)
    final_digests |= {file.name: file.sha256 for file in changes.added + changes.updated}
    for file in changes.deleted:
        del final_digests[file.name]
    assert final_digests == local_digests


def test_import_reports_failures_resumes_and_makes_files_searchable(citewell, admin, tmp_path):
    kb_code = generate_name()
    special_name = 'Sales/"Q3" 100%22 报告.md'
    directory = write_files(
        tmp_path,
        {
            "HR/leave.md": "# Leave\n\nStaff get 25 days of paid leave a year.\x1b]0;owned\x07",
            special_name: "Revenue in Hamburg grew.",
            "tool.exe": b"MZ\0\0",
            "broken.pdf": b"%PDF-1.7 and nothing more",
            "Thumbs.db": b"\0",
        },
    )
    first_result = citewell("import", kb_code, directory)
    assert first_result.status == 1
    assert (
        "SKIPPED 1 unsupported file: tool.exe" in first_result.err and "FAILED broken.pdf" in first_result.err
    )
    initial_files = get_files_by_name(admin, kb_code)
    assert initial_files["HR/leave.md"]["status"] == initial_files[special_name]["status"] == "READY"

    write_files(directory, {special_name: "Revenue in Hamburg fell."})
    second_summary = citewell("import", kb_code, directory, "--json").json()
    assert (second_summary["unchanged"], second_summary["updated"]) == (["HR/leave.md"], [special_name])
    assert {failure["name"] for failure in second_summary["failed"]} == {"broken.pdf"}
    assert (
        get_files_by_name(admin, kb_code)["HR/leave.md"]["revision"]
        == initial_files["HR/leave.md"]["revision"]
    )
    assert "FAILED broken.pdf" in citewell("import", kb_code, "--retry-failed").err

    question = "How many days of paid leave do staff get?"
    for command in ("search", "ask"):
        output = citewell(command, kb_code, question).out
        assert "25 days" in output and "HR/leave.md, Leave" in output and "\x1b" not in output
        unrelated_result = citewell(command, kb_code, "Which planet has the most moons?")
        assert unrelated_result.status == 0 and "NO_EVIDENCE" in unrelated_result.out
    assert citewell("ask", kb_code, question, "--json").json()["outcome"] == "ANSWERED"


def test_import_with_different_encoding_reparses_file_once(citewell, admin, tmp_path):
    kb_code, text = generate_name(), "Выдры спят в реке."
    directory = write_files(tmp_path, {"otter.txt": text.encode("cp1251")})
    assert citewell("import", kb_code, directory, "--encoding", "latin-1").status == 0
    for action in ("updated", "unchanged"):
        summary = citewell("import", kb_code, directory, "--encoding", "cp1251", "--json").json()
        assert summary[action] == ["otter.txt"]
    file_id = get_files_by_name(admin, kb_code)["otter.txt"]["id"]
    assert get_success_json(admin.get(f"{KB_PATH}/{kb_code}/files/{file_id}/text"))["text"] == text


def test_import_reports_missing_path_and_creates_no_knowledge_base(citewell, admin, tmp_path):
    kb_code = generate_name()
    result = citewell("import", kb_code, tmp_path / "absent.md")
    assert result.status == 1 and "absent.md" in result.err
    assert admin.get(f"{KB_PATH}/{kb_code}").status_code == 404


def test_sync_moves_and_deletes_files_only_if_directory_is_readable(citewell, admin, tmp_path):
    kb_code = generate_name()
    directory = write_files(tmp_path / "in", {"a.md": "Apples are red.", "b.md": "Bananas are yellow."})
    assert citewell("sync", kb_code, directory).status == 0
    initial_files = get_files_by_name(admin, kb_code)

    (directory / "fruit").mkdir()
    (directory / "a.md").rename(directory / "fruit/apples.md")
    (directory / "b.md").unlink()
    assert citewell("sync", kb_code, directory, "--dry-run", "--json").json()["deleted"] == ["b.md"]
    assert get_files_by_name(admin, kb_code) == initial_files
    assert citewell("sync", kb_code, directory).status == 0
    assert {name: file["id"] for name, file in get_files_by_name(admin, kb_code).items()} == {
        "fruit/apples.md": initial_files["a.md"]["id"]
    }

    # File modes do not restrict root, so a dangling symbolic link simulates the unreadable directory.
    (directory / "fruit").rename(tmp_path / "elsewhere")
    (directory / "fruit").symlink_to(tmp_path / "unmounted")
    assert "nothing was moved or deleted" in citewell("sync", kb_code, directory).err
    (directory / "fruit").unlink()
    assert "--allow-empty" in citewell("sync", kb_code, directory).err
    assert citewell("sync", kb_code, tmp_path / "absent").status == 1
    assert list(get_files_by_name(admin, kb_code)) == ["fruit/apples.md"]

    assert citewell("sync", kb_code, directory, "--allow-empty").status == 0
    assert get_files_by_name(admin, kb_code) == {}
