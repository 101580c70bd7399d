"""The format of an exported knowledge base: a ZIP file with this manifest, and one entry per distinct content."""

from typing import Literal

from citewell_contracts.knowledge.bases import BaseSettings
from citewell_contracts.wire import FileMetadataValue, Wire

MANIFEST_ENTRY = "manifest.json"


def format_content_entry(sha256: str) -> str:
    return f"content/{sha256}"


class ArchivedRevision(Wire):
    original_sha256: str
    # The digest of the revision's text in UTF-8, if a user has edited it.
    edited_text_sha256: str | None = None


class ArchivedFile(Wire):
    name: str
    metadata: dict[str, FileMetadataValue]
    enabled: bool
    encoding: str | None
    # Oldest first. The last one is the revision that search returned.
    revisions: list[ArchivedRevision]
    disabled_segment_texts: list[str]


class Manifest(Wire):
    format_version: Literal[1] = 1
    settings: BaseSettings
    files: list[ArchivedFile]
    # Files with a source's permissions, which an archive could not enforce.
    omitted_file_count: int = 0
