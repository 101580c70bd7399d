"""Excludes watermarks from the text of a PDF page."""

import ctypes
import math
from typing import Any

import pypdfium2.raw as pdfium

from citewell_knowledge.parsers.layout.geometry import Box
from citewell_knowledge.parsers.pdf.graphics import PageGraphics, TextObject

_MIN_DIAGONAL_DEGREES = 15
_MIN_DIAGONAL_FONT_SIZE = 24
_MIN_HORIZONTAL_FONT_SIZE = 32


def deactivate_watermarks(graphics: PageGraphics, page_box: Box) -> None:
    """Deactivate the text objects that are watermarks. Call this before loading the text page."""
    for text_object in graphics.tall_text_objects:
        if _is_watermark(text_object, graphics, page_box):
            pdfium.FPDFPageObj_SetIsActive(text_object.handle, False)


def _is_watermark(text_object: TextObject, graphics: PageGraphics, page_box: Box) -> bool:
    matrix, declared_size = text_object.matrix, ctypes.c_float()
    pdfium.FPDFTextObj_GetFontSize(text_object.handle, declared_size)
    font_size = abs(declared_size.value) * math.hypot(matrix.c, matrix.d)
    degrees = math.degrees(math.atan2(matrix.b, matrix.a)) % 90
    if min(degrees, 90 - degrees) >= _MIN_DIAGONAL_DEGREES:
        # The slanted labels of a chart or a table header are small and dark.
        return font_size >= _MIN_DIAGONAL_FONT_SIZE or _is_faint(text_object.handle)
    if font_size < _MIN_HORIZONTAL_FONT_SIZE or not _is_faint(text_object.handle):
        return False
    # Large, faint text may also be a title, which covers no other text and often has a dark background.
    left, bottom, right, top = text_object.box
    covers_text = any(
        left < box[2]
        and box[0] < right
        and bottom < box[1]
        and box[3] < top
        and box[3] - box[1] < font_size / 3
        for box in graphics.text_boxes
    )
    page_height = page_box[3] - page_box[1]
    is_centered = abs(bottom + top - page_box[1] - page_box[3]) < 0.3 * page_height
    return covers_text or (is_centered and not graphics.path_count and not graphics.image_boxes)


def _is_faint(text_object: Any) -> bool:
    """Return whether the text is translucent, or light but not white."""
    red, green, blue, alpha = channels = [ctypes.c_uint() for _ in range(4)]
    if not pdfium.FPDFPageObj_GetFillColor(text_object, *channels):
        return False
    return alpha.value < 160 or 150 <= min(red.value, green.value, blue.value) < 250
