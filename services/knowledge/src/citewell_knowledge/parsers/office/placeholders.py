"""Carries pictures, diagrams and code blocks through Docling, which would omit or flatten them.

Before the conversion, each one is replaced with a placeholder text. Its content is added where that text appears.
"""

import re
from collections.abc import Callable
from functools import partial

from citewell_knowledge.parsers.builder import DocumentBuilder, LocatorFields, format_list_marker
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.pictures import PictureReader, Size

# U+FDD0 and U+FDD1 are noncharacters, which Unicode reserves for internal use.
_PLACEHOLDER_PATTERN = re.compile("\ufdd0\\d+\ufdd1")


class Placeholders:
    """Each `create_` method returns the text that stands for its content."""

    def __init__(self, builder: DocumentBuilder, options: ParseOptions) -> None:
        self._builder = builder
        self._picture_reader = PictureReader(builder, options)
        self._writers: dict[str, Callable[[LocatorFields], None]] = {}
        self._pending_placeholders: list[str] = []

    def create_picture(self, content: bytes, size_points: Size | None) -> str:
        return self._register_writer(
            partial(self._picture_reader.add_picture, content, size_points=size_points)
        )

    def create_linked_picture(self) -> str:
        detail = "A picture is linked or missing, so its text was not read. Embed it in the file."
        return self._register_writer(partial(self._builder.add_warning, "PICTURE_UNREADABLE", detail))

    def create_code(self, code: str) -> str:
        return self._register_writer(partial(self._builder.add_code, code))

    def create_list(self, items: list[tuple[int, str]]) -> str:
        """`items` are the depth and text of each list item."""

        def add_items(locator: LocatorFields) -> None:
            for depth, text in items:
                self._builder.add_block(format_list_marker(depth, None) + text, locator, "item")

        return self._register_writer(add_items)

    def extract_from_text(self, text: str) -> str:
        """Return `text` without placeholders, and queue them for `add_pending_content`."""
        self._pending_placeholders += _PLACEHOLDER_PATTERN.findall(text)
        return _PLACEHOLDER_PATTERN.sub("", text)

    def add_pending_content(self, locator: LocatorFields) -> None:
        for placeholder in dict.fromkeys(self._pending_placeholders):
            if writer := self._writers.get(placeholder):
                writer(locator)
        self._pending_placeholders = []

    def _register_writer(self, writer: Callable[[LocatorFields], None]) -> str:
        placeholder = f"\ufdd0{len(self._writers)}\ufdd1"
        self._writers[placeholder] = writer
        return placeholder
