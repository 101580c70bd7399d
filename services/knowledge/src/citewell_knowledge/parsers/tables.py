"""Converts table rows to self-contained blocks, such as `Item: Bolt | Price: 0.40`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.characters import to_single_line
from citewell_knowledge.parsers.document import CELL_SEPARATOR, RowLayout
from citewell_knowledge.parsers.rows import (
    MAX_LABEL_LENGTH,
    Row,
    count_header_rows,
    count_note_rows,
    count_title_rows,
    is_header_above_numbers,
    is_unit_row,
    split_tables,
)
from citewell_knowledge.parsers.table_labels import build_column_labels, has_period_or_scale
from citewell_knowledge.parsers.table_regions import split_regions

# Splits a row's text into cells. The lookahead keeps a vertical bar at the end of a cell in that cell.
CELL_SEPARATOR_PATTERN = re.compile(r" \| (?!\| )")


def add_table(builder: DocumentBuilder, rows: Iterable[Row], *, is_spreadsheet: bool = False) -> None:
    """Add a block for each non-blank row. Titles above the header and notes below the table become paragraphs."""
    nonblank_rows = list(_normalize_rows(builder, rows))
    if not nonblank_rows:
        return
    regions = split_regions(nonblank_rows) if is_spreadsheet else [nonblank_rows]
    tables = [table for region in regions for table in split_tables(region)]
    for table in tables:
        start = count_title_rows(table)
        end = len(table) - count_note_rows(table[start:])
        for title in table[:start]:
            builder.add_block(format_row(title), title.locator)
        # The last two titles often give the period or unit of the numbers.
        caption = CELL_SEPARATOR.join(map(format_row, table[:start][-2:]))[: 2 * MAX_LABEL_LENGTH]
        # A hit has only the text of its rows, so they repeat a caption without which they would be ambiguous.
        needs_caption = caption and (len(tables) > 1 or has_period_or_scale(caption))
        prefix = caption + CELL_SEPARATOR if needs_caption else ""
        _add_rows(builder, table[start:end], caption, prefix, is_spreadsheet)
        for note in table[end:]:
            builder.add_block(format_row(note), note.locator)


def _add_rows(
    builder: DocumentBuilder, rows: list[Row], caption: str, record_prefix: str, is_spreadsheet: bool
) -> None:
    header_count = count_header_rows(rows)
    header_rows = rows[:header_count]
    header_cells = [row.cells for row in header_rows]
    data_rows = [row for row in rows[header_count:] if row.cells not in header_cells]
    labels = build_column_labels(header_rows)
    if is_spreadsheet and header_count == 2 and is_unit_row(header_rows[1]):
        header_rows = [header_rows[0]._replace(cells=labels)]
    for i, row in enumerate(header_rows):
        layout = RowLayout(cell_columns=[]) if i else RowLayout(labels=labels)
        builder.add_block(format_row(row), row.locator, "row" if i else "header", layout=layout)
    use_labels = (
        len(labels) > 1
        and not _is_form(data_rows)
        and (is_spreadsheet or _are_labels_reliable(header_rows, labels, data_rows))
    )
    header = CELL_SEPARATOR.join(filter(None, labels))[: 4 * MAX_LABEL_LENGTH] or caption
    for i, row in enumerate(data_rows):
        cell_columns = _get_cell_columns(row)
        starts_table = not i and not header_rows
        row_layout = None
        stored_values = {i: (row.cells[i], value) for i, value in row.stored_values if i < len(row.cells)}
        if cell_columns or starts_table or stored_values:
            row_layout = RowLayout(
                labels=[] if starts_table else None,
                cell_columns=cell_columns,
                stored_values=stored_values or None,
            )
        if use_labels:
            text = record_prefix + _format_record(row, labels)
            builder.add_block(text, row.locator, "record", caption, row_layout)
        else:
            builder.add_block(format_row(row), row.locator, "row", header, row_layout)


def _get_cell_columns(row: Row) -> list[int] | None:
    """Return the value of `RowLayout.cell_columns` for `row`."""
    if all(row.cells) and not row.merged_columns and "|" not in "".join(row.cells):
        return None
    return [i for i, cell in row.get_filled_cells() for _ in CELL_SEPARATOR_PATTERN.split(cell)]


def _is_form(data_rows: list[Row]) -> bool:
    """Return whether the rows merge their cells in many different ways, so that columns have no meaning."""
    layout_counts = Counter(row.merged_columns for row in data_rows)
    return len(layout_counts) > 2 and 2 * max(layout_counts.values()) < len(data_rows)


def _are_labels_reliable(header_rows: list[Row], labels: list[str], data_rows: list[Row]) -> bool:
    """Return whether `labels` name the columns. Small tables in documents are often key-value lists instead."""
    nonempty_labels = [label for label in labels if label]
    is_wide = len(nonempty_labels) > 2 or (len(nonempty_labels) == 2 and not labels[0])
    has_records = len(data_rows) > 3 or any(
        is_header_above_numbers(header_rows[-1], row) for row in data_rows
    )
    return header_rows[0].is_marked_header or (
        is_wide and has_records and not any(label.endswith("…") for label in nonempty_labels)
    )


def _normalize_rows(builder: DocumentBuilder, rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the non-blank rows with single-line cells and no trailing empty cells, and check the size limits."""
    was_blank, row_count = False, 0
    for row in rows:
        cells = [cell and to_single_line(cell) for cell in row.cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            row_count += 1
            limits.BLOCK_LIMIT.check_value(row_count)
            builder.count_cells(len(cells))
            yield Row(
                cells,
                row.locator,
                row.is_marked_header,
                row.merged_columns,
                was_blank or row.follows_blank_row,
                row.stored_values,
            )
        was_blank = not cells


def format_row(row: Row) -> str:
    return CELL_SEPARATOR.join(cell for _, cell in row.get_filled_cells())


def _format_record(row: Row, labels: list[str]) -> str:
    cells = row.get_filled_cells()
    if len(cells) == 1 and row.merged_columns:
        return cells[0][1]
    return CELL_SEPARATOR.join(
        f"{labels[i]}: {cell}" if i < len(labels) and labels[i] else cell for i, cell in cells
    )
