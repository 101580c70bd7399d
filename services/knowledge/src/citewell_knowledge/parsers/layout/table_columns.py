"""Finds the columns of a table from the alignment of its text, and assigns spans to them."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from citewell_knowledge.parsers.layout.geometry import Interval, Line, Span

_NUMBER_PATTERN = re.compile(r"[-–+−(\[<>≤≥~±]*[$€£¥]?[-–+−(]?[.,]?\d[\d.,]*(?:\^\w+)?[%)\]*†‡§]*")
_PLACEHOLDER_PATTERN = re.compile(r"(?i)[-–—−†‡#*.…:]{1,3}|n[./]?a\.?")
_DIGIT_GROUP_PATTERN = re.compile(r"\d{3}(?:[.,]\d+)?\D*")
# A line with one span may be a title that spans columns, so it is weak evidence against a boundary.
_SINGLE_SPAN_WEIGHT = 0.3
# A narrower empty strip may be a space between words.
_MIN_STRIP_POINTS = 8


class Cell(NamedTuple):
    columns: range
    span: Span


def is_numeric(text: str) -> bool:
    """Return whether `text` is a value, such as `1,200`, `(3.1–4.7)` or a dash in place of a number."""
    if _PLACEHOLDER_PATTERN.fullmatch(text):
        return True
    digit_count = sum(map(str.isdigit, text))
    return digit_count > 0 and digit_count >= sum(map(str.isalpha, text)) and text[-1] != ","


@dataclass
class Columns:
    # The x positions between adjacent columns.
    boundaries: list[float]
    # The extent of each column's text.
    extents: list[Interval]

    def __len__(self) -> int:
        return len(self.extents)

    def assign_cells(self, line: Line) -> list[Cell]:
        """Return the cells of a line of the table's body."""
        cells: list[Cell] = []
        for span in line.spans:
            for part in self._split_span(span) if len(line.spans) > 1 or is_numeric(span.text) else [span]:
                columns = self.find_range(part)
                # A long label may extend into the empty part of the next column.
                if len(line.spans) > 1 and columns.start == 0:
                    columns = range(1)
                cells.append(Cell(columns, part))
        return cells

    def find_range(self, span: Span) -> range:
        """Return the columns that `span` covers, or the nearest one."""
        first, last = bisect(self.boundaries, span.left), bisect(self.boundaries, span.right)
        overlaps = {
            i: min(span.right, self.extents[i][1]) - max(span.left, self.extents[i][0])
            for i in range(first, last + 1)
        }
        indexes = [i for i, overlap in overlaps.items() if overlap > 0.3 * span.font_size]
        indexes = indexes or [max(overlaps, key=overlaps.__getitem__)]
        return range(indexes[0], indexes[-1] + 1)

    def _split_span(self, span: Span) -> list[Span]:
        if bisect(self.boundaries, span.left) == bisect(self.boundaries, span.right):
            return [span]
        gaps = span.get_word_gaps()
        return span.split_at_gaps(
            [i for i, gap in enumerate(gaps) if any(gap[0] - 1 <= x <= gap[1] + 1 for x in self.boundaries)]
        )


def are_side_by_side(upper: Line, lower: Line) -> bool:
    """Return whether the lines overlap vertically, but not horizontally."""
    is_disjoint = upper.right < lower.left or lower.right < upper.left
    return is_disjoint and lower.center_y - upper.center_y < 0.95 * upper.font_size


def find_columns(body: Sequence[Line], header: Sequence[Line], rulings: Sequence[float]) -> Columns:
    """Return the columns of `body`. `rulings` are the x positions of vertical lines, which always separate."""
    header_gaps = [gap for line in header[-2:] for gap in line.get_gaps()]
    gaps: list[Interval] = []
    obstacles: list[tuple[Interval, float]] = []
    for line in body:
        gaps += line.get_gaps()
        weight = 1 if len(line.spans) > 1 else _SINGLE_SPAN_WEIGHT
        for span in line.spans:
            edges = [span.left]
            for gap, is_separator in _iter_numeric_gaps(span, header_gaps):
                edges += gap
                gaps += [gap] * is_separator
            edges.append(span.right)
            obstacles += [(extent, weight) for extent in zip(edges[::2], edges[1::2], strict=True)]
    # A vertically centered cell shares no baseline with the wrapped cell next to it.
    for upper, lower in pairwise(body):
        if are_side_by_side(upper, lower):
            gaps.append((min(upper.right, lower.right), max(upper.left, lower.left)))
    boundaries = _select_boundaries(gaps, obstacles, header_gaps, rulings)
    return _measure_columns(boundaries, [extent for extent, _ in obstacles], header)


