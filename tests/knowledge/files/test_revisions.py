"""Revisions, text edits, segments, sources and originals of a file."""

import io

from PIL import Image

from tests.support.api import change_settings, get_status_and_code, get_success_json
from tests.support.documents import build_pdf
from tests.support.identities import create_grant, create_user
from tests.support.knowledge_base import (
    SEARCH_MODES,
    KnowledgeBaseClient,
    generate_paragraphs,
    get_embedded_texts,
)

POLICY_TEMPLATE = (
    "# Leave\n\nLeave is {} days.\n\n# Travel\n\nBook trains early.\n\n# Desks\n\nDesks are shared."
)


def read_source(client, uri, **parameters):
    return client.get("/ai/knowledge/source", params={"uri": uri, **parameters})


def test_replace_and_roll_back_expose_one_revision_at_a_time(knowledge_base, provider):
    first_upload = knowledge_base.import_file("policy.md", POLICY_TEMPLATE.format(10))
    second_upload = knowledge_base.import_file("policy.md", POLICY_TEMPLATE.format(20))
    path = f"files/{first_upload['id']}"
    assert second_upload["id"] == first_upload["id"]
    for mode in SEARCH_MODES:
        assert [text for text in knowledge_base.search_texts("leave days", mode) if "days" in text] == [
            "Leave\n\nLeave is 20 days."
        ]
    (difference,) = knowledge_base.get_json(
        f"{path}/comparison", before=first_upload["revision"], after=second_upload["revision"]
    )["differences"]
    assert (difference["removed"], difference["added"]) == (["Leave is 10 days."], ["Leave is 20 days."])

    knowledge_base.wait_for_file(
        knowledge_base.request_json("POST", f"{path}/rollback", revision=first_upload["revision"])
    )
    for mode in SEARCH_MODES:
        assert [text for text in knowledge_base.search_texts("leave days", mode) if "days" in text] == [
            "Leave\n\nLeave is 10 days."
        ]
    history = [
        (revision["number"], revision["kind"], revision["live"])
        for revision in knowledge_base.get_json(f"{path}/revisions")["items"]
    ]
    assert history == [(3, "ROLLBACK", True), (2, "UPLOAD", False), (1, "UPLOAD", False)]
    assert "20 days" in knowledge_base.get_json(f"{path}/text", revision=second_upload["revision"])["text"]
    embedded_texts = [text for text in get_embedded_texts(provider) if text != "leave days"]
    assert len(embedded_texts) == len(set(embedded_texts)) == 4
    knowledge_base.assert_consistent()


def test_replace_file_embeds_only_changed_paragraphs(knowledge_base, provider):
    paragraphs = generate_paragraphs(4, 600).split("\n\n")
    knowledge_base.import_file("long.txt", "\n\n".join(paragraphs))
    initial_count = len(get_embedded_texts(provider))
    paragraphs[17] = f"A sentence about zebras was added here. {paragraphs[17]} And more was said about them."
    knowledge_base.import_file("long.txt", "\n\n".join(paragraphs))
    assert 0 < len(get_embedded_texts(provider)) - initial_count < initial_count / 100
    knowledge_base.assert_consistent()


def test_edit_text_keeps_locator_and_survives_reparse(knowledge_base):
    file = knowledge_base.import_file(
        "rules.pdf", build_pdf(["The canteen opens at noon. " * 3], ["Parking costs five euros."])
    )
    path, original_revision = f"files/{file['id']}", file["revision"]
    text = knowledge_base.get_json(f"{path}/text")["text"]
    knowledge_base.wait_for_file(
        knowledge_base.request_json(
            "PUT", f"{path}/text", baseRevision=original_revision, text=text.replace("five", "nine")
        )
    )
    (hit,) = knowledge_base.run_search("parking")["hits"]
    assert "nine euros" in hit["text"] and hit["locator"]["pages"][1] == 2
    assert get_status_and_code(
        knowledge_base.send_request("PUT", f"{path}/text", baseRevision=original_revision, text="x")
    ) == (
        409,
        "REVISION_CONFLICT",
    )
    empty_edit_response = knowledge_base.send_request(
        "PUT", f"{path}/text", baseRevision=hit["fileRevision"], text=" "
    )
    assert get_status_and_code(empty_edit_response) == (422, "NO_TEXT")

    knowledge_base.wait_for_file(knowledge_base.request_json("POST", f"{path}/reparse"))
    assert "nine euros" in knowledge_base.search_texts("parking")[0]
    knowledge_base.wait_for_file(knowledge_base.request_json("POST", f"{path}/reparse", discardEdits=True))
    assert "five euros" in knowledge_base.search_texts("parking")[0]


def test_edit_and_disable_segment_change_search_results(knowledge_base, provider):
    file = knowledge_base.import_file("policy.md", POLICY_TEMPLATE.format(10))
    path = f"files/{file['id']}/segments"
    leave_segment, travel_segment, _ = knowledge_base.get_json(path)["items"]
    assert not knowledge_base.request_json("PATCH", f"{path}/{travel_segment['id']}", enabled=False)[
        "enabled"
    ]
    edit_request = {
        "baseRevision": leave_segment["revision"],
        "text": leave_segment["text"].replace("10", "25"),
    }
    knowledge_base.wait_for_file(
        knowledge_base.request_json("PUT", f"{path}/{leave_segment['id']}/text", **edit_request)
    )
    for mode in SEARCH_MODES:
        hit_texts = knowledge_base.search_texts("leave days trains", mode)
        assert "25 days" in hit_texts[0] and not any("trains" in text for text in hit_texts)
    assert [segment["enabled"] for segment in knowledge_base.get_json(path)["items"]] == [True, False, True]
    assert (
        "trains"
        not in get_success_json(read_source(knowledge_base.client, f"citewell://source/{file['id']}"))["text"]
    )

    knowledge_base.request_json("PATCH", f"{path}/{travel_segment['id']}", enabled=True)
    assert (
        knowledge_base.run_search("book trains early", "vector")["hits"][0]["segmentId"]
        == travel_segment["id"]
    )
    assert sum("Travel" in text for text in get_embedded_texts(provider)) == 1
    assert get_status_and_code(knowledge_base.send_request("PATCH", f"{path}/nonsense", enabled=True)) == (
        404,
        "SEGMENT_NOT_FOUND",
    )
    knowledge_base.assert_consistent()


