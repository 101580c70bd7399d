"""Extracts the graphics of a PDF page: lines, images, check boxes and text that may be a watermark."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from citewell_knowledge.parsers.layout.geometry import Box

_MAX_LINE_THICKNESS = 3
# Graphics above these limits are charts or maps, so their lines are skipped.
_MAX_PATH_SEGMENTS = 600
_MAX_PATHS = 6000
_MAX_FORM_DEPTH = 8
# Slanted text is at least this tall, and a horizontal line of body text is not.
_MIN_WATERMARK_HEIGHT = 18
_MIN_CHECK_BOX_SIDE, _MAX_CHECK_BOX_SIDE = 6, 20


class TextObject(NamedTuple):
    handle: Any
    box: Box
    matrix: Any


@dataclass
class PageGraphics:
    """Each box is (left, bottom, right, top). The handles are valid until the page is closed."""

    lines: list[Box] = field(default_factory=list)
    path_count: int = 0
    # The paths that are larger than a check box and are not lines.
    shape_count: int = 0
    image_boxes: list[Box] = field(default_factory=list)
    image_handles: list[Any] = field(default_factory=list)
    text_boxes: list[Box] = field(default_factory=list)
    tall_text_objects: list[TextObject] = field(default_factory=list)
    # Small outlined squares, and the other small paths, which may be check marks.
    squares: list[Box] = field(default_factory=list)
    marks: list[Box] = field(default_factory=list)

    @property
    def image_area(self) -> float:
        return sum((right - left) * (top - bottom) for left, bottom, right, top in self.image_boxes)


def extract_graphics(page: Any) -> PageGraphics:
    graphics = PageGraphics()
    object_count = pdfium.FPDFPage_CountObjects(page.raw)
    page_objects = (pdfium.FPDFPage_GetObject(page.raw, i) for i in range(object_count))
    _collect_graphics(graphics, page_objects, PdfMatrix(), 0)
    return graphics


def _collect_graphics(
    graphics: PageGraphics, page_objects: Iterator[Any], page_transform: Any, depth: int
) -> None:
    """Add `page_objects` to `graphics`. `page_transform` maps their coordinates to page coordinates."""
    bounds = [ctypes.c_float() for _ in range(4)]
    for page_object in page_objects:
        object_type = pdfium.FPDFPageObj_GetType(page_object)
        pdfium.FPDFPageObj_GetBounds(page_object, *bounds)
        box = (bounds[0].value, bounds[1].value, bounds[2].value, bounds[3].value)
        box = page_transform.on_rect(*box) if depth else box
        width, height = box[2] - box[0], box[3] - box[1]
        if object_type == pdfium.FPDF_PAGEOBJ_TEXT:
            graphics.text_boxes.append(box)
            if height > _MIN_WATERMARK_HEIGHT:
                matrix = _get_matrix(page_object).multiply(page_transform)
                graphics.tall_text_objects.append(TextObject(page_object, box, matrix))
        elif object_type == pdfium.FPDF_PAGEOBJ_IMAGE:
            graphics.image_boxes.append(box)
            graphics.image_handles.append(page_object)
        elif object_type == pdfium.FPDF_PAGEOBJ_FORM and depth < _MAX_FORM_DEPTH:
            child_count = pdfium.FPDFFormObj_CountObjects(page_object)
            children = (pdfium.FPDFFormObj_GetObject(page_object, i) for i in range(child_count))
            _collect_graphics(
                graphics, children, _get_matrix(page_object).multiply(page_transform), depth + 1
            )
        elif object_type == pdfium.FPDF_PAGEOBJ_PATH:
            graphics.path_count += 1
            if graphics.path_count <= _MAX_PATHS and max(width, height) > _MAX_LINE_THICKNESS:
                _collect_path(graphics, page_object, box, page_transform)


def _collect_path(graphics: PageGraphics, path: Any, box: Box, page_transform: Any) -> None:
    short_side, long_side = sorted((box[2] - box[0], box[3] - box[1]))
    if short_side <= _MAX_LINE_THICKNESS:
        graphics.lines += [box] * (long_side > _MAX_LINE_THICKNESS + 1)
        return
    fill_mode, is_stroked = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path, fill_mode, is_stroked)
    segment_count = pdfium.FPDFPath_CountSegments(path)
    # A filled path with several subpaths may consist of thin rectangles.
    has_outline = (is_stroked.value or segment_count >= 8) and segment_count <= _MAX_PATH_SEGMENTS
    strokes = list(_iter_strokes(path, segment_count, page_transform)) if has_outline else []
    if long_side > _MAX_CHECK_BOX_SIDE:
        graphics.shape_count += 1
        graphics.lines += [
            line
            for line in strokes
            if is_stroked.value or max(line[2] - line[0], line[3] - line[1]) > 2 * _MAX_LINE_THICKNESS
        ]
    elif is_stroked.value and len(strokes) == 4 and _MIN_CHECK_BOX_SIDE <= short_side > long_side - 1.5:
        graphics.squares.append(box)
    elif len(strokes) >= 4 and is_stroked.value:
        graphics.lines += strokes
    elif len(strokes) < 4 and (is_stroked.value or segment_count > 5):
        graphics.marks.append(box)


def _get_matrix(page_object: Any) -> Any:
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(page_object, matrix)
    return PdfMatrix.from_raw(matrix)


def _iter_strokes(path: Any, segment_count: int, page_transform: Any) -> Iterator[Box]:
    """Yield the horizontal and vertical segments of a path, such as a cell border or a whole grid."""
    matrix, x, y = _get_matrix(path).multiply(page_transform), ctypes.c_float(), ctypes.c_float()
    previous_point = (0.0, 0.0)
    for i in range(segment_count):
        segment = pdfium.FPDFPath_GetPathSegment(path, i)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        point = matrix.on_point(x.value, y.value)
        if pdfium.FPDFPathSegment_GetType(segment) == pdfium.FPDF_SEGMENT_LINETO:
            left, right = sorted((previous_point[0], point[0]))
            bottom, top = sorted((previous_point[1], point[1]))
            if min(right - left, top - bottom) < 1:
                yield left, bottom, right, top
        previous_point = point
