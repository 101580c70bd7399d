"""A model's directory in the cache, which several installations and processes may share."""

import asyncio
import hashlib
import shutil
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from filelock import AsyncFileLock

from citewell_contracts.gateway.local import Manifest, ManifestFile
from citewell_gateway.local_models.subprocesses import run_python_module
from citewell_gateway.onnx import graphs


@lru_cache(maxsize=256)
def _compute_sha256(path: Path, inode: int, ctime_ns: int) -> str:
    """Hash the file at `path`. `inode` and `ctime_ns` only invalidate the cached result."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


async def is_file_valid(path: Path, expected: ManifestFile) -> bool:
    """Return whether `path` is a file with the size and SHA-256 digest of `expected`."""
    if not path.is_file() or (file_stat := path.stat()).st_size != expected.size:
        return False
    digest = await asyncio.to_thread(_compute_sha256, path, file_stat.st_ino, file_stat.st_ctime_ns)
    return digest == expected.sha256


class ModelDirectory:
    """The files of one manifest. A file has the suffix `.part` until it is complete and verified."""

    def __init__(self, cache_directory: Path, manifest: Manifest) -> None:
        self.manifest = manifest
        file_list = "\0".join(f"{file.path} {file.sha256}" for file in manifest.files)
        self.path = cache_directory / f"{manifest.id}-{hashlib.sha256(file_list.encode()).hexdigest()[:12]}"

    @property
    def graph_path(self) -> Path:
        """The path of the manifest's ONNX file, or else of the int8 graph that `build_graph` writes."""
        if self.manifest.graph_path:
            return self.path / self.manifest.graph_path
        return self.path / f"int8-{self.manifest.max_tokens}-{graphs.GRAPH_VERSION}.onnx"

    def create_lock(self) -> AsyncFileLock:
        """Return the inter-process lock that guards writes to this directory."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return AsyncFileLock(f"{self.path}.lock", run_in_executor=False)

    def get_partial_path(self, file: ManifestFile) -> Path:
        return self.path / f"{file.path}.part"

    def is_complete(self) -> bool:
        return all((self.path / file.path).is_file() for file in self.manifest.files)

    def count_downloaded_bytes(self) -> int:
        """Sum the file sizes on disk, which also reflect a download by another process."""
        byte_count = 0
        for file in self.manifest.files:
            for path in (self.get_partial_path(file), self.path / file.path):
                with suppress(OSError):
                    byte_count += path.stat().st_size
                    break
        return byte_count

    async def list_invalid_files(self) -> list[ManifestFile]:
        """Return the files that are missing or corrupt."""
        return [file for file in self.manifest.files if not await is_file_valid(self.path / file.path, file)]

    async def delete_files(self) -> None:
        async with self.create_lock():
            if self.path.exists():
                await asyncio.to_thread(shutil.rmtree, self.path)

    async def build_graph(self) -> None:
        """Build the int8 graph in a child process, unless it already exists."""
        async with self.create_lock():
            if self.graph_path.exists():
                return
            partial_path = self.graph_path.with_suffix(".part")
            await run_python_module(graphs.__name__, self.path, str(self.manifest.max_tokens), partial_path)
            partial_path.replace(self.graph_path)