def _iter_numeric_gaps(span: Span, header_gaps: list[Interval]) -> Iterator[tuple[Interval, bool]]:
    """Yield each space before a number in `span`, and whether it is evidence of a column boundary."""
    if " " not in span.text:
        return
    for (word, next_word), gap in zip(pairwise(span.text.split(" ")), span.get_word_gaps(), strict=True):
        if not is_numeric(next_word):
            continue
        is_wide = gap[1] - gap[0] > 0.4 * span.font_size
        is_digit_group = word[-3:].lstrip("-−(").isdigit() and _DIGIT_GROUP_PATTERN.fullmatch(next_word)
        if is_digit_group and not is_wide:
            continue
        are_values = any(map(str.isdigit, word)) and any(map(str.isdigit, next_word)) and is_numeric(word)
        is_below_header_gap = any(left < gap[1] and gap[0] < right for left, right in header_gaps)
        are_plain = _NUMBER_PATTERN.fullmatch(word) and _NUMBER_PATTERN.fullmatch(next_word)
        is_distinct = are_plain and next_word[0] not in "([" and (is_wide or not word.isdigit())
        yield gap, bool(are_values and word[-1] != "," and (is_distinct or (is_wide and is_below_header_gap)))


def _select_boundaries(
    gaps: list[Interval],
    obstacles: list[tuple[Interval, float]],
    header_gaps: list[Interval],
    rulings: Sequence[float],
) -> list[float]:
    """Greedily select the x positions that lie in more unexplained `gaps` than `obstacles`."""
    edges = sorted(
        {x for interval in (*gaps, *header_gaps, *(extent for extent, _ in obstacles)) for x in interval}
    )
    edge_indexes = {x: i for i, x in enumerate(edges)}

    def compute_coverage(intervals: list[tuple[Interval, float]]) -> list[float]:
        changes = [0.0] * len(edges)
        for (left, right), weight in intervals:
            changes[edge_indexes[left]] += weight
            changes[edge_indexes[right]] -= weight
        return list(accumulate(changes))

    obstacle_counts = compute_coverage(obstacles)
    header_counts = compute_coverage([(gap, 1) for gap in header_gaps])
    boundaries = list(rulings)
    gaps = [
        gap for gap in gaps if gap[0] < gap[1] and not any(gap[0] - 2 <= x <= gap[1] + 2 for x in rulings)
    ]
    while gaps:
        gap_counts = compute_coverage([(gap, 1) for gap in gaps])
        score, _, _, x = max(
            (round(gap_counts[i] - obstacle_counts[i], 1), header_counts[i], right - left, (left + right) / 2)
            for i, (left, right) in enumerate(pairwise(edges))
        )
        if score <= 0:
            break
        boundaries.append(x)
        gaps = [gap for gap in gaps if not gap[0] <= x <= gap[1]]
    # No line may have text on both sides of an empty strip, which then needs a gap in the header above it.
    text_indexes = [i for i, count in enumerate(obstacle_counts) if count > 0.1]
    for before, after in pairwise(text_indexes):
        left, right = edges[before + 1], edges[after]
        is_labeled = right - left > _MIN_STRIP_POINTS and any(header_counts[before + 1 : after])
        if is_labeled and not any(left <= x <= right for x in boundaries):
            boundaries.append((left + right) / 2)
    return sorted(boundaries)


def _measure_columns(boundaries: list[float], extents: list[Interval], header: Sequence[Line]) -> Columns:
    """Measure the text between `boundaries`, and drop the boundaries of columns without text."""
    extents_by_column: dict[int, list[Interval]] = defaultdict(list)
    for left, right in extents:
        if (index := bisect(boundaries, left)) == bisect(boundaries, right):
            extents_by_column[index].append((left, right))
    for span in (span for line in header for span in line.spans):
        if (index := bisect(boundaries, span.left)) == bisect(boundaries, span.right):
            extents_by_column.setdefault(index, [(span.left, span.right)])
    indexes = sorted(extents_by_column)
    column_extents = [
        (min(left for left, _ in extents_by_column[i]), max(right for _, right in extents_by_column[i]))
        for i in indexes
    ]
    return Columns([boundaries[i] for i in indexes[:-1]], column_extents or extents[:1])
