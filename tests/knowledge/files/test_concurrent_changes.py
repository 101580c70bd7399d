"""`baseRevision` keeps a stale `PATCH` from undoing another editor's change."""

import pytest

from citewell import Client
from citewell_contracts.knowledge.files import FileView
from citewell_contracts.problems import RevisionConflict
from tests.support.api import get_status_and_code


@pytest.mark.parametrize("change", [{"name": "HR/a.txt"}, {"metadata": {"year": 2026}}, {"enabled": False}])
def test_patch_rejects_outdated_base_revision(knowledge_base, change):
    stale_file = knowledge_base.import_file("a.txt", "Otters hold hands.")
    path, form = f"files/{stale_file['id']}", {"name": "a.txt", "metadata": {"team": "zoo"}}
    changed_file = knowledge_base.request_json("PATCH", path, baseRevision=stale_file["revision"], **change)
    for field in ("stateRevision", "revision"):
        response = knowledge_base.send_request("PATCH", path, baseRevision=stale_file[field], **form)
        assert get_status_and_code(response) == (409, "REVISION_CONFLICT")
    assert knowledge_base.get_json(path) == changed_file
    saved_file = knowledge_base.request_json(
        "PATCH", path, baseRevision=changed_file["stateRevision"], **form
    )
    assert saved_file["metadata"] == {"team": "zoo"}


def test_sdk_change_file_sends_base_revision(files_stack, knowledge_base):
    file = FileView.model_validate(knowledge_base.import_file("a.txt", "Otters hold hands."))
    with Client(files_stack.url, files_stack.api_key) as client:
        assert client.change_file(knowledge_base.code, file, name="HR/a.txt").name == "HR/a.txt"
        with pytest.raises(RevisionConflict):
            client.change_file(knowledge_base.code, file, name="a.txt")
