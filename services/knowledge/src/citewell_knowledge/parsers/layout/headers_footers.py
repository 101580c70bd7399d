"""Removes running headers, footers and page numbers. Text that may be content is kept."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from citewell_knowledge.parsers.layout.geometry import Page, Span, group_into_bands

# The height of the top margin and of the bottom margin, as a fraction of the page height.
_MARGIN_RATIO = 0.14
_NUMBER_PATTERN = re.compile(r"\d{1,6}")
_PAGE_NUMBER_PATTERN = re.compile(
    r"(?i)[-–—·\s]*(?:page|p\.|第)?\s*(\d{1,4})\s*(?:(?:/|of)\s*\d+|页.{0,9})?[-–—·\s]*"
)
_EMBEDDED_PAGE_NUMBER_PATTERN = re.compile(r"(?i)^\d+\s|\s\d+$|\d\s*(?:/|of)\s*\d|\d\s*页")


def remove_headers_footers(pages: list[Page], body_font_size: float) -> None:
    occurrences_by_key: dict[object, list[tuple[Page, Span]]] = defaultdict(list)
    spans_to_remove: set[Span] = set()
    for page in pages:
        for span in _iter_margin_spans(page):
            match = _PAGE_NUMBER_PATTERN.fullmatch(span.text)
            if match and int(match[1]) == page.number:
                spans_to_remove.add(span)
            elif span.font_size <= 1.15 * body_font_size:
                for key in _iter_repetition_keys(span, page):
                    occurrences_by_key[key].append((page, span))
    min_page_count = 2 if len(pages) < 4 else 3
    for occurrences in occurrences_by_key.values():
        if len({page.number for page, _ in occurrences}) >= min_page_count:
            spans_to_remove.update(span for _, span in occurrences)
    for page in pages:
        page.spans = [span for span in page.spans if span not in spans_to_remove]


def _iter_margin_spans(page: Page) -> Iterator[Span]:
    """Yield the spans of up to three lines at the top and at the bottom that a gap separates from the body."""
    bands = group_into_bands(page.spans)
    margin_height = _MARGIN_RATIO * (page.bottom - page.top)
    for bands_from_edge, edge in ((bands, page.top), (bands[::-1], page.bottom)):
        candidates: list[Span] = []
        for band, inner_band in pairwise(bands_from_edge[:4]):
            if any(abs(span.center_y - edge) > margin_height or not span.text for span in band):
                break
            candidates += band
            gap = max(inner_band[0].top - band[0].bottom, band[0].top - inner_band[0].bottom)
            if gap > 1.2 * band[0].font_size:
                yield from candidates
                candidates = []


def _iter_repetition_keys(span: Span, page: Page) -> Iterator[object]:
    """Yield keys that are equal for lines with the same text, or text that differs only by the page number."""
    is_top = span.center_y - page.top < page.bottom - span.center_y
    text = span.text
    yield is_top, text
    if not span.is_bold and (
        text.isdigit() or _EMBEDDED_PAGE_NUMBER_PATTERN.search(text) or _PAGE_NUMBER_PATTERN.fullmatch(text)
    ):
        for number in _NUMBER_PATTERN.finditer(text):
            yield is_top, text[: number.start()], int(number[0]) - page.number, text[number.end() :]
