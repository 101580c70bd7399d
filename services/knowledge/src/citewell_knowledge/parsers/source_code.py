"""Parses source code into fenced blocks, which end between top-level definitions where possible."""

from pathlib import Path

from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.decoding import decode_file
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.options import ParseOptions

# A block with this many lines ends at the next blank line, even inside a definition.
_LONG_BLOCK_LINES = 30


def parse_source_code(path: Path, options: ParseOptions) -> Document:
    text, encoding = decode_file(path, options.encoding)
    builder = DocumentBuilder()
    lines = [line.rstrip() for line in text.split("\n")]
    start = end = 0
    for index, line in enumerate(lines):
        if not line:
            continue
        follows_blank_line = index > end
        if follows_blank_line and (start == end or not line[0].isspace() or end - start >= _LONG_BLOCK_LINES):
            builder.add_code("\n".join(lines[start:end]), {"lines": (start + 1, end)})
            start = index
        end = index + 1
    builder.add_code("\n".join(lines[start:end]), {"lines": (start + 1, end)})
    return builder.build_document("code", Metadata(encoding=encoding))
