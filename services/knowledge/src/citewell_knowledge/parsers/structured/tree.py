"""A tree of keys and values with line numbers, and its conversion to records like those of a JSON file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.characters import to_single_line
from citewell_knowledge.parsers.document import CELL_SEPARATOR
from citewell_knowledge.parsers.json_records import MAX_RECORD_FIELDS, join_key_path


@dataclass(slots=True)
class Node:
    # Empty for an array element or a comment.
    key: str
    first_line: int
    last_line: int
    value: str = ""
    children: list["Node"] = field(default_factory=list)
    is_array_element: bool = False
    is_comment: bool = False


def create_comment(text: str, line_number: int) -> Node:
    return Node("", line_number, line_number, text.strip("# \t\n"), is_comment=True)


def add_records(builder: DocumentBuilder, node: Node, parent_path: str = "", depth: int = 0) -> None:
    """Add one record for each array element that is small enough, and for each other value."""
    limits.NESTING_LIMIT.check_value(depth)
    builder.count_cells(1)
    locator = {"lines": (node.first_line, max(node.first_line, node.last_line))}
    if node.is_array_element or not node.children:
        fields = list(islice(_iter_fields(builder, node, parent_path, depth), MAX_RECORD_FIELDS + 1))
        if len(fields) <= MAX_RECORD_FIELDS:
            builder.add_block(CELL_SEPARATOR.join(fields), locator, "record")
            return
    key_path = join_key_path(parent_path, node.key) if node.key else parent_path
    builder.add_block(_format_field(node, key_path), locator, "record")
    for child in node.children:
        add_records(builder, child, key_path, depth + 1)


def _iter_fields(builder: DocumentBuilder, node: Node, parent_path: str, depth: int) -> Iterator[str]:
    limits.NESTING_LIMIT.check_value(depth)
    builder.count_cells(1)
    key_path = join_key_path(parent_path, node.key) if node.key else parent_path
    if text := _format_field(node, key_path):
        yield text
    for child in node.children:
        yield from _iter_fields(builder, child, key_path, depth + 1)


def _format_field(node: Node, key_path: str) -> str:
    value = node.value.strip()
    if node.is_comment:
        return f"# {to_single_line(value)}" if any(map(str.isalnum, value)) else ""
    return f"{key_path}: {value}" if key_path and value else value
