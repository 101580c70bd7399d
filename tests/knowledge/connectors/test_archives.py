"""`citewell export` and `citewell import --archive`, between two tenants that share nothing."""

import pytest

from tests.support.api import KB_PATH, get_success_json, search_base
from tests.support.commands import CliRunner
from tests.support.identities import create_tenant
from tests.support.knowledge_base import generate_paragraphs


@pytest.fixture
def tenant(operator):
    return create_tenant(operator)


def test_imported_archive_gives_same_search_results(
    connectors_stack, create_knowledge_base, provider, tenant, tmp_path
):
    source = create_knowledge_base(childrenPerParent=1, topK=7)
    source.import_file("HR/leave.txt", "Employees get twenty vacation days.")
    leave = source.import_file(
        "HR/leave.txt", "Employees get thirty vacation days. The code is secret.", metadata='{"year": 2025}'
    )
    source.wait_for_file(
        source.request_json(
            "PUT",
            f"files/{leave['id']}/text",
            baseRevision=leave["revision"],
            text="Employees get thirty vacation days.",
        )
    )
    notes = source.import_file("notes.txt", generate_paragraphs(1, 3))
    segment = source.get_json(f"files/{notes['id']}/segments")["items"][1]
    source.request_json("PATCH", f"files/{notes['id']}/segments/{segment['id']}", enabled=False)
    source.request_json(
        "PATCH", f"files/{source.import_file('old.txt', 'Old vacation rules.')['id']}", enabled=False
    )

    archive_path = tmp_path / "base.zip"
    CliRunner(connectors_stack.home)("export", source.code, archive_path)
    citewell = CliRunner(tmp_path, CITEWELL_URL=connectors_stack.url, CITEWELL_API_KEY=tenant.token)
    citewell(
        "import",
        "copy",
        "--archive",
        archive_path,
        "--embedding-model",
        provider.register_instance(tenant, "EMBEDDING"),
    )

    for query in ("vacation code", segment["text"], generate_paragraphs(1, 3)):
        original_hits, copied_hits = (
            [
                (hit["fileName"], hit["text"], hit["metadata"], round(hit["score"], 4))
                for hit in search_base(client, code, query, minRelevance=0)["hits"]
            ]
            for client, code in ((source.client, source.code), (tenant, "copy"))
        )
        assert original_hits and copied_hits == original_hits
    settings = get_success_json(tenant.get(f"{KB_PATH}/copy/settings-context"))["settings"]
    assert (settings["topK"], settings["accessMode"]) == (7, "ALL_CALLERS")
    file = get_success_json(tenant.get(f"{KB_PATH}/copy/files"))["items"][0]
    revisions = get_success_json(tenant.get(f"{KB_PATH}/copy/files/{file['id']}/revisions"))["items"]
    assert [revision["kind"] for revision in revisions] == ["EDIT", "UPLOAD", "UPLOAD"]

    archive_path.write_bytes(archive_path.read_bytes()[:100])
    assert "damaged" in citewell("import", "other", "--archive", archive_path, status=1).err
