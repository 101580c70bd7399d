"""A table query that answers a question, and helpers for writing its SQL."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from citewell_contracts.knowledge.tables import ColumnProfile, quote_identifier

_NUMERIC_CELL_PATTERN = re.compile(r"[-−+($€£¥ ]*\d[\d,]*(?:\.\d+)?[ )%]*")
_MISSING_CELL_PATTERN = re.compile(r"(?i)[\W_]*|n/?[am]")


class AmbiguousQuestionError(Exception):
    """The question does not map to the table's columns and values without doubt."""


class Operation(Enum):
    # The rows that the query uses are the answer.
    QUOTE_ROWS = auto()
    # The query's result is the answer.
    COMPUTE = auto()
    # As COMPUTE, but if the query uses one row, that row is the answer.
    AGGREGATE = auto()


@dataclass(frozen=True)
class Plan:
    operation: Operation
    sql: str
    # The plan does not apply if the query uses another number of rows, as when a row label occurs twice.
    row_counts: range = range(1, 2**63)


def quote_literal(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def format_membership(column: ColumnProfile, values: Iterable[str]) -> str:
    literals = list(map(quote_literal, dict.fromkeys(values)))
    test = f"= {literals[0]}" if len(literals) == 1 else f"IN ({', '.join(literals)})"
    return f"{quote_identifier(column.name)} {test}"


def is_number_column(column: ColumnProfile) -> bool:
    return column.type.startswith(("BIGINT", "DECIMAL", "DOUBLE"))


def is_date_column(column: ColumnProfile) -> bool:
    return column.type in ("DATE", "TIMESTAMP")


def has_mostly_numbers(column: ColumnProfile) -> bool:
    """Return whether most cells are numbers, even if their different units kept the column VARCHAR."""
    cells = [value for value in column.values if not _MISSING_CELL_PATTERN.fullmatch(value)]
    if is_number_column(column) or "separat" in (column.note or "") or "codes" in (column.note or ""):
        return is_number_column(column)
    return 2 * sum(bool(_NUMERIC_CELL_PATTERN.fullmatch(cell)) for cell in cells) > len(cells)


def format_number_expression(column: ColumnProfile) -> str:
    name = quote_identifier(column.name)
    return name if is_number_column(column) else f"parse_number({name})"
