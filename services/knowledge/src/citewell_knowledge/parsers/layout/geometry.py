"""Positioned text. For any page rotation, x increases along a line of text and y increases down the page."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from citewell_knowledge.parsers.characters import join_lines
from citewell_knowledge.parsers.rows import Row

# A placeholder for a hyphen at the end of a line. It is resolved when all words of the document are known.
LINE_END_HYPHEN = "\x02"
BULLETS = "•◦▪▫●○‣∙·◆►➢\uf0a7\uf0b7\uf0d8\uf06c\uf06e\uf0fc\x7f"
LIST_MARKER_PATTERN = re.compile(rf"[{BULLETS}*–-]|\(?(?:\d{{1,2}}|[a-z]|[ivx]+)[.)]|\[\d+\]")
CHECKED_BOX, UNCHECKED_BOX = "☒", "☐"
# Coordinates that differ by at most this many points are treated as equal.
TOLERANCE_POINTS = 3
_TRAILING_HYPHEN_PATTERN = re.compile(r"(?<=\w)[-\xad\u2010]$")

Box = tuple[float, float, float, float]
# A left and a right x coordinate.
Interval = tuple[float, float]


class Ruling(NamedTuple):
    """A horizontal line at y=`position` or a vertical line at x=`position`, from `start` to `end`."""

    position: float
    start: float
    end: float

    def contains_coordinate(self, coordinate: float) -> bool:
        return self.start - TOLERANCE_POINTS <= coordinate <= self.end + TOLERANCE_POINTS


@dataclass(slots=True, eq=False)
class Span:
    """Consecutive words on one line, with no wide gap between them."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    font_size: float
    is_bold: bool = False
    # The position in the drawing order.
    order: int = 0
    # The extent of each space in `text`, if it was measured.
    word_gaps: list[Interval] = field(default_factory=list)
    is_monospace: bool = False

    @property
    def center_y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def center_x(self) -> float:
        return (self.left + self.right) / 2

    def measure_overlap(self, other: "Span") -> float:
        """Return the width of the horizontal overlap with `other`, which is negative if there is a gap."""
        return min(self.right, other.right) - max(self.left, other.left)

    def get_word_gaps(self) -> list[Interval]:
        """Return the extent of each space in `text`, which is an estimate unless it was measured."""
        if len(self.word_gaps) == self.text.count(" "):
            return self.word_gaps
        advance = (self.right - self.left) / len(self.text)
        centers = (
            self.left + advance * (i + 0.5) for i, character in enumerate(self.text) if character == " "
        )
        return [(x - 0.25 * advance, x + 0.25 * advance) for x in centers]

    def split_at_gaps(self, gap_indexes: list[int]) -> list["Span"]:
        """Split this span at the spaces with the ascending `gap_indexes`."""
        words = self.text.split(" ")
        gaps = [(self.left, self.left), *self.get_word_gaps(), (self.right, self.right)]
        parts = (
            replace(
                self,
                text=" ".join(words[start:end]).strip(),
                left=gaps[start][1],
                right=gaps[end][0],
                word_gaps=gaps[start + 1 : end],
            )
            for start, end in pairwise([0, *(index + 1 for index in gap_indexes), len(words)])
        )
        return [part for part in parts if part.text]


class Line:
    """Spans at the same height, sorted left to right."""

    def __init__(self, spans: list[Span]) -> None:
        self.spans = spans
        longest_span = max(spans, key=lambda span: len(span.text))
        self.font_size, self.is_bold = longest_span.font_size, longest_span.is_bold
        self.center_y = longest_span.center_y
        self.left, self.right = spans[0].left, max(span.right for span in spans)
        self.top, self.bottom = min(span.top for span in spans), max(span.bottom for span in spans)
        self.first_order, self.last_order = (
            min(span.order for span in spans),
            max(span.order for span in spans),
        )

    def get_gaps(self) -> list[Interval]:
        return [(left.right, right.left) for left, right in pairwise(self.spans) if left.right < right.left]


