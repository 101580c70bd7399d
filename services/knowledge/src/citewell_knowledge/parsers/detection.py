"""Selects a file's format from its name and content."""

import re
from pathlib import Path

from citewell_contracts.file_import.credentials import describe_credentials, is_service_account_key
from citewell_contracts.file_import.formats import get_extension, get_format_name, is_code_or_configuration
from citewell_contracts.file_import.selection import CREDENTIAL_FILE, UNSUPPORTED_TYPE
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.libreoffice import find_libreoffice
from citewell_knowledge.parsers.registry import FORMATS, FileFormat
from citewell_knowledge.parsers.signatures import (
    OOXML_TYPES_BY_DIRECTORY,
    detect_content_type,
    read_file_head,
)

_MHTML_HEADER_PATTERN = re.compile(rb"(?im)^(?:\xef\xbb\xbf)?Content-Type:\s*multipart/related")
_XML_WORKBOOK_PATTERN = re.compile(rb"<(?:\w+:)?Workbook\s[^>]*urn:schemas-microsoft-com:office:spreadsheet")
_IMAGE_FORMATS = ("png", "jpg", "tiff", "webp", "bmp")
# Programs often save these formats under the key's extension, and office suites open such files.
_ACCEPTED_MISMATCHES: dict[str, tuple[str, ...]] = {
    "doc": ("docx", "rtf", "html", "mhtml"),
    "xls": ("xlsx", "html", "mhtml", "xml", "tsv"),
    "ppt": ("pptx",),
    **dict.fromkeys(_IMAGE_FORMATS, _IMAGE_FORMATS),
}


def check_file_name(file_name: str) -> str:
    """Return the media type for the extension of `file_name`. Raise `ParseError` if it is unsupported."""
    return FORMATS[_get_format_name(file_name)].media_type


def check_file(file_name: str, path: Path) -> str:
    """Return the file's media type. Raise `ParseError` if its name, size or content is not accepted."""
    media_type = detect_format(file_name, path).media_type
    # Clients that send every file of a directory rely on the server to refuse these.
    if is_code_or_configuration(file_name) and (detail := describe_credentials(file_name, path)):
        raise ParseError(
            CREDENTIAL_FILE, f"{detail} Remove the credentials, or add .txt to its name if it has none."
        )
    if get_format_name(file_name) == "json" and is_service_account_key(path):
        raise ParseError(CREDENTIAL_FILE, "The file is a service account's private key. Do not upload it.")
    return media_type


def detect_format(file_name: str, path: Path) -> FileFormat:
    format_name = _get_format_name(file_name)
    head = read_file_head(path)
    # PDF viewers accept a signature that follows some leading bytes.
    is_pdf = format_name == "pdf" and b"%PDF-" in head[:1024]
    content_type = "pdf" if is_pdf else detect_content_type(path, head)
    if content_type != FORMATS[format_name].content_type:
        if not get_extension(file_name):
            raise ParseError(UNSUPPORTED_TYPE, "A file without an extension must be text. Add the extension.")
        format_name = _resolve_mismatch(format_name, content_type, head)
    if FORMATS[format_name].requires_libreoffice:
        find_libreoffice()
    return FORMATS[format_name]


def _get_format_name(file_name: str) -> str:
    format_name = get_format_name(file_name)
    if format_name is None:
        subject = f".{get_extension(file_name)[:20]} files"
        raise ParseError(
            UNSUPPORTED_TYPE, f"{subject} cannot be read. Supported types: {', '.join(FORMATS)}."
        )
    return format_name


def _resolve_mismatch(format_name: str, content_type: str, head: bytes) -> str:
    """Return the actual format of a file whose extension says `format_name`, or raise `ParseError`."""
    # Without its zero bytes, ASCII text in UTF-16 matches the patterns.
    head = head.replace(b"\0", b"")
    if content_type == "text" and _MHTML_HEADER_PATTERN.search(head):
        content_type = "mhtml"
    elif content_type == "text" and _XML_WORKBOOK_PATTERN.search(head):
        content_type = "xml"
    elif content_type == "text":
        content_type = (
            "html" if re.search(rb"(?i)<(html|table)", head) else "tsv" if b"\t" in head else "text"
        )
    if content_type in _ACCEPTED_MISMATCHES.get(format_name, ()):
        return content_type
    if content_type == "ole" and format_name in OOXML_TYPES_BY_DIRECTORY.values():
        raise ParseError(
            "FILE_ENCRYPTED",
            f"The file is encrypted, or in a legacy Office format. Save it as .{format_name} without a password.",
        )
    remedy = (
        f"Rename it to .{content_type}."
        if content_type in FORMATS
        else "Check that it opens, and save it again."
    )
    raise ParseError("TYPE_MISMATCH", f"The file's content does not match the type .{format_name}. {remedy}")
