"""Translates the values, numbers and dates in a question to SQL conditions."""

import calendar
from dataclasses import dataclass, field

from citewell_contracts.knowledge.tables import ColumnProfile, quote_identifier
from citewell_runtime.tables.linking import Term
from citewell_runtime.tables.plan import (
    AmbiguousQuestionError,
    format_membership,
    format_number_expression,
    has_mostly_numbers,
    is_date_column,
    is_number_column,
)
from citewell_runtime.tables.scales import SCALE_EXPONENTS, convert_to_column_scale
from citewell_runtime.tables.vocabulary import Keyword, is_number, is_year, tokenize_text

_LEADING_OPERATORS = {
    Keyword.GREATER: ">",
    Keyword.LESS: "<",
    Keyword.AT_LEAST: ">=",
    Keyword.AT_MOST: "<=",
    Keyword.AFTER: ">",
    Keyword.BEFORE: "<",
}
_TRAILING_OPERATORS = {Keyword.OR_MORE: ">=", Keyword.OR_LESS: "<="}
_TIME_KEYWORDS = (Keyword.AFTER, Keyword.BEFORE, Keyword.BETWEEN)
_MONTHS = {tokenize_text(calendar.month_name[number]): number for number in range(1, 13)}
_RANGE_WORDS = frozenset(tokenize_text("to through until"))
# "By 2023" is a range whose end is unclear.
_OPEN_RANGE_WORDS = _RANGE_WORDS | {"by", "into"}
# In lower case, these are not cell values, even in a column of grades or state codes.
_FUNCTION_WORDS = frozenset(
    tokenize_text(
        "a an the and as at by for from in of on to with am are be do has have is was 是 有 在 的 和"
    )
)
# The true and the false value of a flag column.
_FLAG_VALUES = (("true", "false"), ("yes", "no"), ("y", "n"), ("是", "否"))


