"""Runs a Docling backend directly. `DocumentConverter` would import every pipeline and detect the format again."""

import io
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from docling.datamodel.base_models import InputFormat
from docling.datamodel.document import InputDocument

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.errors import create_damaged_file_error
from citewell_knowledge.parsers.office.docling_tree import DoclingTreeWalker
from citewell_knowledge.parsers.office.placeholders import Placeholders
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.properties import build_metadata

# Custom properties that office suites and their add-ins write for themselves.
_INTERNAL_PROPERTY_PATTERN = re.compile(
    r"_|MSIP_|KSO|ICV$|ContentTypeId|MediaService|Grammarly|AppVersion|DocSecurity|HyperlinksChanged|LinksUpToDate"
    r"|ScaleCrop|ShareDoc|ZOTERO|Mendeley"
)


def open_backend(
    source: Path | bytes, input_format: InputFormat, backend_type: type[Any], options: Any = None
) -> Any:
    content = source.read_bytes() if isinstance(source, Path) else source
    input_document = InputDocument(
        io.BytesIO(content), input_format, backend_type, options, filename=f"file.{input_format.value}"
    )
    if not input_document.valid:
        raise create_damaged_file_error(f"it is not a valid {input_format.value.upper()} file")
    limits.PAGE_LIMIT.check_value(input_document.page_count)
    return input_document._backend


def convert_document(
    backend: Any,
    rewrite_markup: Callable[[Placeholders], None],
    properties: Mapping[str, object],
    options: ParseOptions,
    *,
    is_presentation: bool = False,
) -> Document:
    """Run `backend`. Locators have slide numbers if `is_presentation` is true, and paragraph numbers otherwise."""
    builder = DocumentBuilder(number_paragraphs=not is_presentation)
    placeholders = Placeholders(builder, options)
    rewrite_markup(placeholders)
    DoclingTreeWalker(
        builder, backend.convert(), "slides" if is_presentation else None, placeholders
    ).add_blocks()
    visible_properties = {
        name: value for name, value in properties.items() if not _INTERNAL_PROPERTY_PATTERN.match(name)
    }
    return builder.build_document("docling", build_metadata(visible_properties))
