"""The local stack's PostgreSQL server, with pgvector."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import psutil
import psycopg
from psycopg import sql

from citewell_cli import paths
from citewell_cli.errors import CommandError
from citewell_cli.launcher import programs
from citewell_cli.launcher.ports import LOOPBACK, allocate_port
from citewell_cli.launcher.supervisor import ChildProcess

_SERVER_SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "max_connections": "300",
    "shared_buffers": "256MB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "2GB",
    "random_page_cost": "1.1",
    "timezone": "UTC",
    "jit": "off",
    # Parallel plans need more of /dev/shm than containers have.
    "max_parallel_workers": "0",
    "max_parallel_maintenance_workers": "0",
    "io_method": "sync",
    # The details of a failed statement can contain document text.
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
}


def _get_user_options() -> dict[str, Any]:
    """Return the `subprocess` arguments that switch from root, which PostgreSQL rejects, to `nobody`."""
    if not paths.is_root():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _get_data_path(directory: Path) -> str:
    """Return the path by which a child that runs in `directory` can access it."""
    # A child changes to its working directory before it drops root privileges. This link then resolves to
    # that directory without traversing its private parent directories.
    return "/proc/self/cwd" if paths.is_root() and sys.platform == "linux" else str(directory)


class Postgres:
    def __init__(self, directory: Path, password: str) -> None:
        self.data_directory = directory
        self.port = allocate_port()
        self._password = password
        self._bin_directory = programs.install_servers()

    def build_database_url(self, database: str, role: str = "postgres", password: str | None = None) -> str:
        return f"postgresql://{role}:{password or self._password}@{LOOPBACK}:{self.port}/{database}"

    def prepare_child(self, **settings: str) -> ChildProcess:
        """Initialize the cluster if it does not exist, and return the server's process specification."""
        if not self.data_directory.exists():
            self._initialize_cluster()
        self._remove_zombie_lock_file()
        options = [f"--{name}={value}" for name, value in (_SERVER_SETTINGS | settings).items()]
        data_path = _get_data_path(self.data_directory)
        return ChildProcess(
            "postgres",
            [self._bin_directory / "postgres", "-D", data_path, "-p", str(self.port), *options],
            self.data_directory,
            {"LC_ALL": "C"},
            readiness_probe=self._is_ready,
            stop_signal=signal.SIGINT,
            user_options=_get_user_options(),
        )

    def create_database(self, name: str, password: str, *, vectors: bool) -> str:
        """Create the database `name`, accessible only to the role `name`, if necessary. Return its URL.

        If `vectors` is true, also create the pgvector extension in it.
        """
        identifier = sql.Identifier(name)
        with psycopg.connect(self.build_database_url("postgres"), autocommit=True) as connection:
            if not connection.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [name]).fetchone():
                connection.execute(sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(identifier, password))
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
                connection.execute(sql.SQL("CREATE DATABASE {0} OWNER {0}").format(identifier))
            connection.execute(sql.SQL("REVOKE ALL ON DATABASE {} FROM PUBLIC").format(identifier))
        if vectors:
            with psycopg.connect(self.build_database_url(name), autocommit=True) as connection:
                connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
                connection.execute("ALTER EXTENSION vector UPDATE")
        return self.build_database_url(name, name, password)

    def _remove_zombie_lock_file(self) -> None:
        """Remove the lock file of a killed server that was not reaped, which PostgreSQL mistakes for a live one."""
        lock_path = self.data_directory / "postmaster.pid"
        with contextlib.suppress(FileNotFoundError, ValueError, psutil.Error):
            pid = int(lock_path.read_text().partition("\n")[0])
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                lock_path.unlink()

    def _is_ready(self) -> bool:
        try:
            psycopg.connect(self.build_database_url("postgres"), connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True

    def _initialize_cluster(self) -> None:
        # The directory is renamed at the end, so that an interrupted first start leaves no partial cluster.
        staging_directory = self.data_directory.with_suffix(".new")
        shutil.rmtree(staging_directory, ignore_errors=True)
        staging_directory.mkdir(mode=0o700)
        user_options = _get_user_options()
        command: list[str | Path] = [self._bin_directory / "initdb", "-D", _get_data_path(staging_directory)]
        command += ["-U", "postgres", "--auth=scram-sha-256", "--pwfile=/dev/stdin"]
        command += ["--encoding=UTF8", "--locale=C"]
        with tempfile.TemporaryFile(dir=staging_directory.parent, buffering=0) as password_file:
            password_file.write(self._password.encode())
            password_file.seek(0)
            if user_options:
                os.chown(staging_directory, user_options["user"], user_options["group"])
                os.chown(password_file.fileno(), user_options["user"], user_options["group"])
            try:
                result = subprocess.run(
                    command,
                    cwd=staging_directory,
                    env={"LC_ALL": "C"},
                    stdin=password_file,
                    capture_output=True,
                    text=True,
                    **user_options,
                )
            except PermissionError as error:
                raise CommandError(
                    f"Cannot execute PostgreSQL from {self._bin_directory}. Set CITEWELL_CACHE to a directory "
                    "that allows execution. When running as root, the user 'nobody' needs access to it."
                ) from error
        if result.returncode:
            raise CommandError(f"initdb failed for {self.data_directory}:\n{result.stderr}")
        staging_directory.rename(self.data_directory)
