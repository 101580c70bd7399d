"""Extracts the layout of one PDF page from its text layer."""

import re
from contextlib import closing
from typing import Any, NamedTuple

from citewell_knowledge.parsers.layout.check_boxes import add_check_boxes, find_drawn_check_boxes
from citewell_knowledge.parsers.layout.geometry import Box, Page, rotate_box
from citewell_knowledge.parsers.layout.grids import extract_ruled_tables, find_grids, find_rulings
from citewell_knowledge.parsers.layout.leaders import remove_leaders
from citewell_knowledge.parsers.pdf.annotations import PageAnnotations, extract_annotations
from citewell_knowledge.parsers.pdf.graphics import PageGraphics, extract_graphics
from citewell_knowledge.parsers.pdf.loading import flatten_form, load_page
from citewell_knowledge.parsers.pdf.pictures import PictureRegion, find_picture_regions
from citewell_knowledge.parsers.pdf.spans import clean_text, join_ranges
from citewell_knowledge.parsers.pdf.styles import detect_styles
from citewell_knowledge.parsers.pdf.text_layer import TextLayer
from citewell_knowledge.parsers.pdf.watermarks import deactivate_watermarks

_MIN_DRAWING_SHAPES = 3
# Characters that result from glyphs without a Unicode mapping.
_UNMAPPED_CHARACTER_PATTERN = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd\ufffe]")


class TextPage(NamedTuple):
    page: Page
    picture_regions: list[PictureRegion]
    # The dominant rotation of the text.
    quarter_turns: int
    # Whether the page has enough vector graphics for a chart or a diagram.
    has_drawing: bool
    free_texts: list[tuple[Box, str]]


def extract_text_page(pdf: Any, page_number: int) -> TextPage | None:
    """Return the page's text, ruled tables and pictures, or None if the page needs OCR."""
    pdf_page = load_page(pdf, page_number)
    annotations = extract_annotations(pdf_page)
    with closing(flatten_form(pdf, page_number, pdf_page)) as pdf_page:
        graphics, page_box = extract_graphics(pdf_page), pdf_page.get_bbox()
        deactivate_watermarks(graphics, page_box)
        with closing(pdf_page.get_textpage()) as text_page:
            layer = TextLayer(text_page)
            if needs_ocr(layer.text, graphics, page_box):
                return None
            _, _, top, bottom = rotate_box(page_box, layer.quarter_turns)
            page = Page(page_number, top, bottom, [])
            _add_text(page, layer, graphics, annotations)
        return TextPage(
            page,
            find_picture_regions(graphics, page_box),
            layer.quarter_turns,
            graphics.shape_count >= _MIN_DRAWING_SHAPES,
            annotations.free_texts,
        )


def _add_text(page: Page, layer: TextLayer, graphics: PageGraphics, annotations: PageAnnotations) -> None:
    def rotate_boxes(boxes: list[Box]) -> list[Box]:
        return [rotate_box(box, layer.quarter_turns) for box in boxes]

    lines = rotate_boxes(graphics.lines)
    page.rulings, verticals = find_rulings(lines)
    grids = find_grids(page.rulings, verticals)

    def has_ruling_between(left: float, right: float, y: float) -> bool:
        return any(grid.has_ruling_between(left, right, y) for grid in grids)

    ruling_predicate = has_ruling_between if grids else None
    ranges, rotated_lines = layer.extract_ranges(ruling_predicate)
    styles = detect_styles(layer, ranges, annotations, lines)
    page.spans = join_ranges(layer.text, ranges, styles, ruling_predicate)
    page.rotated_lines = [clean_text(line) for line in rotated_lines]
    check_boxes = [(rotate_box(box, layer.quarter_turns), state) for box, state in annotations.check_boxes]
    check_boxes += find_drawn_check_boxes(
        page.spans, rotate_boxes(graphics.squares), rotate_boxes(graphics.marks)
    )
    add_check_boxes(page.spans, check_boxes)
    remove_leaders(page)
    page.spans = extract_ruled_tables(page.spans, grids)


def needs_ocr(text: str, graphics: PageGraphics, page_box: Box) -> bool:
    """Return whether a page with the text layer `text` is a scan, or has text that cannot be extracted."""
    page_area = (page_box[2] - page_box[0]) * (page_box[3] - page_box[1])
    visible_count = len(text) - text.count(" ") - 2 * text.count("\n")
    if visible_count > 20 and len(_UNMAPPED_CHARACTER_PATTERN.findall(text)) > visible_count / 2:
        return True
    # Scanners and archiving systems often add one line of text to the image of a page.
    if visible_count < 80 and graphics.image_area > 0.6 * page_area:
        return True
    has_outlined_text = graphics.path_count > 100
    return visible_count < 10 and (graphics.image_area > 0.03 * page_area or has_outlined_text)
