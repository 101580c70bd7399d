"""Finds the pictures on a PDF page that has text, and renders them for OCR."""

import ctypes
import hashlib
from contextlib import closing
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium
from PIL.Image import Image

from citewell_knowledge.parsers.layout.geometry import Box
from citewell_knowledge.parsers.ocr import MAX_IMAGE_PIXELS
from citewell_knowledge.parsers.pdf.graphics import PageGraphics
from citewell_knowledge.parsers.pdf.loading import load_page
from citewell_knowledge.parsers.pictures import is_logo_size

# A picture with more text on top of it is a background, or a scan that already has a text layer.
_MAX_TEXT_COVERAGE = 0.02
_MIN_SIDE_POINTS = 12
_MIN_SCALE, _MAX_SCALE = 1.5, 3


class PictureRegion(NamedTuple):
    # (left, bottom, right, top) on the page.
    box: Box
    # Identifies the picture wherever it is repeated.
    digest: bytes
    pixels_per_point: float


def find_picture_regions(graphics: PageGraphics, page_box: Box) -> list[PictureRegion]:
    """Return the pictures that may contain text which is not in the text layer."""
    regions = []
    for box, handles in _join_tiles(graphics):
        box = _intersect_boxes(box, page_box)
        size = (box[2] - box[0], box[3] - box[1])
        if min(size) < _MIN_SIDE_POINTS or is_logo_size(size):
            continue
        text_area = sum(_measure_area(_intersect_boxes(box, text_box)) for text_box in graphics.text_boxes)
        if text_area <= _MAX_TEXT_COVERAGE * _measure_area(box):
            pixel_count = sum(map(_count_pixels, handles))
            regions.append(
                PictureRegion(box, _hash_images(handles), (pixel_count / _measure_area(box)) ** 0.5)
            )
    return regions


def render_picture(pdf: Any, page_number: int, region: PictureRegion) -> Image:
    """Render the page's images within `region`. This applies their masks, rotation and color spaces."""
    left, bottom, right, top = region.box
    scale = min(
        max(region.pixels_per_point, _MIN_SCALE),
        _MAX_SCALE,
        MAX_IMAGE_PIXELS / max(right - left, top - bottom),
    )
    with closing(load_page(pdf, page_number)) as page:
        for text_object in page.get_objects(filter=[pdfium.FPDF_PAGEOBJ_TEXT]):
            pdfium.FPDFPageObj_SetIsActive(text_object.raw, False)
        page_box = page.get_bbox()
        page.set_cropbox(*region.box)
        image: Image = page.render(scale, draw_annots=False).to_pil().convert("RGB")
        page.set_cropbox(*page_box)
    return image


def _join_tiles(graphics: PageGraphics) -> list[tuple[Box, list[Any]]]:
    """Join consecutive images that share an edge, because printer drivers cut a picture into strips."""
    pictures: list[tuple[Box, list[Any]]] = []
    for box, handle in zip(graphics.image_boxes, graphics.image_handles, strict=True):
        if pictures and _has_shared_edge(last := pictures[-1][0], box):
            handles = pictures.pop()[1]
            handles.append(handle)
            union = (min(last[0], box[0]), min(last[1], box[1]), max(last[2], box[2]), max(last[3], box[3]))
            pictures.append((union, handles))
        else:
            pictures.append((box, [handle]))
    return pictures


def _has_shared_edge(box: Box, other: Box) -> bool:
    left, bottom, right, top = _intersect_boxes(box, other)
    has_same_width = abs(box[0] - other[0]) + abs(box[2] - other[2]) < 1
    has_same_height = abs(box[1] - other[1]) + abs(box[3] - other[3]) < 1
    return (has_same_width and abs(top - bottom) < 1) or (has_same_height and abs(right - left) < 1)


def _intersect_boxes(box: Box, other: Box) -> Box:
    return max(box[0], other[0]), max(box[1], other[1]), min(box[2], other[2]), min(box[3], other[3])


def _measure_area(box: Box) -> float:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def _count_pixels(image: Any) -> int:
    width, height = ctypes.c_uint(), ctypes.c_uint()
    pdfium.FPDFImageObj_GetImagePixelSize(image, width, height)
    return width.value * height.value


def _hash_images(images: list[Any]) -> bytes:
    digest = hashlib.sha256()
    for image in images:
        buffer = ctypes.create_string_buffer(pdfium.FPDFImageObj_GetImageDataRaw(image, None, 0))
        pdfium.FPDFImageObj_GetImageDataRaw(image, buffer, len(buffer))
        digest.update(buffer)
    return digest.digest()
