"""A backup holds no live key, and a restore revives nothing that was revoked after it."""

import json
import os
import shutil
from types import SimpleNamespace

import pyrage
import pytest

from citewell_cli.launcher.keys import KEYS_FILE, SERVICES, Keys
from tests.conftest import close_on_exit
from tests.control.auth.test_scim import get_resource_path, patch_resource, provision_user
from tests.support.api import KB_PATH, create_base, get_success_json, upload_and_wait
from tests.support.commands import CliRunner
from tests.support.identities import (
    create_api_key,
    create_client,
    create_embed_app,
    create_embed_token,
    create_user,
)
from tests.support.provider import ScriptedProvider
from tests.support.retention import generate_marker, set_retention
from tests.support.stacks import Stack
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

NO_MODEL_ENVIRONMENT = {"CITEWELL_DEFAULT_MODEL": "off"}
PASSWORD = "correct horse battery staple"


def read_all_files(directory):
    return b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file())


def get_status_code(stack, client):
    return stack.create_client(client.headers["authorization"].split()[1]).get("/api/me").status_code


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A stack that was backed up, revoked a key and purged a file, and then lost its databases in a crash."""
    directory, identity = tmp_path_factory.mktemp("source"), pyrage.x25519.Identity.generate()
    (directory / "key.txt").write_text(f"# public key: {identity.to_public()}\n{identity}\n")
    with close_on_exit(Stack(directory / "home", NO_MODEL_ENVIRONMENT)) as stack:
        stack.launch(workers=("knowledge",))
        stack.start_revocations_recorder()
        cli, admin, marker = CliRunner(stack.home), stack.create_client(), generate_marker()
        source = SimpleNamespace(
            directory=directory,
            keys=stack.keys,
            marker=marker,
            record_path=stack.home / "revocations.json",
            kept_key=create_api_key(admin),
            revoked_key=create_api_key(admin),
            user=create_user(admin, password=PASSWORD),
            embed_token=create_embed_token(create_embed_app(admin), "42"),
            code=create_base(admin),
            scim_user=provision_user(admin, emails=[{"value": "old@example.com"}], externalId="kept"),
        )
        with ScriptedProvider() as receiver:
            webhook = {"url": receiver.url, "events": ["quota.exhausted"]}
            source.webhook_id = get_success_json(admin.post("/api/webhooks", json=webhook))["id"]
        set_retention(admin, kbCode=source.code, maxSeconds=86_400)
        source.kept_file = upload_and_wait(admin, source.code, "kept.md", marker + "\n" * 40_000)["id"]
        source.purged_file = upload_and_wait(admin, source.code, "purged.md", "A secret.")["id"]
        wait_until(source.record_path.exists)
        cli("backup", directory / "plain")
        cli("backup", directory / "first-encrypted", "--recipient", identity.to_public())
        cli("backup", directory / "encrypted")

        patch_resource(
            admin, source.scim_user, {"op": "replace", "value": {"emails": [{"value": "new@example.com"}]}}
        )
        key_id = get_success_json(source.revoked_key.get("/api/me"))["credential"]["id"]
        get_success_json(admin.delete(f"/api/keys/{key_id}"))
        get_success_json(admin.delete(f"{KB_PATH}/{source.code}/files/{source.purged_file}"))
        get_success_json(admin.post(f"{KB_PATH}/{source.code}/files/{source.purged_file}/purge"))
        wait_until(
            lambda: all(id not in source.record_path.read_text() for id in (key_id, source.purged_file))
        )
        stack.kill(*stack.supervisor.children)
    return source


def test_backup_contains_no_api_key_signing_key_or_password(source):
    content, keys = read_all_files(source.directory / "plain"), source.keys
    call_keys = [ring[0] for by_audience in keys.calls.values() for ring in by_audience.values()]
    for secret in (keys.api_key, keys.evidence[0][0], *call_keys, *keys.passwords.values()):
        assert secret.encode() not in content
    assert source.marker.encode() in content


def test_every_backup_is_encrypted_once_a_recipient_is_named(source):
    for name in ("first-encrypted", "encrypted"):
        paths = [path for path in (source.directory / name).rglob("*") if path.is_file()]
        readable_names = [
            path.name for path in paths if not path.read_bytes().startswith(b"age-encryption.org")
        ]
        assert len(paths) > 6 and readable_names == ["manifest.json"]


def test_restore_of_encrypted_backup_requires_its_identity(source, tmp_path):
    cli, backup = CliRunner(tmp_path / "home"), source.directory / "encrypted"
    (tmp_path / "other.txt").write_text(str(pyrage.x25519.Identity.generate()))
    assert "--identity" in cli("restore", backup, status=1).err
    assert "cannot decrypt" in cli("restore", backup, "--identity", tmp_path / "other.txt", status=1).err
    assert not cli.home.exists()


def test_restore_without_record_stops_or_revokes_all_credentials(source, tmp_path):
    cli, backup = CliRunner(tmp_path / "home"), source.directory / "plain"
    moved_path = source.record_path.rename(tmp_path / "moved.json")
    try:
        assert "--without-revocations" in cli("restore", backup, status=1).err
        assert not cli.home.exists()
        report = cli("restore", backup, "--without-revocations").out
        assert "maxSeconds 86400" in report and source.webhook_id in report
    finally:
        moved_path.rename(source.record_path)
    with close_on_exit(Stack(cli.home, NO_MODEL_ENVIRONMENT)) as stack:
        stack.launch(("control",), workers=())
        for token in (source.keys.api_key, source.embed_token):
            assert stack.create_client(token).get("/api/me").status_code == 401
        assert get_status_code(stack, source.revoked_key) == 401
        credentials = {"username": source.user.username, "password": PASSWORD}
        assert create_client(stack.url).post("/api/sign-in", json=credentials).status_code == 401
        [policy] = get_success_json(stack.create_client().get("/api/retention-policies"))["items"]
        assert policy["maxSeconds"] is None and "86400" in policy["reason"]
        for service in SERVICES:
            assert stack.run_sql(service, "SELECT max_seconds FROM hold") == [{"max_seconds": None}]
        assert stack.run_sql("knowledge", "SELECT enabled FROM webhook") == [{"enabled": False}]


def test_restore_applies_record_that_the_stack_kept_and_generates_new_keys(source, tmp_path):
    cli = CliRunner(tmp_path / "home")
    cli("restore", source.directory / "encrypted", "--identity", source.directory / "key.txt")
    keys = Keys.load_file(cli.home / KEYS_FILE)
    assert keys.api_key != source.keys.api_key and keys.calls != source.keys.calls
    assert len(keys.restore_points) == 1
    assert keys.retired_evidence == [source.keys.evidence[0][1]] and keys.backup_recipients
    with close_on_exit(Stack(cli.home, NO_MODEL_ENVIRONMENT)) as stack:
        stack.launch(("control", "knowledge"), workers=())
        assert (get_status_code(stack, source.kept_key), get_status_code(stack, source.revoked_key)) == (
            200,
            401,
        )
        for token in (source.keys.api_key, source.embed_token):
            get_success_json(stack.create_client(token).get("/api/me"))
        files_path, admin = f"{KB_PATH}/{source.code}/files", stack.create_client()
        assert admin.get(f"{files_path}/{source.purged_file}").status_code == 404
        assert admin.get(f"{files_path}/{source.kept_file}/original").text.startswith(source.marker)
        scim_user = get_success_json(admin.get(get_resource_path(source.scim_user)))
        assert (scim_user.get("emails"), scim_user["externalId"]) == (None, "kept")

    # The copy has run later than the source, so the source's record may lack its revocations.
    copy_record_path = shutil.copy(source.record_path, cli.home)
    os.utime(copy_record_path, (0, source.record_path.stat().st_mtime + 60))
    result = CliRunner(tmp_path / "second")("restore", source.directory / "plain", status=1)
    assert str(copy_record_path) in result.err


def test_record_is_not_replaced_by_the_state_of_new_databases(source, tmp_path):
    home = shutil.copytree(source.record_path.parent, tmp_path / "home")
    with close_on_exit(Stack(home, NO_MODEL_ENVIRONMENT)) as stack:
        stack.launch(workers=())
        stack.start_revocations_recorder()
        wait_until(lambda: "lists tenants that the databases lack" in stack.read_log("revocations"))
    assert json.loads((home / "revocations.json").read_text()) == json.loads(source.record_path.read_text())