@dataclass(slots=True, eq=False)
class RuledTable(Span):
    """A table with ruling lines. It is positioned in the reading order as one large span."""

    rows: list[Row] = field(default_factory=list)


class Picture(NamedTuple):
    left: float
    top: float
    # Adds the picture's text to the document.
    add_blocks: Callable[[], None]


@dataclass(slots=True)
class Page:
    number: int
    top: float
    bottom: float
    spans: list[Span]
    # Lines that are rotated relative to the body text, such as watermarks and axis labels.
    rotated_lines: list[str] = field(default_factory=list)
    # The horizontal rulings.
    rulings: list[Ruling] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)


def rotate_box(box: Box, quarter_turns: int) -> Box:
    """Convert a PDF box (left, bottom, right, top) to (left, right, top, bottom) relative to rotated text."""
    left, bottom, right, top = box
    if quarter_turns == 0:
        return left, right, -top, -bottom
    if quarter_turns == 1:
        return bottom, top, left, right
    if quarter_turns == 2:
        return -right, -left, bottom, top
    return -top, -bottom, -right, -left


def group_into_bands(spans: Iterable[Span]) -> list[list[Span]]:
    """Group vertically overlapping spans into bands, sorted top to bottom. Sort each band left to right."""
    bands: list[list[Span]] = []
    band_bottom = 0.0
    for span in sorted(spans, key=lambda span: span.top):
        if bands and span.top + 0.4 * span.font_size < band_bottom:
            bands[-1].append(span)
            band_bottom = max(band_bottom, span.bottom)
        else:
            bands.append([span])
            band_bottom = span.bottom
    for band in bands:
        band.sort(key=lambda span: span.left)
    return bands


def group_into_lines(spans: Iterable[Span]) -> list[Line]:
    """Group spans by their baseline. Unlike a band, a line does not grow through partial overlaps."""
    groups: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: span.center_y):
        if groups and span.center_y - groups[-1][0].center_y < 0.4 * max(
            span.font_size, groups[-1][0].font_size
        ):
            groups[-1].append(span)
        else:
            groups.append([span])
    return [Line(sorted(group, key=lambda span: span.left)) for group in groups]


def merge_spans(spans: list[Span], text: str) -> Span:
    """Return a span with `text`, the bounding box of `spans` and the font size of the longest one."""
    longest_span = max(spans, key=lambda span: len(span.text))
    return Span(
        text,
        min(span.left for span in spans),
        max(span.right for span in spans),
        min(span.top for span in spans),
        max(span.bottom for span in spans),
        longest_span.font_size,
        all(span.is_bold for span in spans),
        min(span.order for span in spans),
        is_monospace=all(span.is_monospace for span in spans),
    )


def build_row(cells: Iterable[tuple[range, str]], column_count: int) -> Row:
    """Build a row from (column range, text) pairs. Concatenate texts whose ranges overlap, so that none is lost."""
    merged_cells: list[tuple[range, str]] = []
    for columns, text in sorted(cells, key=lambda cell: cell[0].start):
        if merged_cells and columns.start < merged_cells[-1][0].stop:
            previous_columns, previous_text = merged_cells.pop()
            union = range(previous_columns.start, max(previous_columns.stop, columns.stop))
            merged_cells.append((union, f"{previous_text} {text}"))
        else:
            merged_cells.append((columns, text))
    texts = [""] * column_count
    for columns, text in merged_cells:
        texts[columns.start : columns.stop] = [text] * len(columns)
    return Row(texts, {}, merged_columns=frozenset(i for columns, _ in merged_cells for i in columns[1:]))


def unwrap_lines(lines: list[str]) -> str:
    """Join wrapped lines, and replace each hyphen at a line break with `LINE_END_HYPHEN`."""
    marked_lines = [
        line[:-2] + _TRAILING_HYPHEN_PATTERN.sub(LINE_END_HYPHEN, line[-2:]) for line in lines[:-1]
    ]
    return join_lines(marked_lines + lines[-1:]).replace(LINE_END_HYPHEN + " ", LINE_END_HYPHEN)
