"""The current code opens the home, and restores the backup, of each released commit."""

import contextlib
import functools
import itertools
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.compatibility.releases import (
    RELEASED_COMMITS,
    STACK_ENVIRONMENT,
    Release,
    extract_source,
    run_stack,
)
from tests.compatibility.upgrade_data import (
    LEAVE_QUESTION,
    MEMORIES_PATH,
    PASSWORD,
    QueuedData,
    RevokedData,
    StoredData,
    list_items,
    post_json,
    reconnect_client,
    run_resolver_server,
    search_hits,
    wait_for_jobs,
)
from tests.support.agents import CONVERSATIONS_PATH, ask_agent
from tests.support.api import KB_PATH, get_success_json, wait_for_file
from tests.support.commands import CliRunner
from tests.support.identities import create_client
from tests.support.provider import ScriptedProvider

pytestmark = pytest.mark.slow

# Scores may change between releases, and the other fields change with every request.
VOLATILE_FIELDS = {"score", "beganAt", "exportedAt", "lastUsedAt"}


def create_old_installation(commit, directory, provider, resolver_server):
    """Fill a home with the code of `commit`, back it up, and stop it with jobs in the queue."""
    release = Release(commit, directory)
    old = SimpleNamespace(
        release=release, backup=directory / "backup", revocations=directory / "revocations.json"
    )
    with run_stack(release.cli) as admin:
        old.admin = create_client(admin.base_url, admin.headers["authorization"].removeprefix("Bearer "))
        old.stored = StoredData(admin, provider, resolver_server)
        old.queued, old.revoked = QueuedData(admin, provider), RevokedData(admin)
        old.responses = old.stored.record_responses(admin)
        old.audit_events = list_items(admin, "/api/audit?limit=200")
        release.stop_workers()
        old.queued.enqueue_jobs(admin)
        release.cli("backup", old.backup)
        old.revoked.revoke_access()
        release.cli("backup", "--revocations", old.revocations)
    return old


@pytest.fixture(scope="module")
def old_installation_factory(tmp_path_factory):
    """A function that returns the old installation of a commit, creating it on the first call."""
    with contextlib.ExitStack() as servers:

        @functools.cache
        def get_old_installation(commit):
            provider = servers.enter_context(ScriptedProvider())
            resolver_server = servers.enter_context(run_resolver_server())
            return create_old_installation(
                commit, tmp_path_factory.mktemp("release"), provider, resolver_server
            )

        yield get_old_installation


@pytest.fixture(
    scope="module",
    params=itertools.product(RELEASED_COMMITS, ("home", "backup")),
    ids=lambda parameters: f"{parameters[0][:7]}-{parameters[1]}",
)
def upgraded_stack(request, old_installation_factory, tmp_path_factory):
    """The current code, running on an old home or on a restored old backup."""
    commit, data_source = request.param
    old = old_installation_factory(commit)
    if data_source == "home":
        cli = CliRunner(old.release.cli.home, **STACK_ENVIRONMENT)
    else:
        cli = CliRunner(tmp_path_factory.mktemp("restored"), **STACK_ENVIRONMENT)
        cli("restore", old.backup, "--revocations", old.revocations)
    with run_stack(cli) as admin:
        # Recorded before any test changes the data.
        responses = old.stored.record_responses(reconnect_client(old.admin, admin))
        # A restore adds a new evidence key, and the old one must remain published.
        key_set = responses["/.well-known/jwks.json"]
        key_set["keys"] = key_set["keys"][1:] if data_source == "backup" else key_set["keys"]
        yield SimpleNamespace(old=old, cli=cli, admin=admin, responses=responses)


def flatten_json(value, path=""):
    """Return the scalars and list lengths of `value` by JSON path, omitting `VOLATILE_FIELDS`."""
    if isinstance(value, dict):
        # The reranker now starts by default, and a start runs its probe.
        omitted_fields = VOLATILE_FIELDS | ({"probe"} if value.get("id") == "local-reranker" else set())
        fields, children = {}, {key: value[key] for key in value.keys() - omitted_fields}
    elif isinstance(value, list):
        # An upgrade gives tenant-wide admins this right, which another test checks.
        value = [item for item in value if item != "CONNECTOR_MANAGE"]
        # The releases lack these built-in models.
        new_model_ids = ("local-embedding-large", "local-verifier")
        value = [item for item in value if not isinstance(item, dict) or item.get("id") not in new_model_ids]
        fields, children = {f"{path}.length": len(value)}, dict(enumerate(value))
    else:
        return {path: value}
    for key, child in children.items():
        fields |= flatten_json(child, f"{path}.{key}")
    return fields


