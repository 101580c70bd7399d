"""Table rows, and heuristics that classify them as titles, headers, data or notes."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from citewell_knowledge.parsers.builder import LocatorFields

MAX_LABEL_LENGTH = 80
SCALE_PATTERN = re.compile(
    r"(?i)\b(?:thousands?|millions?|billions?|(?<![\d,.])000s?)\b|单位[:：]|[万亿千]元"
)
# These mean "no value" in a column of numbers or dates.
MISSING_VALUE_PATTERN = re.compile(
    r"(?i)[$€£¥]? ?[-–—−]{1,3} ?%?|n/?a|n\.a\.|null|none|nan|nil|tb[acd]|\?|#[a-z/0]+[!?]?|\\N"
)
_NOTE_PATTERN = re.compile(
    r"[*†]|(?i:sources?|notes?|quelle|remarks?|(?:last )?updated) ?:|(?:数据|资料)?(?:来源|备?注|说明)[:：]"
    r"|(?i:generated|exported|printed|created|prepared)(?::| (?:on|by|at|from)\b| \d)|(?i:end of report)"
    r"|\(\d+ rows?(?: affected)?\)"
)
_LOOKAHEAD_ROWS = 30
_MAX_PREAMBLE_ROWS = 10
_NUMBER_PATTERN = re.compile(r"[-+−(]?[$€£¥]? ?[-−(]?\d[\d.,:/' -]*(?:[eE][-+]?\d+)? ?[%$€)]?")
_YEAR_OR_DATE_PATTERN = re.compile(r"(?:19|20)\d\d(?:[-/]\d\d?){0,2}|\d\d?[-./]\d\d?[-./]\d{2,4}")
CURRENCY_REGEX = r"(?:[A-Z]{0,2}[$€£¥￥₹]|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|SEK|NOK|DKK)"
MEASURE_REGEX = (
    rf"(?:[kMT]?{CURRENCY_REGEX} ?(?:[kmM]|bn|mn|['’]?000s?)?|[%‰]|°[CF]|[kcmµ]?m[²³23]?|[kmµ]?g|t|m?[lL]|lbs?|oz|ft"
    r"|mi|mph|m?s|h|[kMG]?Wh?|[kMG]?Hz|[kM]?Pa|bar|psi|rpm|ppm|[kMGT]B|m?[VA]|[万亿千]?(?:元|美元|吨|人)|[件个台天米]|千克|公斤|小时"
    r"|(?i:pcs|pieces|units?|sec|seconds|min|minutes|hrs?|hours?|days?|weeks?|months?|years?|tonnes|tons|percent"
    r"|thousands?|millions?|billions?|euros?|dollars?))"
)
_UNIT_PATTERN = re.compile(
    rf"[(\[（]?(?:[Ii]n )?{MEASURE_REGEX}(?:(?:/| | per | of ){MEASURE_REGEX})?[)\]）]?"
)
_UNIT_PLACEHOLDER_PATTERN = re.compile(r"(?i)[-–—]|\[-\]|[(\[].*[)\]]|notes?|单位|[ymd./-]{8,10}")


class Row(NamedTuple):
    # The text of a merged cell is repeated in every column that it spans.
    cells: Sequence[str]
    locator: LocatorFields
    # Whether the file's markup or formatting identifies this row as a header.
    is_marked_header: bool = False
    # The indexes of the columns that continue a merged cell from the left.
    merged_columns: frozenset[int] = frozenset()
    follows_blank_row: bool = False
    # The column index and the stored value of each cell whose number format changes its value.
    stored_values: Sequence[tuple[int, str]] = ()

    def get_filled_cells(self) -> list[tuple[int, str]]:
        """Return (column index, text) for each non-empty cell. A merged cell is listed once."""
        return [(i, cell) for i, cell in enumerate(self.cells) if cell and i not in self.merged_columns]


def is_number(cell: str) -> bool:
    return _NUMBER_PATTERN.fullmatch(cell) is not None


def is_unit_row(row: Row) -> bool:
    """Return whether `row` has only units of measurement, such as `kg` or `$`."""
    cells = [cell for _, cell in row.get_filled_cells() if not _UNIT_PLACEHOLDER_PATTERN.fullmatch(cell)]
    has_unit = any(map(_UNIT_PATTERN.fullmatch, row.cells))
    return has_unit and all(map(_UNIT_PATTERN.fullmatch, cells))


def split_tables(rows: list[Row]) -> Iterator[list[Row]]:
    """Split `rows` before each new header, because one sheet or grid often contains several tables."""
    start, header_index = 0, count_title_rows(rows)
    for i in range(len(rows)):
        if i > header_index + 1 and _is_table_start(rows, i, header_index):
            yield rows[start:i]
            start, header_index = i, i + count_title_rows(rows[i : i + _LOOKAHEAD_ROWS])
    yield rows[start:]


def count_note_rows(rows: list[Row]) -> int:
    """Count the trailing rows with text only in the first column, from a blank row or a note's label."""
    trailing_rows = list(
        takewhile(lambda row: len(row.get_filled_cells()) == 1 and row.cells[0], reversed(rows))
    )
    counts = [
        count
        for count, row in enumerate(trailing_rows, 1)
        if row.follows_blank_row or _NOTE_PATTERN.match(row.cells[0])
    ]
    return counts[-1] if counts and len(trailing_rows) < len(rows) - 1 else 0