@dataclass
class Conditions:
    """Building it removes the terms that it has translated from the list `terms`."""

    columns: list[ColumnProfile]
    terms: list[Term]
    caption: str
    expressions: list[str] = field(default_factory=list)
    # The indexes of the columns that a condition fixes to given values.
    fixed_columns: set[int] = field(default_factory=set)
    # The number of values that the question gives as alternatives for one column.
    alternative_count: int = 0
    # The indexes of the columns that a condition compares with a number.
    _compared_columns: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._add_date_parts()
        while term := next((term for term in self.terms if term.number and not term.columns), None):
            self._add_number(term)
        self._add_values()
        self._add_flags()

    def format_sql(self) -> str:
        return " AND ".join(self.expressions)

    def _get_neighbor(self, term: Term, offset: int) -> Term:
        index = next(i for i, other in enumerate(self.terms) if other is term) + offset
        return self.terms[index] if 0 <= index < len(self.terms) else Term(())

    def _remove_terms(self, *terms: Term) -> None:
        self.terms[:] = [other for other in self.terms if not any(other is term for term in terms)]

    def _add_date_parts(self) -> None:
        months = [term for term in self.terms if term.tokens in _MONTHS]
        date_columns = list(filter(is_date_column, self.columns))
        if not months or len(date_columns) != 1:
            return
        name = quote_identifier(date_columns[0].name)
        numbers = ", ".join(str(_MONTHS[month.tokens]) for month in months)
        self.expressions.append(f"month({name}) IN ({numbers})")
        if len(months) > 1 and months[-1].previous_word not in ("or", "and"):
            raise AmbiguousQuestionError
        for month in months:
            for day in (self._get_neighbor(month, -1), self._get_neighbor(month, 1)):
                if day.number and not is_year(day.number):
                    if len(months) > 1 or day.previous_word in _OPEN_RANGE_WORDS:
                        raise AmbiguousQuestionError
                    self.expressions.append(f"day({name}) = {day.number}")
                    self._remove_terms(day)
            previous = self._get_neighbor(month, -1)
            if (
                previous.keyword in (*_LEADING_OPERATORS, Keyword.BETWEEN)
                or month.previous_word in _OPEN_RANGE_WORDS
            ):
                raise AmbiguousQuestionError
            if previous.keyword is Keyword.OR and month is not months[0]:
                self._remove_terms(previous)
            self._remove_terms(month)

    def _add_number(self, term: Term) -> None:
        numbers, is_year_number = [term.number or ""], is_year(term.number or "")
        if exponent := SCALE_EXPONENTS.get((scale := self._get_neighbor(term, 1)).tokens, 0):
            is_year_number = False
            self._remove_terms(scale)
        if (unit := self._get_neighbor(term, 1)).is_unlinked and unit.tokens in (("%",), ("年",)):
            self._remove_terms(unit)
        previous, following = self._get_neighbor(term, -1), self._get_neighbor(term, 1)
        if previous.keyword is Keyword.BETWEEN and following.number:
            operator, used_terms = "BETWEEN", [previous, following]
        elif not previous.keyword and following.number and following.previous_word in _RANGE_WORDS:
            operator, used_terms = "BETWEEN", [following]
        elif previous.keyword in _LEADING_OPERATORS:
            operator, used_terms = _LEADING_OPERATORS[previous.keyword], [previous]
        elif following.keyword in _TRAILING_OPERATORS:
            operator, used_terms = _TRAILING_OPERATORS[following.keyword], [following]
        elif (
            is_year_number
            and following.keyword in (Keyword.AFTER, Keyword.BEFORE)
            and not following.tokens[0].isascii()
        ):
            operator, used_terms = _LEADING_OPERATORS[following.keyword], [following]
        elif is_year_number and term.previous_word in _OPEN_RANGE_WORDS:
            raise AmbiguousQuestionError
        else:
            operator, used_terms = "=", []
        if operator == "BETWEEN":
            numbers.append(following.number or "")
            if float(numbers[0]) > float(numbers[1]):  # A score or a season, such as "3 to 1".
                raise AmbiguousQuestionError
        self._remove_terms(*used_terms)
        # In "more than 2000 units", the number is not a year.
        is_amount = any(used.keyword not in _TIME_KEYWORDS for used in used_terms if used.keyword)
        index = self._find_number_column(term, is_year_number and not is_amount, is_equality=not used_terms)
        column = self.columns[index]
        # Two years for one column are a range or alternatives, and no row could have both.
        if index in self.fixed_columns or (not used_terms and index in self._compared_columns):
            raise AmbiguousQuestionError
        self._compared_columns.add(index)
        # "2m" is a number of millions, unless the column is in metres.
        if term.tokens_after[:1] == ("m",) and "m" not in tokenize_text(f"{column.name} {column.unit or ''}"):
            raise AmbiguousQuestionError
        operands = (convert_to_column_scale(number, exponent, column, self.caption) for number in numbers)
        test = f"{operator} {' AND '.join(operands)}"
        if is_date_column(column):
            self.expressions.append(f"year({quote_identifier(column.name)}) {test}")
        elif has_mostly_numbers(column):
            self.expressions.append(f"{format_number_expression(column)} {test}")
        elif not used_terms and index in term.values:
            self.expressions.append(format_membership(column, term.values[index]))
        else:
            raise AmbiguousQuestionError
        if not used_terms:
            self.fixed_columns.add(index)
        self._remove_terms(term)

    def _find_number_column(self, term: Term, is_year_number: bool, *, is_equality: bool) -> int:
        """Return the column that is named next to the number, or else the only one that can contain it."""
        time_columns = [i for i, column in enumerate(self.columns) if is_time_column(column)]
        if is_year_number and time_columns:
            candidates = time_columns
        else:
            candidates = [
                i for i, column in enumerate(self.columns) if has_mostly_numbers(column) or i in term.values
            ]
        for neighbor in (self._get_neighbor(term, -1), self._get_neighbor(term, 1)):
            named_columns = [i for i in neighbor.columns if i in candidates]
            # In "how many games in 2019" or "games with 3 goals", the counted noun is not the number's column.
            is_counted = neighbor.tokens and self._get_neighbor(neighbor, -1).keyword in (
                Keyword.COUNT,
                Keyword.WHICH,
            )
            if len(named_columns) == 1 and not is_counted:
                self._remove_terms(neighbor)
                return named_columns[0]
        if candidates is not time_columns:
            # In "Room 55", the number belongs to a key that the table lacks, even if another column has a 55.
            if self._get_neighbor(term, -1).columns:
                raise AmbiguousQuestionError
            candidates = [i for i in candidates if is_equality and _contains_number(self.columns[i], term)]
        if len(candidates) != 1:
            raise AmbiguousQuestionError
        return candidates[0]

    def _add_values(self) -> None:
        values: dict[tuple[int, bool], list[list[str]]] = {}
        for term in [term for term in self.terms if term.values and not term.columns]:
            neighbors = [self._get_neighbor(term, offset) for offset in (-1, 1, -2, 2)]
            # A value such as "No" or "First" is also an ordinary word, unless its column is named next to it.
            neighbors = neighbors[:2] if term.keyword else neighbors
            column_term = next((other for other in neighbors if set(other.columns) & set(term.values)), None)
            if term.keyword and not column_term:
                if term.keyword is Keyword.FILLER and term.tokens[0] not in _FUNCTION_WORDS:
                    raise AmbiguousQuestionError
                continue
            candidates = [i for i in term.values if not column_term or i in column_term.columns]
            if len(candidates) != 1:
                raise AmbiguousQuestionError
            negation = next((other for other in neighbors[:1] if other.keyword is Keyword.NOT), None)
            values.setdefault((candidates[0], negation is not None), []).append(term.values[candidates[0]])
            self._remove_terms(term, *filter(None, [negation]))
        for (index, is_negated), alternatives in values.items():
            if (index, not is_negated) in values:  # "not in A and B" may or may not negate B.
                raise AmbiguousQuestionError
            test = format_membership(
                self.columns[index], (value for group in alternatives for value in group)
            )
            self.expressions.append(f"({test}) IS NOT TRUE" if is_negated else test)
            if not is_negated:
                self.fixed_columns.add(index)
                self.alternative_count = max(self.alternative_count, len(alternatives))

    def _add_flags(self) -> None:
        """Translate the name of a yes-or-no column, as in "How many employees are not active?"."""
        # Without a keyword, the question may ask for the flag itself.
        if all(term.keyword in (None, Keyword.FILLER) for term in self.terms):
            return
        for term in [term for term in self.terms if len(term.columns) == 1 and not term.keyword]:
            column = self.columns[term.columns[0]]
            cells = {value.lower() for value in column.values}
            flag_values = next((pair for pair in _FLAG_VALUES if cells and cells <= set(pair)), None)
            if (
                not flag_values
                or term.is_partial
                or term.previous_word == "by"
                or term.columns[0] in self.fixed_columns
            ):
                continue
            is_negated = (previous := self._get_neighbor(term, -1)).keyword is Keyword.NOT
            self.expressions.append(
                f"lower({quote_identifier(column.name)}::VARCHAR) = '{flag_values[is_negated]}'"
            )
            self.fixed_columns.add(term.columns[0])
            self._remove_terms(term, *[previous] * is_negated)


def is_time_column(column: ColumnProfile) -> bool:
    return is_date_column(column) or (
        is_number_column(column) and bool(column.values) and all(map(is_year, column.values))
    )


def _contains_number(column: ColumnProfile, term: Term) -> bool:
    return any(is_number(value[-1]) and tokenize_text(value) == term.tokens for value in column.values)
