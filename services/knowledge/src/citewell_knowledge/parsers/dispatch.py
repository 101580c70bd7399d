"""Runs parsers in the current process. Services use `sandbox`, whose child processes call this module."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.base import ContainerParser
from citewell_knowledge.parsers.detection import detect_format
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.errors import OcrRequired, ParseError, create_damaged_file_error
from citewell_knowledge.parsers.libreoffice import find_libreoffice
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.registry import FORMATS


def parse_file(path: Path, file_name: str, options: ParseOptions, attachment_depth: int = 0) -> Document:
    """Parse `path` in the format that `file_name` indicates. Raise `ParseError` or `OcrRequired`."""
    limits.ATTACHMENT_DEPTH.check_value(attachment_depth)
    file_format = detect_format(file_name, path)
    try:
        parser = file_format.load_parser()
        if isinstance(parser, ContainerParser):
            # The `encoding` option describes the container, not its attachments.
            attachment_options = options.model_copy(update={"encoding": None})
            parse_attachment = partial(
                parse_file, options=attachment_options, attachment_depth=attachment_depth + 1
            )
            return parser.parse_file(path, options, parse_attachment)
        return parser(path, options)
    except (ParseError, OcrRequired):
        raise
    except Exception as error:
        raise to_parse_error(error) from error


def to_parse_error(error: Exception) -> ParseError:
    if isinstance(error, RecursionError):
        return limits.NESTING_LIMIT.create_error()
    if isinstance(error, MemoryError):
        return ParseError("MEMORY_LIMIT", "The parser ran out of memory. Split the file.")
    if isinstance(error, ImportError):
        return ParseError(
            "PARSER_UNAVAILABLE", f"The server cannot import {error.name}. Run `citewell doctor` on it."
        )
    # Omit the exception's message, which may contain document text or a path.
    return create_damaged_file_error(f"the parser raised {type(error).__name__}")


def probe_dependencies() -> dict[str, str | None]:
    """Load each parser, the OCR engine and LibreOffice. Map each name to its error, or to None if it loads."""
    from citewell_knowledge.parsers import ocr

    loaders: dict[str, Callable[[], object]] = {
        name: file_format.load_parser for name, file_format in FORMATS.items()
    }
    loaders |= {"ocr": ocr.load_engine, "libreoffice": find_libreoffice}
    return {name: _get_load_error(loader) for name, loader in loaders.items()}


def _get_load_error(loader: Callable[[], object]) -> str | None:
    try:
        loader()
    except ParseError as error:
        return error.detail
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None
