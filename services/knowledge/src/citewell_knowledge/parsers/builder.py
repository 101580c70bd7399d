"""Builds a `Document` block by block, tracking the heading path, paragraph numbers and size limits."""

import math
import re
from typing import Any

from citewell_common.text.links import strip_link_urls
from citewell_contracts.knowledge.passages import Locator
from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.characters import normalize_text, to_single_line
from citewell_knowledge.parsers.document import (
    PARSER_VERSION,
    TABLE_KINDS,
    Block,
    BlockKind,
    Document,
    Metadata,
    ParseWarning,
    PendingPicture,
    RowLayout,
)
from citewell_knowledge.parsers.errors import ParseError

# Keyword arguments for a block's `Locator`.
LocatorFields = dict[str, Any]
_MAX_HEADING_LENGTH = 200
_MAX_WARNINGS = 100
_MAX_DESCRIBED_PICTURES = 100
_PLACEHOLDER_PATTERN = re.compile(
    r"(?i)\(?(?:untitled(?: document)?|anonymous|unspecified|unknown|word document|python-docx|openpyxl"
    r"|powerpoint (?:presentation|演示文稿)|microsoft \w+ - .*)\)?"
)


class DocumentBuilder:
    def __init__(self, *, number_paragraphs: bool = False) -> None:
        # Creating `Block` objects is slow, so it is deferred. A file that exceeds a limit then fails sooner.
        self._pending_blocks: list[tuple[str, BlockKind, LocatorFields, str, RowLayout | None]] = []
        # The level and title of each open section, outermost first.
        self._heading_stack: list[tuple[float, str]] = []
        self._number_paragraphs = number_paragraphs
        self._paragraph_count = 0
        self._character_count = 0
        self._cell_count = 0
        self._warnings: list[ParseWarning] = []
        self._pictures: list[PendingPicture] = []

    def add_heading(self, text: str, level: float, locator: LocatorFields) -> None:
        """Open a section, after closing the open sections whose level is at least `level`."""
        text = to_single_line(text)
        title = strip_link_urls(text)
        if not text or len(title) > _MAX_HEADING_LENGTH:
            self.add_block(text, locator)
            return
        self.open_section(title, level)
        self.add_block(text, locator, "heading")

    def open_section(self, title: str, level: float) -> None:
        """Add `title` to the heading path of the following blocks, without adding a block for it."""
        self.close_sections(level)
        self._heading_stack.append((level, to_single_line(title)[:_MAX_HEADING_LENGTH]))

    def add_document(self, document: Document, title: str, level: float) -> None:
        """Add the blocks and warnings of an attached `document`, as a section with the heading `title`."""
        self.add_heading(title, level, {})
        items: list[Block | ParseWarning] = [*document.blocks, *document.warnings]
        for item in items:
            locator = item.locator.model_dump(exclude={"paragraphs"})
            self.close_sections(level + 1)
            self._heading_stack += [(level + 1, heading) for heading in locator.pop("headings", [])]
            if isinstance(item, Block):
                self.add_block(item.text, locator, item.kind, item.header, item.layout)
            else:
                self.add_warning(item.code, item.detail, locator)

    def add_code(self, code: str, locator: LocatorFields, language: str = "") -> None:
        """Append `code` as a fenced block, unless it is blank. The first word of `language` follows the fence."""
        if code := normalize_text(code).rstrip().lstrip("\n"):
            fence = "`" * max([3, *(len(backticks) + 1 for backticks in re.findall("```+", code))])
            language = re.split(r"[^\w+#-]", language.strip(), maxsplit=1)[0]
            self.add_block(f"{fence}{language}\n{code}\n{fence}", locator, "code")

    def close_sections(self, min_level: float = -math.inf) -> None:
        self._heading_stack = [entry for entry in self._heading_stack if entry[0] < min_level]

    def add_block(
        self,
        text: str,
        locator: LocatorFields,
        kind: BlockKind = "paragraph",
        header: str = "",
        layout: RowLayout | None = None,
    ) -> None:
        """Append a block with the normalized `text`, unless it is blank."""
        text = normalize_text(text).rstrip()
        text = text.lstrip("\n") if kind in ("code", "item") else text.lstrip()
        if not text:
            return
        self._character_count += len(text)
        limits.CHARACTER_LIMIT.check_value(self._character_count)
        limits.BLOCK_LIMIT.check_value(len(self._pending_blocks) + 1)
        # Table rows and blocks with an explicit paragraph number are not counted.
        self._paragraph_count += kind not in TABLE_KINDS and "paragraphs" not in locator
        self._pending_blocks.append((text, kind, self.complete_locator(locator), header, layout))

    def complete_locator(self, locator: LocatorFields) -> LocatorFields:
        """Return `locator` with the open headings and, if paragraphs are numbered, the last one's number."""
        if self._number_paragraphs:
            locator = {"paragraphs": (self._paragraph_count or 1,) * 2, **locator}
        if self._heading_stack:
            locator = {**locator, "headings": [title for _, title in self._heading_stack]}
        return locator

    def add_warning(self, code: str, detail: str, locator: LocatorFields) -> None:
        """Record that content at `locator` was not extracted. `detail` must not contain document text."""
        warning = ParseWarning(code=code, detail=detail, locator=Locator(**self.complete_locator(locator)))
        if len(self._warnings) == _MAX_WARNINGS:
            detail = f"Only the first {_MAX_WARNINGS} warnings are listed."
            self._warnings.append(ParseWarning(code="TOO_MANY_WARNINGS", detail=detail))
        elif len(self._warnings) < _MAX_WARNINGS and warning not in self._warnings:
            self._warnings.append(warning)

    def request_description(self, jpeg_base64: str, locator: LocatorFields) -> None:
        """Reserve the current position for a vision model's description of a picture."""
        if len(self._pictures) == _MAX_DESCRIBED_PICTURES:
            detail = f"Only {_MAX_DESCRIBED_PICTURES} pictures of a file are described. Split the file."
            self.add_warning("PICTURE_NOT_DESCRIBED", detail, locator)
            return
        picture_locator = Locator(**self.complete_locator(locator))
        self._pictures.append(
            PendingPicture(
                block_index=len(self._pending_blocks), locator=picture_locator, jpeg_base64=jpeg_base64
            )
        )

    def count_cells(self, count: int) -> None:
        """Add `count` to the document's number of table cells, and check the limit."""
        self._cell_count += count
        limits.CELL_LIMIT.check_value(self._cell_count)

    def build_document(
        self, provider: str, metadata: Metadata | None = None, ocr_pages: list[int] | None = None
    ) -> Document:
        if not self._pending_blocks:
            for warning in self._warnings:
                if warning.code == "OCR_DISABLED":
                    raise ParseError(warning.code, warning.detail)
            raise ParseError("NO_TEXT", "The file contains no text to index.")
        blocks = [
            Block(text=text, kind=kind, locator=Locator(**locator), header=header, layout=layout)
            for text, kind, locator, header, layout in self._pending_blocks
        ]
        return Document(
            blocks=blocks,
            provider=provider,
            metadata=metadata or Metadata(),
            ocr_pages=ocr_pages or [],
            warnings=self._warnings,
            parser_version=PARSER_VERSION,
            pictures=self._pictures,
        )


def format_list_marker(depth: int, number: int | None) -> str:
    """Return the indentation and marker of a list item. `number` is None in a bullet list."""
    return "  " * depth + ("- " if number is None else f"{number}. ")


def normalize_property(value: object) -> str | None:
    """Return a title, author or URL from a file's properties, or None if it is empty or a placeholder."""
    text = to_single_line(value)[:500] if isinstance(value, str) else ""
    return None if not text or _PLACEHOLDER_PATTERN.fullmatch(text) else text
