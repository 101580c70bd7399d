"""Builds the rows of a table whose cells are delimited by alignment, and only in part by rulings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from citewell_knowledge.parsers.layout.geometry import Line, Ruling, Span, build_row, unwrap_lines
from citewell_knowledge.parsers.layout.table_columns import (
    Cell,
    Columns,
    are_side_by_side,
    find_columns,
    is_numeric,
)
from citewell_knowledge.parsers.layout.table_headers import build_header_rows
from citewell_knowledge.parsers.rows import Row

_MAX_HEADER_LINES = 10
_PERIOD_PATTERN = re.compile(r"(?:[A-Z]{1,2}\d? ?)?(?:19|20)\d\d(?:[-–/]\d{2,4})?(?:\^\w+|\*+)?|\(\d\d?\)")
_UNFINISHED_PATTERN = re.compile(r"(?:[,/&(–-]|\b(?:and|or|of|the|in|for|to|with|by|from|on|at|per))$")


def has_values(line: Line) -> bool:
    """Return whether `line` has numbers after its first span, other than years that label columns."""
    texts = [span.text for span in line.spans[1:]]
    value_count = sum(
        is_numeric(text) and not all(map(_PERIOD_PATTERN.fullmatch, text.split())) for text in texts
    )
    return value_count > 0 and 2 * value_count >= len(texts)


def build_aligned_rows(
    lines: list[Line], horizontals: Sequence[Ruling], verticals: Sequence[Ruling] = ()
) -> list[Row]:
    """Return the header rows and the body rows of the table that consists of `lines`."""
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    rulings = [
        ruling
        for ruling in horizontals
        if lines[0].center_y < ruling.position < lines[-1].center_y
        and ruling.start < right
        and left < ruling.end
    ]
    # The indexes of the lines that have a ruling across the table above them.
    ruled_indexes = {
        i
        for i, (upper, lower) in enumerate(pairwise(lines), 1)
        if _measure_rulings(rulings, upper, lower, left, right) > 0.9 * (right - left)
        and any(
            upper.center_y < ruling.position < lower.center_y and ruling.start < left + upper.font_size
            for ruling in rulings
        )
    }
    header_count = _count_header_lines(lines, ruled_indexes)
    header, body = lines[:header_count], lines[header_count:]
    columns = find_columns(body, header, sorted({ruling.position for ruling in verticals}))
    header_rows = build_header_rows(header, columns, rulings, verticals)
    if header_count in ruled_indexes and any(map(has_values, body)):
        header_rows = [row._replace(is_marked_header=True) for row in header_rows]
    grouper = _RowGrouper(body, columns, {i - header_count for i in ruled_indexes if i > header_count})
    bands = grouper.group_cells()
    if len(bands) > 1:
        bands = list(map(_repeat_group_label, bands))
    return header_rows + [_build_body_row(cells, len(columns)) for band in bands for cells in band]


def _repeat_group_label(rows: list[list[Cell]]) -> list[list[Cell]]:
    """If only one of the `rows` between two rulings has text in the first column, copy it to the others."""
    labels = [label for row in rows if (label := [cell for cell in row if not cell.columns.start])]
    other_rows = [cells for row in rows if (cells := [cell for cell in row if cell.columns.start])]
    has_own_labels = all(
        any(cell.columns.start == 1 and not is_numeric(cell.span.text) for cell in row) for row in other_rows
    )
    if len(labels) == 1 and len(labels[0][0].columns) == 1 and len(other_rows) > 1 and has_own_labels:
        return [labels[0] + row for row in other_rows]
    return rows


def _measure_rulings(rulings: list[Ruling], upper: Line, lower: Line, left: float, right: float) -> float:
    return sum(
        min(ruling.end, right) - max(ruling.start, left)
        for ruling in rulings
        if upper.center_y < ruling.position < lower.center_y
    )


def _count_header_lines(lines: list[Line], ruled_indexes: set[int]) -> int:
    """Return 0 if only the row grouping can tell where the first row ends."""
    # Vertically centered labels may each be on a line of their own.
    first_row = next(
        (
            i
            for i, line in enumerate(lines)
            if len(line.spans) > 1 or (i and are_side_by_side(lines[i - 1], line))
        ),
        0,
    )
    rulings = sorted(i for i in ruled_indexes if first_row < i <= _MAX_HEADER_LINES)
    value_indexes = [i for i, line in enumerate(lines) if has_values(line)]
    first_value = value_indexes[0] if value_indexes else len(lines)
    is_numeric_table = (
        first_value <= _MAX_HEADER_LINES and 3 * len(value_indexes) >= len(lines) - first_value > 0
    )
    # A ruling near the bottom is above a total, not below a header.
    if rulings and sum(i < rulings[0] for i in value_indexes) <= min(2, len(value_indexes) / 2):
        count = rulings[0]
        for next_count in rulings[1:] if is_numeric_table else ():
            label_lines = [line for line in lines[count:next_count] if len(line.spans) > 1]
            if next_count > first_value or not label_lines:
                break
            if max(len(line.spans) for line in label_lines) <= max(len(line.spans) for line in lines[:count]):
                break
            count = next_count
        return count
    if not is_numeric_table:
        return 0
    count = first_value
    # Section labels and the first lines of wrapped cells precede the first value, but belong to the body.
    while (
        count
        and len(lines[count - 1].spans) == 1
        and (
            lines[count - 1].right < lines[first_value].spans[1].left
            or lines[count - 1].last_order > lines[first_value].first_order
        )
    ):
        count -= 1
    while 0 < count < first_value and _is_continuation(lines[count].spans[0]):
        count += 1
    return count


def _build_body_row(cells: list[Cell], column_count: int) -> Row:
    texts_by_columns: dict[range, list[str]] = defaultdict(list)
    for cell in cells:
        texts_by_columns[cell.columns].append(cell.span.text)
    return build_row(
        ((columns, unwrap_lines(texts)) for columns, texts in texts_by_columns.items()), column_count
    )


class _RowGrouper:
    """Decides which lines of a table's body start a row, and which continue wrapped cells."""

    def __init__(self, lines: list[Line], columns: Columns, ruled_indexes: set[int]) -> None:
        self._lines, self._columns, self._ruled_indexes = lines, columns, ruled_indexes
        self._cells = [columns.assign_cells(line) for line in lines]
        self._pitches = [0, *(lower.center_y - upper.center_y for upper, lower in pairwise(lines))]
        row_pitches = [
            pitch
            for pitch, line, cells in zip(self._pitches, lines, self._cells, strict=True)
            if pitch > 0.8 * line.font_size
            and not cells[0].columns.start
            and not _is_continuation(cells[0].span)
        ]
        self._row_pitch = median(row_pitches) if row_pitches else 0
        # If cells are drawn row by row, the lines of one row are interleaved in the drawing order.
        ordered_count = sum(
            upper.last_order < lower.first_order and len(lower.spans) > 1 for upper, lower in pairwise(lines)
        )
        self._is_drawn_by_row = 5 * ordered_count >= sum(len(line.spans) > 1 for line in lines) > 0
        bands = [lines[start:end] for start, end in pairwise([0, *sorted(ruled_indexes), len(lines)])]
        self._has_row_rulings = len(bands) > 2 and all(
            len(band) <= max(4, len(lines) / 2) and sum(map(has_values, band)) < 2 for band in bands
        )

    def group_cells(self) -> list[list[list[Cell]]]:
        """Return the cells of each row, for each band between rulings."""
        bands: list[list[list[Cell]]] = []
        for index, cells in enumerate(self._cells):
            if not index or index in self._ruled_indexes:
                bands.append([list(cells)])
            elif self._continues_row(bands[-1][-1], index):
                bands[-1][-1] += cells
            else:
                bands[-1].append(list(cells))
        return bands

    def _is_interleaved(self, row: list[Cell], index: int) -> bool:
        """Return whether line `index` overlaps `row`, either vertically or in the drawing order."""
        line = self._lines[index]
        if self._pitches[index] < 0.75 * line.font_size:
            return True
        upper_orders = {(cell.columns.start, cell.span.order + 1) for cell in row}
        return (
            self._is_drawn_by_row
            and max(cell.span.order for cell in row) > line.first_order
            and any((cell.columns.start, cell.span.order) in upper_orders for cell in self._cells[index])
        )

    def _continues_row(self, row: list[Cell], index: int) -> bool:
        line, cells, pitch = self._lines[index], self._cells[index], self._pitches[index]
        upper_spans = {cell.columns.start: cell.span for cell in row}
        # Each pair is a span of `row`, and the span below it in the same column.
        pairs = {
            cell.columns.start: (upper_spans[cell.columns.start], cell.span)
            for cell in cells
            if cell.columns.start in upper_spans
        }
        if any(
            column and is_numeric(upper.text) and is_numeric(lower.text)
            for column, (upper, lower) in pairs.items()
        ):
            return False
        if _is_section_title(row) != _is_section_title(cells):
            return False
        if self._is_interleaved(row, index):
            return True
        if pitch > 1.8 * line.font_size or any(
            upper.is_bold != lower.is_bold for upper, lower in pairs.values()
        ):
            return False
        has_next = index + 1 < len(self._lines) and index + 1 not in self._ruled_indexes
        if has_next and len(cells) < len(self._columns) and self._starts_next_row(index):
            return False
        row_has_values = any(column and is_numeric(span.text) for column, span in upper_spans.items())
        line_has_values = any(cell.columns.start and is_numeric(cell.span.text) for cell in cells)
        if row_has_values and line_has_values:
            return False
        if self._has_row_rulings or pitch < 0.85 * self._row_pitch:
            return bool(pairs) or len(row) == 1
        if not pairs:
            is_label = upper_spans.keys() == {0} and not row[-1].span.is_bold
            return is_label and len(cells) > 1 and not row[-1].span.text.endswith(":")
        return self._are_cells_wrapped(pairs, is_partial=min(len(cells), len(upper_spans)) == 1)

    def _starts_next_row(self, index: int) -> bool:
        """Return whether line `index` is closer to the following line than to the preceding one."""
        cells = self._cells[index]
        return not _is_continuation(cells[0].span) and (
            self._is_interleaved(cells, index + 1) or self._pitches[index + 1] < 0.85 * self._pitches[index]
        )

    def _are_cells_wrapped(self, pairs: dict[int, tuple[Span, Span]], *, is_partial: bool) -> bool:
        if 0 not in pairs:
            return all(not is_numeric(upper.text) for upper, _ in pairs.values()) and (
                is_partial
                or any(
                    _is_continuation(lower) or self._is_full(column, upper, lower)
                    for column, (upper, lower) in pairs.items()
                )
            )
        upper, lower = pairs[0]
        if upper.text.endswith(":"):
            return False
        if _UNFINISHED_PATTERN.search(upper.text) and not is_numeric(upper.text):
            return True
        if _is_continuation(lower):
            return is_partial or self._is_full(0, upper, lower)
        has_hanging_indent = lower.left > upper.left + 0.3 * upper.font_size
        return is_partial and has_hanging_indent and self._is_full(0, upper, lower)

    def _is_full(self, column: int, upper: Span, lower: Span) -> bool:
        """Return whether the first word of `lower` would not have fit after `upper`."""
        left, right = self._columns.extents[column]
        word_width = 0.5 * lower.font_size * (len(lower.text.partition(" ")[0]) + 1)
        return upper.text.count(" ") > 1 and upper.right - upper.left + word_width > right - left


def _is_section_title(cells: list[Cell]) -> bool:
    """Return whether `cells` are only text that spans columns other than the first."""
    return all(cell.columns.start and len(cell.columns) > 1 for cell in cells)


def _is_continuation(span: Span) -> bool:
    return span.text[0].islower() or (span.text[0] == "(" and span.text[2:3] != ")")
