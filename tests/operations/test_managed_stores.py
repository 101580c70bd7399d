"""The stack on stores like managed ones: PostgreSQL 16 behind PgBouncer, and a restricted Valkey cluster."""

import subprocess
import time
from contextlib import aclosing

import psycopg
import pytest
import redis

from citewell_cli import paths
from citewell_cli.launcher import env_files, programs
from citewell_cli.launcher.keys import KEYS_FILE, SERVICES, Keys
from citewell_cli.launcher.ports import LOOPBACK, allocate_port
from citewell_cli.launcher.supervisor import ChildProcess
from citewell_common import valkey
from citewell_common.rpc.nonces import NonceStore
from citewell_contracts.signing import SignaturePredatesStore
from tests.conftest import close_on_exit, launch_stack
from tests.support.api import create_base, get_success_json, search_base, upload_and_wait
from tests.support.commands import CliRunner
from tests.support.identities import create_api_key
from tests.support.retention import run_concurrently
from tests.support.stacks import Stack
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

CLUSTER_SIZE = 3


def create_probe(connect):
    def is_ready():
        try:
            connect().close()
        except (redis.RedisError, psycopg.OperationalError):
            return False
        return True

    return is_ready


class ManagedStack(Stack):
    def start_stores(self):
        self.postgres._bin_directory = programs.install_packages(
            "postgres-16", ["postgresql 16.*", "pgvector"]
        )
        postgres = self.postgres.prepare_child()
        postgres.command = [part for part in postgres.command if not str(part).startswith("--io_method")]
        self.supervisor.add_children(postgres)
        self._start_cluster()

    def create_databases(self):
        super().create_databases()
        self.pooler_port = allocate_port()
        users = "".join(f'"citewell_{service}" "{self.keys.passwords[service]}"\n' for service in SERVICES)
        (self.home / "users.txt").write_text(users)
        (self.home / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={LOOPBACK} port={self.postgres.port}\n[pgbouncer]\npool_mode = transaction\n"
            f"listen_addr = {LOOPBACK}\nlisten_port = {self.pooler_port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users.txt\nserver_round_robin = 1\n"
            + ("user = nobody\n" if paths.is_root() else "")
        )
        probe = create_probe(lambda: psycopg.connect(self._get_pooled_url("control")))
        command = ["/usr/sbin/pgbouncer", "pgbouncer.ini"]
        self.supervisor.add_children(ChildProcess("pgbouncer", command, self.home, {}, probe))

    def build_environment(self, service):
        return super().build_environment(service) | {
            "CITEWELL_DATABASE_URL": self._get_pooled_url(service),
            "CITEWELL_DIRECT_DATABASE_URL": self.database_urls[service],
            "CITEWELL_REDIS_URL": self.cluster_urls[SERVICES.index(service) % CLUSTER_SIZE],
        }

    def _get_pooled_url(self, service):
        return self.database_urls[service].replace(f":{self.postgres.port}/", f":{self.pooler_port}/")

    def _start_cluster(self):
        bin_directory, ports = programs.install_servers(), [allocate_port() for _ in range(CLUSTER_SIZE)]
        for port in ports:
            command = [bin_directory / "valkey-server", "--bind", LOOPBACK, "--port", str(port), "--save", ""]
            command += ["--cluster-enabled", "yes", "--cluster-port", str(allocate_port())]
            command += ["--cluster-config-file", f"{port}.conf"]
            command += ["--user", "app", "on", ">secret", "~*", "&*", "+@all", "-@dangerous"]
            probe = create_probe(lambda port=port: redis.Redis(LOOPBACK, port, single_connection_client=True))
            self.supervisor.add_children(ChildProcess(f"valkey-{port}", command, self.home, {}, probe))
        addresses = [f"{LOOPBACK}:{port}" for port in ports]
        subprocess.run(
            [bin_directory / "valkey-cli", "--cluster", "create", *addresses, "--cluster-yes"], check=True
        )
        self.cluster_urls = [f"redis://app:secret@{address}/0" for address in addresses]


@pytest.fixture(scope="module")
def managed_stack(tmp_path_factory):
    """A stack on the managed stores, restored from a backup of a local stack."""
    directory = tmp_path_factory.mktemp("managed")
    with close_on_exit(ManagedStack(directory / "target")) as stack:
        with launch_stack(directory / "source", workers=("knowledge",)) as source:
            stack.base_code = create_base(source.create_client())
            upload_and_wait(
                source.create_client(), stack.base_code, "old.md", "The lighthouse stands at Skagen."
            )
            CliRunner(source.home)("backup", directory / "backup")
            source.stop(*SERVICES, "knowledge-worker")
            stack.start_stores()
            stack.create_databases()
            for service in SERVICES:
                env_files.write_variables(stack.home, service, stack.build_environment(service))
            # The source keeps no record, so the restore reads its databases.
            CliRunner(stack.home)("restore", directory / "backup", "--deployment", stack.home)
        stack.keys = Keys.load_file(stack.home / KEYS_FILE)
        stack.start_services()
        stack.start_workers(["knowledge"])
        stack.wait_for_model()
        yield stack


def test_restored_stack_imports_and_searches(managed_stack):
    admin, code = managed_stack.create_client(), managed_stack.base_code
    upload_and_wait(admin, code, "new.md", "The ferry leaves at noon.")
    for query, expected in (("Where is the lighthouse?", "old.md"), ("When does the ferry leave?", "new.md")):
        for result in run_concurrently(*[lambda query=query: search_base(admin, code, query)] * 8):
            assert not result["partial"] and result["hits"][0]["fileName"] == expected


def test_rate_limit_and_notifications_work_in_a_cluster(managed_stack):
    client = create_api_key(managed_stack.create_client(), requestsPerMinute=1)
    get_success_json(client.get("/api/me"))
    assert client.get("/api/me").status_code == 429
    for name in ("control", "knowledge", "knowledge-worker"):
        log = managed_stack.read_log(name)
        assert "notification failed" not in log and "Traceback" not in log


def test_operator_commands_refuse_a_pooler_without_direct_url(managed_stack):
    variables = env_files.read_variables(managed_stack.home, "control")
    del variables["CITEWELL_DIRECT_DATABASE_URL"]
    env_files.write_variables(managed_stack.home, "control", variables)
    result = CliRunner(managed_stack.home)("doctor", "--deployment", managed_stack.home, status=1)
    assert "CITEWELL_DIRECT_DATABASE_URL" in result.err


async def test_nonce_store_rejects_earlier_signatures_after_restart_from_snapshot(tmp_path):
    with close_on_exit(Stack(tmp_path)) as stack:
        stack.supervisor.add_children(stack.valkey.prepare_child())
        async with (
            valkey.create_client(stack.valkey.build_redis_url()) as client,
            aclosing(NonceStore(client, "test")) as nonces,
        ):
            await nonces.check_connection()
            await client.save()
            signed_at_millis = int(time.time() * 1000) + 1
            await nonces.consume_nonce("nonce", signed_at_millis)
            stack.kill("valkey")
            stack.start("valkey")
            wait_until(lambda: redis.Redis.from_url(stack.valkey.build_redis_url()).dbsize())
            with pytest.raises(SignaturePredatesStore):
                await nonces.consume_nonce("nonce", signed_at_millis)
