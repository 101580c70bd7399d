"""Temporary directories for files that parsers open by path, with cleanup after a process is killed."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from citewell_common.context import AppContext


class TempDirectoryManager:
    """Each process locks its own directory until it exits, and deletes all unlocked directories at startup."""

    def __init__(self, app: AppContext) -> None:
        root = app.settings.data_dir.resolve() / "scratch"
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        # This lock keeps another process from deleting the new directory before it is locked.
        root_lock = _lock_directory(root, fcntl.LOCK_EX)
        for directory in root.iterdir():
            with suppress(BlockingIOError, FileNotFoundError):
                os.close(_lock_directory(directory, fcntl.LOCK_EX | fcntl.LOCK_NB))
                shutil.rmtree(directory)
        self._process_directory = Path(tempfile.mkdtemp(dir=root))
        self._process_lock = _lock_directory(self._process_directory, fcntl.LOCK_EX)
        os.close(root_lock)

    @contextmanager
    def create_directory(self) -> Iterator[Path]:
        """Create an empty directory, and delete it on exit."""
        with tempfile.TemporaryDirectory(dir=self._process_directory) as directory:
            yield Path(directory)

    async def aclose(self) -> None:
        shutil.rmtree(self._process_directory, ignore_errors=True)
        os.close(self._process_lock)


def _lock_directory(directory: Path, flags: int) -> int:
    """Lock `directory` with `flock`, and return the file descriptor that holds the lock."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, flags)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
