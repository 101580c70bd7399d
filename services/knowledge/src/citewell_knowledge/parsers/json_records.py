"""Parses JSON and JSON Lines into `path: value` records with line locators. Numbers are not reformatted."""

import io
import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.decoding import decode_file
from citewell_knowledge.parsers.document import CELL_SEPARATOR, Document, Metadata
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.options import ParseOptions

_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_SEPARATORS_PATTERN = re.compile(r"[\s,:]*")
# An array element becomes one record, unless it has more scalar values than this.
MAX_RECORD_FIELDS = 100


def parse_json(path: Path, options: ParseOptions) -> Document:
    text, encoding = decode_file(path, options.encoding)
    builder = DocumentBuilder()
    # Validate first, because `_iter_records` assumes valid JSON.
    decode_json(text, 0)
    newline_offsets = [match.start() for match in re.finditer("\n", text)]
    for record, start, end in _iter_records(text, _skip_separators(text, 0), "", 0, is_array_element=False):
        lines = (bisect_left(newline_offsets, start) + 1, bisect_left(newline_offsets, end - 1) + 1)
        builder.add_block(record, {"lines": lines}, "record")
    return builder.build_document("json", Metadata(encoding=encoding))


def parse_json_lines(path: Path, options: ParseOptions) -> Document:
    text, encoding = decode_file(path, options.encoding)
    builder = DocumentBuilder()
    for line_number, line in enumerate(io.StringIO(text), 1):
        if line.strip():
            fields = _flatten_value(decode_json(line.rstrip(), line_number - 1), "", 0)
            builder.add_block(CELL_SEPARATOR.join(fields), {"lines": (line_number, line_number)}, "record")
    return builder.build_document("json", Metadata(encoding=encoding))


def decode_json(text: str, line_offset: int) -> object:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        position = f"line {error.lineno + line_offset}, column {error.colno}"
        raise ParseError("INVALID_JSON", f"The JSON is not valid at {position}: {error.msg}.") from None


def _skip_separators(text: str, offset: int) -> int:
    match = _SEPARATORS_PATTERN.match(text, offset)
    return match.end() if match else offset


def _iter_records(
    text: str, offset: int, key_path: str, depth: int, *, is_array_element: bool
) -> Iterator[tuple[str, int, int]]:
    """Yield (record, start, end) for the JSON value at `offset`. The last `end` is the end of the value."""
    limits.NESTING_LIMIT.check_value(depth)
    first_character = text[offset]
    if is_array_element or first_character not in "[{":
        value, end = _DECODER.raw_decode(text, offset)
        if len(fields := list(_flatten_value(value, key_path, depth))) <= MAX_RECORD_FIELDS:
            yield CELL_SEPARATOR.join(fields), offset, end
            return
    end = offset + 1
    while text[offset := _skip_separators(text, end)] not in "]}":
        child_path = key_path
        if first_character == "{":
            key, end = _DECODER.raw_decode(text, offset)
            child_path, offset = join_key_path(key_path, key), _skip_separators(text, end)
        records = _iter_records(text, offset, child_path, depth + 1, is_array_element=first_character == "[")
        for record, start, end in records:
            yield record, start, end
    yield "", offset, offset + 1


def join_key_path(key_path: str, key: str) -> str:
    return f"{key_path}.{key}" if key_path else key


def _flatten_value(value: object, key_path: str, depth: int) -> Iterator[str]:
    """Yield `path: value` for each non-empty scalar in `value`."""
    limits.NESTING_LIMIT.check_value(depth)
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _flatten_value(child, join_key_path(key_path, key), depth + 1)
    elif isinstance(value, list):
        for child in value:
            yield from _flatten_value(child, key_path, depth + 1)
    elif value not in (None, ""):
        text = value if isinstance(value, str) else json.dumps(value)
        yield f"{key_path}: {text}" if key_path else text
