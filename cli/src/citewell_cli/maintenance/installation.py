"""Connects to an installation's databases, and runs the services' maintenance tasks."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

from citewell import discovery
from citewell_cli.errors import CommandError
from citewell_cli.launcher import env_files, instance, watchdog
from citewell_cli.launcher.keys import KEYS_FILE, SERVICES, Keys
from citewell_cli.launcher.stack import LocalStack, select_s3_variables
from citewell_common.db.pooler import BACKEND_PID_SQL, POOLER_MESSAGE, is_pooled
from citewell_contracts.maintenance import Finding, MaintenanceTask

DEFAULT_TENANT_CODE = "default"


def get_revocations_path(directory: Path) -> Path:
    # The file may be a symbolic link to another disk.
    return (directory / "revocations.json").resolve()


@dataclass
class Installation:
    """A directory with the keys file and one `.env` file per service."""

    directory: Path
    is_home: bool
    # False only if the services are known to be stopped.
    may_be_running: bool

    @property
    def revocations_path(self) -> Path:
        return get_revocations_path(self.directory)

    def load_keys(self) -> Keys:
        return Keys.load_file(self.directory / KEYS_FILE)

    def replace_keys(self, keys: Keys) -> None:
        for service in SERVICES:
            variables = env_files.read_variables(self.directory, service) | keys.build_environment(service)
            env_files.write_variables(self.directory, service, variables)
        keys.save_file(self.directory / KEYS_FILE)

    def get_database_url(self, service: str) -> str:
        variables = env_files.read_variables(self.directory, service)
        return variables.get("CITEWELL_DIRECT_DATABASE_URL") or variables["CITEWELL_DATABASE_URL"]

    def connect_database(self, service: str) -> psycopg.Connection[Any]:
        try:
            connection = psycopg.connect(self.get_database_url(service), autocommit=True, connect_timeout=10)
        except psycopg.OperationalError as error:
            raise CommandError(f"Cannot connect to the {service} database: {error}") from error
        if is_pooled(connection.info, connection.execute(BACKEND_PID_SQL).fetchone()):
            connection.close()
            raise CommandError(f"In {service}.env, {POOLER_MESSAGE}")
        return connection

    def run_task(self, service: str, task: MaintenanceTask, **arguments: object) -> Any:
        """Run `task` in a subprocess of `service`, and return its parsed JSON result."""
        request = json.dumps({"task": task, **arguments}).encode()
        environment = os.environ | env_files.read_variables(self.directory, service)
        command = [sys.executable, "-P", "-m", f"citewell_{service}", "maintain"]
        result = subprocess.run(command, env=environment, input=request, capture_output=True)
        if result.returncode:
            stderr_tail = "\n".join(result.stderr.decode(errors="replace").splitlines()[-6:])
            raise CommandError(f"The maintenance task {task} failed in {service}:\n{stderr_tail}")
        return json.loads(result.stdout)

    def run_task_in_all_services(self, task: MaintenanceTask, **arguments: object) -> dict[str, Any]:
        """Run `task` in all services concurrently, and return the results by service."""
        with ThreadPoolExecutor() as executor:
            results = executor.map(lambda service: self.run_task(service, task, **arguments), SERVICES)
            return dict(zip(SERVICES, results, strict=True))


def raise_for_findings(findings: list[dict[str, str]]) -> None:
    """Raise `CommandError` for the first of `findings`, if there is one."""
    if findings:
        finding = Finding.model_validate(findings[0])
        raise CommandError(f"{finding.problem}. {finding.remedy}")


@contextlib.contextmanager
def open_installation(deployment_directory: Path | None, *, create: bool = False) -> Iterator[Installation]:
    """Open `deployment_directory`, or the home directory if it is None. `create` allows a new home directory."""
    directory = deployment_directory or discovery.get_home_directory()
    if not (directory / KEYS_FILE).exists() and (deployment_directory or not create):
        raise CommandError(f"There is no installation in {directory}: {KEYS_FILE} does not exist.")
    if deployment_directory:
        yield Installation(directory, is_home=False, may_be_running=True)
        return
    with open_home(directory) as installation:
        yield installation


@contextlib.contextmanager
def open_home(directory: Path) -> Iterator[Installation]:
    """Open a home directory. If its stack is stopped, PostgreSQL and Valkey run for the duration of the block."""
    if any(map(watchdog.find_process, watchdog.read_children(directory).values())):
        yield Installation(directory, is_home=True, may_be_running=True)
        return
    with (
        instance.lock_home(directory) as lock_file,
        contextlib.closing(LocalStack(directory, lock_fds=[lock_file.fileno()])) as stack,
    ):
        stack.start_stores()
        stack.create_databases()
        for service in SERVICES:
            has_env_file = (directory / f"{service}.env").exists()
            previous_variables = env_files.read_variables(directory, service) if has_env_file else os.environ
            variables = select_s3_variables(previous_variables) | stack.build_environment(service)
            env_files.write_variables(directory, service, variables)
        yield Installation(directory, is_home=True, may_be_running=False)
