"""Parses TOML into records. tomllib reports no line numbers, so each statement is decoded separately."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.decoding import decode_file
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.structured.tree import Node, add_records, create_comment

# Strings, comments, brackets and line ends.
_TOKEN_PATTERN = re.compile(
    r'"""(?:[^\\]|\\.)*?"{3,5}|'
    r"'''.*?'{3,5}|"
    r""""(?:[^"\\]|\\.)*+"|'[^']*+'|#[^\n]*+|[\[\]{}\n]""",
    re.DOTALL,
)


def parse_toml(path: Path, options: ParseOptions) -> Document:
    text, encoding = decode_file(path, options.encoding)
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # The rest of the message can quote a key.
        position = re.search(r"at line \d+, column \d+|$", str(error).rpartition("(")[2])
        location = position[0] if position and position[0] else "at its end"
        raise ParseError("INVALID_TOML", f"The TOML is not valid {location}.") from None
    root = table = Node("", 1, 1)
    for statement, comments, first_line, last_line in _iter_statements(text):
        values = tomllib.loads(statement, parse_float=str)
        if statement.startswith("["):
            is_array_element = statement.startswith("[[")
            table = Node(_get_table_path(values), first_line, last_line, is_array_element=is_array_element)
            root.children.append(table)
        else:
            table.children += _convert_value("", values, first_line, last_line).children
        table.children += comments
        if statement or comments:
            table.last_line = last_line
    builder = DocumentBuilder()
    add_records(builder, root)
    return builder.build_document("toml", Metadata(encoding=encoding))


def _iter_statements(text: str) -> Iterator[tuple[str, list[Node], int, int]]:
    """Yield the source, the comments, and the first and last line of each statement in the valid TOML `text`."""
    start = depth = 0
    first_line = line_number = 1
    comments = []
    for match in _TOKEN_PATTERN.finditer(text + "\n"):
        token = match[0]
        depth += (token in "[{") - (token in "]}")
        if token.startswith("#"):
            comments.append(create_comment(token, line_number))
        elif token == "\n" and not depth:
            yield text[start : match.start()].strip(), comments, first_line, line_number
            start, first_line, comments = match.end(), line_number + 1, []
        line_number += token.count("\n")


def _get_table_path(values: object) -> str:
    keys = []
    while isinstance(values, dict) and values:
        [(key, values)] = values.items()
        keys.append(key)
    return ".".join(keys)


def _convert_value(key: str, value: object, first_line: int, last_line: int) -> Node:
    node = Node(key, first_line, last_line)
    if isinstance(value, dict):
        node.children = [_convert_value(name, child, first_line, last_line) for name, child in value.items()]
    elif isinstance(value, list):
        node.children = [_convert_value("", child, first_line, last_line) for child in value]
        for child in node.children:
            child.is_array_element = True
    else:
        node.value = json.dumps(value) if isinstance(value, bool) else str(value)
    return node
