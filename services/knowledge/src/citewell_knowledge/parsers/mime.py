"""Loads MIME messages, which both mail and MHTML use."""

import codecs
import email
import email.policy
from contextlib import suppress
from email.message import EmailMessage

from citewell_knowledge.parsers.decoding import decode_bytes
from citewell_knowledge.parsers.errors import ParseError, create_damaged_file_error

# Mail programs declare the key, but write its superset.
_SUPERSET_ENCODINGS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso-8859-1": "cp1252",
    "ks_c_5601-1987": "cp949",
}


def load_message(content: bytes) -> EmailMessage:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16").encode()
    content = content.removeprefix(codecs.BOM_UTF8).lstrip()
    message = email.message_from_bytes(content, policy=email.policy.default)
    if content and not any(name in message for name in ("From", "To", "Subject", "Date", "Content-Type")):
        raise create_damaged_file_error("it has no MIME headers")
    return message


def get_part_content(part: EmailMessage) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def decode_text(content: bytes, declared_encoding: str | None) -> str:
    """Decode `content`. Its encoding is detected if `declared_encoding` is missing or wrong, as it often is."""
    if declared_encoding:
        with suppress(ParseError):
            return decode_bytes(content, _SUPERSET_ENCODINGS.get(declared_encoding, declared_encoding))[0]
    return decode_bytes(content, None)[0]


def decode_part(part: EmailMessage, encoding: str | None) -> str:
    """Return the text of `part`. `encoding` overrides its declared charset."""
    if encoding:
        return decode_bytes(get_part_content(part), encoding)[0]
    return decode_text(get_part_content(part), part.get_content_charset())
