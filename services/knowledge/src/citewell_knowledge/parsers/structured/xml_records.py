"""Parses XML into records. External entities and DTDs are never loaded."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from lxml import etree

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.characters import normalize_text, to_single_line
from citewell_knowledge.parsers.decoding import decode_bytes
from citewell_knowledge.parsers.document import Document, Metadata
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.options import ParseOptions
from citewell_knowledge.parsers.sheets.spreadsheetml import WORKBOOK_TAG, convert_workbook
from citewell_knowledge.parsers.structured.tree import Node, add_records
from citewell_knowledge.parsers.xml_prose import extract_prose, get_local_name

# A declaration of UTF-8 or UTF-16 often outlives a conversion, and both are detected reliably.
_LEGACY_ENCODING_PATTERN = re.compile(rb"""<\?xml[^>]{0,100}encoding=["'](?!(?i:utf))([\w.-]+)""")
_SCHEMA_INSTANCE_NAMESPACE = "{http://www.w3.org/2001/XMLSchema-instance}"


def parse_xml(path: Path, options: ParseOptions) -> Document:
    content = path.read_bytes()
    declaration = _LEGACY_ENCODING_PATTERN.match(content)
    text, encoding = decode_bytes(
        content, options.encoding or (declaration[1].decode() if declaration else None)
    )
    builder = DocumentBuilder()
    if text.strip():
        element = _load_root(text)
        if element.tag == WORKBOOK_TAG:
            return convert_workbook(element, Metadata(encoding=encoding))
        root = _convert_element(element, 0)
        # The root element's name would be repeated in every field.
        root.key = "" if root.children else root.key
        add_records(builder, root)
    return builder.build_document("xml", Metadata(encoding=encoding))


def _load_root(text: str) -> Any:
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities="internal", remove_comments=True, remove_pis=True
    )
    # The declaration is removed because the text is already decoded. Line numbers do not change.
    markup = re.sub(r"\A(\s*)<\?xml [^>\n]*>", r"\1", normalize_text(text))
    try:
        return etree.fromstring(markup.encode(), parser)
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_RESOURCE_LIMIT and "depth" in error.msg:
            raise limits.NESTING_LIMIT.create_error() from None
        line, column = error.position
        cause = parser.error_log[0].type_name if parser.error_log else "syntax error"
        raise ParseError(
            "INVALID_XML", f"The XML is not valid at line {line}, column {column} ({cause})."
        ) from None


def _convert_element(element: Any, depth: int) -> Node:
    limits.NESTING_LIMIT.check_value(depth)
    line = element.sourceline
    node = Node(get_local_name(element.tag), line, line)
    node.children = [
        Node(get_local_name(name), line, line, value)
        for name, value in element.items()
        if not name.startswith(_SCHEMA_INSTANCE_NAMESPACE)
    ]
    # An element with its own text is prose, and its child elements are inline markup.
    is_correction = {get_local_name(child.tag) for child in element} == {"del", "ins"}
    if is_correction or (element.text or "").strip() or any((child.tail or "").strip() for child in element):
        text = extract_prose(element)
        node.value, node.last_line = to_single_line(text), line + text.rstrip().count("\n")
        node.is_array_element = True
        return node
    tag_counts = Counter(child.tag for child in element)
    for child in element:
        child_node = _convert_element(child, depth + 1)
        child_node.is_array_element |= tag_counts[child.tag] > 1 or not len(child)
        node.children.append(child_node)
        node.last_line = child_node.last_line
    return node