def search_file_names(client, code, query, **options):
    return {hit["fileName"] for hit in search_hits(client, code, query, **options)}


def test_extract_source_fails_with_commit_id_if_history_lacks_it(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    with pytest.raises(pytest.fail.Exception, match=f"{RELEASED_COMMITS[0]}.*git fetch --unshallow"):
        extract_source(RELEASED_COMMITS[0], tmp_path, repository=tmp_path)


def test_old_processes_import_only_released_source(upgraded_stack):
    release = upgraded_stack.old.release
    records = release.read_import_log()
    assert [
        record for record in records if release.source_directory not in Path(record["origin"]).parents
    ] == []
    commands = "\n".join(record["command"] for record in records)
    for service in ("control", "knowledge", "gateway", "runtime"):
        for subcommand in ("serve", "work", "maintain"):
            assert f"-m citewell_{service} {subcommand}" in commands
    assert "-m citewell_cli backup" in commands
    assert re.search(r"-m citewell_knowledge\.\w+\.child", commands), "No parser process was logged."


def test_api_responses_are_unchanged(upgraded_stack):
    expected, actual = flatten_json(upgraded_stack.old.responses), flatten_json(upgraded_stack.responses)
    # A later version may add fields.
    differences = {
        path: (value, actual.get(path, "<missing>"))
        for path, value in expected.items()
        if actual.get(path, "<missing>") != value
    }
    assert differences == {}


def test_only_tenant_admins_receive_connector_right(upgraded_stack):
    viewer = reconnect_client(upgraded_stack.old.stored.viewer, upgraded_stack.admin)
    assert "CONNECTOR_MANAGE" in get_success_json(upgraded_stack.admin.get("/api/me"))["rights"]
    assert "CONNECTOR_MANAGE" not in get_success_json(viewer.get("/api/me"))["rights"]


def test_audit_events_are_preserved(upgraded_stack):
    events = list_items(upgraded_stack.admin, "/api/audit?limit=1000")
    assert upgraded_stack.old.audit_events
    events_by_id = {event["id"]: event for event in events}
    for old_event in upgraded_stack.old.audit_events:
        assert old_event.items() <= events_by_id[old_event["id"]].items()


def test_edited_disabled_and_deleted_text_stays_out_of_search(upgraded_stack):
    hits = search_hits(
        upgraded_stack.admin, upgraded_stack.old.stored.handbook_code, "canteen alarm door parking", topK=50
    )
    text = " ".join(hit["text"] for hit in hits)
    assert "eleven" in text and "door is red" in text
    assert "noon" not in text and "secret" not in text and "parking" not in text


def test_metadata_filter_matches_old_files(upgraded_stack):
    code, metadata_filter = upgraded_stack.old.stored.handbook_code, {"metadata": {"source": "rooms.csv"}}
    assert search_file_names(upgraded_stack.admin, code, "leave seats", filter=metadata_filter) == {
        "rooms.csv"
    }


def test_old_pdf_can_be_downloaded_and_edited(upgraded_stack):
    admin, stored = upgraded_stack.admin, upgraded_stack.old.stored
    path = stored.file_paths["pump.pdf"]
    assert admin.get(f"{path}/original").content == stored.originals["pump.pdf"]
    file, segment = get_success_json(admin.get(path)), list_items(admin, f"{path}/segments")[0]
    edit = {"baseRevision": file["revision"], "text": "The pump needs new gaskets."}
    get_success_json(admin.put(f"{path}/segments/{segment['id']}/text", json=edit))
    wait_for_file(admin, stored.handbook_code, file["id"])
    assert search_file_names(admin, stored.handbook_code, "gaskets", mode="keyword") == {"pump.pdf"}


def test_roles_and_grants_still_restrict_search(upgraded_stack):
    admin, stored = upgraded_stack.admin, upgraded_stack.old.stored
    for user, expected in ((stored.member, {"team/plan.md"}), (stored.viewer, {"personal.md"})):
        assert search_file_names(reconnect_client(user, admin), stored.restricted_code, "budget") == expected
    for user in (stored.outsider, upgraded_stack.old.queued.owner):
        assert reconnect_client(user, admin).get(f"{KB_PATH}/{stored.restricted_code}").status_code == 404
    viewer = reconnect_client(stored.viewer, admin)
    assert viewer.get(f"{CONVERSATIONS_PATH}/{stored.conversation_id}").status_code == 404


def test_hold_still_blocks_purge(upgraded_stack):
    response = upgraded_stack.admin.post(f"{upgraded_stack.old.stored.file_paths['deleted.md']}/purge")
    assert (response.status_code, response.json()["code"]) == (409, "UNDER_HOLD")


def test_old_password_embed_token_and_sync_key_authenticate(upgraded_stack):
    admin, stored = upgraded_stack.admin, upgraded_stack.old.stored
    credentials = {"username": stored.member.username, "password": PASSWORD}
    assert create_client(admin.base_url).post("/api/sign-in", json=credentials).status_code == 200
    customer = reconnect_client(stored.customer, admin)
    assert ask_agent(customer, stored.agent_code, LEAVE_QUESTION)["outcome"] == "ANSWERED"
    assert stored.sync_references(admin).counts == {"UNCHANGED": 1}


def test_conversation_continues_with_stored_provider_key(upgraded_stack):
    stored = upgraded_stack.old.stored
    stored.provider.calls.clear()
    member = reconnect_client(stored.member, upgraded_stack.admin)
    answer = ask_agent(member, stored.agent_code, LEAVE_QUESTION, stored.conversation_id)
    assert answer["outcome"] == "ANSWERED"
    assert {request.headers["authorization"] for request in stored.provider.calls} == {
        f"Bearer {stored.provider.api_key}"
    }
    turns = list_items(member, f"{CONVERSATIONS_PATH}/{stored.conversation_id}/turns")
    assert [turn["withheld"] for turn in turns] == [False, False]


def test_verify_accepts_old_evidence(upgraded_stack):
    answer = upgraded_stack.old.stored.quoted_answer
    assert "25 days" in answer["answer"]
    assert "[1] hr/leave.md" in upgraded_stack.cli("verify", answer["id"]).out


def test_queued_jobs_complete(upgraded_stack):
    queued = upgraded_stack.old.queued
    assert queued.job_kinds >= {
        "base.purge",
        "catalog.sync",
        "conversation.drop-summaries",
        "conversation.ingest-summaries",
        "erasure.run",
        "file.publish",
        "file.read",
        "memory.deliver",
        "memory.rebuild",
        "vectors.fill",
    }
    owner = reconnect_client(queued.owner, upgraded_stack.admin)
    for client in (owner, upgraded_stack.admin):
        wait_for_jobs(client)
    assert get_success_json(upgraded_stack.admin.get(queued.catalog_path))["state"] == "PUBLISHED"
    assert search_file_names(owner, queued.upload_code, "ferry") == {"small.md", "large.pdf"}
    assert search_file_names(owner, queued.rebuilt_code, "leave", mode="vector") == {"leave.md"}
    assert get_success_json(owner.get(f"{KB_PATH}/{queued.rebuilt_code}/index"))["state"] == "READY"
    assert owner.get(f"{KB_PATH}/{queued.deleted_code}").status_code == 404
    memories = post_json(owner, f"{MEMORIES_PATH}/recall", query="I cycle to work")["items"]
    assert [memory["content"] for memory in memories] == ["I cycle to work"]
    [summary] = list_items(owner, f"{CONVERSATIONS_PATH}/{queued.conversation_id}/summaries")
    assert (summary["status"], summary["text"]) == ("READY", "Sales signs the contract.")
    assert get_success_json(owner.get(f"/api/erasures/{queued.erasure_id}"))["state"] == "COMPLETED"


def test_revocations_after_backup_stay_in_effect(upgraded_stack):
    admin, revoked = upgraded_stack.admin, upgraded_stack.old.revoked
    assert reconnect_client(revoked.revoked_key, admin).get(KB_PATH).status_code == 401
    assert search_file_names(reconnect_client(revoked.reader, admin), revoked.code, "budget") == {
        "granted.md"
    }
    memories = list_items(reconnect_client(revoked.owner, admin), MEMORIES_PATH)
    assert [memory["content"] for memory in memories] == ["Tea"]


def test_doctor_reports_no_faults(upgraded_stack):
    for owner in (upgraded_stack.old.queued.owner, upgraded_stack.old.revoked.owner):
        wait_for_jobs(reconnect_client(owner, upgraded_stack.admin))
    wait_for_jobs(upgraded_stack.admin)
    findings = upgraded_stack.cli("doctor", "--json").json()
    assert findings == {
        component: []
        for component in ("installation", "server", "control", "knowledge", "gateway", "runtime")
    }
