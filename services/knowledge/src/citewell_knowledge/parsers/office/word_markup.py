"""Rewrites the XML of a Word file so that Docling keeps links, superscripts and objects, and omits struck text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement, parse_xml
from lxml import etree

from citewell_knowledge.parsers.inline import RunStyle, VerticalAlignment
from citewell_knowledge.parsers.layout.geometry import CHECKED_BOX, UNCHECKED_BOX
from citewell_knowledge.parsers.office import drawingml
from citewell_knowledge.parsers.office.placeholders import Placeholders
from citewell_knowledge.parsers.office.text_nodes import TextNode, rewrite_text_nodes

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_2010 = "{http://schemas.microsoft.com/office/word/2010/wordml}"
_FALSE_VALUES = ("0", "false", "off")
_EXTENT_PATH = ".//{http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing}extent"
_RUN_CONTAINER_TAGS = {
    _WORD + name
    for name in ("hyperlink", "fldSimple", "ins", "moveTo", "smartTag", "customXml", "sdt", "sdtContent")
}
_OMITTING_PROPERTIES = ("strike", "dstrike", "vanish")
_PROPERTY_NAMES = {_WORD + name: name for name in (*_OMITTING_PROPERTIES, "vertAlign", "rStyle")}
_ALIGNMENTS: dict[str, VerticalAlignment] = {"superscript": "superscript", "subscript": "subscript"}
_SEPARATOR_TAGS = {_WORD + name for name in ("tab", "ptab", "br", "cr", "sym", "noBreakHyphen")}
_HYPERLINK_FIELD_PATTERN = re.compile(r'\s*HYPERLINK\s+"?([^"\s\\][^"]*?)(?:"|\s|$)(?:.*?\\l\s+"([^"]*)")?')


def rewrite_word_document(document: Any, placeholders: Placeholders) -> None:
    rewriter = _RunRewriter(document.styles.element)
    _replace_check_boxes(document.element.body)
    _replace_objects(document.element.body, document.part, placeholders)
    rewriter.rewrite_paragraphs(document.element.body, document.part)
    for relationship in document.part.rels.values():
        if relationship.reltype in (RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES):
            # python-docx keeps these parts as bytes.
            part = relationship.target_part
            root = parse_xml(part.blob)
            rewriter.rewrite_paragraphs(root, part)
            part._blob = etree.tostring(root)


def _replace_check_boxes(body: Any) -> None:
    """Write each check box as a character. Docling would give a whole paragraph the state of its first one."""
    for box in list(body.iter(f"{_WORD_2010}checkbox")):
        state = box.find(f"{_WORD_2010}checked")
        control = box.getparent().getparent()
        box.getparent().remove(box)
        if (run := control.find(f".//{_WORD}r")) is not None:
            etree.strip_elements(run, f"{_WORD}t", f"{_WORD}sym")
            _append_check_box(run, state is not None and state.get(f"{_WORD_2010}val") not in _FALSE_VALUES)
    for box in list(body.iter(f"{_WORD}checkBox")):
        state = next((child for name in ("checked", "default") for child in box.iter(_WORD + name)), None)
        if (run := next(box.iterancestors(f"{_WORD}r"), None)) is not None:
            _append_check_box(run, state is not None and state.get(f"{_WORD}val") not in _FALSE_VALUES)


def _append_check_box(run: Any, is_checked: bool) -> None:
    text = OxmlElement("w:t")
    run.append(text)
    paragraph = next(run.iterancestors(f"{_WORD}p"), run)
    texts = list(paragraph.iter(f"{_WORD}t"))
    next_text = "".join(node.text or "" for node in texts[texts.index(text) :])
    text.text = (CHECKED_BOX if is_checked else UNCHECKED_BOX) + " " * next_text[:1].isalnum()


def _replace_objects(body: Any, part: Any, placeholders: Placeholders) -> None:
    replaced_drawings = {}
    for reference in list(body.iter(*drawingml.OBJECT_TAGS)):
        run = next(reference.iterancestors(f"{_WORD}r"), None)
        if run is None:
            continue
        drawing = next(ancestor for ancestor in reference.iterancestors() if ancestor.getparent() is run)
        size = drawingml.get_size_points(drawing.find(_EXTENT_PATH))
        text = OxmlElement("w:t")
        text.text = drawingml.create_object_placeholder(placeholders, reference, part, size)
        drawing.addprevious(text)
        if next(drawing.iter(f"{_WORD}txbxContent", f"{drawingml.DRAWING}t"), None) is None:
            replaced_drawings[drawing] = run
    for drawing, run in replaced_drawings.items():
        run.remove(drawing)


class _RunRewriter:
    def __init__(self, styles: Any) -> None:
        self._styles = {style.get(f"{_WORD}styleId"): style for style in styles.iter(f"{_WORD}style")}
        self._get_style_properties = cache(self._resolve_style_properties)

    def rewrite_paragraphs(self, root: Any, part: Any) -> None:
        for paragraph in root.iter(f"{_WORD}p"):
            for nodes in self._iter_adjacent_nodes(paragraph, part):
                rewrite_text_nodes(nodes)

    def _iter_adjacent_nodes(self, paragraph: Any, part: Any) -> Iterator[list[TextNode]]:
        """Yield each sequence of text nodes that no tab, line break or equation interrupts."""
        paragraph_properties = self._get_style_properties(_get_value(paragraph, f"{_WORD}pPr/{_WORD}pStyle"))
        nodes: list[TextNode] = []
        # The instruction of each open complex field.
        instructions: list[str] = []
        for run, url in _iter_runs(paragraph, part, ""):
            own_properties = _read_run_properties(run)
            style_properties = self._get_style_properties(own_properties.get("rStyle"))
            properties = paragraph_properties | style_properties | own_properties
            is_omitted = any(properties.get(name, "0") not in _FALSE_VALUES for name in _OMITTING_PROPERTIES)
            alignment = _ALIGNMENTS.get(properties.get("vertAlign", ""), "baseline")
            for child in run if run.tag == f"{_WORD}r" else [run]:
                if child.tag == f"{_WORD}t":
                    link = url or next(filter(None, map(_parse_hyperlink_field, instructions)), "")
                    nodes.append(TextNode(child, RunStyle(link, alignment, is_omitted)))
                elif child.tag == f"{_WORD}instrText" and instructions:
                    instructions[-1] += child.text or ""
                elif child.get(f"{_WORD}fldCharType") == "begin":
                    instructions.append("")
                elif child.get(f"{_WORD}fldCharType") == "end":
                    del instructions[-1:]
                elif child is run or child.tag in _SEPARATOR_TAGS:
                    yield nodes
                    nodes = []
        yield nodes

    def _resolve_style_properties(self, style_id: str | None) -> dict[str, str]:
        properties: dict[str, str] = {}
        visited_ids = set()
        while style_id in self._styles and style_id not in visited_ids:
            visited_ids.add(style_id)
            properties = _read_run_properties(self._styles[style_id]) | properties
            style_id = _get_value(self._styles[style_id], f"{_WORD}basedOn")
        return properties


def _iter_runs(container: Any, part: Any, url: str) -> Iterator[tuple[Any, str]]:
    """Yield each run and equation with the URL of the link that contains it."""
    for child in container.iterchildren(etree.Element):
        if child.tag in _RUN_CONTAINER_TAGS:
            target = drawingml.get_link_target(part, child.get(f"{drawingml.RELATIONSHIPS}id"))
            if target and (fragment := child.get(f"{_WORD}anchor")):
                target += f"#{fragment}"
            target = target or _parse_hyperlink_field(child.get(f"{_WORD}instr", ""))
            yield from _iter_runs(child, part, target or url)
        elif child.tag == f"{_WORD}r" or child.tag.endswith(("}oMath", "}oMathPara")):
            yield child, url


def _parse_hyperlink_field(instruction: str) -> str:
    match = _HYPERLINK_FIELD_PATTERN.match(instruction)
    return "#".join(filter(None, match.groups())) if match else ""


def _read_run_properties(element: Any) -> dict[str, str]:
    properties = element.find(f"{_WORD}rPr")
    if properties is None:
        return {}
    return {
        _PROPERTY_NAMES[child.tag]: child.get(f"{_WORD}val", "1")
        for child in properties
        if child.tag in _PROPERTY_NAMES
    }


def _get_value(element: Any, path: str) -> str | None:
    child = element.find(path)
    return None if child is None else str(child.get(f"{_WORD}val"))
