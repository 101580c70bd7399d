"""Recognizes a connection pooler, behind which session locks and session settings reach other clients."""

from psycopg import ConnectionInfo

BACKEND_PID_SQL = "SELECT pg_backend_pid()"
POOLER_MESSAGE = (
    "CITEWELL_DATABASE_URL leads to a connection pooler. "
    "Set CITEWELL_DIRECT_DATABASE_URL to the server's own URL."
)


def is_pooled(connection_info: ConnectionInfo, backend_pid_row: object) -> bool:
    """Compare the result of `BACKEND_PID_SQL` with the process id from the handshake, which a pooler invents."""
    return backend_pid_row != (connection_info.backend_pid,)
