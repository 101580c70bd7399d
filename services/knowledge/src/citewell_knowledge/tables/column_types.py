"""Infers the SQL type of each column from its cells, and converts the cells to literals of that type."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from citewell_knowledge.parsers.rows import MISSING_VALUE_PATTERN
from citewell_knowledge.tables.dates import parse_date
from citewell_knowledge.tables.numbers import Amount, parse_amount

_MAX_DECIMAL_DIGITS = 18
_MAX_DECIMAL_PLACES = 6
_SAMPLE_SIZE = 200


@dataclass
class TypedColumn:
    type: str = "VARCHAR"
    # The literal of each distinct cell, if `type` is not VARCHAR. A cell that is not listed is NULL.
    literals: dict[str, str] = field(default_factory=dict)
    unit: str | None = None
    note: str | None = None


def infer_column_types(
    columns: Sequence[Sequence[str]], decimal_separator: str | None, *, allows_decimal_comma: bool = False
) -> list[TypedColumn]:
    """Type the `columns` of one table. One whose spelling is ambiguous follows the others, if they agree.

    `decimal_separator` is the default for such a column, if the file format defines one. Without it,
    `1,250` is 1250 unless `allows_decimal_comma` is true.
    """
    values = [
        [cell for cell in dict.fromkeys(cells) if cell and not MISSING_VALUE_PATTERN.fullmatch(cell)]
        for cells in columns
    ]
    amounts = [_parse_amounts(cells) for cells in values]
    separators = [_list_decimal_separators(column_amounts) for column_amounts in amounts]
    table_separators = {candidates[0] for candidates in separators if len(candidates) == 1}
    if len(table_separators) == 1:
        # Numbers that were typed as text can contradict the file format's separator.
        decimal_separator = (
            table_separators.pop() if not decimal_separator or decimal_separator in table_separators else None
        )
    dates = [{} if numbers else _parse_dates(cells) for cells, numbers in zip(values, amounts, strict=True)]
    table_orders = {order for readings in dates if len(readings) == 1 for order in readings}
    typed_columns = []
    for cells, column_amounts, candidates, readings in zip(values, amounts, separators, dates, strict=True):
        if column_amounts:
            typed_columns.append(
                _build_number_column(column_amounts, candidates, decimal_separator, allows_decimal_comma)
            )
        elif readings:
            typed_columns.append(_build_date_column(readings, table_orders))
        else:
            typed_columns.append(_build_other_column(cells))
    return typed_columns


def _parse_amounts(cells: list[str]) -> dict[str, Amount]:
    """Return the amount of each cell, or an empty dictionary unless all cells are amounts."""
    amounts = {}
    for cell in cells:
        if not (amount := parse_amount(cell)):
            return {}
        amounts[cell] = amount
    # A date such as 09.03.2026 consists of the same characters as a number.
    return {} if cells and parse_date(cells[0], is_day_first=True) else amounts


def _list_decimal_separators(amounts: dict[str, Amount]) -> list[str]:
    return [
        separator
        for separator in ".,"
        if all(amount.allows_separator(separator) for amount in amounts.values())
    ]


def _build_number_column(
    amounts: dict[str, Amount],
    separators: list[str],
    default_separator: str | None,
    allows_decimal_comma: bool,
) -> TypedColumn:
    units = {amount.unit for amount in amounts.values()}
    if any(amount.is_code() for amount in amounts.values()):
        return TypedColumn(note="The cells are codes: some have a leading zero or more than 15 digits.")
    # Statements often put a currency only on the first and last row, but a percent sign is never omitted.
    if len(units - {""}) > 1 or units == {"", "%"}:
        return TypedColumn(note="The numbers have different units.")
    if not separators:
        return TypedColumn(note="The numbers do not have consistent decimal and thousands separators.")
    separator = separators[0] if len(separators) == 1 else default_separator
    if not separator and any("." in amount.digits for amount in amounts.values()):
        return TypedColumn(note="The period in numbers such as 1.234 may separate decimals or thousands.")
    if not separator and allows_decimal_comma and any("," in amount.digits for amount in amounts.values()):
        return TypedColumn(note="The comma in numbers such as 1,250 may separate decimals or thousands.")
    literals = {cell: amount.format_value(separator or ".") for cell, amount in amounts.items()}
    parts = [literal.lstrip("-").partition(".") for literal in literals.values()]
    places = max(len(fraction) for _, _, fraction in parts)
    digit_count = max(len(integer) for integer, _, _ in parts) + places
    sql_type = f"DECIMAL({_MAX_DECIMAL_DIGITS},{places})" if places else "BIGINT"
    if digit_count > _MAX_DECIMAL_DIGITS or places > _MAX_DECIMAL_PLACES:
        sql_type = "DOUBLE"
    return TypedColumn(sql_type, literals, unit=max(units) or None)


def _parse_dates(cells: list[str]) -> dict[bool, dict[str, str]]:
    """Return the literals of `cells` for each value of `is_day_first` with which all of them are dates."""
    readings: dict[bool, dict[str, str]] = {}
    for is_day_first in (True, False):
        literals = {}
        for cell in cells:
            if not (literal := parse_date(cell, is_day_first=is_day_first)):
                break
            literals[cell] = literal
        if literals and len(literals) == len(cells):
            readings[is_day_first] = literals
    return readings


def _build_date_column(readings: dict[bool, dict[str, str]], table_orders: set[bool]) -> TypedColumn:
    literals = next(iter(readings.values()))
    if len(readings) == 2 and readings[True] != readings[False]:
        if len(table_orders) != 1:
            return TypedColumn(note="In dates such as 01/02/2026, the day or the month may come first.")
        literals = readings[next(iter(table_orders))]
    return TypedColumn("TIMESTAMP" if any(" " in value for value in literals.values()) else "DATE", literals)


def _build_other_column(cells: list[str]) -> TypedColumn:
    if cells and all(cell.lower() in ("true", "false") for cell in cells):
        return TypedColumn("BOOLEAN", {cell: cell.lower() for cell in cells})
    sample = cells[:_SAMPLE_SIZE]
    if 2 * sum(bool(parse_date(cell, is_day_first=True)) for cell in sample) >= len(sample) > 0:
        return TypedColumn(note="Some cells are not dates, or the order of day and month varies.")
    if 2 * sum(bool(parse_amount(cell)) for cell in sample) >= len(sample) > 0:
        return TypedColumn(note="Some cells are not numbers.")
    return TypedColumn()
