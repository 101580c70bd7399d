"""Parses plain text into paragraphs that are separated by blank lines."""

import io
from itertools import groupby
from pathlib import Path

from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.decoding import decode_file
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.options import ParseOptions


def parse_plain_text(path: Path, options: ParseOptions) -> Document:
    text, encoding = decode_file(path, options.encoding)
    builder = DocumentBuilder(number_paragraphs=True)
    line_number = 1
    for is_blank, group in groupby(map(str.rstrip, io.StringIO(text)), key=lambda line: not line):
        lines = list(group)
        if not is_blank:
            builder.add_block("\n".join(lines), {"lines": (line_number, line_number + len(lines) - 1)})
        line_number += len(lines)
    return builder.build_document("text", Metadata(encoding=encoding))