def _is_table_start(rows: list[Row], index: int, header_index: int) -> bool:
    row, previous_row, current_header = rows[index], rows[index - 1], rows[header_index]
    is_merged_title = row.merged_columns and len(row.get_filled_cells()) == 1
    has_empty_corner = not row.cells[0] and not current_header.cells[0] and previous_row.cells[0]
    if not (row.follows_blank_row or is_merged_title or has_empty_corner):
        return False
    next_rows = rows[index : index + 5]
    title_count = count_title_rows(next_rows)
    next_rows = next_rows[title_count:]
    if len(next_rows) < 2 or len(next_rows[0].get_filled_cells()) < 2:
        return False
    header = next_rows[0]
    if header.cells == current_header.cells and not title_count:
        return False
    if header.is_marked_header and not previous_row.is_marked_header and _can_be_header(header, next_rows[1]):
        return True
    data_rows = rows[max(header_index + 1, index - _LOOKAHEAD_ROWS) : index]
    if not title_count and row.cells[0] and _is_data_row(row, current_header, data_rows):
        return False
    return is_header_above_numbers(header, next_rows[count_header_rows(next_rows)])


def _is_data_row(row: Row, header: Row, data_rows: list[Row]) -> bool:
    """Return whether `row` continues `data_rows`, although it has text where they have numbers."""
    if len(row.cells) > len(header.cells):
        return False
    has_capitalized_labels = all(label[:1].isupper() for label in header.cells)
    return any(
        MISSING_VALUE_PATTERN.fullmatch(cell)
        or (has_capitalized_labels and cell.islower() and not row.cells[0].islower() and cell.isalpha())
        or (i and cell != header.cells[i] and any(other.cells[i : i + 1] == [cell] for other in data_rows))
        for i, cell in row.get_filled_cells()
        if not is_number(cell)
    )


def is_header_above_numbers(row: Row, next_row: Row) -> bool:
    """Return whether `row` has mostly distinct labels above most of the numeric cells of `next_row`."""
    labels = [cell for _, cell in row.get_filled_cells()]
    cells_above_numbers = [
        cell
        for cell, cell_below in zip(row.cells, next_row.cells, strict=False)
        if _NUMBER_PATTERN.fullmatch(cell_below)
    ]
    are_numbers_labeled = sum(map(bool, cells_above_numbers)) > len(cells_above_numbers) / 2
    return are_numbers_labeled and len(set(labels)) > len(labels) / 2 and _can_be_header(row, next_row)


def count_title_rows(rows: list[Row]) -> int:
    """Count the leading rows that have far fewer cells than the widest row, or are an export's preamble."""
    if preamble_count := _count_preamble_rows(rows[: _MAX_PREAMBLE_ROWS + 2]):
        return preamble_count
    widths = [len(row.get_filled_cells()) for row in rows[:_LOOKAHEAD_ROWS]]
    max_width = max(widths)
    for i, width in enumerate(widths):
        if width == 2 and _is_scale_and_period(rows[i], rows[i + 1 : i + 2]):
            continue
        has_empty_corner = max_width == len(rows[i].cells) == 2 and not rows[i].cells[0]
        if (
            width == max_width
            or has_empty_corner
            or (width > 1 and (2 * width > max_width or rows[i].merged_columns))
        ):
            return i
    return 0


