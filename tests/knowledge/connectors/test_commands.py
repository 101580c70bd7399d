"""`citewell connectors` and `citewell import KB URL`."""

import json

import pytest

from tests.support.commands import CliRunner


@pytest.fixture
def citewell(connectors_stack):
    return CliRunner(connectors_stack.home)


def test_connectors_command_manages_connector(citewell, knowledge_base, create_source, tmp_path):
    source, code = create_source("webdav"), knowledge_base.code
    source.write_document("leave", "Employees get twenty vacation days.")
    (tmp_path / "credentials.json").write_text(json.dumps(source.credentials))
    config = [f"url={source.config['url']}", 'exclude=["old/*"]']
    citewell(
        "connectors",
        "add",
        code,
        "webdav",
        *config,
        "--credentials",
        tmp_path / "credentials.json",
        "--interval",
        0,
    )
    assert "SUCCEEDED: 1 listed, 1 added" in citewell("connectors", "run", code, "webdav").out

    header, row = citewell("connectors", "list", code).out.splitlines()
    assert header.split() == ["ID", "TYPE", "NAME", "LAST", "RUN"] and "webdav  SUCCEEDED" in row

    source.delete_document("leave")
    assert "--confirm-deletions 1" in citewell("connectors", "run", code, "webdav", status=1).err
    assert (
        citewell("connectors", "status", code, "webdav", "--json", status=1).json()["counts"]["missing"] == 1
    )
    citewell("connectors", "remove", code, "webdav", "--keep-files")
    assert citewell("connectors", "list", code, "--json").json() == {"items": []}
    assert knowledge_base.search_texts("vacation")


def test_import_command_reads_page_and_reuses_connector(citewell, knowledge_base, create_source):
    source = create_source("website")
    source.write_document("leave", "Employees get twenty vacation days.")
    url = f"{source.config['url']}/leave.txt"
    counts = [
        citewell("import", knowledge_base.code, url, "--json").json()["counts"]["added"] for _ in range(2)
    ]
    assert counts == [1, 0]
    (hit,) = knowledge_base.run_search("vacation")["hits"]
    assert (hit["fileName"], hit["url"]) == ("127.0.0.1/leave.txt", url)
