"""Builds the manifest of a GGUF chat model from its entry on Hugging Face."""

import os
import re
from pathlib import PurePosixPath

import httpx

from citewell_cli.errors import CommandError
from citewell_contracts.gateway.local import ManifestFile, NewManifest

_REFERENCE_PATTERN = re.compile(r"(?P<repository>[\w.-]+/[\w.-]+)/(?P<path>[\w./-]+\.gguf)", re.ASCII)
_CONTEXT_TOKENS = 8192


def fetch_gguf_manifest(model_id: str, reference: str) -> NewManifest:
    """Return a manifest that pins the current size and digest of `reference`, OWNER/REPOSITORY/FILE.gguf."""
    if not (match := _REFERENCE_PATTERN.fullmatch(reference)):
        raise CommandError(f"--gguf {reference!r} does not have the form OWNER/REPOSITORY/FILE.gguf.")
    repository, path = match["repository"], PurePosixPath(match["path"])
    endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    url = "/".join([f"{endpoint}/api/models/{repository}/tree/main", *path.parent.parts])
    try:
        entries = httpx.get(url, follow_redirects=True, timeout=30).raise_for_status().json()
    except (httpx.HTTPError, ValueError) as error:
        reason = (
            f"HTTP {error.response.status_code}"
            if isinstance(error, httpx.HTTPStatusError)
            else type(error).__name__
        )
        raise CommandError(
            f"Cannot list the files of {repository} ({reason}). Check its name, or set HF_ENDPOINT to a mirror."
        ) from error
    entry = next((entry for entry in entries if entry["path"] == str(path) and "lfs" in entry), None)
    if entry is None:
        file_names = ", ".join(entry["path"] for entry in entries if entry["path"].endswith(".gguf"))
        raise CommandError(f"{repository} has no file {path}. Its GGUF files: {file_names or 'none'}.")
    file = ManifestFile(path=str(path), size=entry["size"], sha256=entry["lfs"]["oid"])
    return NewManifest(
        id=model_id,
        name=path.stem,
        type="CHAT",
        repository=repository,
        files=[file],
        max_tokens=_CONTEXT_TOKENS,
    )
