"""Parses DOC, RTF and PPT by converting them to DOCX or PPTX with LibreOffice."""

import tempfile
from pathlib import Path

from citewell_knowledge.parsers.base import Parser
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.libreoffice import convert_to_ooxml
from citewell_knowledge.parsers.office.ooxml import parse_docx, parse_pptx
from citewell_knowledge.parsers.options import ParseOptions


def parse_doc(path: Path, options: ParseOptions) -> Document:
    return _convert_and_parse(path, "MS Word 97", "docx", parse_docx, options)


def parse_rtf(path: Path, options: ParseOptions) -> Document:
    return _convert_and_parse(path, "Rich Text Format", "docx", parse_docx, options)


def parse_ppt(path: Path, options: ParseOptions) -> Document:
    return _convert_and_parse(path, "MS PowerPoint 97", "pptx", parse_pptx, options)


def _convert_and_parse(
    path: Path, input_filter: str, output_type: str, parser: Parser, options: ParseOptions
) -> Document:
    with tempfile.TemporaryDirectory() as directory:
        output_path = convert_to_ooxml(path, input_filter, output_type, Path(directory))
        return parser(output_path, options).model_copy(update={"provider": "libreoffice+docling"})
