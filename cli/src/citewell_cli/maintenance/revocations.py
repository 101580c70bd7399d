"""Exports the revocations record, and keeps an installation's copy of it current."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import psycopg

from citewell_cli.errors import CommandError
from citewell_cli.maintenance import archive
from citewell_cli.maintenance.installation import Installation
from citewell_cli.output import print_stderr
from citewell_contracts.maintenance import MaintenanceTask

_POLL_INTERVAL_SECONDS = 3
# The pause after an export is this multiple of its duration, which bounds the load on a large installation.
_PAUSE_FACTOR = 10
_RESTORE_MARKER_TABLE = "restore_in_progress"
_COUNT_WRITES_SQL = (
    "SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_user_tables WHERE relname = ANY(%s)"
)


@contextmanager
def suspend_exports(installation: Installation) -> Iterator[None]:
    """Make exports fail until the block succeeds, so that a partial restore never replaces the record."""
    with installation.connect_database("control") as connection:
        connection.execute(f"CREATE TABLE {_RESTORE_MARKER_TABLE} ()")
    yield
    with installation.connect_database("control") as connection:
        connection.execute(f"DROP TABLE {_RESTORE_MARKER_TABLE}")


def _list_tenant_ids(revocations: archive.Revocations) -> set[str]:
    return {tenant["id"] for tenant in revocations.services["control"]["tenants"]}


class RevocationsRecorder:
    """Runs the services' export queries itself, since starting their processes for each export takes seconds."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._path = installation.revocations_path
        self._recorded_tenant_ids: set[str] | None = None

    @cached_property
    def _queries_by_service(self) -> dict[str, dict[str, str]]:
        return self._installation.run_task_in_all_services(MaintenanceTask.LIST_REVOCATION_QUERIES)

    @property
    def _request_path(self) -> Path:
        return self._path.with_suffix(".request")

    def export_revocations(self) -> archive.Revocations:
        queries_by_service, taken_at = self._queries_by_service, datetime.now(UTC)
        services: dict[str, dict[str, list[Any]]] = {}
        for service, queries in queries_by_service.items():
            with self._connect_database(service) as connection:
                connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                marker_query = "SELECT FROM pg_tables WHERE tablename = %s"
                if connection.execute(marker_query, [_RESTORE_MARKER_TABLE]).rowcount:
                    raise CommandError("A restore into these databases has not finished.")
                services[service] = {
                    name: [row for (row,) in connection.execute(query)] for name, query in queries.items()
                }
        keys = self._installation.load_keys()
        return archive.Revocations(
            installation=keys.installation_id,
            restore_points=keys.restore_points,
            taken_at=taken_at,
            services=services,
        )

    def update_record(self) -> None:
        revocations = self.export_revocations()
        self.require_recorded_tenants(revocations)
        archive.save_export(revocations, self._path)
        self._recorded_tenant_ids = _list_tenant_ids(revocations)

    def require_recorded_tenants(self, revocations: archive.Revocations) -> None:
        """Raise `CommandError` if `revocations` was exported from databases that replaced lost ones."""
        if self._recorded_tenant_ids is None and self._path.exists():
            previous = archive.load_export(archive.Revocations, self._path, "a revocations file")
            self._recorded_tenant_ids = _list_tenant_ids(previous)
        # Tenants are never deleted. After the databases are lost, the record is what a restore needs.
        if (self._recorded_tenant_ids or set()) - _list_tenant_ids(revocations) and self._path.exists():
            raise CommandError(
                f"{self._path} lists tenants that the databases lack. Restore a backup, or move the file away."
            )

    def request_update(self) -> None:
        """Make the record newer than a backup that was just taken, even if no row has changed."""
        if not self._installation.may_be_running:
            self.update_record()
        elif self._path.exists():
            # Only the running recorder writes the record, so a record that it has abandoned stays outdated.
            self._request_path.touch()

    def run_until_stopped(self, stop_event: threading.Event) -> None:
        """Update the record after each change, and once more when `stop_event` is set."""
        recorded_version, last_error = None, ""
        while not stop_event.is_set():
            pause_seconds: float = _POLL_INTERVAL_SECONDS
            try:
                if (version := self._read_version()) != recorded_version or not self._path.exists():
                    start_time = time.monotonic()
                    self.update_record()
                    pause_seconds = max(pause_seconds, _PAUSE_FACTOR * (time.monotonic() - start_time))
                # The modification time tells `doctor` and `restore` when the record was last current.
                os.utime(self._path)
                recorded_version, last_error = version, ""
            except (CommandError, OSError) as error:
                if str(error) != last_error:
                    last_error = str(error)
                    print_stderr(f"Cannot update {self._path}: {error}")
            stop_event.wait(pause_seconds)
        self.update_record()

    def _read_version(self) -> list[object]:
        """Return a value that changes when an exported table is written, or an update is requested."""
        version: list[object] = [self._request_path.exists() and self._request_path.stat().st_mtime_ns]
        for service, queries in self._queries_by_service.items():
            identifiers = list(set(re.findall(r"\w+", " ".join(queries.values()))))
            with self._connect_database(service) as connection:
                version += connection.execute(_COUNT_WRITES_SQL, [identifiers]).fetchall()
        return version

    @contextmanager
    def _connect_database(self, service: str) -> Iterator[psycopg.Connection[Any]]:
        try:
            with self._installation.connect_database(service) as connection:
                yield connection
        except psycopg.Error as error:
            raise CommandError(f"Cannot read the {service} database: {error}") from error