def test_read_source_pages_from_hit_until_text_is_replaced(knowledge_base):
    long_paragraph = generate_paragraphs(6, 9).replace("\n\n", " ")
    text = f"{generate_paragraphs(5, 9)} {long_paragraph}\n\n# End\n\nThe zebra is last."
    file = knowledge_base.import_file("story.md", text)
    full_text = knowledge_base.get_json(f"files/{file['id']}/text")["text"]
    (hit,) = knowledge_base.run_search("zebra")["hits"]
    assert get_success_json(read_source(knowledge_base.client, hit["sourceUri"]))["text"] == hit["text"]
    pages, offset = [], 0
    while offset is not None:
        page = get_success_json(
            read_source(knowledge_base.client, hit["sourceUri"], offset=offset, limit=177)
        )
        pages.append(page["text"])
        offset = page["nextOffset"]
    assert "".join(pages) == full_text

    knowledge_base.import_file("story.md", f"A new opening.\n\n{text}")
    assert get_success_json(read_source(knowledge_base.client, hit["sourceUri"]))["text"] == hit["text"]
    knowledge_base.import_file("story.md", "Something else.")
    assert get_status_and_code(read_source(knowledge_base.client, hit["sourceUri"])) == (
        409,
        "SOURCE_REPLACED",
    )
    knowledge_base.request_json("DELETE", f"files/{file['id']}")
    assert get_status_and_code(read_source(knowledge_base.client, hit["sourceUri"])) == (
        404,
        "SOURCE_NOT_FOUND",
    )


def test_reparse_with_password_imports_pdf_and_renders_pages(knowledge_base):
    file = knowledge_base.import_file(
        "pay.pdf", build_pdf(["Salaries rise in March."], encrypt="open sesame"), expect="FAILED"
    )
    assert "PASSWORD" in file["error"]["code"]
    assert (
        knowledge_base.wait_for_file(
            knowledge_base.request_json("POST", f"files/{file['id']}/reparse", password="open sesame")
        )["error"]
        is None
    )
    url = f"{knowledge_base.url}/files/{file['id']}/pages"
    plain_image = knowledge_base.client.get(f"{url}/1", params={"width": 400})
    highlighted_image = knowledge_base.client.get(
        f"{url}/1",
        params={"width": 400, "segmentId": knowledge_base.run_search("salaries")["hits"][0]["segmentId"]},
    )
    assert (
        Image.open(io.BytesIO(highlighted_image.content)).width == 400
        and highlighted_image.content != plain_image.content
    )
    assert knowledge_base.client.get(f"{url}/2").status_code == 422
    assert "sesame" not in str(
        knowledge_base.execute_sql("SELECT * FROM file_revision WHERE file_id = %s", file["id"])
    )


def test_download_returns_original_as_attachment(knowledge_base):
    content = generate_paragraphs(7, 300).encode()
    file = knowledge_base.import_file("a/报告; 1.txt", content)
    response = knowledge_base.client.get(f"{knowledge_base.url}/files/{file['id']}/original")
    assert response.content == content
    assert (
        response.headers["content-disposition"]
        == "attachment; filename*=UTF-8''%E6%8A%A5%E5%91%8A%3B%201.txt"
    )


def test_viewer_reads_only_live_revision_of_granted_files(knowledge_base):
    change_settings(knowledge_base.client, knowledge_base.code, accessMode="FILE_GRANTS")
    old_upload = knowledge_base.import_file("HR/report.txt", "A name that was later removed.")
    granted_file, other_file = (
        knowledge_base.import_file(name, "Equal bytes.") for name in ("HR/report.txt", "Sales/report.txt")
    )
    viewer = create_user(knowledge_base.client)
    create_grant(knowledge_base.client, knowledge_base.code, viewer, fileId=granted_file["id"])

    assert [
        file["name"] for file in get_success_json(viewer.get(f"{knowledge_base.url}/files"))["items"]
    ] == ["HR/report.txt"]
    assert [
        folder["path"] for folder in get_success_json(viewer.get(f"{knowledge_base.url}/folders"))["items"]
    ] == ["HR"]
    assert get_success_json(viewer.get(f"{knowledge_base.url}/file-counts"))["files"] == 1
    for file, expected_status in ((granted_file, 200), (other_file, 404)):
        for path_suffix in ("", "/original", "/segments"):
            assert (
                viewer.get(f"{knowledge_base.url}/files/{file['id']}{path_suffix}").status_code
                == expected_status
            )
        assert read_source(viewer, f"citewell://source/{file['id']}").status_code == expected_status
    old_revision_response = viewer.get(
        f"{knowledge_base.url}/files/{granted_file['id']}/original",
        params={"revision": old_upload["revision"]},
    )
    assert old_revision_response.status_code == 404
    assert read_source(knowledge_base.client, f"citewell://source/{other_file['id']}").status_code == 404

    other_knowledge_base = KnowledgeBaseClient(knowledge_base.stack, knowledge_base.client)
    assert (
        knowledge_base.client.get(f"{other_knowledge_base.url}/files/{granted_file['id']}").status_code == 404
    )
