"""An object store that keeps each object as a file in a local directory."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from citewell_knowledge.storage.store import ObjectLocked, ObjectNotFound, ObjectStoreError, validate_key


@contextmanager
def _translate_errors() -> Iterator[None]:
    # Use only `strerror`, because the full message contains a path, which users must not see.
    try:
        yield
    except FileNotFoundError as error:
        raise ObjectNotFound("The object does not exist in the store.") from error
    except OSError as error:
        raise ObjectStoreError(f"Access to the object directory failed: {error.strerror}.") from error


def _sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class FilesystemStore:
    def __init__(self, root: Path) -> None:
        self._root = root

    def get_identity(self) -> str:
        # The id is read from a file, not derived from the path, so a moved or restored directory keeps it.
        identity_path = self._root / ".identity"
        with _translate_errors():
            if not identity_path.exists():
                self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
                # Creating a hard link is atomic, so concurrent processes all read the same id.
                temp_path = self._root / f".identity-{secrets.token_hex(16)}"
                temp_path.write_text(secrets.token_hex(16))
                with suppress(FileExistsError):
                    os.link(temp_path, identity_path)
                temp_path.unlink()
            # The prefix is stored in deletion intents, so it must not change.
            return f"folder:{identity_path.read_text()}"

    def put_object(self, key: str, content: BinaryIO) -> None:
        path, temp_path = self._get_paths(key)
        with _translate_errors():
            if not path.parent.is_dir():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                _sync_directory(path.parent.parent)
            with temp_path.open("wb") as file:
                shutil.copyfileobj(content, file, 1 << 20)
                file.flush()
                os.fsync(file.fileno())
            temp_path.replace(path)
            _sync_directory(path.parent)

    def open_object(self, key: str) -> BinaryIO:
        path, _ = self._get_paths(key)
        with _translate_errors():
            return path.open("rb")

    def get_local_path(self, key: str, temp_directory: Path) -> Path:
        path, _ = self._get_paths(key)
        with _translate_errors():
            return path.resolve(strict=True)

    def count_entries(self, key: str) -> int:
        with _translate_errors():
            return sum(path.exists() for path in self._get_paths(key))

    def purge_object(self, key: str) -> None:
        path, temp_path = self._get_paths(key)
        with _translate_errors():
            try:
                # Delete the temporary file first, so that a writer cannot rename it between the two calls.
                temp_path.unlink(missing_ok=True)
                path.unlink(missing_ok=True)
            except PermissionError as error:
                raise ObjectLocked("The directory's permissions forbid deleting the object.") from error

    def _get_paths(self, key: str) -> tuple[Path, Path]:
        """Return the object's path, and the temporary path that is used while it is written."""
        path = self._root / validate_key(key)
        return path, path.with_suffix(".unfinished")
