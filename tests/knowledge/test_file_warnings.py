"""Refused uploads, extracted metadata, and parsing files again with a newer parser."""

import json
import random
import zlib

import pytest

from citewell_knowledge.ingestion.edits import merge_texts
from tests.support.api import search_base, upload_file
from tests.support.commands import CliRunner
from tests.support.documents import build_archive, build_pdf, draw_lines
from tests.support.knowledge_base import KnowledgeBaseClient


@pytest.fixture
def knowledge_base(stack, admin):
    return KnowledgeBaseClient(stack, admin)


@pytest.fixture
def citewell(stack, tmp_path):
    return CliRunner(tmp_path / "home", CITEWELL_URL=stack.url, CITEWELL_API_KEY=stack.api_key)


def build_titled_pdf(title, author):
    def draw_page(canvas):
        canvas.setTitle(title)
        canvas.setAuthor(author)
        draw_lines(canvas, ["The valve opens at 7 bar."])

    return build_pdf(draw_page)


def list_refusal_codes(knowledge_base):
    return {
        item["name"]: item["error"]["code"] for item in knowledge_base.get_json("refused-uploads")["items"]
    }


def test_refused_uploads_are_listed_until_one_is_accepted(knowledge_base, admin):
    file = knowledge_base.import_file("a.txt", "The valve opens at 7 bar.")
    assert file["warnings"] == []
    assert admin.post(f"{knowledge_base.url}/files", files={"file": ("a.txt", b"")}).status_code == 422
    knowledge_base.upload_batch({"b.pdf": "Not a PDF.", "../c.txt": "An invalid name."})
    response = knowledge_base.send_request("POST", "uploads", name="d.pdf", size=2**30, sha256="0" * 64)
    assert response.status_code == 413
    expected_codes = {"b.pdf": "TYPE_MISMATCH", "d.pdf": "FILE_TOO_LARGE"}
    assert list_refusal_codes(knowledge_base) == {"a.txt": "EMPTY_FILE", **expected_codes}
    [file] = knowledge_base.get_json("files")["items"]
    assert (file["status"], [warning["code"] for warning in file["warnings"]]) == (
        "READY",
        ["UPLOAD_REFUSED"],
    )

    assert knowledge_base.import_file("a.txt", "The valve opens at 8 bar.")["warnings"] == []
    assert list_refusal_codes(knowledge_base) == expected_codes


def test_upload_to_name_with_source_permissions_is_refused_alone_and_listed(knowledge_base, admin):
    for name in ("a.txt", "b.txt", "c.txt", "d.zip/a.txt"):
        file = knowledge_base.import_file(name, "The valve opens at 7 bar.")
        knowledge_base.execute_sql("UPDATE file SET has_source_permissions = true WHERE id = %s", file["id"])
    assert knowledge_base.send_request("POST", "texts", name="a.txt", text="Other text.").status_code == 409
    assert (
        admin.post(f"{knowledge_base.url}/files", files={"file": ("b.txt", b"Other text.")}).status_code
        == 409
    )
    refused, accepted = knowledge_base.upload_batch(dict.fromkeys(("c.txt", "new.txt"), "Other text."))
    assert (refused["error"]["code"], accepted["file"]["name"]) == ("NAME_TAKEN", "new.txt")
    archive = build_archive(dict.fromkeys(("0.txt", "a.txt"), b"Other text."))
    assert upload_file(admin, knowledge_base.code, "d.zip", archive)["name"] == "d.zip/0.txt"
    assert list_refusal_codes(knowledge_base) == dict.fromkeys(
        ("a.txt", "b.txt", "c.txt", "d.zip/a.txt"), "NAME_TAKEN"
    )
    assert not any(file["warnings"] for file in knowledge_base.get_json("files")["items"])


