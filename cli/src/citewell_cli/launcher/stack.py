"""Configures and starts the processes of one home directory."""

import contextlib
import http.client
import json
import os
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from citewell.discovery import CLIENT_FILE
from citewell_cli import paths
from citewell_cli.errors import CommandError
from citewell_cli.launcher import env_files
from citewell_cli.launcher.keys import KEYS_FILE, SERVICE_PEERS, SERVICES, Keys
from citewell_cli.launcher.ports import LOOPBACK, allocate_port
from citewell_cli.launcher.postgres import Postgres
from citewell_cli.launcher.supervisor import ChildProcess, Supervisor
from citewell_cli.launcher.valkey import Valkey

_RECORDER_NAME = "revocations"
_CLIENT_VARIABLES = ("CITEWELL_URL", "CITEWELL_API_KEY", "CITEWELL_HOME")
_LOOPBACK_BY_WILDCARD_HOST = {"0.0.0.0": LOOPBACK, "::": "::1"}


def probe_http(host: str, port: int, path: str = "/readyz") -> bool:
    """Return whether a GET request for `path` returns status 200."""
    with contextlib.closing(http.client.HTTPConnection(host, port, timeout=10)) as connection:
        try:
            connection.request("GET", path)
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


def select_s3_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name.startswith(("CITEWELL_S3_", "AWS_"))}


def write_client_file(home: Path, url: str, api_key: str) -> None:
    paths.write_private_file(home / CLIENT_FILE, json.dumps({"url": url, "apiKey": api_key}))


class LocalStack:
    """PostgreSQL, Valkey, the services and their workers, with their data in `home`."""

    def __init__(
        self,
        home: Path,
        *,
        port: int | None = None,
        host: str = LOOPBACK,
        environment: Mapping[str, str] | None = None,
        lock_fds: Sequence[int] = (),
    ) -> None:
        """Prepare the stack. Control listens on `host` and `port`; `environment` applies to all services."""
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.home = home
        if (home / "postgres").exists() and not (home / KEYS_FILE).exists():
            raise CommandError(f"{home / KEYS_FILE} is missing, and the data cannot be opened without it.")
        self.keys = Keys.load_or_create(home / KEYS_FILE)
        self.postgres = Postgres(home / "postgres", self.keys.passwords["postgres"])
        self.valkey = Valkey(home / "valkey", self.keys.passwords["valkey"])
        self.hosts = dict.fromkeys(SERVICES, LOOPBACK) | {"control": host}
        self.ports = {service: allocate_port() for service in SERVICES} | ({"control": port} if port else {})
        self.database_urls: dict[str, str] = {}
        self._extra_environment = dict(environment or {})
        self.supervisor = Supervisor(home, lock_fds)

    @property
    def url(self) -> str:
        return self.get_service_url("control")

    @property
    def api_key(self) -> str:
        return self.keys.admin_api_key

    def get_service_url(self, service: str) -> str:
        host = self._get_connect_host(service)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.ports[service]}"

    def start_stores(self) -> None:
        self.supervisor.add_children(self.postgres.prepare_child(), self.valkey.prepare_child())

    def create_databases(self) -> None:
        for service in SERVICES:
            self.database_urls[service] = self.postgres.create_database(
                f"citewell_{service}", self.keys.passwords[service], vectors=service == "knowledge"
            )

    def start_services(self, services: Sequence[str] = SERVICES) -> None:
        # `citewell backup` and `citewell doctor` read these files, since they run in another shell.
        for service in SERVICES:
            s3_variables = select_s3_variables(os.environ) if service == "knowledge" else {}
            env_files.write_variables(self.home, service, s3_variables | self.build_environment(service))
        self.supervisor.add_children(*(self._build_server_child(service) for service in services))
        write_client_file(self.home, self.url, self.api_key)

    def start_workers(self, services: Sequence[str] = SERVICES) -> None:
        workers = (self._build_child(f"{service}-worker", service, "work") for service in services)
        self.supervisor.add_children(*workers)

    def start_revocations_recorder(self) -> None:
        command = [sys.executable, "-P", "-m", "citewell_cli", "record-revocations", "--deployment", "."]
        self.supervisor.add_children(ChildProcess(_RECORDER_NAME, command, self.home, dict(os.environ)))

    def close(self) -> None:
        """Stop the services and workers, then the recorder of their last changes, then PostgreSQL and Valkey."""
        names = set(self.supervisor.children)
        self.supervisor.stop_children(*(names - {"postgres", "valkey", _RECORDER_NAME}))
        self.supervisor.stop_children(*(names & {_RECORDER_NAME}))
        self.supervisor.close()

    def build_environment(self, service: str) -> dict[str, str]:
        """Create the data directory of `service`, and return its CITEWELL_* variables for this stack."""
        data_directory = self.home / service
        data_directory.mkdir(mode=0o700, exist_ok=True)
        peer_urls = {peer: self.get_service_url(peer) for peer in SERVICE_PEERS[service]}
        variables = self.keys.build_environment(service) | {
            "CITEWELL_DATABASE_URL": self.database_urls[service],
            "CITEWELL_REDIS_URL": self.valkey.build_redis_url(SERVICES.index(service)),
            "CITEWELL_HOST": self.hosts[service],
            "CITEWELL_PORT": str(self.ports[service]),
            "CITEWELL_DATA_DIR": str(data_directory),
            "CITEWELL_PEERS": json.dumps(peer_urls),
        }
        if service == "knowledge":
            variables["CITEWELL_CONNECTOR_RESERVED_PORTS"] = json.dumps(list(self.ports.values()))
        defaults = {
            "control": {"CITEWELL_PUBLIC_URL": self.url},
            "gateway": {"CITEWELL_MODEL_DIR": str(paths.get_cache_directory() / "models")},
        }
        variables |= {name: os.environ.get(name, value) for name, value in defaults.get(service, {}).items()}
        return variables | self._extra_environment

    def _get_connect_host(self, service: str) -> str:
        return _LOOPBACK_BY_WILDCARD_HOST.get(self.hosts[service], self.hosts[service])

    def _build_child(self, name: str, service: str, subcommand: str) -> ChildProcess:
        inherited_variables = {
            key: value for key, value in os.environ.items() if key not in _CLIENT_VARIABLES
        }
        command = [sys.executable, "-P", "-m", f"citewell_{service}", subcommand]
        return ChildProcess(name, command, self.home, inherited_variables | self.build_environment(service))

    def _build_server_child(self, service: str) -> ChildProcess:
        child = self._build_child(service, service, "serve")
        # There is no other replica to drain to.
        child.environment |= {"CITEWELL_MIGRATE": "true", "CITEWELL_DRAIN_SECONDS": "0"}
        # The gateway is not ready while it downloads a model, and `citewell up` must show that progress.
        probe_path = "/healthz" if service == "gateway" else "/readyz"
        host, port = self._get_connect_host(service), self.ports[service]
        child.readiness_probe = partial(probe_http, host, port, probe_path)
        return child
