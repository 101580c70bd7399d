"""Text that an editor removed or disabled stays out of viewers' reach."""

import pytest

from tests.support.api import change_settings, get_status_and_code
from tests.support.documents import build_pdf
from tests.support.identities import create_user
from tests.support.knowledge_base import generate_paragraphs

SECRET_SENTENCE = "The vault code is 4711."
MANUAL = f"# Leave\n\n{generate_paragraphs(1, 2)}\n\n# Vault\n\n{SECRET_SENTENCE}\n\n# Travel\n\nBook trains early."


def list_segments(knowledge_base, file):
    return knowledge_base.get_json(f"files/{file['id']}/segments")["items"]


def set_secret_enabled(knowledge_base, file, enabled):
    (segment,) = (segment for segment in list_segments(knowledge_base, file) if "4711" in segment["text"])
    return knowledge_base.request_json(
        "PATCH", f"files/{file['id']}/segments/{segment['id']}", enabled=enabled
    )


def replace_text(knowledge_base, file, old_text, new_text):
    page = knowledge_base.get_json(f"files/{file['id']}/text")
    body = {"baseRevision": page["revision"], "text": page["text"].replace(old_text, new_text)}
    knowledge_base.wait_for_file(knowledge_base.request_json("PUT", f"files/{file['id']}/text", **body))


@pytest.mark.parametrize("removal", ["edit", "disable"])
def test_original_is_withheld_from_viewer_after_removal(knowledge_base, removal):
    file = knowledge_base.import_file("vault.pdf", build_pdf(["Keep the door closed.", SECRET_SENTENCE]))
    viewer = create_user(knowledge_base.client)
    urls = [f"{knowledge_base.url}/files/{file['id']}/{suffix}" for suffix in ("original", "pages/1")]
    assert [viewer.get(url).status_code for url in urls] == [200, 200]

    if removal == "edit":
        replace_text(knowledge_base, file, SECRET_SENTENCE, "")
    else:
        set_secret_enabled(knowledge_base, file, False)
    assert [viewer.get(url).status_code for url in urls] == [403, 403]
    assert get_status_and_code(viewer.get(urls[0])) == (403, "ORIGINAL_WITHHELD")
    access_url = f"{knowledge_base.url}/files/{file['id']}/read-access"
    assert viewer.get(access_url).json() == {"text": True, "original": False}
    assert knowledge_base.client.get(access_url).json() == {"text": True, "original": True}
    assert [knowledge_base.client.get(url).status_code for url in urls] == [200, 200]

    knowledge_base.import_file("vault.pdf", build_pdf(["Keep the door locked."]))
    assert [viewer.get(url).status_code for url in urls] == [200, 200]


@pytest.mark.parametrize("change", ["child size", "heading", "text", "upload"])
def test_disabled_segment_stays_disabled_in_next_revision(knowledge_base, change):
    long_secret = f"{SECRET_SENTENCE} {generate_paragraphs(2, 3)}"
    file = knowledge_base.import_file("manual.md", MANUAL.replace(SECRET_SENTENCE, long_secret))
    segment = set_secret_enabled(knowledge_base, file, False)
    if change == "child size":
        change_settings(knowledge_base.client, knowledge_base.code, childSize=100, childrenPerParent=1)
        knowledge_base.wait_for_file(knowledge_base.request_json("POST", f"files/{file['id']}/reparse"))
    elif change == "heading":
        replace_text(knowledge_base, file, "Vault", "Safe")
    elif change == "text":
        replace_text(knowledge_base, file, long_secret, "Dial 4711 to open it.")
    else:
        knowledge_base.import_file(
            "manual.md", f"# Safe\n\n{SECRET_SENTENCE}\n\n# Travel\n\nBook trains early."
        )

    assert segment["id"] not in [new_segment["id"] for new_segment in list_segments(knowledge_base, file)]
    assert knowledge_base.search_texts("4711") == []
    assert len(knowledge_base.search_texts("trains")) == 1
    knowledge_base.assert_consistent()
    set_secret_enabled(knowledge_base, file, True)
    assert len(knowledge_base.search_texts("4711")) == 1


def test_upload_of_unchanged_original_keeps_edits(knowledge_base):
    file = knowledge_base.import_file("dose.md", "Take 500 mg daily.")
    replace_text(knowledge_base, file, "500", "50")
    knowledge_base.import_file("dose.md", "Take 500 mg daily.")
    assert knowledge_base.search_texts("daily") == ["Take 50 mg daily."]
    change_settings(knowledge_base.client, knowledge_base.code, childSize=100)
    knowledge_base.import_file("dose.md", "Take 500 mg daily.")
    assert knowledge_base.search_texts("daily") == ["Take 50 mg daily."]