def test_extracted_metadata_follows_the_document_and_never_overwrites_user_values(knowledge_base, admin):
    def import_version(title, author, **fields):
        return knowledge_base.import_file("a.pdf", build_titled_pdf(title, author), **fields)

    file = import_version("Pumps", "Service", metadata=json.dumps({"title": "Pumps"}))
    assert file["metadata"] == {"title": "Pumps", "author": "Service"}
    knowledge_base.request_json("PATCH", f"files/{file['id']}", metadata=file["metadata"] | {"year": 2026})
    assert import_version("Valves", "Sales")["metadata"] == {
        "title": "Pumps",
        "author": "Sales",
        "year": 2026,
    }
    assert search_base(admin, knowledge_base.code, "valve", filter={"metadata": {"author": "Sales"}})["hits"]
    knowledge_base.request_json("PATCH", f"files/{file['id']}", metadata={"author": "Legal"})
    assert import_version("Seals", "Finance")["metadata"] == {"title": "Seals", "author": "Legal"}


def simulate_earlier_parser(knowledge_base, file, paragraphs):
    """Replace the artifact of `file` with one that has no parser version and only `paragraphs`."""
    blocks = [{"text": text, "locator": {"paragraphs": [i, i]}} for i, text in enumerate(paragraphs, 1)]
    artifact = zlib.compress(json.dumps({"blocks": blocks, "provider": "text"}).encode())
    knowledge_base.execute_sql(
        "WITH revision AS (UPDATE file_revision SET reading = reading - 'parserVersion' WHERE id = %s"
        " RETURNING artifact_id) UPDATE blob SET content = %s FROM revision WHERE id = artifact_id",
        file["revision"],
        artifact,
    )


def test_reparse_command_parses_outdated_files_and_keeps_edits(knowledge_base, citewell):
    paragraphs = ["Parking is free.", "The door code is 4471.", "Lunch is at noon.", "Visitors must sign in."]
    names = ("current.txt", "edited.txt", "old.txt")
    files = [knowledge_base.import_file(name, "\n\n".join(paragraphs)) for name in names]
    for file in files[1:]:
        simulate_earlier_parser(knowledge_base, file, paragraphs[:3])
    edited_text = "Parking is free.\n\nAsk for the code.\n\nLunch is at noon."
    text_path = f"files/{files[1]['id']}/text"
    knowledge_base.request_json("PUT", text_path, baseRevision=files[1]["revision"], text=edited_text)
    assert [knowledge_base.wait_for_file(file)["outdated"] for file in files] == [False, True, True]
    assert knowledge_base.get_json("file-counts")["outdated"] == 2

    assert citewell("reparse", knowledge_base.code).out == "Parsed 2 files again.\n"
    assert knowledge_base.get_json("files", outdated=True)["items"] == []
    assert knowledge_base.get_json(text_path)["text"] == f"{edited_text}\n\nVisitors must sign in."
    assert knowledge_base.get_json(f"files/{files[2]['id']}/text")["text"] == "\n\n".join(paragraphs)
    current_file, edited_file, _ = knowledge_base.get_json("files")["items"]
    assert (current_file["revision"], edited_file["edited"]) == (files[0]["revision"], True)


@pytest.mark.parametrize(
    ("edited", "reparsed", "expected"),
    [
        ("a\nB2\nc", "a\nb parsed\nc", "a\nB2\nc"),
        ("a\nB2\nc", "a\nnew\nb\nc\nend", "a\nnew\nB2\nc\nend"),
        ("a\nc", "a\n[b](https://example.com)\nc", "a\nc"),
        ("a\nc", "a\nc\nb moved", None),
    ],
    ids=["conflict", "insertions", "removed line changed", "removed line moved"],
)
def test_merge_texts_prefers_edits_and_never_restores_removed_text(edited, reparsed, expected):
    assert merge_texts("a\nb\nc", edited, reparsed) == expected


@pytest.mark.parametrize("seed", range(30))
def test_merge_texts_returns_the_only_changed_side(seed):
    rng = random.Random(seed)
    base, changed = ("\n".join(rng.choices([*"abcdefghij", ""], k=rng.randint(1, 15))) for _ in range(2))
    assert merge_texts(base, base, changed) == merge_texts(base, changed, base) == changed
