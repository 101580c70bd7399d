"""Detects a full disk. Uploads and jobs stop before the last byte, since PostgreSQL crashes without one."""

import errno
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg

from citewell_common.settings import ServiceSettings
from citewell_contracts.health import RESERVED_DISK_BYTES
from citewell_contracts.problems import DiskFull


def build_disk_full_error() -> DiskFull:
    return DiskFull("The server's disk is full. Free some disk space, then retry.")


def is_disk_full_error(error: BaseException | None) -> bool:
    """Return whether `error` or one of its causes is a write that failed for lack of space."""
    # An error that is raised again `from` itself is its own cause.
    visited_ids = set()
    while error is not None and id(error) not in visited_ids:
        visited_ids.add(id(error))
        has_errno = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        if has_errno or isinstance(error, DiskFull | psycopg.errors.DiskFull):
            return True
        error = error.__cause__
    return False


def is_disk_full(settings: ServiceSettings, required_bytes: int = 0) -> bool:
    """Return whether writing `required_bytes` to the temporary or data directory would use the reserve."""
    try:
        temp_directory = Path(tempfile.gettempdir())
    except FileNotFoundError:  # `gettempdir` could not write its test file.
        return True
    # The object store may be a volume of its own.
    for directory in (temp_directory, settings.data_dir, settings.data_dir / "objects"):
        with suppress(FileNotFoundError):
            if shutil.disk_usage(directory).free < RESERVED_DISK_BYTES + required_bytes:
                return True
    return False


def ensure_disk_space(settings: ServiceSettings, required_bytes: int = 0) -> None:
    if is_disk_full(settings, required_bytes):
        raise build_disk_full_error()
