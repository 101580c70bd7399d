"""The behaviour that every connector type must have, tested against a server of that type."""

import random

import pytest

from citewell_knowledge.connectors.registry import TYPE_LOADERS
from tests.knowledge.connectors.sources.registry import SOURCE_CLASSES
from tests.knowledge.connectors.support import ConnectorClient
from tests.support.knowledge_base import get_embedded_texts
from tests.support.waiting import wait_until

parametrize_types = pytest.mark.parametrize("type_name", SOURCE_CLASSES)
_SPECIAL_TITLE = "HR/Zürich 50% + #1 年假"


def generate_text(seed, word_count):
    """Generate text that does not compress well, so that its download is visible in a byte count."""
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("bcdfghklmnprstvaeiou", k=7)) for _ in range(word_count))


def find_file(connector, word):
    (name,) = connector.search_names(word)
    return connector.list_files()[name]


def test_every_type_has_test_source():
    assert set(SOURCE_CLASSES) == set(TYPE_LOADERS)


@parametrize_types
def test_run_applies_additions_edits_renames_and_deletions(
    type_name, create_source, knowledge_base, provider
):
    source = create_source(type_name)
    source.write_document("leave", "Employees get twenty vacation days.")
    source.write_document(_SPECIAL_TITLE, "The canteen opens at noon.")
    source.write_document("HR/travel", f"Trains need no approval. {generate_text(1, 4000)}")
    connector = ConnectorClient(knowledge_base, source, permissions="BASE")
    assert connector.run_sync()["changes"] == {"added": 3}
    leave, canteen, travel = (find_file(connector, word) for word in ("vacation", "canteen", "trains"))
    assert "Zürich 50% + #1 年假" in canteen["name"]
    (hit,) = knowledge_base.run_search("canteen")["hits"]
    assert hit["url"] == canteen["source"]["url"] and (hit["url"] or type_name == "directory")
    assert hit["modifiedAt"] == canteen["source"]["modifiedAt"] or type_name == "git"

    embedded_count = len(get_embedded_texts(provider))
    response_bytes = source.proxy and source.proxy.response_bytes
    assert connector.run_sync()["changes"] == {}
    assert not source.proxy or source.proxy.response_bytes - response_bytes < 20_000

    source.rename_document("HR/travel", "Archive/travel")
    assert connector.run_sync()["changes"] == {"moved": 1}
    moved = find_file(connector, "trains")
    assert (moved["id"], moved["revision"]) == (travel["id"], travel["revision"]) and "Archive/" in moved[
        "name"
    ]
    assert len(get_embedded_texts(provider)) == embedded_count

    source.write_document("leave", "Employees get thirty sabbatical weeks.")
    source.delete_document(_SPECIAL_TITLE)
    source.write_document("parking", "Bicycles go in the basement.")
    assert connector.run_sync()["changes"] == {"added": 1, "updated": 1, "deleted": 1}
    assert find_file(connector, "sabbatical")["id"] == leave["id"]
    assert find_file(connector, "bicycles")
    assert connector.search_names("vacation") == connector.search_names("canteen") == set()
    knowledge_base.assert_consistent()


@parametrize_types
def test_outage_rejected_credentials_and_empty_listing_delete_nothing(
    type_name, create_source, knowledge_base
):
    source = create_source(type_name)
    source.write_document("leave", "Employees get twenty vacation days.")
    connector = ConnectorClient(knowledge_base, source, permissions="BASE")
    connector.run_sync()

    with source.simulate_outage():
        assert connector.run_sync("FAILED")["error"]["code"] in ("SOURCE_UNAVAILABLE", "SOURCE_ERROR")
    if source.credentials:
        connector.update_fields(
            credentials=source.credentials | {source.secret_field: source.build_wrong_secret()}
        )
        assert connector.run_sync("FAILED")["error"]["code"] == "SOURCE_CREDENTIALS_REJECTED"
        connector.update_fields(credentials=source.credentials)
    source.delete_document("leave")
    assert connector.run_sync("NEEDS_CONFIRMATION")["changes"] == {"missing": 1}
    assert connector.search_names("vacation")

    assert connector.run_sync(confirmedDeletions=1)["changes"] == {"deleted": 1}
    assert not connector.search_names("vacation")


def test_runs_resume_after_kill_and_held_sources_block_no_other(
    connectors_stack, create_source, create_knowledge_base
):
    sources = [create_source(type_name) for type_name in SOURCE_CLASSES]
    runs = {}
    for source in sorted(sources, key=lambda source: not source.proxy):
        for index in range(6):
            source.write_document(f"folder{index % 2}/note{index}", f"Marker. {generate_text(index, 1500)}")
        connector = ConnectorClient(create_knowledge_base(), source, permissions="BASE")
        if source.proxy:
            source.proxy.hold_after_bytes = 35_000
        runs[connector] = connector.start_run()
    proxies = [source.proxy for source in sources if source.proxy]
    wait_until(lambda: all(proxy.is_holding for proxy in proxies))
    # The last connector reads a directory, and finishes while all others wait.
    connector.wait_for_run(runs[connector])

    with connectors_stack.kill_temporarily("knowledge-worker"):
        for proxy in proxies:
            proxy.release_responses()
    for connector, run in runs.items():
        run = connector.wait_for_run(run)
        assert (run["counts"]["listed"], run["changes"]) == (6, {"added": 6})
        assert len(connector.search_names("marker")) == len(connector.list_files()) == 6
        connector.knowledge_base.assert_consistent()


def test_git_reads_default_branch_from_static_web_server(create_source, knowledge_base):
    repository, server = create_source("git"), create_source("website")
    repository.write_document("leave", "Employees get twenty vacation days.")
    repository.run_git("update-server-info")
    (repository.directory / ".git").rename(server.directory / "handbook.git")
    connector = ConnectorClient(
        knowledge_base, repository, config={"url": f"{server.config['url']}/handbook.git"}
    )
    assert connector.run_sync()["changes"] == {"added": 1}
