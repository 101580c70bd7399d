"""Rewrites the XML of a presentation so that Docling keeps links, superscripts, code and objects."""

from itertools import groupby
from typing import Any

from pptx.oxml.shapes.autoshape import CT_Shape

from citewell_knowledge.parsers.inline import MONOSPACE_FONT_PATTERN
from citewell_knowledge.parsers.office import drawingml
from citewell_knowledge.parsers.office.drawingml import DRAWING
from citewell_knowledge.parsers.office.placeholders import Placeholders
from citewell_knowledge.parsers.office.text_nodes import TextNode, rewrite_text_nodes

_PRESENTATION = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_SHAPE_TREE_TAGS = (f"{_PRESENTATION}spTree", f"{_PRESENTATION}grpSp")


def rewrite_presentation(presentation: Any, placeholders: Placeholders) -> None:
    for slide in presentation.slides:
        _rewrite_runs(slide.element, slide.part)
        if slide.has_notes_slide:
            _rewrite_runs(slide.notes_slide.element, slide.notes_slide.part)
        shape_tree = slide.element.cSld.spTree
        for shape in list(shape_tree.iter(f"{_PRESENTATION}sp")):
            if code := _extract_code(shape):
                _insert_text_shape(shape, placeholders.create_code(code))
                shape.getparent().remove(shape)
        for reference in list(shape_tree.iter(*drawingml.OBJECT_TAGS)):
            # A picture bullet is not content.
            if reference.getparent().tag == f"{DRAWING}buBlip":
                continue
            shape = next(
                node for node in reference.iterancestors() if node.getparent().tag in _SHAPE_TREE_TAGS
            )
            size = drawingml.get_size_points(shape.find(f".//{DRAWING}ext[@cx]"))
            _insert_text_shape(
                shape, drawingml.create_object_placeholder(placeholders, reference, slide.part, size)
            )


def _rewrite_runs(root: Any, part: Any) -> None:
    for paragraph in root.iter(f"{DRAWING}p"):
        for is_text, runs in groupby(paragraph, key=lambda child: child.find(f"{DRAWING}t") is not None):
            if is_text:
                rewrite_text_nodes(
                    [TextNode(run.find(f"{DRAWING}t"), drawingml.get_run_style(run, part)) for run in runs]
                )


def _extract_code(shape: Any) -> str:
    """Return the text of `shape` if it has several lines, no bullets and only monospace fonts."""
    fonts = [run.find(f"{DRAWING}rPr/{DRAWING}latin") for run in shape.iter(f"{DRAWING}r")]
    if not all(
        font is not None and MONOSPACE_FONT_PATTERN.search(font.get("typeface", "")) for font in fonts
    ):
        return ""
    if not fonts or next(shape.iter(f"{DRAWING}buChar", f"{DRAWING}buAutoNum"), None) is not None:
        return ""
    code = "\n".join(paragraph.text for paragraph in shape.iter(f"{DRAWING}p")).replace("\v", "\n")
    return code if "\n" in code.strip() else ""


def _insert_text_shape(shape: Any, text: str) -> None:
    """Insert a text box with the position and visibility of `shape` before it."""
    text_shape = CT_Shape.new_textbox_sp(0, "", 0, 0, 0, 0)  # type: ignore[no-untyped-call]
    text_shape.txBody.p_lst[0].append_text(text)
    for path in (f".//{DRAWING}off", f".//{DRAWING}ext[@cx]", f".//{_PRESENTATION}cNvPr"):
        if (element := shape.find(path)) is not None:
            text_shape.find(path).attrib.update(element.attrib)
    shape.addprevious(text_shape)
