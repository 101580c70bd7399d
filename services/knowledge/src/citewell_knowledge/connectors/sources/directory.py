"""A directory that is mounted on Knowledge's workers."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from typing import Any

from pydantic import Field

from citewell_contracts.knowledge.connectors import SourceError
from citewell_contracts.wire import Nothing
from citewell_knowledge.connectors.base import (
    ConfigText,
    ConnectorEnvironment,
    ConnectorType,
    Cursor,
    ListEntry,
    SkippedItem,
    SourceConfig,
    SourceItem,
)
from citewell_knowledge.connectors.guard import AccessGuard

_CHUNK_BYTES = 2**20
# Without O_NONBLOCK, opening a named pipe would wait for a writer.
_OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
# With O_PATH, which only Linux has, a directory needs no read permission.
_ANCESTOR_FLAGS = _OPEN_FLAGS | os.O_DIRECTORY | getattr(os, "O_PATH", 0)


class DirectoryConfig(SourceConfig):
    path: ConfigText = Field(pattern="^/")

    def check_target(self, guard: AccessGuard) -> None:
        guard.check_directory(self.path)


class DirectoryConnector:
    """A cursor is the relative path of a directory, and an item's id is its relative path."""

    def __init__(self, config: DirectoryConfig, _: Nothing, environment: ConnectorEnvironment) -> None:
        self._root = environment.guard.check_directory(config.path)

    def list_entries(self, cursor: str | None, cached_listing: Any) -> Iterator[ListEntry]:
        with self._open_path(cursor or "") as descriptor, os.scandir(descriptor) as entries:
            for entry in entries:
                path = f"{cursor}/{entry.name}" if cursor else entry.name
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                if stat.S_ISDIR(status.st_mode):
                    yield Cursor(path, path)
                elif stat.S_ISREG(status.st_mode):
                    # Unlike the modification time, the change time cannot be preserved by a copy.
                    version = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
                    modified_at = datetime.fromtimestamp(status.st_mtime, UTC)
                    yield SourceItem(path, path, version, modified_at=modified_at, size=status.st_size)
                else:
                    yield SkippedItem(path)

    def fetch_content(self, item: SourceItem) -> Iterator[bytes]:
        with self._open_path(item.id) as descriptor:
            while chunk := os.read(descriptor, _CHUNK_BYTES):
                yield chunk

    @contextmanager
    def _open_path(self, relative_path: str) -> Iterator[int]:
        """Open each component without following symbolic links, even one that replaced it after the listing."""
        try:
            with ExitStack() as exit_stack:
                *ancestors, name = (self._root / relative_path).parts
                parent = None
                for component in ancestors:
                    parent = os.open(component, _ANCESTOR_FLAGS, dir_fd=parent)
                    exit_stack.callback(os.close, parent)
                descriptor = os.open(name, _OPEN_FLAGS, dir_fd=parent)
                exit_stack.callback(os.close, descriptor)
                yield descriptor
        except OSError as error:
            raise SourceError(f"The path cannot be read: {error.strerror}.") from None


CONNECTOR_TYPE = ConnectorType(DirectoryConfig, Nothing, DirectoryConnector)
