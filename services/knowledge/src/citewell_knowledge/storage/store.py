"""The object store interface. All methods block, so callers run them in a thread."""

import re
from pathlib import Path
from typing import BinaryIO, Protocol

_VALID_KEY_PATTERN = re.compile(r"[0-9A-Za-z_-]+(/[0-9A-Za-z_-]+)*")


class ObjectStoreError(Exception):
    """The store did not confirm an operation. A write may have completed anyway, or may complete later."""


class ObjectNotFound(ObjectStoreError):
    """No object exists under the key."""


class ObjectLocked(ObjectStoreError):
    """The store's retention settings or permissions forbid deleting the object."""


class ObjectStore(Protocol):
    """Immutable objects under generated keys. A key never contains user input."""

    def get_identity(self) -> str:
        """Return an id of the physical store, so that a deletion intent is never executed against another one."""

    def put_object(self, key: str, content: BinaryIO) -> None:
        """Store the remaining bytes of the seekable `content` durably and atomically."""

    def open_object(self, key: str) -> BinaryIO:
        """Return a stream of the object's bytes, which the caller must close."""

    def get_local_path(self, key: str, temp_directory: Path) -> Path:
        """Return the path of a file with the object's bytes, which the caller must not modify.

        A remote store downloads the object into `temp_directory`.
        """

    def count_entries(self, key: str) -> int:
        """Count the versions, delete markers and incomplete uploads under exactly `key`."""

    def purge_object(self, key: str) -> None:
        """Delete all versions, delete markers and incomplete uploads under exactly `key`."""


def validate_key(key: str) -> str:
    """Return `key`. Raise `ValueError` if it is malformed, so that it cannot refer to a path outside the store."""
    if not _VALID_KEY_PATTERN.fullmatch(key):
        raise ValueError("An object key must consist of '/'-separated parts of letters, digits, '-' and '_'.")
    return key
