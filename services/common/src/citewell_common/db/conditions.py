"""SQL conditions that several services use."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ARRAY, ColumnElement, SQLColumnExpression, Text, any_, literal


def match_any(column: SQLColumnExpression[Any], values: Iterable[str]) -> ColumnElement[bool]:
    """Pass `values` as one parameter, since there can be more than a statement may have parameters."""
    return column == any_(literal(list(values), ARRAY(Text)))
