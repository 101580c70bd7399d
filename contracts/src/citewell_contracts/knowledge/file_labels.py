"""Validation of file names, folder paths and file metadata."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from citewell_contracts.wire import FileMetadataValue

MAX_METADATA_KEYS = 64
MAX_METADATA_LIST_LENGTH = 100
# Temporary files, and metadata that operating systems create.
TEMPORARY_NAME_PATTERN = re.compile(
    r"~\$.*|\.~lock\..*|\._.*|\.ds_store|thumbs\.db|ehthumbs\.db|desktop\.ini|icon\r|.*(~|\.tmp|\.swp)"
    r"|__macosx|\$recycle\.bin|system volume information|@eadir|lost\+found",
    re.IGNORECASE,
)
_MAX_NAME_BYTES = 1024
_UNPRINTABLE_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def is_ignored_name(name: str) -> bool:
    """Return whether a directory scan skips the file or directory `name`, because it is hidden or temporary."""
    return name.startswith(".") or bool(TEMPORARY_NAME_PATTERN.fullmatch(name))


def normalize_file_name(path: str) -> str:
    """Normalize the relative `path` to NFC with forward slashes. Raise ValueError if it is invalid."""
    parts = [part for part in re.split(r"[/\\]", unicodedata.normalize("NFC", path)) if part not in ("", ".")]
    name = "/".join(parts)
    if not name or ".." in parts:
        raise ValueError("a name is a relative path such as HR/report.docx, without '..'")
    if _UNPRINTABLE_PATTERN.search(name):
        raise ValueError("a name cannot contain control characters")
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise ValueError(f"a name takes at most {_MAX_NAME_BYTES} bytes in UTF-8")
    return name


def _normalize_folder_prefix(path: str) -> str:
    return f"{normalize_file_name(path)}/" if path.strip("/") else ""


def _validate_metadata(metadata: dict[str, FileMetadataValue]) -> dict[str, FileMetadataValue]:
    for key, value in metadata.items():
        items = value if isinstance(value, list) else [value]
        if len(items) > MAX_METADATA_LIST_LENGTH:
            raise ValueError(f"a list takes at most {MAX_METADATA_LIST_LENGTH} items")
        if len(text := "".join(map(str, items))) > 1000 or "\0" in key + text:
            raise ValueError("a value or a whole list takes at most 1000 characters, none of them U+0000")
        if any(isinstance(item, int) and abs(item) >= 2**63 for item in items):
            raise ValueError("a number is too large; send it as text")
    return metadata


FileName = Annotated[str, AfterValidator(normalize_file_name)]
# Empty for the whole base, and otherwise ending in a slash.
Folder = Annotated[str, AfterValidator(_normalize_folder_prefix)]
Metadata = Annotated[
    dict[Annotated[str, StringConstraints(min_length=1, max_length=100)], FileMetadataValue],
    Field(max_length=MAX_METADATA_KEYS),
    AfterValidator(_validate_metadata),
]
