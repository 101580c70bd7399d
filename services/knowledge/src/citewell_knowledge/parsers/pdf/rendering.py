"""Renders one page of a PDF with a cited passage highlighted."""

import io
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

from PIL import Image, ImageChops, ImageDraw

from citewell_common.text.links import strip_link_urls
from citewell_knowledge.parsers import ocr
from citewell_knowledge.parsers.errors import ParseError
from citewell_knowledge.parsers.pdf.graphics import extract_graphics
from citewell_knowledge.parsers.pdf.loading import flatten_form, load_page, open_pdf
from citewell_knowledge.parsers.pdf.pages import needs_ocr
from citewell_knowledge.parsers.pdf.pictures import find_picture_regions
from citewell_knowledge.parsers.pdf.text_layer import TextLayer
from citewell_knowledge.parsers.pdf.watermarks import deactivate_watermarks

Point = tuple[float, float]

HIGHLIGHT_COLOR = (255, 235, 130)
_MAX_SIDE_PIXELS = 4000
# A substring of this length is unlikely to match elsewhere by chance.
_MIN_MATCH_LENGTH = 8


def render_page(path: Path, page_number: int, passage: str, width: int, password: str | None) -> bytes:
    """Return a PNG of the 1-based `page_number`, about `width` pixels wide."""
    with closing(open_pdf(path, password)) as pdf:
        if not 1 <= page_number <= len(pdf):
            raise ParseError(
                "NO_SUCH_PAGE", f"Page {page_number} does not exist. The file has pages 1 to {len(pdf)}."
            )
        page = flatten_form(pdf, page_number, load_page(pdf, page_number))
        scale = min(max(width, 100) / page.get_width(), _MAX_SIDE_PIXELS / max(page.get_size()))
        bitmap = page.render(scale)
        image = bitmap.to_pil().convert("RGB")
        overlay = Image.new("RGB", image.size, "white")
        for polygon in _find_passage_polygons(page, passage, scale, bitmap.get_posconv(page).to_bitmap):
            ImageDraw.Draw(overlay).polygon(polygon, fill=HIGHLIGHT_COLOR)
    png = io.BytesIO()
    ImageChops.multiply(image, overlay).save(png, "PNG", compress_level=3)
    return png.getvalue()


def _find_passage_polygons(
    page: Any, passage: str, scale: float, to_pixels: Callable[[float, float], Point]
) -> list[list[Point]]:
    """Return the outlines of `passage` in the pixels of `page` at `scale`."""
    passage = "".join(character for _, character in _extract_alphanumerics(strip_link_urls(passage)))
    if not passage:
        return []
    graphics, page_box = extract_graphics(page), page.get_bbox()
    deactivate_watermarks(graphics, page_box)
    polygons = []
    with closing(page.get_textpage()) as text_page:
        text = TextLayer(text_page).text
        index_ranges = _find_passage_ranges(text, passage)
        for indexes in index_ranges:
            for i in range(text_page.count_rects(indexes.start, len(indexes))):
                left, bottom, right, top = text_page.get_rect(i)
                corners = (
                    (left - 1, top + 2),
                    (right + 1, top + 2),
                    (right + 1, bottom - 2),
                    (left - 1, bottom - 2),
                )
                polygons.append([to_pixels(*corner) for corner in corners])
    matched_count = sum(text[index].isalnum() for indexes in index_ranges for index in indexes)
    is_incomplete = len(passage) - matched_count >= _MIN_MATCH_LENGTH
    if needs_ocr(text, graphics, page_box) or (is_incomplete and find_picture_regions(graphics, page_box)):
        polygons += _recognize_passage_polygons(page, passage, scale)
    return polygons


def _recognize_passage_polygons(page: Any, passage: str, scale: float) -> Iterator[list[Point]]:
    """Locate `passage` with OCR. The characters of a line are assumed to have equal widths."""
    ocr_scale = ocr.MAX_IMAGE_PIXELS / max(page.get_size())
    lines = ocr.recognize_lines(page.render(ocr_scale).to_pil())
    index_ranges = _find_passage_ranges("".join(text for text, _ in lines), passage)
    line_start = 0
    for text, corners in lines:
        top_left, top_right, bottom_right, bottom_left = (
            complex(*corner) * scale / ocr_scale for corner in corners
        )
        for indexes in index_ranges:
            start, end = max(indexes.start - line_start, 0), min(indexes.stop - line_start, len(text))
            if start < end:
                fractions = (start / len(text), end / len(text))
                points = [top_left + (top_right - top_left) * fraction for fraction in fractions]
                points += [
                    bottom_left + (bottom_right - bottom_left) * fraction for fraction in fractions[::-1]
                ]
                yield [(point.real, point.imag) for point in points]
        line_start += len(text)


def _find_passage_ranges(text: str, passage: str) -> list[range]:
    """Return the ranges of `text` that match `passage`, which consists of folded letters and digits."""
    characters = _extract_alphanumerics(text)
    matched_offsets = _find_matching_offsets("".join(character for _, character in characters), passage)
    ranges = []
    # Group consecutive offsets.
    for _, run in groupby(enumerate(sorted(matched_offsets)), key=lambda pair: pair[1] - pair[0]):
        indexes = [characters[offset][0] for _, offset in run]
        ranges.append(range(indexes[0], indexes[-1] + 1))
    return ranges


def _extract_alphanumerics(text: str) -> list[tuple[int, str]]:
    """Return (index, folded character) for letters and digits. Parsing changes spaces, hyphens and ligatures."""
    folded = ((i, unicodedata.normalize("NFKD", character).casefold()) for i, character in enumerate(text))
    return [(i, character) for i, characters in folded for character in characters if character.isalnum()]


def _find_matching_offsets(page_text: str, passage: str) -> set[int]:
    """Return the offsets in `page_text` that are covered by greedily matched substrings of `passage`.

    A passage is not always contiguous on the page, because of column labels and page breaks.
    """
    offsets: set[int] = set()
    start = page_cursor = 0
    while start < len(passage):
        length = 0
        while start + length < len(passage) and passage[start : start + length + 1] in page_text:
            length += 1
        substring = passage[start : start + length]
        nearby_offset = page_text.find(substring, page_cursor, page_cursor + length + 3) if offsets else -1
        if length >= min(_MIN_MATCH_LENGTH, len(passage)) or (length > 1 and nearby_offset >= 0):
            offset = nearby_offset if nearby_offset >= 0 else page_text.find(substring)
            offsets.update(range(offset, offset + length))
            # A column label matches in the table's header, which must not move the cursor out of the row.
            page_cursor = max(page_cursor, offset + length)
        start += max(length, 1)
    return offsets
