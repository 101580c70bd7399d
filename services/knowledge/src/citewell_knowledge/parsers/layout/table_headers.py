"""Builds the header rows of an aligned table: joins wrapped labels, and extends group labels over their columns."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from citewell_knowledge.parsers.layout.geometry import Line, Ruling, Span, build_row, unwrap_lines
from citewell_knowledge.parsers.layout.table_columns import Cell, Columns
from citewell_knowledge.parsers.rows import Row


@dataclass
class _Label:
    columns: range
    spans: list[Span]
    # The number of labels above this one.
    level: int


def build_header_rows(
    lines: Sequence[Line], columns: Columns, rulings: Sequence[Ruling], verticals: Sequence[Ruling]
) -> list[Row]:
    """Return one row for each level of labels. `rulings` are horizontal."""
    cell_lines = [list(_iter_cells(line, columns, is_last=line is lines[-1])) for line in lines]
    # A group label is centered over the labels below it, which may be wider than their values.
    extents = list(columns.extents)
    for column_range, span in (cell for cells in cell_lines[-1:] for cell in cells if len(cell.columns) == 1):
        left, right = extents[column_range.start]
        extents[column_range.start] = (min(left, span.left), max(right, span.right))
    columns = Columns(columns.boundaries, extents)
    labels: list[_Label] = []
    for index, cells in enumerate(cell_lines):
        lower_spans = [cell.span for lower_cells in cell_lines[index + 1 :] for cell in lower_cells]
        for cell in cells:
            group_range = None
            if lower_spans:
                group_range = _find_enclosed_range(cell, cells, columns, verticals) or _find_underlined_range(
                    cell, cells, lower_spans, columns, rulings
                )
                if not group_range and _is_group_label(cell, cells, lower_spans, len(columns)):
                    group_range = _find_centered_range(cell, cells, columns)
            _add_label(labels, Cell(group_range or cell.columns, cell.span), rulings)
    rows = []
    for level in sorted({label.level for label in labels}):
        texts = (
            (label.columns, unwrap_lines([span.text for span in label.spans]))
            for label in labels
            if label.level == level
        )
        rows.append(build_row(texts, len(columns)))
    return rows


def _iter_cells(line: Line, columns: Columns, *, is_last: bool) -> Iterator[Cell]:
    """Yield the labels of `line`, after splitting those that are too close together to be separate spans."""
    for span in line.spans:
        gaps, covered = span.get_word_gaps(), columns.find_range(span)
        min_width = 0 if is_last else 0.4 * span.font_size + _estimate_extra_space(span)
        split_indexes = set()
        for (_, left), (right, _) in pairwise(columns.extents[covered.start : covered.stop]):
            candidates = [
                (round(end - start), -abs(start + end - left - right), i)
                for i, (start, end) in enumerate(gaps)
                if end - start > min_width and start < right + span.font_size and end > left - span.font_size
            ]
            split_indexes |= {max(candidates)[2]} if candidates else set()
        for part in span.split_at_gaps(sorted(split_indexes)):
            yield Cell(columns.find_range(part), part)


def _estimate_extra_space(span: Span) -> float:
    """Return how much wider than usual a space is in `span`. It is as wide as a letter in a monospaced font."""
    return 0.3 * span.font_size if span.right - span.left > 0.58 * span.font_size * len(span.text) else 0


def _is_group_label(cell: Cell, cells: list[Cell], lower_spans: list[Span], column_count: int) -> bool:
    """Return whether `cell` labels several columns, although no ruling shows which."""
    if not cell.columns.start or len(cell.columns) > 1:
        return cell.columns.start > 0
    span = cell.span
    if len({other.span.text for other in cells}) < len(cells) or 2 * len(cells) > column_count + 1:
        return False
    # Repeated labels at the bottom, such as "Count, Rate, Count, Rate", have group labels above them.
    if sum(count > 1 for count in Counter(lower.text for lower in lower_spans).values()) > 1:
        return True
    lower = next((lower for lower in lower_spans if lower.measure_overlap(span) > 0), None)
    if lower is None:
        return False
    # The lines of a wrapped label are close together, and share an edge or their center.
    offset = min(
        abs(span.left - lower.left), abs(span.right - lower.right), abs(span.center_x - lower.center_x)
    )
    return offset > 0.5 * span.font_size or lower.top - span.bottom > 0.7 * span.font_size


def _find_enclosed_range(
    cell: Cell, cells: list[Cell], columns: Columns, verticals: Sequence[Ruling]
) -> range | None:
    """Return the columns between the vertical rulings around `cell`, if it is the only label there."""
    span = cell.span
    positions = [ruling.position for ruling in verticals if ruling.start < span.center_y < ruling.end]
    left = max((x for x in positions if x < span.center_x), default=-math.inf)
    right = min((x for x in positions if x > span.center_x), default=math.inf)
    if not positions or sum(left < other.span.center_x < right for other in cells) > 1:
        return None
    indexes = [i for i, extent in enumerate(columns.extents) if left < sum(extent) / 2 < right]
    if not indexes:
        return None
    center = (columns.extents[indexes[0]][0] + columns.extents[indexes[-1]][1]) / 2
    is_centered = min(abs(x - span.center_x) for x in (center, (left + right) / 2)) < 1.5 * span.font_size
    return range(indexes[0], indexes[-1] + 1) if is_centered or len(indexes) == 1 else None


def _find_underlined_range(
    cell: Cell, cells: list[Cell], lower_spans: list[Span], columns: Columns, rulings: Sequence[Ruling]
) -> range | None:
    """Return the columns of a ruling directly below `cell`, if it underlines no other cell of its line."""
    span = cell.span
    bottom = min((lower.center_y for lower in lower_spans if lower.measure_overlap(span) > 0), default=None)
    bottom = bottom if bottom is not None else max(lower.center_y for lower in lower_spans)
    for ruling in rulings:
        if not (span.center_y < ruling.position < bottom and ruling.contains_coordinate(span.center_x)):
            continue
        if sum(ruling.contains_coordinate(other.span.center_x) for other in cells) > 1:
            return _find_centered_range(cell, cells, columns) if cell.columns.start else None
        indexes = [
            i for i, extent in enumerate(columns.extents) if ruling.contains_coordinate(sum(extent) / 2)
        ]
        indexes = [i for i in indexes if i or not cell.columns.start]
        return range(indexes[0], indexes[-1] + 1) if indexes else None
    return None


def _find_centered_range(cell: Cell, cells: list[Cell], columns: Columns) -> range:
    """Return the widest range of columns over which `cell` is centered, and that no neighbor is closer to."""
    span = cell.span
    available = [
        i
        for i, extent in enumerate(columns.extents)
        if i in cell.columns
        or (i and min(cells, key=lambda other: abs(other.span.center_x - sum(extent) / 2)) is cell)
    ]
    candidates = [
        range(first, last + 1)
        for first in available
        for last in available
        if first <= cell.columns.start
        and last >= cell.columns[-1]
        and abs((columns.extents[first][0] + columns.extents[last][1]) / 2 - span.center_x)
        < 2 * span.font_size
    ]
    return max(candidates, key=len, default=cell.columns)


def _add_label(labels: list[_Label], cell: Cell, rulings: Sequence[Ruling]) -> None:
    """Append `cell` to the label above it if it continues that label, and otherwise add a label below it."""
    upper_labels = [
        label
        for label in labels
        if label.columns.start < cell.columns.stop and cell.columns.start < label.columns.stop
    ]
    span = cell.span
    if upper_labels:
        upper = max(upper_labels, key=lambda label: label.level)
        upper_span = upper.spans[-1]
        is_separated = any(
            upper_span.center_y < ruling.position < span.center_y
            and ruling.contains_coordinate(span.center_x)
            for ruling in rulings
        )
        is_same_line = abs(upper_span.center_y - span.center_y) < 0.5 * span.font_size
        # Only the last line of a wrapped group label is underlined, so the earlier ones may seem narrower.
        is_contained = cell.columns.start <= upper.columns.start and upper.columns.stop <= cell.columns.stop
        is_only_label = sum(label.level == upper.level for label in upper_labels) == 1
        if is_same_line or (is_contained and is_only_label and not is_separated):
            upper.spans.append(span)
            upper.columns = range(
                min(upper.columns.start, cell.columns.start), max(upper.columns.stop, cell.columns.stop)
            )
            return
    labels.append(_Label(cell.columns, [span], max((label.level + 1 for label in upper_labels), default=0)))
