"""Detects tables from their ruling lines, and assigns each span to the cell that encloses it."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise

from citewell_knowledge.parsers.layout.geometry import (
    TOLERANCE_POINTS,
    Box,
    RuledTable,
    Ruling,
    Span,
    build_row,
    group_into_bands,
    group_into_lines,
    unwrap_lines,
)
from citewell_knowledge.parsers.layout.table_columns import is_numeric
from citewell_knowledge.parsers.layout.table_rows import build_aligned_rows
from citewell_knowledge.parsers.rows import Row

_MAX_RULINGS = 600

# The row indexes and the column indexes of a cell.
CellRange = tuple[range, range]


@dataclass
class Grid:
    """A connected set of horizontal and vertical rulings. Each list is sorted by position."""

    horizontals: list[Ruling]
    verticals: list[Ruling]

    def __post_init__(self) -> None:
        # Many tables have no outer border, so the ends of the rulings are edges too.
        left, right = (
            min(ruling.start for ruling in self.horizontals),
            max(ruling.end for ruling in self.horizontals),
        )
        top, bottom = (
            min(ruling.start for ruling in self.verticals),
            max(ruling.end for ruling in self.verticals),
        )
        self.x_edges = _cluster_coordinates([left, *(ruling.position for ruling in self.verticals), right])
        self.y_edges = _cluster_coordinates([top, *(ruling.position for ruling in self.horizontals), bottom])

    def contains_span(self, span: Span) -> bool:
        return (
            self.x_edges[0] < span.center_x < self.x_edges[-1]
            and self.y_edges[0] < span.center_y < self.y_edges[-1]
        )

    def has_ruling_between(self, left: float, right: float, y: float) -> bool:
        return self.y_edges[0] < y < self.y_edges[-1] and any(
            left < ruling.position < right and ruling.start < y < ruling.end for ruling in self.verticals
        )

    def build_table(self, spans: list[Span]) -> RuledTable | None:
        """Return the table of `spans`, or None if the grid is not a table, such as a chart or a single box."""
        cells: dict[CellRange, list[Span]] = defaultdict(list)
        for span in spans:
            rows = _find_enclosing_range(self.horizontals, self.y_edges, span.center_y, span.center_x)
            columns = _find_enclosing_range(self.verticals, self.x_edges, span.center_x, span.center_y)
            cells[rows, columns].append(span)
        enclosed_cells, cells = cells, defaultdict(list)
        for cell, cell_spans in enclosed_cells.items():
            for part, part_spans in self._split_open_cell(cell, cell_spans):
                cells[part] += part_spans
        column_starts = sorted({columns.start for _, columns in cells})
        if len(column_starts) < 2 or len({rows.start for rows, _ in cells}) < 2:
            return None
        if _has_unruled_columns(cells, has_few_rows=len(self.y_edges) < 6) or self._has_unruled_rows(spans):
            table_rows = build_aligned_rows(group_into_lines(spans), self.horizontals, self.verticals)
        else:
            table_rows = _build_ruled_rows(cells, column_starts)
        left, right, top, bottom = self.x_edges[0], self.x_edges[-1], self.y_edges[0], self.y_edges[-1]
        return RuledTable("", left, right, top, bottom, spans[0].font_size, rows=table_rows)

    def _split_open_cell(self, cell: CellRange, spans: list[Span]) -> Iterable[tuple[CellRange, list[Span]]]:
        """Split an area without inner rulings if it has separate text for the rows or columns of the grid."""
        rows, columns = cell
        if len(rows) == len(columns) == 1:
            return [(cell, spans)]
        by_row: dict[CellRange, list[Span]] = defaultdict(list)
        by_column: dict[CellRange, list[Span]] = defaultdict(list)
        for span in spans:
            row, column = bisect_left(self.y_edges, span.center_y), bisect_left(self.x_edges, span.center_x)
            by_row[range(row - 1, row), columns].append(span)
            by_column[rows, range(column - 1, column)].append(span)
        first_spans = [min(row_spans, key=lambda span: span.top) for row_spans in by_row.values()]
        # A wrapped label has few lines, or lines that continue a sentence.
        if len(by_row) >= max(2, 0.75 * len(rows)) and (
            all(is_numeric(span.text) for span in first_spans)
            or (len(by_row) > 3 and sum(span.text[0].islower() for span in first_spans) < len(by_row) / 4)
        ):
            return by_row.items()
        crosses_edge = any(span.left + 2 < x < span.right - 2 for span in spans for x in self.x_edges)
        return by_column.items() if len(by_column) > 1 and not crosses_edge else [(cell, spans)]

    def include_row_labels(self, spans: list[Span]) -> None:
        """Add a column on the left if the grid encloses only values, and each row has a label outside it."""
        left, top, bottom = self.x_edges[0], self.y_edges[0], self.y_edges[-1]
        row_spans = [span for span in spans if span.text and top < span.center_y < bottom]
        labels = [span for span in row_spans if span.right < left + TOLERANCE_POINTS]
        values = [span for span in row_spans if left < span.center_x < self.x_edges[1]]
        value_positions = {round(span.center_y) for span in values if is_numeric(span.text)}
        aligned_count = sum(
            round(span.center_y) in value_positions and not span.text[0].islower() for span in labels
        )
        if aligned_count >= max(2, 0.7 * len(labels), 0.6 * len(values)):
            start = min(span.left for span in labels) - TOLERANCE_POINTS
            self.horizontals = [
                ruling._replace(start=start) if ruling.contains_coordinate(left) else ruling
                for ruling in self.horizontals
            ]
            self.verticals = sorted([Ruling(left, top, bottom), *self.verticals])
            self.x_edges = [start, *self.x_edges]

    def _has_unruled_rows(self, spans: list[Span]) -> bool:
        """Return whether the rulings enclose groups of rows, such as the whole body, instead of each row."""
        for _, band in groupby(
            group_into_lines(spans), key=lambda line: bisect_right(self.y_edges, line.center_y)
        ):
            lines = list(band)
            labeled_lines = [line for line in lines if line.left < self.x_edges[1]]
            value_count = sum(
                any(span.left > self.x_edges[1] and is_numeric(span.text) for span in line.spans)
                for line in lines
            )
            label_count = sum(not line.spans[0].text[0].islower() for line in labeled_lines)
            text_row_count = sum(
                len(line.spans) > 1 and not any(span.text[0].islower() for span in line.spans[:2])
                for line in labeled_lines
            )
            is_most_of_table = len(self.y_edges) < 6 and len(lines) > 5
            if (
                min(value_count, label_count) > 2
                or text_row_count >= max(3, len(self.y_edges))
                or (is_most_of_table and label_count > 2 and text_row_count != 1)
            ):
                return True
        return False


def _has_unruled_columns(cells: dict[CellRange, list[Span]], *, has_few_rows: bool) -> bool:
    """Return whether the rulings enclose groups of columns, so that most lines of a column have several values."""
    line_counts: Counter[range] = Counter()
    split_counts: Counter[range] = Counter()
    for (_, columns), spans in cells.items():
        for line in group_into_lines(spans):
            line_counts[columns] += 1
            split_counts[columns] += len(line.spans) > 1 and (has_few_rows or is_numeric(line.spans[-1].text))
    return any(count > max(1, line_counts[columns] / 3) for columns, count in split_counts.items()) or (
        2 * sum(any(len(band) > 1 for band in group_into_bands(spans)) for spans in cells.values())
        > len(cells)
    )


def _build_ruled_rows(cells: dict[CellRange, list[Span]], column_starts: list[int]) -> list[Row]:
    cells_by_row: dict[int, list[tuple[range, bool, list[Span]]]] = defaultdict(list)
    for (rows, columns), cell_spans in cells.items():
        table_columns = range(
            bisect_left(column_starts, columns.start), bisect_left(column_starts, columns.stop)
        )
        for row_index in rows:
            cells_by_row[row_index].append((table_columns, row_index == rows.start, cell_spans))
    return [
        row
        for _, row_cells in sorted(cells_by_row.items())
        for row in _build_rows(row_cells, len(column_starts))
    ]


def find_rulings(lines: list[Box]) -> tuple[list[Ruling], list[Ruling]]:
    """Return the horizontal and the vertical rulings of `lines`, each (left, right, top, bottom)."""
    horizontals, verticals = [], []
    for left, right, top, bottom in lines:
        if right - left > bottom - top:
            horizontals.append(Ruling((top + bottom) / 2, left, right))
        else:
            verticals.append(Ruling((left + right) / 2, top, bottom))
    return _merge_collinear_rulings(horizontals), _merge_collinear_rulings(verticals)


def find_grids(horizontals: list[Ruling], verticals: list[Ruling]) -> list[Grid]:
    """Group intersecting rulings into grids of at least 2 by 2 cells."""
    if len(horizontals) + len(verticals) > _MAX_RULINGS:
        return []
    # Each connected component is (horizontal rulings, vertical rulings).
    components: list[tuple[set[Ruling], list[Ruling]]] = []
    for vertical in verticals:
        intersecting = {
            horizontal
            for horizontal in horizontals
            if vertical.contains_coordinate(horizontal.position)
            and horizontal.contains_coordinate(vertical.position)
        }
        connected = [component for component in components if component[0] & intersecting]
        components = [component for component in components if not component[0] & intersecting]
        merged_horizontals = intersecting.union(*(component[0] for component in connected))
        merged_verticals = [vertical, *(ruling for component in connected for ruling in component[1])]
        components.append((merged_horizontals, merged_verticals))
    grids = [Grid(sorted(component[0]), sorted(component[1])) for component in components if component[0]]
    return [grid for grid in grids if len(grid.x_edges) > 2 and len(grid.y_edges) > 2]


def extract_ruled_tables(spans: list[Span], grids: list[Grid]) -> list[Span]:
    """Return `spans` with the spans of each table replaced by one `RuledTable`."""
    for grid in grids:
        # Text to the left of a grid may belong to another one.
        grid.include_row_labels(
            [
                span
                for span in spans
                if not any(other is not grid and other.contains_span(span) for other in grids)
            ]
        )
        grid_spans = [span for span in spans if grid.contains_span(span) and not isinstance(span, RuledTable)]
        if table := grid.build_table(grid_spans):
            first_span, replaced_spans = grid_spans[0], set(grid_spans)
            spans = [
                table if span is first_span else span
                for span in spans
                if span is first_span or span not in replaced_spans
            ]
    return spans


def _merge_collinear_rulings(rulings: list[Ruling]) -> list[Ruling]:
    """Merge adjacent segments of one line, because word processors draw borders cell by cell."""
    positions = _cluster_coordinates([ruling.position for ruling in rulings])
    merged: list[Ruling] = []
    for ruling in sorted(
        Ruling(positions[bisect_right(positions, position) - 1], start, end)
        for position, start, end in rulings
    ):
        if merged and merged[-1].position == ruling.position and merged[-1].contains_coordinate(ruling.start):
            merged[-1] = Ruling(ruling.position, merged[-1].start, max(merged[-1].end, ruling.end))
        else:
            merged.append(ruling)
    return merged


def _cluster_coordinates(coordinates: list[float]) -> list[float]:
    """Return the smallest value of each cluster of nearby coordinates, in ascending order."""
    values = sorted(coordinates)
    return values[:1] + [value for previous, value in pairwise(values) if value - previous > TOLERANCE_POINTS]


def _find_enclosing_range(rulings: list[Ruling], edges: list[float], position: float, offset: float) -> range:
    """Return the row or column indexes between the nearest rulings on both sides of a point.

    `position` is the point's coordinate across the rulings, and `offset` is its coordinate along them.
    """
    index = bisect_left(rulings, (position,))
    lower_bound = next(
        (rulings[i].position for i in range(index - 1, -1, -1) if rulings[i].start < offset < rulings[i].end),
        edges[0],
    )
    upper_bound = next(
        (
            rulings[i].position
            for i in range(index, len(rulings))
            if rulings[i].start < offset < rulings[i].end
        ),
        edges[-1],
    )
    start = bisect_right(edges, lower_bound) - 1
    return range(start, max(start + 1, bisect_right(edges, upper_bound) - 1))


def _build_rows(cells: list[tuple[range, bool, list[Span]]], column_count: int) -> list[Row]:
    """Build the table rows of one grid row. Each cell is (columns, whether it starts in this row, spans)."""
    if not any(starts_in_row for _, starts_in_row, _ in cells):
        return []
    cell_lines = [
        [" ".join(span.text for span in band) for band in group_into_bands(spans)] for _, _, spans in cells
    ]
    # Some tables have rulings only between groups of rows. Numbers do not wrap, so each line of them is a row.
    line_count = max(map(len, cell_lines))
    numeric_cell_count = sum(
        len(lines) == line_count and all(map(_is_numeric, lines)) for lines in cell_lines
    )
    should_split = (
        line_count > 1
        and numeric_cell_count > 0
        and sum(len(lines) == line_count for lines in cell_lines) > len(cell_lines) / 2
    )
    cell_texts = [
        lines if should_split and len(lines) == line_count else [unwrap_lines(lines)] * line_count
        for lines in cell_lines
    ]
    column_ranges = [columns for columns, _, _ in cells]
    rows = list(zip(*cell_texts, strict=True))[: line_count if should_split else 1]
    return [build_row(zip(column_ranges, row, strict=True), column_count) for row in rows]


def _is_numeric(text: str) -> bool:
    return text[-1:] not in ",." and 2 * sum(map(str.isdigit, text)) >= len(text)
