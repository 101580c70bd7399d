"""Parses Internet mail: single messages (EML) and mailboxes (mbox)."""

import mimetypes
import re
from collections.abc import Iterator
from email.message import EmailMessage
from itertools import chain
from pathlib import Path
from typing import Any

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.base import AttachmentParser
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.mail.message import Attachment, Body, Message, MessageWriter, convert_message
from citewell_knowledge.parsers.mime import decode_part, decode_text, get_part_content, load_message
from citewell_knowledge.parsers.options import ParseOptions

_SIGNATURE_TYPE_PATTERN = re.compile(r"application/(?:x-)?(?:pkcs7|pgp)-signature")
# The time distinguishes a separator from an unescaped body line that starts with "From ".
_MBOX_SEPARATOR_PATTERN = re.compile(r"(?:\xef\xbb\xbf)?From \S* .*\d:\d\d.*\d{4}")
_ESCAPED_FROM_PATTERN = re.compile(">+From ")


def parse_eml(path: Path, options: ParseOptions, parse_attachment: AttachmentParser) -> Document:
    message = _read_message(load_message(path.read_bytes()), options, 0)
    return convert_message(message, "email", options, parse_attachment)


def parse_mbox(path: Path, options: ParseOptions, parse_attachment: AttachmentParser) -> Document:
    builder = DocumentBuilder(number_paragraphs=True)
    writer = MessageWriter(builder, options, parse_attachment)
    for line_number, content in _iter_mailbox_entries(path):
        try:
            message = _read_message(load_message(content), options, 0)
        except ParseError as error:
            builder.close_sections()
            detail = f"A message was not read. {error.detail}"
            builder.add_warning(error.code, detail, {"lines": (line_number, line_number)})
        else:
            writer.add_message(message, 1, shows_headers=True)
    return builder.build_document("email")


def _iter_mailbox_entries(path: Path) -> Iterator[tuple[int, bytes]]:
    """Yield each message's first line number and content."""
    lines: list[str] = []
    first_line_number = 1
    # Latin-1 maps each byte to one character, so that text mode can split at any kind of line ending.
    with path.open(encoding="latin-1", newline="") as file:
        for line_number, line in enumerate(chain(file, [""]), 1):
            if line and not _MBOX_SEPARATOR_PATTERN.match(line):
                lines.append(line[1:] if _ESCAPED_FROM_PATTERN.match(line) else line)
                continue
            if content := "".join(lines).encode("latin-1").strip():
                yield first_line_number, content
            lines, first_line_number = [], line_number


def _read_message(source: EmailMessage, options: ParseOptions, depth: int) -> Message:
    limits.NESTING_LIMIT.check_value(depth)
    subject, sender, recipients, copy_recipients = (
        _read_header(source, name) for name in ("subject", "from", "to", "cc")
    )
    date = getattr(source["date"], "datetime", None)
    message = Message(subject, sender, recipients, copy_recipients, date)
    _add_part(message, source, options, depth)
    return message


def _read_header(source: EmailMessage, header_name: str) -> str:
    raw_value = next((value for name, value in source.raw_items() if name.lower() == header_name), "")
    # Older programs write headers in the body's charset, without encoding them.
    if not raw_value.isascii():
        charset = next(filter(None, source.get_charsets()), None)
        raw_value = decode_text(raw_value.encode("utf-8", "surrogateescape"), charset)
    # As unstructured text, a malformed address is kept as it is written.
    return str(source.policy.header_fetch_parse("subject", raw_value)).strip()


def _add_part(message: Message, part: Any, options: ParseOptions, depth: int) -> None:
    content_type = part.get_content_type()
    if content_type == "multipart/alternative" and part.is_multipart():
        # HTML keeps links, tables and struck-out text. A calendar invitation repeats the text.
        alternatives = sorted(part.iter_parts(), key=_rank_alternative)
        for alternative in alternatives[-1:]:
            _add_part(message, alternative, options, depth)
    elif content_type in ("message/rfc822", "message/global") and part.is_multipart():
        message.attachments.append(_read_message(part.get_payload(0), options, depth + 1))
    elif part.is_multipart():
        for child in part.get_payload():
            _add_part(message, child, options, depth)
    elif content_type in ("text/plain", "text/html") and not part.get_filename() and not part.is_attachment():
        text = decode_part(part, options.encoding)
        if str(part.get_param("format")).lower() == "flowed":
            separator = "" if str(part.get_param("delsp")).lower() == "yes" else " "
            text = re.sub(r"(?<!\n--) \n(?![>\n])", separator, text)
        message.bodies.append(Body(text, content_type == "text/html"))
    elif not _SIGNATURE_TYPE_PATTERN.fullmatch(content_type):
        name = part.get_filename() or f"attachment{mimetypes.guess_extension(content_type) or '.bin'}"
        content_id = str(part.get("content-id", "")).strip("<> ")
        message.attachments.append(Attachment(name, get_part_content(part), content_id))


def _rank_alternative(part: EmailMessage) -> tuple[bool, bool, bool]:
    has_content = part.is_multipart() or bool(get_part_content(part).strip())
    content_type = part.get_content_type()
    return has_content, part.is_multipart() or content_type == "text/html", content_type == "text/plain"
