"""Detects the rows of a table that summarize other rows."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import accumulate

from citewell_knowledge.tables.numbers import parse_amount

_KEYWORD_REGEX = (
    r"(?:(?:grand |sub[- ]?)?totals?|sum|(?:zwischen)?summe|(?:ins)?gesamt(?:summe|ergebnis|betrag)?|total[et]|totaal"
    r"|итого|всего|[合总總小共][计計]|总和)"
)
_EXACT_LABEL_PATTERN = re.compile(rf"(?i)\W*{_KEYWORD_REGEX}\W*(?:\(.*\))?")
_AVERAGE_LABEL_PATTERN = re.compile(
    r"(?i)\W*(?:average|avg|mean|mittelwert|durchschnitt|平均值?)\W*(?:\(.*\))?"
)
_COLLECTIVE_LABEL_PATTERN = re.compile(r"(?i)(?:all|alle|overall|combined)\b|全部|所有|总体")
_PARTIAL_LABEL_PATTERN = re.compile(rf"(?i){_KEYWORD_REGEX}\b.*|.*(?:\btotals?|[合总總小][计計])\W*")
_MAX_SUBTOTAL_ROWS = 50
_MAX_SUMMARY_ROWS = 3


def find_totals_rows(rows: Sequence[Sequence[str]]) -> set[int]:
    """Return the indexes of the totals rows. A label alone is not enough: a company can be named Total."""
    totals: set[int] = set()
    for index, cells in enumerate(rows):
        is_last = index == len(rows) - 1
        label = next(filter(None, cells), "")
        is_exact = bool(_EXACT_LABEL_PATTERN.fullmatch(label))
        has_label = is_exact or bool(_PARTIAL_LABEL_PATTERN.fullmatch(label))
        if index >= len(rows) - _MAX_SUMMARY_ROWS and not has_label and _is_summary_row(rows, index, totals):
            totals.add(index)
        if len(rows) < 2 or index in totals or not (has_label or (is_last and not cells[0])):
            continue
        other_texts = [cell for cell in cells if cell != label and _is_text(cell)]
        has_numbers = any(map(parse_amount, cells))
        if (has_label and (is_exact or is_last) and not other_texts and (has_numbers or is_last)) or (
            (has_label or not other_texts) and _sums_previous_rows(rows, index, totals)
        ):
            totals.add(index)
    return totals


def _is_summary_row(rows: Sequence[Sequence[str]], index: int, totals: set[int]) -> bool:
    """Return whether row `index` has the average or the sum of all records above it, and a label that fits."""
    cells = rows[index]
    is_average = bool(_AVERAGE_LABEL_PATTERN.fullmatch(cells[0]))
    # A record can be named Average too, as in a table of ratings. Only totals follow a real average.
    if not all(is_average and _PARTIAL_LABEL_PATTERN.fullmatch(row[0]) for row in rows[index + 1 :]):
        return False
    if not _is_text(cells[0]) or any(map(_is_text, cells[1:])):
        return False
    records = [rows[i] for i in range(index) if i not in totals]
    if len(records) < 2:
        return False
    lacks_required_cell = any(
        not cell and 2 * sum(bool(record[i]) for record in records) > len(records)
        for i, cell in enumerate(cells)
    )
    if is_average and (lacks_required_cell or index - 1 in totals):
        return True
    if not (
        is_average or _COLLECTIVE_LABEL_PATTERN.match(cells[0]) or (lacks_required_cell and len(records) > 2)
    ):
        return False
    for column, cell in enumerate(cells):
        if value := _read_value(cell):
            values = [_read_value(record[column]) for record in records if parse_amount(record[column])]
            total = sum(values, Decimal(0))
            if not is_average:
                return total == value
            # The average is rounded to the last digit of its cell.
            return bool(values) and abs(total / len(values) - value) * 2 <= Decimal(
                (0, (1,), int(value.as_tuple().exponent))
            )
    return False


def _is_text(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not parse_amount(cell)


def _sums_previous_rows(rows: Sequence[Sequence[str]], index: int, totals: set[int]) -> bool:
    """Return whether the first number of row `index` is the sum of at least two records directly above it."""
    column = next((i for i, cell in enumerate(rows[index]) if _read_value(cell)), None)
    if column is None:
        return False
    start = 0 if index == len(rows) - 1 else max(index - _MAX_SUBTOTAL_ROWS, 0)
    values = [_read_value(rows[i][column]) for i in range(index - 1, start - 1, -1) if i not in totals]
    return _read_value(rows[index][column]) in list(accumulate(filter(None, values)))[1:]


def _read_value(cell: str) -> Decimal:
    """Return the value of `cell`, or 0. It is read before the column's decimal separator is known."""
    if amount := parse_amount(cell):
        for separator in ".,":
            if amount.allows_separator(separator):
                return Decimal(amount.format_value(separator))
    return Decimal(0)
