"""Plans a query over a cross table, such as a financial statement: each number has a row and a column label."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from citewell_contracts.knowledge.tables import ColumnProfile, TableProfile, quote_identifier
from citewell_runtime.tables.linking import list_name_variants
from citewell_runtime.tables.plan import (
    AmbiguousQuestionError,
    Operation,
    Plan,
    format_membership,
    format_number_expression,
    has_mostly_numbers,
    quote_literal,
)
from citewell_runtime.tables.vocabulary import (
    Keyword,
    Tokens,
    has_sequence,
    is_filler,
    is_number,
    is_year,
    load_keywords,
    tokenize_text,
)

_MAX_CONTEXT_WORDS = 2
_MIN_LABEL_COVERAGE = 0.5
_DUPLICATE_SUFFIX_PATTERN = re.compile(r"_\d+$")
_PERIOD_WORDS = frozenset(
    tokenize_text("year fiscal fy financial period ended end compared company group balance number % 年 度")
)
_NON_NUMERIC_QUESTION_WORDS = frozenset(tokenize_text("who where why 谁"))
_MONTH_WORDS = frozenset(
    tokenize_text("january february march april may june july august september october november december")
)
_COMPARISONS = {Keyword.GREATER: ">", Keyword.LESS: "<", Keyword.AT_LEAST: ">=", Keyword.AT_MOST: "<="}
_SCALE_WORDS = frozenset(tokenize_text("thousand million billion"))


class _Match(NamedTuple):
    label: str
    # The positions of the question's tokens that occur in the label.
    positions: frozenset[int]
    score: float
    has_all_words: bool
    is_phrase: bool


def has_period_columns(table: TableProfile) -> bool:
    return any(_get_year(column.name) for column in table.column_profiles[1:])


def is_cross_table(table: TableProfile) -> bool:
    first_column, *other_columns = table.column_profiles
    has_label_column = first_column.name == "column_1" or has_period_columns(table) or table.name_with_totals
    number_count = sum(map(has_mostly_numbers, other_columns))
    return (
        bool(has_label_column) and first_column.has_all_values and 2 * number_count >= len(other_columns) > 0
    )


class CrosstabPlanner:
    """Construction and `build_plan` raise `AmbiguousQuestionError`."""

    def __init__(self, table: TableProfile, question: Tokens, context: Tokens) -> None:
        """`context` is the text around the table. A few of its words may qualify a label in the question."""
        self._table_name = quote_identifier(table.name_with_totals or table.name)
        self._question, self._label_column = question, table.column_profiles[0]
        self._columns = {
            column.name: column for column in table.column_profiles[1:] if has_mostly_numbers(column)
        }
        self._free_positions = set(range(len(question)))
        if _NON_NUMERIC_QUESTION_WORDS & set(question):
            raise AmbiguousQuestionError
        self._threshold = self._take_threshold(_SCALE_WORDS & set(context))
        self._section_condition, self._has_partial_label = "", False
        self._is_transposed = not any(map(_get_year, self._columns)) and any(
            map(_get_year, self._label_column.values)
        )
        row_labels, column_labels = self._label_column.values, list(self._columns)
        period_labels, item_labels = (
            (row_labels, column_labels) if self._is_transposed else (column_labels, row_labels)
        )
        self._items = self._take_labels(item_labels)
        self._periods = self._take_periods(period_labels)
        self._take_section(table.column_profiles[-1])
        self._keywords = self._take_keywords()
        self._names_periods = bool(self._periods)
        if not self._periods:
            self._periods = [label for label in period_labels if _get_year(label)] or period_labels
            self._periods.sort(key=_get_year)
        if not self._items:
            raise AmbiguousQuestionError
        self._check_free_words(set(context))

    def build_plan(self) -> Plan:
        keywords = self._keywords - {Keyword.WHICH, Keyword.FILLER, Keyword.BETWEEN}
        cells = [self._format_cell(item, period) for item in self._items for period in self._periods]
        is_series = len(self._items) == 1 or len(self._periods) == 1
        if len(keywords) > 1 or (len(cells) == 1 or tokenize_text("respective")[0] in self._question):
            keywords -= {Keyword.SUM}
        if self._threshold:
            return self._plan_comparison(cells, keywords)
        if not keywords - {Keyword.COUNT} and self._names_periods and "%" not in self._list_free_words():
            return self._create_plan(Operation.QUOTE_ROWS, "*")
        if not is_series or len(cells) < 2:
            raise AmbiguousQuestionError
        keywords -= {Keyword.COUNT}
        if keywords in ({Keyword.MAX}, {Keyword.MIN}) and len(self._items) == 1:
            return self._plan_extremum(cells, "greatest" if Keyword.MAX in keywords else "least")
        total = " + ".join(cells)
        if keywords == {Keyword.SUM} and (self._names_periods or len(self._items) > 1):
            return self._create_plan(Operation.COMPUTE, f"{total} AS sum")
        if keywords == {Keyword.AVERAGE}:
            return self._create_plan(Operation.COMPUTE, f"round(({total}) / {len(cells)}, 2) AS average")
        if len(cells) != 2:
            raise AmbiguousQuestionError
        return self._plan_pair(cells[0], cells[1], keywords)

    def _plan_pair(self, first: str, second: str, keywords: set[Keyword]) -> Plan:
        is_percentage = "%" in self._list_free_words() or has_sequence(
            self._question, tokenize_text("as a % of")
        )
        change = f"{second} - {first}"
        if keywords == {Keyword.CHANGE} and len(self._items) == 1 and all(map(_get_year, self._periods)):
            select_list = f"{change} AS change, round(100 * ({change}) / abs({first}), 2) AS percent_change"
        elif keywords == {Keyword.DIFFERENCE} and not is_percentage:
            select_list = f"abs({change}) AS difference"
        elif keywords <= {Keyword.RATIO} and len(self._items) == 2 and (keywords or is_percentage):
            select_list = (
                f"round({first} / {second}, 2) AS ratio, round(100 * {first} / {second}, 2) AS percent"
            )
        else:
            raise AmbiguousQuestionError
        return self._create_plan(Operation.COMPUTE, select_list)

    def _plan_extremum(self, cells: list[str], function: str) -> Plan:
        tests = [f"{cell} = {function}({', '.join(cells)})" for cell in cells]
        return self._create_plan(Operation.COMPUTE, self._format_period_list(tests))

    def _plan_comparison(self, cells: list[str], keywords: set[Keyword]) -> Plan:
        if len(self._items) != 1 or keywords - {Keyword.COUNT}:
            raise AmbiguousQuestionError
        tests = [f"{cell} {self._threshold}" for cell in cells]
        count = " + ".join(f"coalesce({test}, false)::INT" for test in tests)
        return self._create_plan(
            Operation.COMPUTE, f"{count} AS count" if keywords else self._format_period_list(tests)
        )

    def _format_period_list(self, tests: list[str]) -> str:
        labels = (
            f"if({test}, {quote_literal(label)}, NULL)"
            for test, label in zip(tests, self._periods, strict=True)
        )
        return f"nullif(concat_ws(', ', {', '.join(labels)}), '') AS matching"

    def _list_rows(self) -> list[str]:
        return self._periods if self._is_transposed else self._items

    def _format_cell(self, item: str, period: str) -> str:
        row, column = (period, item) if self._is_transposed else (item, period)
        value = format_number_expression(self._columns[column])
        if len(self._list_rows()) == 1:
            return value
        return f"max({value}) FILTER ({format_membership(self._label_column, [row])})"

    def _create_plan(self, operation: Operation, select_list: str) -> Plan:
        rows = self._list_rows()
        condition = format_membership(self._label_column, rows) + self._section_condition
        sql = f"SELECT {select_list} FROM {self._table_name} WHERE {condition}"
        return Plan(operation, sql, range(len(rows), len(rows) + 1))

    def _list_free_words(self) -> list[str]:
        return [self._question[i] for i in sorted(self._free_positions)]

    def _take_threshold(self, table_scales: frozenset[str]) -> str:
        """Return a test such as `> 200`. A scale after the number must be that of the table."""
        for phrase, keyword in load_keywords().items():
            for start in range(len(self._question) - len(phrase)) if keyword in _COMPARISONS else ():
                end = start + len(phrase)
                is_comparison = self._question[start:end] == phrase and is_number(self._question[end])
                if is_comparison and self._question[end + 1 : end + 2] != tokenize_text("year"):
                    if (scales := _SCALE_WORDS & set(self._question)) and scales != table_scales:
                        raise AmbiguousQuestionError
                    self._free_positions -= set(range(start, end + 1))
                    return f"{_COMPARISONS[keyword]} {self._question[end]}"
        return ""

    def _list_years(self) -> list[str]:
        return sorted({word for word in self._list_free_words() if is_year(word)})

    def _match_label(self, label: str) -> _Match:
        """Score `label` by its words in the question, less its other words."""
        best_match = _Match(label, frozenset(), 0, False, False)
        for tokens in list_name_variants(label):
            words = {token for token in tokens if not is_filler(token)} or set(tokens)
            positions = self._find_phrase(tokens) or frozenset(
                min(indexes)
                for word in words
                if (indexes := [i for i in self._free_positions if self._question[i] == word])
            )
            matched_count = len(words & {self._question[i] for i in positions})
            names_subject = any(not load_keywords().get((self._question[i],)) for i in positions)
            if matched_count == len(words) or (
                names_subject and matched_count > _MIN_LABEL_COVERAGE * len(words)
            ):
                score = matched_count - (len(words) - matched_count) / 2 - 0.6 * (not names_subject)
                score += 0.1 * bool(self._find_phrase(tokens))
                best_match = max(
                    best_match,
                    _Match(
                        label, positions, score, matched_count == len(words), bool(self._find_phrase(tokens))
                    ),
                    key=lambda match: match.score,
                )
        return best_match

    def _find_phrase(self, tokens: Tokens) -> frozenset[int]:
        for start in range(len(self._question)):
            positions = frozenset(range(start, start + len(tokens)))
            if self._question[start : start + len(tokens)] == tokens and positions <= self._free_positions:
                return positions
        return frozenset()

    def _take_labels(self, labels: Sequence[str]) -> list[str]:
        """Return the best matching label and any further ones that are named in full, in the question's order."""
        selected: list[_Match] = []
        while matches := sorted(
            filter(lambda match: match.score > 0, map(self._match_label, labels)), key=lambda m: -m.score
        ):
            best = matches[0]
            if selected and not (best.is_phrase and self._is_listed_with(best, selected)):
                break
            if any(other.score == best.score and other.positions & best.positions for other in matches[1:]):
                raise AmbiguousQuestionError
            selected.append(best)
            self._has_partial_label |= not best.has_all_words
            self._free_positions -= best.positions
        return [match.label for match in sorted(selected, key=lambda match: min(match.positions))]

    def _is_listed_with(self, match: _Match, others: list[_Match]) -> bool:
        """Return whether a conjunction or a preposition separates `match` from the other labels."""
        positions = sorted(match.positions.union(*(other.positions for other in others)))
        between = {self._question[i] for i in range(positions[0], positions[-1]) if i in self._free_positions}
        return bool(between & set(tokenize_text("and to of than over 和 与 占")))

    def _take_periods(self, labels: Sequence[str]) -> list[str]:
        if not any(map(_get_year, labels)):
            return self._take_labels(labels)
        years = self._list_years()
        if len(years) == 2 and self._is_year_range():
            years = [str(year) for year in range(int(years[0]), int(years[1]) + 1)]
        periods, words = [], set(self._list_free_words())
        for year in years:
            # Of several labels with the year, the one with most words from the question and fewest others.
            scores = {
                label: (len(tokens & words), -len(tokens - words))
                for label in labels
                if _get_year(label) == year
                and (tokens := set(list_name_variants(_DUPLICATE_SUFFIX_PATTERN.sub("", label))[-1]))
            }
            best_labels = [label for label, score in scores.items() if score == max(scores.values())]
            if len(best_labels) != 1:
                raise AmbiguousQuestionError
            periods += best_labels
        period_words = {word for label in periods for word in tokenize_text(label)}
        self._free_positions = {i for i in self._free_positions if self._question[i] not in period_words}
        return periods or self._take_labels([label for label in labels if not _get_year(label)])

    def _is_year_range(self) -> bool:
        """Return whether the years between the two given ones count too, as in "the average from 2017 to 2019"."""
        keywords = {load_keywords().get((word,)) for word in self._list_free_words()}
        has_range_word = bool({"to", "between", "through", "至", "到"} & set(self._list_free_words()))
        return has_range_word and not keywords & {Keyword.CHANGE, Keyword.DIFFERENCE}

    def _take_section(self, column: ColumnProfile) -> None:
        if column.name != "Section":
            return
        matches = sorted(map(self._match_label, column.values), key=lambda match: -match.score)
        if matches and matches[0].score > max((match.score for match in matches[1:]), default=0):
            self._section_condition = f" AND {format_membership(column, [matches[0].label])}"
            self._free_positions -= matches[0].positions

    def _take_keywords(self) -> set[Keyword]:
        keywords = set()
        for phrase, keyword in sorted(load_keywords().items(), key=lambda item: -len(item[0])):
            while phrase and phrase[0] in self._question and (positions := self._find_phrase(phrase)):
                keywords.add(keyword)
                self._free_positions -= positions
        return keywords

    def _check_free_words(self, context: set[str]) -> None:
        words = [
            word
            for word in self._list_free_words()
            if word not in _PERIOD_WORDS | _MONTH_WORDS | _SCALE_WORDS
        ]
        words = [
            word
            for word in words
            if not (word.isdigit() and int(word) <= 31 and _MONTH_WORDS & set(self._question))
        ]
        # Other words in both the label and the question suggest that they name different things.
        if len(words) > (0 if self._has_partial_label else _MAX_CONTEXT_WORDS) or not set(words) <= context:
            raise AmbiguousQuestionError


def _get_year(label: str) -> str:
    return next(filter(is_year, tokenize_text(label)), "")
