"""Decides whether a file that was found in a directory, an archive or a connected source is imported."""

from pathlib import Path
from typing import NamedTuple

from citewell_contracts.file_import.credentials import describe_credentials
from citewell_contracts.file_import.formats import (
    HEAD_BYTES,
    get_extension,
    get_format_name,
    is_code_or_configuration,
    is_text_content,
)

CREDENTIAL_FILE = "CREDENTIAL_FILE"
UNSUPPORTED_TYPE = "UNSUPPORTED_TYPE"


class SkipReason(NamedTuple):
    code: str
    detail: str


def find_skip_reason(file_name: str, path: Path) -> SkipReason | None:
    """Return why the file at `path` must not be imported as `file_name`, or None if it can be."""
    if detail := describe_credentials(file_name, path):
        return SkipReason(CREDENTIAL_FILE, detail)
    if get_format_name(file_name) is None:
        return SkipReason(UNSUPPORTED_TYPE, f".{get_extension(file_name)[:20]} files cannot be read.")
    if is_code_or_configuration(file_name):
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        # Empty files, such as `__init__.py`, are normal in source trees.
        if not head.strip():
            return SkipReason("EMPTY_FILE", "The file is empty.")
        if not is_text_content(head):
            return SkipReason(UNSUPPORTED_TYPE, "The file is binary, and its name gives no supported type.")
    return None
