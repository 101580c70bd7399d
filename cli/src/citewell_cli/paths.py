"""Locates the shared cache directory, and writes files that contain secrets."""

import os
import tempfile
from pathlib import Path

import platformdirs


def is_root() -> bool:
    return os.geteuid() == 0


def get_cache_directory() -> Path:
    # PostgreSQL does not run as root, and other users cannot execute programs in root's home directory.
    default = "/var/cache/citewell" if is_root() else platformdirs.user_cache_dir("citewell")
    return Path(os.environ.get("CITEWELL_CACHE") or default).expanduser().resolve()


def write_private_file(path: Path, content: str | bytes) -> None:
    """Replace `path` atomically with a synced file that has mode 600 from its creation."""
    descriptor, temporary_name = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as temporary_file:
            temporary_file.write(content.encode() if isinstance(content, str) else content)
            temporary_file.flush()
            os.fsync(descriptor)
        Path(temporary_name).replace(path)
    finally:
        Path(temporary_name).unlink(missing_ok=True)
