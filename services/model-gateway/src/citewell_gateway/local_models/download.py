"""Downloads each file of a model from the first source whose copy matches the manifest."""

import asyncio
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import aiohttp

from citewell_contracts.gateway.local import Manifest, ManifestFile
from citewell_gateway.local_models.cache import ModelDirectory, is_file_valid

_TIMEOUT = aiohttp.ClientTimeout(connect=10, sock_read=120)


class DownloadFailed(Exception):
    """A file could not be downloaded, or does not match the manifest."""


def locate_file(source: str, manifest: Manifest, file: ManifestFile) -> str | Path:
    """Return the URL or path of `file` at `source`: `huggingface`, `modelscope`, a mirror URL or a directory."""
    if source == "modelscope":  # ModelScope has other commit ids, so only the digest pins the content.
        return f"https://modelscope.cn/models/{manifest.repository}/resolve/master/{file.path}"
    if source == "huggingface":
        source = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
    if source.startswith(("http://", "https://")):
        return f"{source.rstrip('/')}/{manifest.repository}/resolve/{manifest.revision}/{file.path}"
    return Path(source).expanduser() / manifest.repository / file.path


async def download_files(directory: ModelDirectory, sources: Sequence[str]) -> None:
    """Download the missing and corrupt files. Partial files are kept, so that the next attempt resumes."""
    if not await directory.list_invalid_files():
        return
    async with directory.create_lock(), aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True) as session:
        ordered_sources = list(sources)
        for file in await directory.list_invalid_files():
            error_messages = []
            for source in list(ordered_sources):
                try:
                    await _fetch_file(session, locate_file(source, directory.manifest, file), directory, file)
                    break
                except (DownloadFailed, aiohttp.ClientError, OSError) as error:
                    # The part before `@` is dropped, since a mirror URL may contain a password.
                    error_messages.append(
                        f"{source.rpartition('@')[2]}: {str(error) or type(error).__name__}"
                    )
                    # The remaining files try this source last.
                    ordered_sources.remove(source)
                    ordered_sources.append(source)
            else:
                raise DownloadFailed(f"All sources failed for {file.path} ({'; '.join(error_messages)}).")


async def _fetch_file(
    session: aiohttp.ClientSession, location: str | Path, directory: ModelDirectory, file: ManifestFile
) -> None:
    partial_path, final_path = directory.get_partial_path(file), directory.path / file.path
    partial_path.parent.mkdir(parents=True, exist_ok=True)
    final_path.unlink(missing_ok=True)
    is_resumed = partial_path.exists()
    if isinstance(location, Path):
        await asyncio.to_thread(shutil.copyfile, location, partial_path)
    else:
        await _download_remaining_bytes(session, location, partial_path, file.size)
    if await is_file_valid(partial_path, file):
        partial_path.replace(final_path)
        return
    partial_path.unlink()
    if not is_resumed:
        raise DownloadFailed("the file's size or SHA-256 digest differs from the manifest")
    # The previously downloaded bytes may have been corrupt, so retry from the start.
    await _fetch_file(session, location, directory, file)


async def _download_remaining_bytes(
    session: aiohttp.ClientSession, url: str, partial_path: Path, expected_size: int
) -> None:
    offset = partial_path.stat().st_size if partial_path.exists() else 0
    if offset >= expected_size:
        return
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
    async with session.get(url, headers=headers) as response:
        if response.status not in (200, 206):
            raise DownloadFailed(f"HTTP {response.status}")
        with partial_path.open("ab" if response.status == 206 else "wb", buffering=0) as output:
            async for chunk in response.content.iter_any():
                output.write(chunk)
                if output.tell() > expected_size:
                    break
