"""Spools large request bodies to temporary files."""

import hashlib
import tempfile
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from citewell_contracts.problems import TooLarge


@dataclass(frozen=True, slots=True)
class Upload:
    """A temporary file that is deleted when its request ends."""

    path: Path
    size: int
    sha256: bytes


def open_from_start(path: Path) -> BinaryIO:
    """Open `path` for reading. On macOS, an `Upload.path` keeps its offset from the previous reader."""
    file = path.open("rb")
    file.seek(0)
    return file


def build_too_large_error(max_bytes: int) -> TooLarge:
    return TooLarge(
        f"The request body exceeds this route's limit of {max_bytes / 2**20:.3g} MiB. Send less data per request."
    )


@asynccontextmanager
async def spool_upload(chunks: AsyncIterable[bytes], max_bytes: int) -> AsyncIterator[Upload]:
    digest, size = hashlib.sha256(), 0
    # The file is unlinked, so a killed process leaves no user content on disk.
    with tempfile.TemporaryFile() as file:
        async for chunk in chunks:
            size += len(chunk)
            if size > max_bytes:
                raise build_too_large_error(max_bytes)
            digest.update(chunk)
            file.write(chunk)
        file.flush()
        file.seek(0)
        yield Upload(Path(f"/dev/fd/{file.fileno()}"), size, digest.digest())
