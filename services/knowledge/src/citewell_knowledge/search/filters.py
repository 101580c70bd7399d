"""Compiles search filters to a SQL condition on the `file` table. Users' keys and operands are parameters."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from psycopg.types.json import Jsonb

from citewell_contracts.knowledge.filters import Comparison, ComparisonGroup, Restrictions, SearchFilter
from citewell_knowledge.index.codecs import format_array_literal

_SECONDS_PER_DAY = 86_400
_DATE_REGEX = "(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
_TIME_REGEX = "[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,9})?)?"
_OFFSET_REGEX = "(Z|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?)"
_TIMESTAMP_REGEX = f"^{_DATE_REGEX}({_TIME_REGEX}{_OFFSET_REGEX}?)?$"
_NUMBER_REGEX = "^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,3})?$"

# These read `item`, the text of a value or of one item of a list. They are NULL if it has another form.
_NUMBER_SQL = f"CASE WHEN item ~ '{_NUMBER_REGEX}' THEN item::numeric END"
# The day is added separately, because casting a day that does not exist, such as 02-30, would fail the search.
_EPOCH_SQL = f"""CASE WHEN item ~ '{_TIMESTAMP_REGEX}' THEN extract(epoch FROM (
    overlay(item PLACING '01' FROM 9) || CASE WHEN substr(item, 11) ~ '[Z+-]' THEN '' ELSE ' UTC' END
)::timestamptz) + (substr(item, 9, 2)::int - 1) * {_SECONDS_PER_DAY} END"""

_ORDER_OPERATORS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "before": "<", "after": ">"}
_TEXT_TEMPLATES = {
    "textContains": "strpos(item, {0}) > 0",
    "textStartsWith": "starts_with(item, {0})",
    "textEndsWith": "right(item, length({0})) = {0}",
}


def _parse_number(operand: object) -> Decimal | None:
    return Decimal(str(operand)) if re.fullmatch(_NUMBER_REGEX, str(operand)) else None


def _parse_epoch(operand: object) -> Decimal | None:
    """Return the seconds since the epoch of an ISO 8601 date or time, which is in UTC if it has no offset."""
    if re.match(_DATE_REGEX, str(operand)):
        with suppress(ValueError):
            parsed = datetime.fromisoformat(str(operand))
            return Decimal(str(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()))
    return None


def _join_conditions(conditions: Iterable[str], *, requires_all: bool) -> str:
    return f"({(' AND ' if requires_all else ' OR ').join(conditions) or requires_all})"


class FileCondition:
    """A condition with named parameters. `sql` is empty if there is no filter."""

    def __init__(self, restrictions: Restrictions, group: ComparisonGroup | None = None) -> None:
        self.parameters: dict[str, Any] = {}
        restrictions = [filters for filters in restrictions if filters and SearchFilter() not in filters]
        conditions = [
            _join_conditions(map(self._compile_filter, filters), requires_all=False)
            for filters in restrictions
        ]
        if group:
            labels = f"(jsonb_build_object({self._bind_value(group.name_key)}, name) || attributes)"
            compiled = (self._compile_comparison(comparison, labels) for comparison in group.comparisons)
            conditions.append(_join_conditions(compiled, requires_all=group.requires_all))
        self.sql = " AND ".join(conditions)
        # A superset of the matching files, if one is known, so that the caller's other grants are not expanded.
        self.file_ids = next(
            (first.file_ids for first, *others in restrictions if not others and first.file_ids is not None),
            None,
        )

    def _bind_value(self, value: object, sql_type: str = "text") -> str:
        self.parameters[name := f"filter_{len(self.parameters)}"] = value
        return f"%({name})s::{sql_type}"

    def _compile_filter(self, search_filter: SearchFilter) -> str:
        conditions = [
            self._compile_comparison(comparison, "attributes")
            for comparison in search_filter.iter_comparisons()
        ]
        if search_filter.file_ids is not None:
            file_ids = self._bind_value(format_array_literal(search_filter.file_ids), "text[]")
            conditions.append(f"id = ANY({file_ids})")
        if search_filter.folder:
            conditions.append(f"starts_with(name, {self._bind_value(search_filter.folder)})")
        return _join_conditions(conditions, requires_all=True)

    def _compile_comparison(self, comparison: Comparison, labels: str) -> str:
        conditions = (
            self._compile_value_test(f"({labels} -> {self._bind_value(key)})", comparison)
            for key in comparison.keys
        )
        condition = _join_conditions(conditions, requires_all=False)
        return f"{condition} IS NOT TRUE" if comparison.is_negated else condition

    def _compile_value_test(self, value: str, comparison: Comparison) -> str:
        operand = comparison.operand
        choices = operand if isinstance(operand, list) else [operand]
        match comparison.operator:
            case "exists":
                return f"{value} IS NOT NULL"
            case "eq":
                return f"{value} @> {self._bind_value(Jsonb(operand), 'jsonb')}"
            case "in":
                return f"{value} @> ANY({self._bind_value(list(map(Jsonb, choices)), 'jsonb[]')})"
            case "textIn":
                item_test = f"item = ANY({self._bind_value(list(map(str, choices)), 'text[]')})"
            case _:
                item_test = self._compile_item_test(comparison.operator, operand)
        # Concatenation leaves a list unchanged, and turns any other value into a list of one item.
        return (
            f"EXISTS (SELECT FROM jsonb_array_elements_text('[]'::jsonb || {value}) item WHERE {item_test})"
        )

    def _compile_item_test(self, operator: str, operand: object) -> str:
        if operator == "textNotEmpty":
            return "item <> ''"
        if operator in _TEXT_TEMPLATES:
            return _TEXT_TEMPLATES[operator].format(self._bind_value(str(operand)))
        number, epoch = _parse_number(operand), _parse_epoch(operand)
        if operator in ("before", "after"):
            bound = self._bind_value(number if epoch is None else epoch, "numeric")
            return f"coalesce({_EPOCH_SQL}, {_NUMBER_SQL}) {_ORDER_OPERATORS[operator]} {bound}"
        symbol = _ORDER_OPERATORS.get(operator, "=")
        if epoch is not None and operator in _ORDER_OPERATORS:
            # A date without a time stands for its whole day.
            if re.fullmatch(_DATE_REGEX, str(operand)) and operator in ("gt", "lte"):
                epoch, symbol = epoch + _SECONDS_PER_DAY, ">=" if operator == "gt" else "<"
            return f"{_EPOCH_SQL} {symbol} {self._bind_value(epoch, 'numeric')}"
        number_test = f"{_NUMBER_SQL} {symbol} {self._bind_value(number, 'numeric')}"
        if not isinstance(operand, str):
            return number_test
        return f'coalesce({number_test}, item COLLATE "C" {symbol} {self._bind_value(operand)})'
