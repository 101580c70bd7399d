"""Rewrites OpenDocument XML so that Docling keeps links, superscripts, code and pictures, and omits struck text."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import Any

from lxml import etree

from citewell_knowledge.parsers.inline import RunStyle
from citewell_knowledge.parsers.office.placeholders import Placeholders
from citewell_knowledge.parsers.office.text_nodes import TextNode, rewrite_text_nodes
from citewell_knowledge.parsers.pictures import Size

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_SVG = "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}"
_HREF = "{http://www.w3.org/1999/xlink}href"
_PARAGRAPH_TAGS = (f"{_TEXT}p", f"{_TEXT}h")
_INLINE_TAGS = (f"{_TEXT}span", f"{_TEXT}a")
_CODE_STYLE_PATTERN = re.compile(r"(?i)(?:HTML_20_)?Preformatted(?:_20_Text)?|(?:Source(?:_20_)?)?Code")
_POINTS_PER_UNIT = {"pt": 1, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4}
_MAX_REPEATED_SPACES = 200


def rewrite_opendocument(document: Any, placeholders: Placeholders) -> None:
    # odfdo has no public accessor for the lxml tree.
    content, styles = (part.root._xml_element for part in (document.content, document.styles))
    rewriter = _ParagraphRewriter([styles, content])
    body = content.find(f"{_OFFICE}body")
    _replace_pictures(body, document, placeholders)
    for paragraph in body.iter(*_PARAGRAPH_TAGS):
        rewriter.rewrite_paragraph(paragraph)
    for container in list(body.iter(f"{_OFFICE}text", f"{_TEXT}section", f"{_DRAW}text-box")):
        for is_code, group in groupby(list(container), key=rewriter.is_code_paragraph):
            if is_code:
                first, *others = paragraphs = list(group)
                code = placeholders.extract_from_text("\n".join(map(_extract_code, paragraphs)))
                first.clear()
                first.text = placeholders.create_code(code)
                for paragraph in others:
                    container.remove(paragraph)


def _replace_pictures(body: Any, document: Any, placeholders: Placeholders) -> None:
    part_names = set(document.get_parts())
    for frame in list(body.iter(f"{_DRAW}frame")):
        images = frame.findall(f"{_DRAW}image")
        # The image in a frame with a chart or a table is only its preview.
        if not images or frame.xpath("*[local-name()='object' or local-name()='table']"):
            continue
        # Further images are the same picture in more widely supported formats.
        part_name = images[-1].get(_HREF, "").removeprefix("./")
        if part_name in part_names:
            text = placeholders.create_picture(
                document.container.get_part(part_name), _get_size_points(frame)
            )
        else:
            text = placeholders.create_linked_picture()
        if frame.getparent().tag in (*_PARAGRAPH_TAGS, *_INLINE_TAGS, f"{_DRAW}a"):
            frame.clear(keep_tail=True)
            frame.tag, frame.text = f"{_TEXT}span", text
        else:
            del frame[:]
            etree.SubElement(etree.SubElement(frame, f"{_DRAW}text-box"), f"{_TEXT}p").text = text


def _get_size_points(frame: Any) -> Size | None:
    width, height = (
        re.fullmatch(r"(\d+\.?\d*)(pt|in|cm|mm)", frame.get(_SVG + name, "")) for name in ("width", "height")
    )
    if not (width and height):
        return None
    return float(width[1]) * _POINTS_PER_UNIT[width[2]], float(height[1]) * _POINTS_PER_UNIT[height[2]]


def _extract_code(element: Any) -> str:
    parts = [element.text or ""]
    for child in element:
        if child.tag == f"{_TEXT}s":
            parts.append(" " * min(int(child.get(f"{_TEXT}c", 1)), _MAX_REPEATED_SPACES))
        elif child.tag != f"{_OFFICE}annotation":
            parts.append(
                {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}.get(child.tag) or _extract_code(child)
            )
        parts.append(child.tail or "")
    return "".join(parts)


class _ParagraphRewriter:
    def __init__(self, roots: list[Any]) -> None:
        self._styles = {
            style.get(f"{_STYLE}name"): style
            for root in roots
            for style in root.iter(f"{_STYLE}style")
            if style.get(f"{_STYLE}family") in ("text", "paragraph")
        }
        self._get_style_chain = cache(self._resolve_style_chain)

    def is_code_paragraph(self, element: Any) -> bool:
        names = self._get_style_chain(element.get(f"{_TEXT}style-name"))
        return element.tag == f"{_TEXT}p" and any(map(_CODE_STYLE_PATTERN.fullmatch, names))

    def rewrite_paragraph(self, paragraph: Any) -> None:
        for _, nodes in groupby(self._iter_nodes(paragraph, RunStyle()), key=lambda node: node is None):
            rewrite_text_nodes([node for node in nodes if node])

    def _iter_nodes(self, element: Any, inherited_style: RunStyle) -> Iterator[TextNode | None]:
        """Yield the text nodes in `element`, and None for each element with other content, such as a tab."""
        style = self._apply_style(inherited_style, element)
        yield TextNode(element, style)
        for child in element:
            if child.tag in _INLINE_TAGS:
                yield from self._iter_nodes(child, style)
            else:
                yield None
            yield TextNode(child, style, "tail")

    def _apply_style(self, style: RunStyle, element: Any) -> RunStyle:
        style = style._replace(url=element.get(_HREF, style.url))
        for name in reversed(self._get_style_chain(element.get(f"{_TEXT}style-name"))):
            for properties in self._styles[name].iterfind(f"{_STYLE}text-properties"):
                if line_style := properties.get(f"{_STYLE}text-line-through-style"):
                    style = style._replace(is_struck=line_style != "none")
                if properties.get(f"{_TEXT}display") == "none":
                    style = style._replace(is_struck=True)
                position = properties.get(f"{_STYLE}text-position", "")
                if position.startswith(("sub", "-")):
                    style = style._replace(alignment="subscript")
                elif position:
                    style = style._replace(
                        alignment="baseline" if position.startswith("0") else "superscript"
                    )
        return style

    def _resolve_style_chain(self, name: str | None) -> list[str]:
        """Return `name` and the names of its ancestor styles."""
        names: list[str] = []
        while name in self._styles and name not in names:
            names.append(str(name))
            name = self._styles[name].get(f"{_STYLE}parent-style-name")
        return names
