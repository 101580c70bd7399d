"""Parses Outlook messages (MSG), which store MAPI properties in an OLE compound file. See [MS-OXMSG]."""

import struct
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import compressed_rtf
import olefile

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.base import AttachmentParser
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.errors import create_damaged_file_error
from citewell_knowledge.parsers.mail.encapsulated_html import extract_html
from citewell_knowledge.parsers.mail.message import Attachment, Body, Message, convert_message
from citewell_knowledge.parsers.mime import decode_text
from citewell_knowledge.parsers.options import ParseOptions

_PROPERTIES_STREAM = "__properties_version1.0"
_ATTACHMENT_PREFIX = "__attach_version1.0_"
_EMBEDDED_MESSAGE_STORAGE = "__substg1.0_3701000d"
# Property ids, from [MS-OXPROPS].
_SUBJECT, _SENDER_NAME, _SENDER_SMTP_ADDRESS, _SENDER_ADDRESS = 0x0037, 0x0C1A, 0x5D01, 0x0C1F
_DISPLAY_TO, _DISPLAY_CC, _SUBMIT_TIME, _DELIVERY_TIME = 0x0E04, 0x0E03, 0x0039, 0x0E06
_BODY, _HTML_BODY, _RTF_BODY, _INTERNET_CODE_PAGE, _MESSAGE_CODE_PAGE = 0x1000, 0x1013, 0x1009, 0x3FDE, 0x3FFD
_ATTACHMENT_DATA, _LONG_FILE_NAME, _FILE_NAME, _CONTENT_ID = 0x3701, 0x3707, 0x3704, 0x3712
_ENCODINGS_BY_CODE_PAGE = {
    65001: "utf-8",
    20127: "ascii",
    28591: "cp1252",
    50220: "iso2022_jp",
    54936: "gb18030",
}
_FILETIME_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)


def parse_msg(path: Path, options: ParseOptions, parse_attachment: AttachmentParser) -> Document:
    with olefile.OleFileIO(str(path)) as file:
        storage = _Storage(file, file.root)
        if _PROPERTIES_STREAM not in storage.entries:
            raise create_damaged_file_error("it is not an Outlook message")
        message = _read_message(storage, 0)
    return convert_message(message, "olefile", options, parse_attachment)


class _Storage:
    """The properties of one message or attachment."""

    def __init__(self, file: Any, directory_entry: Any, path: tuple[str, ...] = ()) -> None:
        self._file, self._path = file, path
        # olefile's keys are in lower case.
        self.entries: dict[str, Any] = directory_entry.kids_dict

    def open_storage(self, name: str) -> "_Storage":
        return _Storage(self._file, self.entries[name], (*self._path, name))

    def read_stream(self, name: str) -> bytes:
        return bytes(self._file.openstream([*self._path, name]).read()) if name in self.entries else b""

    def read_bytes(self, property_id: int) -> bytes:
        return self.read_stream(f"__substg1.0_{property_id:04x}0102")

    def read_text(self, property_id: int, encoding: str | None) -> str:
        if content := self.read_stream(f"__substg1.0_{property_id:04x}001f"):
            return content.decode("utf-16-le", "replace").rstrip("\0").replace("\r\n", "\n")
        return decode_text(self.read_stream(f"__substg1.0_{property_id:04x}001e").rstrip(b"\0"), encoding)


def _read_message(storage: _Storage, depth: int) -> Message:
    limits.NESTING_LIMIT.check_value(depth)
    # Fixed-size properties follow a header, which is shorter in an embedded message.
    table = storage.read_stream(_PROPERTIES_STREAM)[24 if depth else 32 :]
    numbers = dict(struct.iter_unpack("<2xH4xQ", table[: len(table) - len(table) % 16]))
    html_encoding = _get_encoding(numbers.get(_INTERNET_CODE_PAGE))
    encoding = _get_encoding(numbers.get(_MESSAGE_CODE_PAGE))
    address = storage.read_text(_SENDER_SMTP_ADDRESS, encoding) or storage.read_text(
        _SENDER_ADDRESS, encoding
    )
    sender = storage.read_text(_SENDER_NAME, encoding)
    if "@" in address and address != sender:
        sender = f"{sender} <{address}>" if sender else address
    filetime = numbers.get(_SUBMIT_TIME) or numbers.get(_DELIVERY_TIME)
    message = Message(
        storage.read_text(_SUBJECT, encoding),
        sender,
        storage.read_text(_DISPLAY_TO, encoding),
        storage.read_text(_DISPLAY_CC, encoding),
        _FILETIME_EPOCH + timedelta(seconds=filetime // 10**7) if filetime else None,
    )
    html = decode_text(storage.read_bytes(_HTML_BODY), html_encoding) or storage.read_text(
        _HTML_BODY, encoding
    )
    rtf = b""
    if not html and (content := storage.read_bytes(_RTF_BODY)):
        try:
            rtf = compressed_rtf.decompress(content)
            html = extract_html(rtf)
        except Exception:  # compressed_rtf raises this class for corrupt data.
            # The unsupported extension makes the body appear as a warning.
            message.attachments.append(Attachment("body.compressed-rtf", content))
    if text := html or storage.read_text(_BODY, encoding):
        message.bodies.append(Body(text, bool(html)))
    elif rtf:
        message.attachments.append(Attachment("body.rtf", rtf))
    for name in sorted(storage.entries):
        if name.startswith(_ATTACHMENT_PREFIX):
            message.attachments.append(_read_attachment(storage.open_storage(name), encoding, depth))
    return message


def _read_attachment(storage: _Storage, encoding: str | None, depth: int) -> Attachment | Message:
    if _EMBEDDED_MESSAGE_STORAGE in storage.entries:
        embedded_storage = storage.open_storage(_EMBEDDED_MESSAGE_STORAGE)
        if _PROPERTIES_STREAM in embedded_storage.entries:
            return _read_message(embedded_storage, depth + 1)
    name = storage.read_text(_LONG_FILE_NAME, encoding) or storage.read_text(_FILE_NAME, encoding)
    return Attachment(
        name or "attachment.bin",
        storage.read_bytes(_ATTACHMENT_DATA),
        storage.read_text(_CONTENT_ID, encoding),
    )


def _get_encoding(property_value: int | None) -> str | None:
    # The upper half of a 32-bit value is undefined.
    code_page = (property_value or 0) & 0xFFFFFFFF
    return _ENCODINGS_BY_CODE_PAGE.get(code_page, f"cp{code_page}") if code_page else None
