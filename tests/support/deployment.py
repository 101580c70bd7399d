"""Starts what docker-compose.yml describes as local processes, with replicas.

Only what a container network would provide is replaced: host names, ports and the image's paths.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from citewell_cli import paths
from citewell_cli.launcher import env_files, programs
from citewell_cli.launcher.keys import KEYS_FILE, SERVICES, Keys
from citewell_cli.launcher.ports import LOOPBACK, allocate_port
from citewell_cli.launcher.postgres import Postgres
from citewell_cli.launcher.stack import probe_http
from citewell_cli.launcher.supervisor import ChildProcess, Supervisor
from citewell_cli.launcher.valkey import Valkey
from tests.support.balancer import Balancer
from tests.support.commands import CliRunner
from tests.support.identities import create_client
from tests.support.milvus import MilvusServer
from tests.support.seaweed import S3
from tests.support.stacks import TEST_ENVIRONMENT, wait_for_models

ROOT = Path(__file__).parents[2]


def copy_deployment_files(directory):
    """Copy the deployment files to `directory`, generate secrets and return the secrets directory."""
    shutil.copytree(
        ROOT / "deploy", directory / "deploy", ignore=shutil.ignore_patterns("secrets", "backups")
    )
    shutil.copy(ROOT / "docker-compose.yml", directory)
    for name in (*SERVICES, "postgres", "valkey", "s3"):
        (directory / "volumes" / name).mkdir(parents=True)
    prepare_secrets(directory)
    return directory / "deploy/secrets"


def prepare_secrets(directory):
    """Run the Compose service `secrets`, with `directory / "volumes"` in place of the named volumes."""
    script_path = directory / "deploy/prepare_secrets.py"
    subprocess.run(
        [sys.executable, script_path, directory / "deploy/secrets", directory / "volumes"], check=True
    )


def get_launch_command(directory, service):
    """Return the part of the entrypoint of the Compose `service` that exports its secrets."""
    assert service["entrypoint"][:2] == ["sh", "/run/citewell/launch"]
    [volume] = [volume["source"] for volume in service["volumes"] if volume["target"] == "/run/citewell"]
    return ["/bin/sh", directory / "volumes" / volume.removesuffix("-secrets") / "launch"]


def load_compose_services(directory):
    compose = programs.install_packages("compose", ["docker-compose"]) / "docker-compose"
    return json.loads(subprocess.check_output([compose, "config", "--format", "json"], cwd=directory))[
        "services"
    ]


class Deployment:
    def __init__(self, directory, replicas=2, uses_milvus=False):
        self.directory, self.secrets = directory, copy_deployment_files(directory)
        self.keys = Keys.load_file(self.secrets / KEYS_FILE)
        self.supervisor = Supervisor(directory)
        self.postgres = Postgres(directory / "postgres", self.keys.passwords["postgres"])
        self.valkey = Valkey(directory / "valkey", self.keys.passwords["valkey"])
        (directory / "s3").mkdir()
        self.s3 = S3(
            directory / "s3", secret_key=env_files.read_variables(self.secrets, "s3")["AWS_SECRET_ACCESS_KEY"]
        )
        self.replicas = replicas
        self.milvus = MilvusServer(directory / "milvus") if uses_milvus else None
        self._replica_ports = {service: [allocate_port() for _ in range(replicas)] for service in SERVICES}
        self._balancer = Balancer()
        self._ports_by_address = {
            f"//{name}:8000": self._balancer.add_listener(ports)
            for name, ports in self._replica_ports.items()
        }
        self.url = f"http://{LOOPBACK}:{self._ports_by_address['//control:8000']}"
        self._ports_by_address |= {
            "@postgres:5432": self.postgres.port,
            "@valkey:6379": self.valkey.port,
            "//s3:8333": self.s3.port,
        }
        self.command = CliRunner(directory, CITEWELL_DEPLOYMENT=str(self.secrets), CITEWELL_URL=self.url)

    @classmethod
    @contextlib.contextmanager
    def run_in_background(cls, directory, **options):
        with contextlib.closing(cls(directory, **options)) as deployment:
            deployment.start()
            yield deployment

    def start(self):
        for name in (*SERVICES, "s3"):
            env_files.write_variables(
                self.secrets, name, self._rewrite_addresses(env_files.read_variables(self.secrets, name))
            )
        prepare_secrets(self.directory)
        services = load_compose_services(self.directory)
        self.s3.start(services["s3"]["command"])
        valkey = self.valkey.prepare_child()
        *shell, script = services["valkey"]["command"]
        shell = [*get_launch_command(self.directory, services["valkey"]), *shell]
        valkey.command = [*shell, f"{script.replace('$$', '$')} --bind {LOOPBACK} --port {self.valkey.port}"]
        path_variable = {"PATH": f"{programs.install_servers()}:{os.defpath}"}
        valkey.environment |= path_variable
        milvus_children = [self.milvus.build_child()] if self.milvus else []
        self.supervisor.add_children(self.postgres.prepare_child(), valkey, *milvus_children)
        superuser_variables = {
            "PGHOST": LOOPBACK,
            "PGPORT": str(self.postgres.port),
            "PGPASSWORD": self.keys.passwords["postgres"],
        }
        script = self.directory / "deploy/create-databases.sh"
        subprocess.run(
            [*get_launch_command(self.directory, services["postgres"]), script],
            env=services["postgres"]["environment"] | superuser_variables | path_variable,
            check=True,
        )
        setup_children = [
            self._build_child(name, services[name])
            for name in ("bucket", *(f"{name}-migrate" for name in SERVICES))
        ]
        for process in [subprocess.Popen(child.command, env=child.environment) for child in setup_children]:
            assert process.wait() == 0, process.args
        for replica in range(self.replicas):
            self.replace_replica(replica)
        recorder_command = [sys.executable, "-m", "citewell_cli", *services["revocations"]["command"]]
        self.supervisor.add_children(
            ChildProcess("revocations", recorder_command, self.directory, self.command.environment)
        )
        with self.create_client() as client:
            wait_for_models(client)

    def replace_replica(self, replica):
        """Start or restart replica number `replica` of every service and worker with the current secrets."""
        prepare_secrets(self.directory)
        services, children = load_compose_services(self.directory), []
        for service in SERVICES:
            server = self._build_child(f"{service}.{replica}", services[service])
            server.environment["CITEWELL_PORT"] = str(port := self._replica_ports[service][replica])
            server.readiness_probe = partial(probe_http, LOOPBACK, port)
            children += [
                server,
                self._build_child(f"{service}-worker.{replica}", services[f"{service}-worker"]),
            ]
        self.supervisor.stop_children(
            *(child.name for child in children if child.name in self.supervisor.children)
        )
        self.supervisor.add_children(*children)

    def create_client(self):
        return create_client(self.url, self.keys.api_key)

    def close(self):
        self.supervisor.stop_children(
            *(name for name in self.supervisor.children if name != "postgres"), grace_seconds=0
        )
        self.supervisor.close()
        self.s3.close()
        self._balancer.close()

    def _rewrite_addresses(self, variables):
        for address, port in self._ports_by_address.items():
            local_address = f"{'@' if address[0] == '@' else '//'}{LOOPBACK}:{port}"
            variables = {name: value.replace(address, local_address) for name, value in variables.items()}
        return variables

    def _build_child(self, name, service):
        program, *arguments = service["command"]
        assert program == "python"
        arguments = [
            argument.replace("/opt/citewell", str(self.directory / "deploy")) for argument in arguments
        ]
        local_variables = {
            "CITEWELL_HOST": LOOPBACK,
            "CITEWELL_METRICS_PORT": str(allocate_port()),
            "CITEWELL_DATA_DIR": str(self.directory / name),
            "CITEWELL_MODEL_DIR": str(paths.get_cache_directory() / "models"),
        }
        environment = (
            os.environ
            | self._rewrite_addresses(service.get("environment", {}))
            | local_variables
            | TEST_ENVIRONMENT
            | (self.milvus.environment if self.milvus else {})
        )
        command = [*get_launch_command(self.directory, service), sys.executable, *arguments]
        return ChildProcess(name, command, self.directory, environment)
