"""Finds the characters of a text layer that are linked, struck out or superscripts."""

import re
from bisect import bisect
from collections.abc import Iterator

from citewell_knowledge.parsers.inline import RunStyle
from citewell_knowledge.parsers.layout.geometry import Box, Span, rotate_box
from citewell_knowledge.parsers.pdf.annotations import PageAnnotations
from citewell_knowledge.parsers.pdf.text_layer import TextLayer, TextRange

# A number, with a letter that may be a footnote mark.
_NUMBER_PATTERN = re.compile(r"\d(?:[\d.,]*\d)?(?:%?[a-z]\b)?")
_MAX_SUPERSCRIPT_LENGTH = 12


def detect_styles(
    layer: TextLayer, ranges: list[TextRange], annotations: PageAnnotations, lines: list[Box]
) -> dict[int, RunStyle]:
    """Map the index of each styled character to its style. `lines` are (left, right, top, bottom)."""
    styles = dict.fromkeys(_iter_superscript_indexes(layer), RunStyle(alignment="superscript"))
    ranges = sorted(ranges, key=lambda text_range: text_range.span.center_y)
    y_centers = [text_range.span.center_y for text_range in ranges]

    def find_ranges(left: float, right: float, top: float, bottom: float) -> Iterator[TextRange]:
        for text_range in ranges[bisect(y_centers, top) : bisect(y_centers, bottom)]:
            if text_range.span.left < right and left < text_range.span.right:
                yield text_range

    for pdf_box, url in [*annotations.links, *((box, "") for box in annotations.strikeouts)]:
        box = rotate_box(pdf_box, layer.quarter_turns)
        for text_range in find_ranges(*box):
            for index in _find_covered_indexes(layer, text_range, box[0], box[1]):
                style = styles.get(index, RunStyle())
                styles[index] = style._replace(url=url) if url else style._replace(is_struck=True)
    for line in lines:
        left, right, top, bottom = line
        if right - left > bottom - top:
            crossed_ranges = [
                text_range
                for text_range in find_ranges(left, right, top - 5, bottom + 5)
                if _crosses_letters(text_range.span, line)
            ]
            if crossed_ranges and not _touches_vertical_line(line, lines):
                struck_indexes = _find_struck_indexes(layer, crossed_ranges, left, right)
                styles |= dict.fromkeys(struck_indexes, RunStyle(is_struck=True))
    return styles


def _find_covered_indexes(layer: TextLayer, text_range: TextRange, left: float, right: float) -> range:
    """Return the indexes from the first to the last character whose center is between `left` and `right`."""
    indexes = [
        index
        for index in range(text_range.start, text_range.end)
        if not layer.text[index].isspace() and left <= sum(layer.get_character_box(index)[:2]) / 2 <= right
    ]
    return range(indexes[0], indexes[-1] + 1) if indexes else range(0)


def _crosses_letters(span: Span, line: Box) -> bool:
    """Return whether `line` is thin and at the height of lowercase letters, unlike an underline or a border."""
    _, _, top, bottom = line
    return (
        abs((top + bottom) / 2 - span.center_y) < 0.17 * span.font_size
        and bottom - top < 0.3 * span.font_size
    )


def _touches_vertical_line(line: Box, lines: list[Box]) -> bool:
    """Return whether the horizontal `line` is part of a border or a drawing."""
    return any(
        bottom - top > right - left
        and line[0] <= right
        and left <= line[1]
        and top <= line[3]
        and line[2] <= bottom
        for left, right, top, bottom in lines
    )


def _find_struck_indexes(layer: TextLayer, ranges: list[TextRange], left: float, right: float) -> list[int]:
    """Return the characters under a line from `left` to `right`. A line that extends beyond them is a graphic."""
    indexes = [
        index for text_range in ranges for index in _find_covered_indexes(layer, text_range, left, right)
    ]
    if not indexes:
        return []
    boxes = [layer.get_character_box(index) for index in indexes]
    overhang = max(min(box[0] for box in boxes) - left, right - max(box[1] for box in boxes))
    return indexes if overhang < 0.7 * ranges[0].span.font_size + 1 else []


def _iter_superscript_indexes(layer: TextLayer) -> Iterator[int]:
    """Yield the indexes of raised characters in and after numbers, which would otherwise join a number or word."""
    text = layer.text
    for number in _NUMBER_PATTERN.finditer(text):
        first, last = number.start(), number.end() - 1
        baseline = layer.get_origin(last)[1]
        # PDFium may insert a space or a line break before a superscript.
        previous = len(text[max(0, first - 4) : first].rstrip()) + max(0, first - 4) - 1
        reference = previous if previous >= 0 else first
        if text[reference] not in "-−–+([," and abs(layer.get_origin(reference)[1] - baseline) < 1:
            continue
        start = last
        while (
            start and last - start < _MAX_SUPERSCRIPT_LENGTH and _is_on_baseline(layer, start - 1, baseline)
        ):
            start -= 1
        end = last + 1
        while (
            end < len(text) and end - last < _MAX_SUPERSCRIPT_LENGTH and _is_on_baseline(layer, end, baseline)
        ):
            end += 1
        base = len(text[max(0, start - 4) : start].rstrip()) + max(0, start - 4) - 1
        if text[last + 1 : last + 2] == "⁄":
            # The numerator of a fraction is raised too.
            continue
        if base >= 0 and _is_raised(layer, start, base):
            yield from range(start, end)
        elif start > first and _is_raised(layer, start - 1, start):
            # A footnote's mark precedes a number.
            yield from range(first, start)


def _is_on_baseline(layer: TextLayer, index: int, baseline: float) -> bool:
    return not layer.text[index].isspace() and abs(layer.get_origin(index)[1] - baseline) < 0.5


def _is_raised(layer: TextLayer, index: int, base_index: int) -> bool:
    """Return whether the character at `index` is smaller than its neighbor at `base_index`, and above it."""
    (x, y), (base_x, base_y) = layer.get_origin(index), layer.get_origin(base_index)
    if base_y - y < 1 or abs(x - base_x) > 100:
        return False
    font_size = layer.get_font_size(base_index)
    return (
        0.15 < (base_y - y) / font_size < 0.75
        and abs(x - base_x) < 1.6 * font_size
        and layer.get_font_size(index) < 0.92 * font_size
    )
