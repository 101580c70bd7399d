"""Exports mutually consistent snapshots of the four databases."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg import sql

from citewell_cli.errors import CommandError
from citewell_cli.launcher.keys import SERVICES
from citewell_cli.maintenance.installation import Installation
from citewell_contracts.maintenance import GARBAGE_COLLECTION_LOCK

# Knowledge has long transactions and needs no lock. While writes to the other databases are blocked, their
# snapshots are consistent with whatever state its snapshot has.
_LOCKED_SERVICES = tuple(service for service in SERVICES if service != "knowledge")
# The sum for all locked services is below PostgreSQL's deadlock timeout, so that a deadlock cancels the
# backup's statement and not a user's request.
_LOCK_TIMEOUT_MILLISECONDS = 250
_SNAPSHOT_TIMEOUT_SECONDS = 120


def _lock_tables_against_writes(connection: psycopg.Connection[Any]) -> None:
    rows = connection.execute(
        "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    ).fetchall()
    connection.execute(sql.SQL("SET LOCAL statement_timeout = {}").format(_LOCK_TIMEOUT_MILLISECONDS))
    tables = sql.SQL(", ").join(sql.Identifier(table_name) for (table_name,) in rows)
    connection.execute(sql.SQL("LOCK {} IN SHARE MODE").format(tables))


def _export_snapshot(connection: psycopg.Connection[Any]) -> str:
    connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    [(snapshot_id,)] = connection.execute("SELECT pg_export_snapshot()")
    return str(snapshot_id)


@contextlib.contextmanager
def export_consistent_snapshots(installation: Installation) -> Iterator[dict[str, str]]:
    """Yield a snapshot id for each service. Garbage collection is paused until the block exits."""
    with contextlib.ExitStack() as connections:
        snapshot_connections = {
            service: connections.enter_context(installation.connect_database(service)) for service in SERVICES
        }
        lock_connections = [
            connections.enter_context(installation.connect_database(service)) for service in _LOCKED_SERVICES
        ]
        snapshot_connections["knowledge"].execute(
            "SELECT pg_advisory_lock(hashtext(%s))", [GARBAGE_COLLECTION_LOCK]
        )
        deadline, snapshot_ids = time.monotonic() + _SNAPSHOT_TIMEOUT_SECONDS, None
        while snapshot_ids is None:
            try:
                with contextlib.ExitStack() as lock_transactions:
                    for connection in lock_connections:
                        lock_transactions.enter_context(connection.transaction())
                        _lock_tables_against_writes(connection)
                    snapshot_ids = {
                        service: _export_snapshot(connection)
                        for service, connection in snapshot_connections.items()
                    }
            except (psycopg.errors.QueryCanceled, psycopg.errors.DeadlockDetected) as error:
                if time.monotonic() > deadline:
                    raise CommandError(
                        f"Could not lock the tables for a snapshot within {_SNAPSHOT_TIMEOUT_SECONDS} s, "
                        "because of a long-running transaction. Try again."
                    ) from error
                time.sleep(0.5)
        yield snapshot_ids
