"""Separates tables that are placed side by side on a sheet, with an empty column between them."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from citewell_knowledge.parsers.rows import Row, count_title_rows, is_number

_SAMPLE_ROWS = 100


def split_regions(rows: list[Row]) -> Iterator[list[Row]]:
    """Yield the rows of each region in reading order, without its empty columns. `rows` must be non-blank."""
    if gap_column := _find_gap_column(rows):
        yield from _split_at_column(rows, gap_column)
        return
    # A wide table above or below can cover the gap, so examine each run of adjacent rows too.
    starts = [i for i, row in enumerate(rows) if i and row.follows_blank_row]
    bands = [rows[start:end] for start, end in pairwise([0, *starts, len(rows)])]
    gap_columns = [_find_gap_column(band) for band in bands] if starts else [None]
    for gap_column, group in groupby(zip(gap_columns, bands, strict=True), key=lambda pair: pair[0]):
        region = [row for _, band in group for row in band]
        if gap_column:
            yield from _split_at_column(region, gap_column)
        else:
            yield _remove_empty_columns(region)


def _split_at_column(rows: list[Row], gap_column: int) -> Iterator[list[Row]]:
    left_rows, right_rows = _select_sides(rows, gap_column)
    yield from split_regions(left_rows)
    yield from split_regions(right_rows)


def _list_filled_columns(rows: list[Row]) -> list[int]:
    if all(widest_cells := max((row.cells for row in rows), key=len)):
        return list(range(len(widest_cells)))
    return sorted({i for row in rows for i, cell in enumerate(row.cells) if cell})


def _find_gap_column(rows: list[Row]) -> int | None:
    """Return the first empty column that has a table on each side."""
    columns = _list_filled_columns(rows) if len(rows) > 1 else []
    for left_column, right_column in pairwise(columns[1:-1]):
        if right_column > left_column + 1 and _are_separate_tables(
            *_select_sides(rows[:_SAMPLE_ROWS], left_column + 1)
        ):
            return left_column + 1
    return None


def _are_separate_tables(left_rows: list[Row], right_rows: list[Row]) -> bool:
    """Return false if the gap only groups the columns of one table, whose row labels are on the left."""
    if not left_rows or not right_rows:
        return True
    left_header, *left_data = left_rows[count_title_rows(left_rows) :]
    right_header, *right_data = right_rows[count_title_rows(right_rows) :]
    if not left_data or not right_data or len(right_header.get_filled_cells()) < 2:
        return False
    left_row_numbers = {row.locator["rows"] for row in left_rows}
    if any(row.locator["rows"] not in left_row_numbers for row in right_data[1:]):
        return True
    if left_header.cells[0] and left_header.cells[0] == right_header.cells[0]:
        return True
    first_cells = [row.cells[0] for row in right_data]
    label_count = sum(any(map(str.isalpha, cell)) and not is_number(cell) for cell in first_cells)
    starts_lower = right_header.locator["rows"] > left_data[0].locator["rows"] and not any(
        is_number(cell) for cell in right_header.cells
    )
    return 2 * label_count > len(first_cells) or starts_lower


def _select_sides(rows: list[Row], gap_column: int) -> tuple[list[Row], list[Row]]:
    columns = _list_filled_columns(rows)
    return (
        _select_columns(rows, [column for column in columns if column < gap_column]),
        _select_columns(rows, [column for column in columns if column > gap_column]),
    )


def _remove_empty_columns(rows: list[Row]) -> list[Row]:
    columns = _list_filled_columns(rows)
    return rows if len(columns) == columns[-1] + 1 else _select_columns(rows, columns)


def _select_columns(rows: list[Row], columns: list[int]) -> list[Row]:
    """Return the rows that have text in `columns`, with only those columns."""
    selected_rows, was_blank = [], False
    for row in rows:
        cells = [row.cells[column] for column in columns if column < len(row.cells)]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            merged_columns = row.merged_columns and frozenset(
                i for i, column in enumerate(columns) if i and column in row.merged_columns
            )
            follows_blank_row = was_blank or row.follows_blank_row
            stored_values = [(columns.index(i), value) for i, value in row.stored_values if i in columns]
            selected_rows.append(
                row._replace(
                    cells=cells,
                    merged_columns=merged_columns,
                    follows_blank_row=follows_blank_row,
                    stored_values=stored_values,
                )
            )
        was_blank = not cells
    return selected_rows
