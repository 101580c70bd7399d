"""Subclasses of the launcher's `LocalStack` with database access and process control for tests."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys

import httpx
import psycopg
from psycopg.rows import dict_row

from citewell_cli.launcher.keys import SERVICES, generate_secret
from citewell_cli.launcher.stack import LocalStack
from citewell_contracts.gateway.local import LocalModelState
from tests.support.api import get_success_json
from tests.support.waiting import wait_until

TEST_ENVIRONMENT = {
    "CITEWELL_JOB_LEASE_SECONDS": "10",
    "CITEWELL_IMPORT_NICENESS": "0",
    "CITEWELL_PROBE_PARSERS": "false",
}


def wait_for_models(client):
    def are_models_idle():
        models = get_success_json(client.get("/api/models/local"))["items"]
        return not any(LocalModelState(model["state"]).busy for model in models)

    wait_until(are_models_idle, timeout=500, interval=0.25)


class Infra(LocalStack):
    """PostgreSQL and Valkey alone, for tests that run a service's code in their own process."""

    def __init__(self, home):
        super().__init__(home, environment=TEST_ENVIRONMENT)
        self._id_counter = itertools.count(len(SERVICES))

    def start_stores(self):
        self.supervisor.add_children(
            self.postgres.prepare_child(fsync="off"), self.valkey.prepare_child(databases=1024)
        )

    def create_test_database(self, *, vectors=True):
        return self.postgres.create_database(
            f"test_{next(self._id_counter)}", generate_secret(), vectors=vectors
        )

    def allocate_redis_url(self):
        return self.valkey.build_redis_url(next(self._id_counter))

    def create_environment(self, service, *, migrate=False):
        """Create empty PostgreSQL and Valkey databases for `service` and return its environment."""
        self.database_urls[service] = self.create_test_database(vectors=service == "knowledge")
        data_directory = self.home / f"{service}-{next(self._id_counter)}"
        data_directory.mkdir()
        variables = self.build_environment(service)
        variables |= {
            "CITEWELL_REDIS_URL": self.allocate_redis_url(),
            "CITEWELL_DATA_DIR": str(data_directory),
        }
        if migrate:
            command = [sys.executable, "-m", f"citewell_{service}", "migrate"]
            subprocess.run(command, env=os.environ | variables, check=True)
        return variables


class Stack(LocalStack):
    """A full stack. Child processes are named `postgres`, `valkey`, `<service>` and `<service>-worker`."""

    def __init__(self, home, environment=None):
        self.source_directory = home / "sources"
        directories = {"CITEWELL_CONNECTOR_DIRECTORIES": json.dumps([str(self.source_directory)])}
        super().__init__(home, environment=TEST_ENVIRONMENT | directories | (environment or {}))

    def launch(self, services=SERVICES, workers=None):
        self.start_stores()
        self.create_databases()
        self.start_services(services)
        self.start_workers(services if workers is None else workers)

    def wait_for_model(self):
        with self.create_client() as client:
            wait_for_models(client)

    def create_client(self, token=None):
        headers = {"Authorization": f"Bearer {token or self.api_key}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def run_sql(self, service, statement, parameters=None):
        """Run one statement in a service's database and return its rows as dicts."""
        with psycopg.connect(self.database_urls[service], row_factory=dict_row) as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else []

    def read_log(self, name):
        return self.supervisor.get_log_path(name).read_text(errors="replace")

    def get_pid(self, name):
        return self.supervisor.children[name].process.pid

    def start(self, *names):
        self.supervisor.start_children(*names)
        if "gateway" in names and self.supervisor.children["control"].is_running:
            self.wait_for_model()

    def stop(self, *names):
        self.supervisor.stop_children(*names)

    def kill(self, *names):
        """Send SIGKILL to the child processes `names`. They are not restarted until `start` is called."""
        self.supervisor.stop_children(*names, grace_seconds=0)

    @contextlib.contextmanager
    def kill_temporarily(self, *names):
        self.kill(*names)
        try:
            yield
        finally:
            self.start(*names)

    @contextlib.contextmanager
    def pause_temporarily(self, name):
        self.supervisor.children[name].send_signal_to_group(signal.SIGSTOP)
        try:
            yield
        finally:
            self.supervisor.children[name].send_signal_to_group(signal.SIGCONT)
