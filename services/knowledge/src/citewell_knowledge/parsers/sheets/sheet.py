"""A sparse representation of one sheet: its non-empty cells and merged ranges."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from citewell_common.text.links import format_link
from citewell_knowledge.parsers import limits
from citewell_knowledge.parsers.builder import DocumentBuilder
from citewell_knowledge.parsers.inline import Run, RunStyle
from citewell_knowledge.parsers.rows import Row
from citewell_knowledge.parsers.tables import add_table


def create_run(text: str, *, is_struck: bool, is_superscript: bool = False, url: str = "") -> Run:
    return Run(text, RunStyle(url, "superscript" if is_superscript else "baseline", is_struck))


class Sheet:
    """Row and column numbers are 1-based."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._cells_by_row: dict[int, dict[int, str]] = defaultdict(dict)
        self._stored_values_by_row: dict[int, list[tuple[int, str]]] = defaultdict(list)
        self._merged_ranges: list[tuple[int, int, int, int]] = []
        self._non_bold_rows: set[int] = set()
        self._cell_count = 0

    def set_cell(
        self, row: int, column: int, text: str, *, is_bold: bool = False, stored_value: str = ""
    ) -> None:
        """`stored_value` is what table queries use instead of `text`."""
        if text.strip():
            if stored_value:
                self._stored_values_by_row[row].append((column, stored_value))
            self._cell_count += 1
            limits.CELL_LIMIT.check_value(self._cell_count)
            self._cells_by_row[row][column] = text
            limits.BLOCK_LIMIT.check_value(len(self._cells_by_row))
            if not is_bold:
                self._non_bold_rows.add(row)

    def set_link(self, row: int, column: int, url: str) -> None:
        """Turn the text of a cell into a link, unless the cell is empty or shows `url` already."""
        if text := self._cells_by_row.get(row, {}).get(column):
            self._cells_by_row[row][column] = format_link(text, url)

    def merge_cells(self, top: int, left: int, bottom: int, right: int) -> None:
        self._merged_ranges.append((top, left, bottom, right))

    def flush_rows(self, builder: DocumentBuilder) -> None:
        """Add the rows to `builder`, and remove them from the sheet."""
        add_table(builder, self._pop_rows(), is_spreadsheet=True)

    def _pop_rows(self) -> Iterator[Row]:
        row_numbers = sorted(self._cells_by_row)
        filled_columns = {column for cells in self._cells_by_row.values() for column in cells}
        # One empty column of each gap is kept, because it may separate two tables.
        columns = sorted(filled_columns | {column + 1 for column in filled_columns})
        column_indexes = {column: i for i, column in enumerate(columns)}
        merged_columns_by_row: dict[int, set[int]] = defaultdict(set)
        # A merged range fills only the rows and columns that contain text, so a huge range costs nothing extra.
        for top, left, bottom, right in self._merged_ranges:
            if text := self._cells_by_row.get(top, {}).get(left):
                spanned_columns = [
                    column
                    for column in columns[column_indexes[left] : bisect_right(columns, right)]
                    if column in filled_columns
                ]
                stored_value = dict(self._stored_values_by_row.get(top, ())).get(left, "")
                for row in row_numbers[bisect_left(row_numbers, top) : bisect_right(row_numbers, bottom)]:
                    for column in spanned_columns:
                        # `is_bold=True` leaves `_non_bold_rows` unchanged.
                        self.set_cell(row, column, text, is_bold=True, stored_value=stored_value)
                    merged_columns_by_row[row].update(
                        column_indexes[column] for column in spanned_columns[1:]
                    )
        previous_row = 0
        for row in row_numbers:
            texts_by_column = self._cells_by_row.pop(row)
            column_count = column_indexes[max(texts_by_column)] + 1
            cells = [texts_by_column.get(column, "") for column in columns[:column_count]]
            locator = {"sheet": self._name, "rows": (row, row)}
            is_bold = row not in self._non_bold_rows
            merged_columns = frozenset(merged_columns_by_row.get(row, ()))
            stored_values = [
                (column_indexes[column], value) for column, value in self._stored_values_by_row.pop(row, ())
            ]
            yield Row(cells, locator, is_bold, merged_columns, row > previous_row + 1, stored_values)
            previous_row = row
