"""Parses CSV and TSV. Cells are not reformatted, and row numbers match those in a spreadsheet program."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.decoding import decode_file
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.rows import Row
from citewell_knowledge.parsers.tables import add_table

_DELIMITER_DIRECTIVE_PATTERN = re.compile(r'"?sep=(.)"?[,;\t]*\n')
_CODE_FENCE_PATTERN = re.compile(r"\A```\w*$|^```\s*\Z", re.MULTILINE)
# Exports write ="007" to keep Excel from dropping leading zeros.
_TEXT_FORMULA_PATTERN = re.compile(r'^="([^"]*)"$')
_UNPAIRED_QUOTE_PATTERN = re.compile(r'(?:^|\t)"(?!(?:[^"]|"")*+"(?:\t|$))', re.MULTILINE)
# Appended as a last line. If it ends up inside a cell, that cell's quotation mark was never closed.
_END_SENTINEL = "\uffff"
csv.field_size_limit(limits.CHARACTER_LIMIT.maximum)


def parse_csv(path: Path, options: ParseOptions) -> Document:
    return _parse_delimited(path, options, "\t;,|")


def parse_tsv(path: Path, options: ParseOptions) -> Document:
    return _parse_delimited(path, options, "\t,;|")


def _parse_delimited(path: Path, options: ParseOptions, delimiters: str) -> Document:
    text, encoding = decode_file(path, options.encoding)
    if text.startswith("```"):
        text = _CODE_FENCE_PATTERN.sub("", text)
    if directive := _DELIMITER_DIRECTIVE_PATTERN.match(text):
        delimiter, text = directive[1], text[directive.end() :]
    else:
        sample = text.lstrip()[:50_000]
        delimiter = max(delimiters, key=lambda candidate: _score_delimiter(sample, candidate))
    builder = DocumentBuilder()
    add_table(builder, _iter_rows(text, delimiter), is_spreadsheet=True)
    return builder.build_document("csv", Metadata(encoding=encoding)).model_copy(
        update={"delimiter": delimiter}
    )


def _score_delimiter(sample: str, delimiter: str) -> int:
    """Count the rows with the most common column count. Unlike `csv.Sniffer`, this tolerates title rows."""
    rows = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _iter_rows(text: str, delimiter: str) -> Iterator[Row]:
    # Databases write TSV without quoting, so a quotation mark may be a literal character.
    is_unquoted = delimiter == "\t" and _UNPAIRED_QUOTE_PATTERN.search(text)
    lines = chain(io.StringIO(text), [_END_SENTINEL])
    quote_character = None if is_unquoted else '"'
    for row_number, cells in enumerate(
        csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quotechar=quote_character), 1
    ):
        if len(cells) > 0 and cells[-1] != _END_SENTINEL and cells[-1].endswith(_END_SENTINEL):
            raise ParseError(
                "INVALID_CSV", f"A quotation mark in row {row_number} is never closed. Close or remove it."
            )
        cells = [_TEXT_FORMULA_PATTERN.sub(r"\1", cell) if cell[:1] == "=" else cell for cell in cells]
        yield Row(cells, {"rows": (row_number, row_number)})
