"""Checks a file's size and detects its content type from its first bytes, without parsing it."""

import re
import zipfile
from pathlib import Path

from citewell_contracts.file_import.formats import HEAD_BYTES, is_text_content
from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.errors import ParseError, create_damaged_file_error

# Maps the directory that identifies an OOXML archive to its content type.
OOXML_TYPES_BY_DIRECTORY = {"word": "docx", "ppt": "pptx", "xl": "xlsx"}
_SIGNATURES = {
    "pdf": rb"%PDF-\d",
    "zip": rb"PK\x03\x04",
    "ole": rb"\xd0\xcf\x11\xe0",
    "rtf": rb"\{\\rtf",
    "png": rb"\x89PNG",
    "jpg": rb"\xff\xd8\xff",
    "tiff": rb"II[*+]\x00|MM\x00[*+]",
    "webp": rb"RIFF....WEBP",
    "bmp": rb"BM....\x00{4}",
}
# The media types that an archive may declare in its `mimetype` entry.
_TYPES_BY_DECLARED_MEDIA_TYPE = {
    "application/vnd.oasis.opendocument.text": "odt",
    "application/vnd.oasis.opendocument.presentation": "odp",
    "application/vnd.oasis.opendocument.spreadsheet": "ods",
    "application/epub+zip": "epub",
}


def read_file_head(path: Path) -> bytes:
    """Return the first bytes of the file. Raise `ParseError` if it is empty or too large."""
    size = path.stat().st_size
    limits.FILE_MEGABYTES.check_value(size / limits.MB)
    if not size:
        raise ParseError("EMPTY_FILE", "The file is empty.")
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def detect_content_type(path: Path, head: bytes) -> str:
    """Return a key of `_SIGNATURES`, the type of a ZIP-based document, "text" or "binary".

    Raise `ParseError` if an archive is damaged or exceeds a limit.
    """
    for content_type, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return _detect_archive_type(path) if content_type == "zip" else content_type
    return "text" if is_text_content(head) else "binary"


def _detect_archive_type(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            limits.ARCHIVE_ENTRIES.check_value(len(entries))
            # zipfile never yields more than an entry's declared size, so the sum is an upper bound.
            limits.UNPACKED_MEGABYTES.check_value(sum(entry.file_size for entry in entries) / limits.MB)
            if "mimetype" in archive.namelist():
                with archive.open("mimetype") as stream:
                    media_type = stream.read(100).decode("latin-1").strip()
                if media_type in _TYPES_BY_DECLARED_MEDIA_TYPE:
                    return _TYPES_BY_DECLARED_MEDIA_TYPE[media_type]
    except (zipfile.BadZipFile, RuntimeError, ValueError, OSError) as error:
        raise create_damaged_file_error("its ZIP archive is truncated or corrupt") from error
    directories = {entry.filename.partition("/")[0] for entry in entries}
    return next(
        (name for directory, name in OOXML_TYPES_BY_DIRECTORY.items() if directory in directories), "zip"
    )
