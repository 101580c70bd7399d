"""Translates Dify's metadata conditions into the comparisons of search filters."""

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from citewell_contracts.control.integrations import DifyCondition, DifyConditions
from citewell_contracts.knowledge.filters import Comparison, ComparisonGroup, Operator

_NUMBER_ADAPTER: TypeAdapter[int | float] = TypeAdapter(int | FiniteFloat)
_OPERATORS: dict[str, Operator] = {
    "contains": "textContains",
    "start with": "textStartsWith",
    "end with": "textEndsWith",
    "is": "textIn",
    "in": "textIn",
    "not empty": "textNotEmpty",
    "=": "textEqualsNumber",
    ">": "gt",
    "<": "lt",
    "≥": "gte",
    "≤": "lte",
    "before": "before",
    "after": "after",
}
# Maps each negated operator to the operator that it negates.
_POSITIVE_OPERATORS = {
    "not contains": "contains",
    "is not": "is",
    "not in": "in",
    "≠": "=",
    "empty": "not empty",
}


def _to_comparison(condition: DifyCondition) -> Comparison:
    name = _POSITIVE_OPERATORS.get(condition.comparison_operator, condition.comparison_operator)
    comparison = Comparison(
        keys=[condition.name] if isinstance(condition.name, str) else condition.name,
        operator=_OPERATORS[name],
        is_negated=name != condition.comparison_operator,
    )
    value = condition.value
    comparison.operand = [*value] if isinstance(value, list) else str(value)
    if name == "in" and not isinstance(value, list):
        comparison.operand = [choice.strip() for choice in str(value).split(",")]
    elif name in (">", "<", "≥", "≤"):
        # Dify orders only numbers. Any other operand matches no file.
        try:
            comparison.operand = _NUMBER_ADAPTER.validate_python(value)
        except ValidationError:
            comparison.keys = []
    return comparison


def to_comparison_group(conditions: DifyConditions | None) -> ComparisonGroup | None:
    if not conditions or not conditions.conditions:
        return None
    return ComparisonGroup(
        comparisons=list(map(_to_comparison, conditions.conditions)),
        requires_all=conditions.logical_operator != "or",
        name_key="document_name",
    )
