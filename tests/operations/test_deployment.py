"""The Compose file's services, run with two replicas each against a real S3 server."""

import httpx
import pytest

from citewell_cli.launcher.ports import allocate_port
from tests.support.api import get_success_json, search_base
from tests.support.commands import CliRunner
from tests.support.deployment import Deployment
from tests.support.faults import TARGETS, inject_faults, wait_until_idle
from tests.support.identities import create_client, create_embed_app, create_embed_token
from tests.support.workload import STATIC_TEXT, Workload

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with Deployment.run_in_background(tmp_path_factory.mktemp("deployment")) as deployment:
        yield deployment


def test_bundled_object_store_requires_credentials(deployment):
    assert httpx.get(f"{deployment.s3.url}/citewell", trust_env=False).status_code == 403
    assert httpx.get(f"{deployment.s3.url}/healthz", trust_env=False).status_code == 200


def test_deployment_recovers_when_each_process_is_killed_under_load(deployment):
    with deployment.create_client() as admin:
        with Workload(admin, seed=1).run_in_background() as workload:
            assert set(inject_faults(deployment, seed=1, rounds=1, pause=1)) == set(TARGETS)
        workload.verify_writes()
    assert workload.files and workload.memories
    wait_until_idle(deployment)
    deployment.command("doctor")


def test_backup_under_load_restores_into_home_and_works_after_key_rotation(deployment, tmp_path):
    with deployment.create_client() as admin:
        app = create_embed_app(admin)
        with Workload(admin, seed=2).run_in_background() as workload:
            deployment.command("backup", tmp_path / "backup")
        expected_hits = search_base(admin, workload.static_base_code, "lighthouse at Skagen")["hits"]
    cli = CliRunner(tmp_path / "home")
    cli("restore", tmp_path / "backup")
    assert "not empty" in cli("restore", tmp_path / "backup", status=1).err
    cli("keys", "rotate")
    try:
        cli("up", "--detach", "--port", allocate_port())
        with cli.create_client() as admin:
            assert (
                search_base(admin, workload.static_base_code, "lighthouse at Skagen")["hits"] == expected_hits
            )
            original_response = admin.get(
                f"/ai/knowledge/kb/{workload.static_base_code}/files/{expected_hits[0]['fileId']}/original"
            )
            assert original_response.text.startswith(STATIC_TEXT)
            get_success_json(
                create_client(str(admin.base_url), create_embed_token(app, "42")).get("/api/embed/memories")
            )
        cli("doctor")
    finally:
        cli("down")


def test_key_rotation_stops_until_every_replica_holds_the_new_keys(deployment):
    assert "Step 1 of 3" in deployment.command("keys", "rotate").out
    deployment.replace_replica(0)
    assert "do not hold the current keys" in deployment.command("keys", "rotate", status=1).err
    deployment.supervisor.stop_children(
        *(name for name in deployment.supervisor.children if name.endswith(".1"))
    )
    assert "Step 2 of 3" in deployment.command("keys", "rotate").out
    # The last step encrypts stored secrets with the new key, so it must wait too.
    assert "do not hold the current keys" in deployment.command("keys", "rotate", status=1).err