def _count_preamble_rows(rows: list[Row]) -> int:
    """Count the rows above the header, if some are pairs of a key and a value, such as `Report: | Limits`."""
    pairs = []
    for count, (row, header, first_record) in enumerate(zip(rows, rows[1:], rows[2:], strict=False), 1):
        if len(row.cells) > 2 or not row.cells[0] or row.merged_columns:
            break
        pairs += [row.cells] * (len(row.cells) == 2)
        width = len(header.get_filled_cells())
        if not pairs or width < 2 or header.cells[0].endswith((":", "：")):
            continue
        has_key_labels = all(
            key.endswith((":", "：")) and not value.endswith((":", "：")) for key, value in pairs
        )
        # Otherwise the pairs are a small table of their own.
        is_short_text = len(pairs) < 3 and all(
            _YEAR_OR_DATE_PATTERN.match(value) or not is_number(value) for _, value in pairs
        )
        if header.follows_blank_row and (has_key_labels or (is_short_text and width > 2)):
            return count if _can_be_header(header, first_record) else 0
        if has_key_labels and width > 2 and is_header_above_numbers(header, first_record):
            return count
    return 0


def _is_scale_and_period(row: Row, next_rows: list[Row]) -> bool:
    """Return whether `row` is a title such as `In millions | 2026`, above a header with an empty corner."""
    return bool(next_rows and not next_rows[0].cells[0] and SCALE_PATTERN.search(row.cells[0]))


def _can_be_header(row: Row, next_row: Row | None) -> bool:
    cells_below = next_row.cells if next_row else ()
    for i, cell in row.get_filled_cells():
        if _NUMBER_PATTERN.fullmatch(cell):
            # A year or date can label a column of numbers, but not a column of years or dates.
            has_date_below = i < len(cells_below) and _YEAR_OR_DATE_PATTERN.fullmatch(cells_below[i])
            if has_date_below or not _YEAR_OR_DATE_PATTERN.fullmatch(cell):
                return False
    return sum(map(len, row.cells)) <= MAX_LABEL_LENGTH * len(row.cells)


def count_header_rows(rows: list[Row]) -> int:
    """Return 0 if there is no header, and more than 1 if merged cells label groups of columns."""
    if not (rows[0].is_marked_header or _can_be_header(rows[0], rows[1] if len(rows) > 1 else None)):
        return 0
    count = 1
    while count < min(3, len(rows) - 1) and _is_subheader(*rows[count - 1 : count + 2]):
        count += 1
    if count == 3 and not is_header_above_numbers(rows[2], rows[3]):
        count = 2
    return count + _has_units_above_numbers(rows[count : count + _LOOKAHEAD_ROWS])


def _has_units_above_numbers(rows: list[Row]) -> bool:
    """Return whether `rows` starts with a row of units. In a column that lists units, no number follows."""
    return (
        len(rows) > 1
        and is_unit_row(rows[0])
        and any(
            _UNIT_PATTERN.fullmatch(unit) and is_number(cell)
            for row in rows[1:]
            for unit, cell in zip(rows[0].cells, row.cells, strict=False)
        )
    )


def _is_subheader(group_row: Row, row: Row, next_row: Row) -> bool:
    splits_group = any(
        i < len(row.cells) and row.cells[i] for i in group_row.merged_columns - row.merged_columns
    )
    if splits_group:
        return _can_be_header(row, next_row)
    # Without merged cells, a second header row has no row label, and has labels where the data has numbers.
    return (
        not row.cells[0]
        and len(row.get_filled_cells()) > 1
        and not is_unit_row(row)
        and all(any(map(str.isalnum, cell)) for _, cell in row.get_filled_cells())
        and bool(next_row.cells[0])
        and (len(next_row.cells) == 1 or sum(map(is_number, next_row.cells[1:])) > len(row.cells) / 3)
        and _can_be_header(row, next_row)
    )
