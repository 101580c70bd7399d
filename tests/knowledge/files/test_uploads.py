"""Form uploads, pasted text and resumable uploads."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import get_status_and_code, get_success_json
from tests.support.identities import create_user
from tests.support.knowledge_base import SEARCH_MODES, generate_paragraphs, get_embedded_texts
from tests.support.waiting import wait_until


@pytest.mark.parametrize("paragraph_count", [0, 700], ids=["in the database", "in the store"])
def test_uploaded_file_is_searchable_with_locator_in_every_mode(knowledge_base, paragraph_count):
    text = f"# Leave\n\nAnnual leave is twenty days.\n\n# Rest\n\n{generate_paragraphs(1, paragraph_count)}"
    file = knowledge_base.import_file("HR/leave.md", text, metadata=json.dumps({"year": 2026}))
    assert (file["name"], file["error"], file["metadata"]) == ("HR/leave.md", None, {"year": 2026})
    assert file["sha256"] == hashlib.sha256(text.encode()).hexdigest()
    for mode in SEARCH_MODES:
        hit = knowledge_base.run_search("annual leave is twenty days", mode)["hits"][0]
        assert (hit["fileId"], hit["fileRevision"]) == (file["id"], file["revision"])
        assert hit["locator"]["headings"] == ["Leave"]
    knowledge_base.assert_consistent()


def test_upload_batch_accepts_or_rejects_each_file_independently(knowledge_base, provider):
    notes = {f"notes/{number}.txt": f"Note number n{number}." for number in range(150)}
    outcomes = knowledge_base.upload_batch(
        notes | {"tool.exe": "MZ", "../up.txt": "x", "notes//1.txt": "x", "none.txt": ""}
    )
    assert [outcome["file"]["name"] for outcome in outcomes[:150]] == list(notes)
    error_codes = [outcome["error"]["code"] for outcome in outcomes[150:]]
    assert error_codes == ["UNSUPPORTED_TYPE", "INVALID_REQUEST", "INVALID_REQUEST", "EMPTY_FILE"]
    knowledge_base.wait_until_indexed()
    assert knowledge_base.get_json("file-counts")["ready"] == 150
    assert sorted(get_embedded_texts(provider)) == sorted(notes.values())
    assert len(provider.calls) <= 15
    assert knowledge_base.run_search("note number n77", "vector")["hits"][0]["fileName"] == "notes/77.txt"


def test_unparsable_file_fails_without_affecting_its_batch(knowledge_base):
    outcomes = knowledge_base.upload_batch(
        {"blank.txt": " \n ", "broken.pdf": "%PDF-1.7 no more", "fine.txt": "Fine."}
    )
    error_codes = [
        knowledge_base.wait_for_file(outcome["file"], "FAILED")["error"]["code"] for outcome in outcomes[:2]
    ]
    assert error_codes == ["NO_TEXT", "FILE_DAMAGED"]
    knowledge_base.wait_for_file(outcomes[2]["file"])


def test_concurrent_identical_uploads_create_one_revision(knowledge_base):
    text = generate_paragraphs(2, 250)
    with ThreadPoolExecutor(4) as executor:
        files = list(executor.map(lambda _: knowledge_base.upload_file("same.txt", text), range(4)))
    assert len({(file["id"], file["revision"]) for file in files}) == 1
    knowledge_base.wait_for_file(files[0])
    assert len(knowledge_base.get_json("files")["items"]) == 1
    wait_until(lambda: not knowledge_base.find_unmatched_objects())


def test_identical_text_at_two_paths_creates_two_files_and_one_embedding(knowledge_base, provider):
    first_file, second_file = (
        knowledge_base.import_file(name, "Quarterly report.")
        for name in ("HR/report.txt", "Sales/report.txt")
    )
    assert first_file["id"] != second_file["id"]
    assert {hit["fileName"] for hit in knowledge_base.run_search("report", "vector")["hits"]} == {
        first_file["name"],
        second_file["name"],
    }
    assert get_embedded_texts(provider).count("Quarterly report.") == 1


def test_upload_normalizes_file_name(knowledge_base):
    first_file = knowledge_base.upload_file("caf\u00e9/menu.txt", "Soup.")
    form = {"files": {"file": ("ignored.bin", b"Stew.")}, "data": {"name": ".\\cafe\u0301\\menu.txt"}}
    assert (
        get_success_json(knowledge_base.client.post(f"{knowledge_base.url}/files", **form))["id"]
        == first_file["id"]
    )


def test_invalid_form_is_rejected_and_stores_nothing(knowledge_base):
    def post_form(**request):
        return get_status_and_code(knowledge_base.client.post(f"{knowledge_base.url}/files", **request))

    truncated_body = (
        b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\nHalf of the te'
    )
    file_field = {"file": ("a.txt", b"Text.")}
    for request in (
        {"json": {}},
        {"files": {"document": ("a.txt", b"Text.")}},
        {"files": [("file", ("a.txt", b"a")), ("file", ("b.txt", b"b"))]},
        {"files": file_field, "data": {"metadata": "{"}},
        {"files": file_field, "data": {"metadata": '{"a": "\\u0000"}'}},
        {"files": file_field, "data": {"metdata": "{}"}},
        {"content": truncated_body, "headers": {"content-type": "multipart/form-data; boundary=b"}},
    ):
        assert post_form(**request) == (422, "INVALID_REQUEST"), request
    assert post_form(files={"file": ("a.pdf", b"Not a PDF.")}) == (422, "TYPE_MISMATCH")
    assert knowledge_base.get_json("files")["items"] == []


def test_paste_text_creates_file(knowledge_base):
    file = knowledge_base.wait_for_file(
        knowledge_base.request_json("POST", "texts", name="Release 2.1", text="报销期限是三十天。")
    )
    assert file["name"] == "Release 2.1.txt"
    assert knowledge_base.search_texts("报销") == ["报销期限是三十天。"]


def begin_upload(knowledge_base, content, **changes):
    declaration = {"name": "big.txt", "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    return knowledge_base.send_request("POST", "uploads", **declaration | changes)


def send_part(knowledge_base, upload, number, content, **parameters):
    url = f"{knowledge_base.url}/uploads/{upload['id']}/parts/{number}"
    return knowledge_base.client.put(url, content=content, params=parameters)


def test_resumable_upload_resumes_and_validates_order_size_and_digest(knowledge_base):
    content = f"{generate_paragraphs(3, 300)}\n\nThe last word is zebra.".encode()
    first_part, second_part = content[:40_000], content[40_000:]
    upload = get_success_json(begin_upload(knowledge_base, content))
    assert get_status_and_code(send_part(knowledge_base, upload, 2, second_part)) == (
        409,
        "PART_OUT_OF_ORDER",
    )
    assert get_status_and_code(send_part(knowledge_base, upload, 1, first_part, sha256="0" * 64)) == (
        422,
        "DIGEST_MISMATCH",
    )
    for _ in range(2):
        assert get_success_json(send_part(knowledge_base, upload, 1, first_part))["received"] == len(
            first_part
        )
    assert get_status_and_code(send_part(knowledge_base, upload, 1, second_part)) == (
        409,
        "PART_OUT_OF_ORDER",
    )
    assert get_status_and_code(knowledge_base.send_request("POST", f"uploads/{upload['id']}/complete")) == (
        409,
        "UPLOAD_INCOMPLETE",
    )
    other_editor = create_user(knowledge_base.client, "EDITOR")
    assert other_editor.get(f"{knowledge_base.url}/uploads/{upload['id']}").status_code == 404

    resumed_upload = get_success_json(begin_upload(knowledge_base, content))
    assert (resumed_upload["id"], resumed_upload["received"], resumed_upload["nextPart"]) == (
        upload["id"],
        len(first_part),
        2,
    )
    assert get_status_and_code(send_part(knowledge_base, upload, 2, second_part + b"!")) == (
        422,
        "INVALID_REQUEST",
    )
    get_success_json(send_part(knowledge_base, upload, 2, second_part))
    knowledge_base.wait_for_file(knowledge_base.request_json("POST", f"uploads/{upload['id']}/complete"))
    assert "zebra" in knowledge_base.search_texts("zebra")[0]
    wait_until(lambda: not knowledge_base.find_unmatched_objects())
    knowledge_base.assert_consistent()


def test_resumable_upload_with_wrong_digest_size_or_type_creates_no_file(knowledge_base):
    upload = get_success_json(begin_upload(knowledge_base, b"announced"))
    get_success_json(send_part(knowledge_base, upload, 1, b"different"))
    assert get_status_and_code(knowledge_base.send_request("POST", f"uploads/{upload['id']}/complete")) == (
        422,
        "DIGEST_MISMATCH",
    )
    assert get_status_and_code(begin_upload(knowledge_base, b"x", size=201 * 2**20)) == (
        413,
        "FILE_TOO_LARGE",
    )
    assert get_status_and_code(begin_upload(knowledge_base, b"x", name="a.exe")) == (422, "UNSUPPORTED_TYPE")
    assert knowledge_base.get_json("files")["items"] == []
    knowledge_base.assert_consistent()


def test_pasted_text_name_limit_includes_added_extension(knowledge_base):
    assert len(knowledge_base.request_json("POST", "texts", name="a" * 1020, text="Text.")["name"]) == 1024
    response = knowledge_base.send_request("POST", "texts", name="a" * 1021, text="Text.")
    assert response.status_code == 422 and "1024 bytes" in response.json()["detail"]
