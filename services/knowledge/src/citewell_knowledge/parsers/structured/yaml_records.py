"""Parses YAML into records. Values stay as they are written, so that `00731` and `NO` are not converted."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.decoding import decode_file
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.structured.tree import Node, add_records, create_comment

_COMMENT_PATTERN = re.compile(r"(?<!\S)#.*")
_MERGE_KEY = "<<"


def parse_yaml(path: Path, options: ParseOptions) -> Document:
    text, encoding = decode_file(path, options.encoding)
    try:
        root = _TreeBuilder(text).build_tree()
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        position = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise ParseError(
            "INVALID_YAML", f"The YAML is not valid{position}. Correct it, or rename a template to .txt."
        ) from None
    builder = DocumentBuilder()
    add_records(builder, root)
    return builder.build_document("yaml", Metadata(encoding=encoding))


class _TreeBuilder:
    """Builds the tree from parser events. PyYAML's own composer drops comments and has no depth limit."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._events: Iterator[Any] = yaml.parse(text, yaml.CSafeLoader)
        # Each anchor's node, and the number of nodes in it after expanding aliases.
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._node_count = 0
        # The end of the last scalar. A comment can start only after it.
        self._scanned_offset = self._scanned_line = 0

    def build_tree(self) -> Node:
        root = Node("", 1, 1)
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                root.children += [*self._take_comments(event), self._read_node(event, 0)]
            elif isinstance(event, yaml.StreamEndEvent):
                root.children += self._take_comments(event)
        return root

    def _read_node(self, event: Any, depth: int) -> Node:
        limits.NESTING_LIMIT.check_value(depth)
        initial_count = self._node_count
        node = Node("", event.start_mark.line + 1, event.end_mark.line + bool(event.end_mark.column))
        self._node_count += 1
        if isinstance(event, yaml.AliasEvent):
            target, node_count = self._anchors.get(str(event.anchor), (node, 0))
            node.value, node.children = target.value, target.children
            self._node_count += node_count
        elif isinstance(event, yaml.ScalarEvent):
            node.value = event.value
            self._scanned_offset, self._scanned_line = event.end_mark.index, event.end_mark.line
        else:
            self._read_children(node, isinstance(event, yaml.MappingStartEvent), depth)
        limits.CELL_LIMIT.check_value(self._node_count)
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self._anchors[event.anchor] = node, self._node_count - initial_count
        return node

    def _read_children(self, node: Node, is_mapping: bool, depth: int) -> None:
        merged_children: list[Node] = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            node.children += self._take_comments(event)
            child = self._read_node(event, depth + 1)
            if is_mapping:
                key, value_event = child, next(self._events)
                node.children += self._take_comments(value_event)
                child = self._read_node(value_event, depth + 1)
                child.key, child.first_line = key.value, key.first_line
            child.is_array_element = not is_mapping
            node.last_line = child.last_line
            if child.key == _MERGE_KEY:
                for source in child.children:
                    merged_children += source.children if source.is_array_element else [source]
            else:
                node.children.append(child)
        own_keys = {child.key for child in node.children}
        node.children += [child for child in merged_children if child.key and child.key not in own_keys]

    def _take_comments(self, event: Any) -> list[Node]:
        """Return the comments between the last scalar and `event`."""
        lines = self._text[self._scanned_offset : event.start_mark.index].split("\n")
        comments = [
            create_comment(match[0], line_number)
            for line_number, line in enumerate(lines, self._scanned_line + 1)
            if "#" in line and (match := _COMMENT_PATTERN.search(line))
        ]
        self._scanned_offset, self._scanned_line = event.start_mark.index, event.start_mark.line
        return comments
