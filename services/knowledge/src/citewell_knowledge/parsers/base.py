"""The interface that every parser implements, and the hook through which slow parsers report progress."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.options import ParseOptions


class Parser(Protocol):
    """A function that parses one file format. Register it in `registry.py`."""

    def __call__(self, path: Path, options: ParseOptions) -> Document:
        """Parse the file at `path`, whose size and signature are already validated.

        `path` may have no extension. Raise `ParseError` for a known cause, and `OcrRequired` instead of running
        OCR if `options.defer_ocr` is set. The caller translates any other exception to a `ParseError`.
        """


AttachmentParser = Callable[[Path, str], Document]
"""Parses the file at a path, in the format that the given file name indicates."""


class ContainerParser(NamedTuple):
    """The parser of a format that has attachments. It is a `Parser` with one more argument."""

    parse_file: Callable[[Path, ParseOptions, AttachmentParser], Document]


progress_listeners: list[Callable[[], None]] = []


def report_progress() -> None:
    """Notify the listeners that OCR of another page is starting. The sandbox then extends its deadline."""
    for listener in progress_listeners:
        listener()
