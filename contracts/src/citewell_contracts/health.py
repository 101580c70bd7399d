"""The body of `/readyz`, and the threshold of its `disk` check."""

from citewell_contracts.wire import Wire

# A disk with less free space counts as full. This is four of PostgreSQL's write-ahead log segments.
RESERVED_DISK_BYTES = 64 * 2**20


class Readiness(Wire):
    status: str
    checks: dict[str, str]
