"""A mail message, independent of its file format, and its conversion to blocks."""

import re
import tempfile
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from citewell_contracts.file_import.archives import ArchiveError, expand_archive, is_archive_name
from citewell_contracts.file_import.selection import SkipReason, find_skip_reason
from citewell_knowledge.parsers.base import AttachmentParser
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.document import CELL_SEPARATOR, Document, Metadata
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pictures import PictureReader
from citewell_knowledge.parsers.properties import build_metadata
from citewell_knowledge.parsers.web.html import extract_main_content, load_page
from citewell_knowledge.parsers.web.walker import HtmlWalker

_PICTURE_NAME_PATTERN = re.compile(r"(?i)\.(?:png|jpe?g|gif|bmp|webp)\Z")
_NO_SUBJECT = "(no subject)"


class Body(NamedTuple):
    text: str
    is_html: bool


class Attachment(NamedTuple):
    name: str
    content: bytes
    # The id by which an HTML body refers to an inline picture.
    content_id: str = ""


@dataclass
class Message:
    subject: str
    sender: str
    recipients: str
    copy_recipients: str
    date: datetime | None
    bodies: list[Body] = field(default_factory=list)
    attachments: list["Attachment | Message"] = field(default_factory=list)

    def build_metadata(self) -> Metadata:
        properties = {
            "subject": self.subject,
            "from": self.sender,
            "to": self.recipients,
            "cc": self.copy_recipients,
            "date": self.date,
        }
        return build_metadata({"title": self.subject, "author": self.sender, **properties})


def convert_message(
    message: Message, provider: str, options: ParseOptions, parse_attachment: AttachmentParser
) -> Document:
    builder = DocumentBuilder(number_paragraphs=True)
    MessageWriter(builder, options, parse_attachment).add_message(message, 1, shows_headers=False)
    return builder.build_document(provider, message.build_metadata())


class MessageWriter:
    def __init__(
        self, builder: DocumentBuilder, options: ParseOptions, parse_attachment: AttachmentParser
    ) -> None:
        self._builder = builder
        self._picture_reader = PictureReader(builder, options)
        self._parse_attachment = parse_attachment

    def add_message(self, message: Message, level: int, *, shows_headers: bool) -> None:
        """Add `message` as a section. Set `shows_headers` if the file's metadata does not describe it."""
        self._builder.add_heading(message.subject or _NO_SUBJECT * shows_headers, level, {})
        if shows_headers:
            date = message.date and message.date.isoformat(" ", "minutes")
            headers = {"From": message.sender, "To": message.recipients, "Date": date}
            text = CELL_SEPARATOR.join(f"{name}: {value}" for name, value in headers.items() if value)
            self._builder.add_block(text, {})
        for body in message.bodies:
            self._add_body(body, message, level)
        for attachment in message.attachments:
            self._builder.close_sections(level + 1)
            if isinstance(attachment, Message):
                self.add_message(attachment, level + 1, shows_headers=True)
            elif _PICTURE_NAME_PATTERN.search(attachment.name):
                self._picture_reader.add_picture(attachment.content, {})
            else:
                self._add_attachment(attachment, level + 1)

    def _add_body(self, body: Body, message: Message, level: int) -> None:
        if not body.is_html:
            for paragraph in re.split(r"\n\s*\n", body.text):
                self._builder.add_block(paragraph, {})
            return
        pictures = {
            f"cid:{attachment.content_id}": attachment.content
            for attachment in message.attachments
            if isinstance(attachment, Attachment)
        }

        def add_inline_picture(source: str) -> None:
            if source in pictures:
                self._picture_reader.add_picture(pictures[source], {})
            self._picture_reader.add_data_url(source)

        walker = HtmlWalker(self._builder, {}, image_handler=add_inline_picture, heading_offset=level)
        walker.add_blocks(extract_main_content(load_page(body.text)))

    def _add_attachment(self, attachment: Attachment, level: int) -> None:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "attachment")
            path.write_bytes(attachment.content)
            files: dict[str, Path] = {}
            skipped_files: dict[str, SkipReason] = {}
            if is_archive_name(attachment.name):
                try:
                    archive = expand_archive(path, attachment.name, Path(directory))
                    files, skipped_files = archive.files, archive.skipped_files
                except ArchiveError as error:
                    skipped_files[attachment.name] = error.reason
            elif reason := find_skip_reason(attachment.name, path):
                skipped_files[attachment.name] = reason
            else:
                files[attachment.name] = path
            for name, file_path in files.items():
                try:
                    document = self._parse_attachment(file_path, name)
                except ParseError as error:
                    skipped_files[name] = SkipReason(error.code, error.detail)
                else:
                    self._builder.add_document(document, name, level)
        for name, reason in skipped_files.items():
            self._builder.open_section(name, level)
            self._builder.add_warning(reason.code, f"An attachment was not read. {reason.detail}", {})
