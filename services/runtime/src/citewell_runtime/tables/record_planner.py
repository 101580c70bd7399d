"""Plans a query over a table whose rows are records. Every word of the question must be accounted for."""

from dataclasses import replace

from citewell_contracts.knowledge.tables import ColumnProfile, TableProfile, quote_identifier
from citewell_runtime.tables.conditions import Conditions, is_time_column
from citewell_runtime.tables.linking import TableLinker, Term
from citewell_runtime.tables.plan import (
    AmbiguousQuestionError,
    Operation,
    Plan,
    format_number_expression,
    has_mostly_numbers,
    is_date_column,
    is_number_column,
)
from citewell_runtime.tables.vocabulary import (
    Keyword,
    Tokens,
    is_han_text,
    tokenize_text,
)

_MAX_LISTED_ROWS = 10
_ROW_NOUNS = frozenset(tokenize_text("row record entry item line time 行 记 录 次"))
# Nouns for the rows of a table that has a column with one of the other words in its name.
_IMPLIED_ROW_NOUNS = [
    (frozenset(tokenize_text(nouns)), frozenset(tokenize_text(column_words)))
    for nouns, column_words in (
        ("people person 人", "name employee player member author 姓 员"),
        ("game match event race competition", "opponent score result competition tournament event venue"),
        ("year season", "year season"),
    )
]
# The numbers in such a column identify rows, so "how many rounds" counts them instead of adding them.
_ORDINAL_WORDS = frozenset(
    tokenize_text("id no # rank round week season year pick position place episode 号")
)
# An unknown word after one of these restricts the rows, as in "in Berlin".
_PREPOSITIONS = frozenset(tokenize_text("in at on for from with by among within to"))
_AGGREGATES = {
    Keyword.SUM: "sum({}) AS sum",
    Keyword.AVERAGE: "round(avg({}), 4) AS average",
    Keyword.MEDIAN: "median({}::DOUBLE) AS median",
}
_EXTREMA = {Keyword.MAX: "max", Keyword.MIN: "min"}
_ENDS = {Keyword.LAST: "max", Keyword.FIRST: "min"}
_OFFSETS = {
    **dict.fromkeys((Keyword.NEXT, Keyword.AFTER, Keyword.LESS), "+ 1"),
    **dict.fromkeys((Keyword.PREVIOUS, Keyword.BEFORE, Keyword.GREATER), "- 1"),
}


class RecordPlanner:
    """Construction and `build_plan` raise `AmbiguousQuestionError`."""

    def __init__(self, table: TableProfile, question: str, title: Tokens) -> None:
        self._table_name, self._columns = quote_identifier(table.name), table.column_profiles
        self._question, self._linker = tokenize_text(question), TableLinker(table)
        column_words = {word for column in self._columns for word in tokenize_text(column.name)}
        self._row_nouns = _ROW_NOUNS.union(
            title, *(nouns for nouns, words in _IMPLIED_ROW_NOUNS if words & column_words)
        )
        self._terms = self._select_terms(self._linker.link_question(question), title)
        self._conditions = Conditions(self._columns, self._terms, table.caption or "")
        self._keywords = {term.keyword for term in self._terms if term.keyword} - {
            Keyword.WHICH,
            Keyword.FILLER,
        }
        if self._conditions.alternative_count > 1:
            self._keywords -= {Keyword.OR, Keyword.BETWEEN}
        self._column_terms = [
            term for term in self._terms if term.columns and term.keyword in (None, Keyword.FILLER)
        ]
        self._unknown_terms = [
            term for term in self._terms if term.is_unlinked and term.tokens[0] not in self._row_nouns
        ]

    def build_plan(self) -> Plan:
        keywords = self._keywords
        if keywords and any(map(self._is_grouping_term, self._column_terms)):
            raise AmbiguousQuestionError
        if Keyword.COUNT in keywords and keywords & {
            *_EXTREMA,
            Keyword.AVERAGE,
            Keyword.MEDIAN,
            Keyword.DIFFERENCE,
        }:
            keywords = keywords - {Keyword.COUNT}
        if len(keywords) > 1:
            keywords = (
                keywords - {Keyword.SUM} if keywords & {Keyword.COUNT, Keyword.DIFFERENCE} else keywords
            )
        if keywords and keywords <= _OFFSETS.keys():
            return self._plan_adjacent_row(keywords)
        if len(keywords) > 1:
            raise AmbiguousQuestionError
        match keyword := next(iter(keywords), None):
            case None:
                return self._plan_lookup()
            case Keyword.COUNT:
                return self._plan_count()
            case Keyword.SUM | Keyword.AVERAGE | Keyword.MEDIAN:
                return self._plan_aggregate(keyword, self._get_measure(keyword))
            case Keyword.DIFFERENCE:
                return self._plan_difference()
            case Keyword.MAX | Keyword.MIN:
                return self._plan_extremum(keyword)
            case Keyword.FIRST | Keyword.LAST:
                return self._plan_end_row(keyword)
        raise AmbiguousQuestionError

    def _select_terms(self, terms: list[Term], title: Tokens) -> list[Term]:
        """Drop the words that only repeat the table's title, and decide whether a word such as Total is a column."""
        selected_terms: list[Term] = []
        for i, term in enumerate(terms):
            is_head = bool(selected_terms) and selected_terms[-1].keyword in (Keyword.COUNT, Keyword.WHICH)
            is_in_title = set(term.tokens) <= set(title) and not term.keyword and not term.columns
            if is_in_title and (term.is_partial or not term.values):
                if not is_head:
                    continue
                term = replace(term, values={}, is_partial=False)
            if term.columns and term.keyword not in (None, Keyword.FILLER):
                next_columns = [
                    other for other in terms[i + 1 : i + 4] if other.columns and not other.keyword
                ]
                is_operator = term.keyword is Keyword.UNSUPPORTED or any(
                    has_mostly_numbers(self._columns[other.columns[0]]) for other in next_columns
                )
                term = replace(term, values={})
                term = replace(term, columns=[]) if is_operator else replace(term, keyword=None)
            if term.keyword is Keyword.FILLER and not term.columns and not term.values:
                continue
            selected_terms.append(term)
        return selected_terms

    def _get_term_after(self, keyword: Keyword) -> Term | None:
        """Return the first term after `keyword` that is not a keyword itself."""
        index = next((i for i, term in enumerate(self._terms) if term.keyword is keyword), len(self._terms))
        return next(
            (term for term in self._terms[index + 1 :] if term in self._column_terms or not term.keyword),
            None,
        )

    def _check_unknown_terms(self, *, allows_head_noun: bool = False, allows_verb: bool = False) -> None:
        """Raise if a word is unexplained. A quoted row shows what it is, so its noun and one verb may be unknown."""
        head = self._get_term_after(Keyword.WHICH) if allows_head_noun else None
        unknown_terms = [term for term in self._unknown_terms if term is not head or _is_restriction(term)]
        if len(unknown_terms) > allows_verb or not all(map(self._can_be_verb, unknown_terms)):
            raise AmbiguousQuestionError
        if any(map(self._is_modifier, self._unknown_terms)):
            raise AmbiguousQuestionError

    def _can_be_verb(self, term: Term) -> bool:
        """Return whether `term` directly precedes the operation, as in "Who scored the most goals?"."""
        if _is_restriction(term) or is_han_text(term.tokens[0]):
            return False
        return any(
            other.keyword in self._keywords and other.previous_word == term.tokens[-1]
            for other in self._terms
        )

    def _is_modifier(self, term: Term) -> bool:
        """Return whether `term` restricts a known noun, as in "western depot" or "highest net price"."""
        return not self._row_nouns.isdisjoint(term.tokens_after[:1]) or any(
            noun.tokens_before == term.tokens_before + term.tokens for noun in self._column_terms
        )

    def _is_grouping_term(self, term: Term) -> bool:
        """Return whether `term` asks for one result per value, as in "average salary by department"."""
        return term.previous_word == "by" and not any(
            i in self._conditions.fixed_columns or _is_quantity(self._columns[i]) for i in term.columns
        )

    def _check_column_terms(self, subject: ColumnProfile | None) -> None:
        """Raise if a column other than `subject` is a condition that no rule translates, as in "have a manager"."""
        # The first text column usually names the rows.
        key_column = next((column for column in self._columns if not has_mostly_numbers(column)), None)
        for term in self._column_terms:
            if not (term.keyword or set(term.tokens) <= self._row_nouns) and not any(
                i in self._conditions.fixed_columns
                or _is_ordinal(self._columns[i])
                or self._columns[i] in (subject, key_column)
                for i in term.columns
            ):
                raise AmbiguousQuestionError

    def _find_measure(self, keyword: Keyword) -> ColumnProfile | None:
        """Return the numeric column that `keyword` applies to."""
        candidates = [
            [
                i
                for i in term.columns
                if has_mostly_numbers(self._columns[i]) or is_date_column(self._columns[i])
            ]
            for term in self._column_terms
            if keyword not in _EXTREMA or not self._is_asked_column(term)
        ]
        candidates = list(filter(None, candidates))
        if not candidates:
            return None
        # Several words may name one column together, as in "goals scored".
        indexes = set(candidates[0]).intersection(*candidates)
        if len(indexes) != 1:
            raise AmbiguousQuestionError
        return self._columns[indexes.pop()]

    def _is_asked_column(self, term: Term) -> bool:
        index = self._terms.index(term)
        return index > 0 and self._terms[index - 1].keyword is Keyword.WHICH and len(self._column_terms) > 1

    def _get_measure(self, keyword: Keyword) -> ColumnProfile:
        column = self._find_measure(keyword)
        if column is None or not is_number_column(column):
            raise AmbiguousQuestionError
        return column

    def _format_query(self, select_list: str, *extra_conditions: str) -> str:
        conditions = " AND ".join(filter(None, (self._conditions.format_sql(), *extra_conditions)))
        return f"SELECT {select_list} FROM {self._table_name}" + (
            f" WHERE {conditions}" if conditions else ""
        )

    def _plan_lookup(self) -> Plan:
        self._check_unknown_terms(allows_head_noun=True)
        is_question = any(term.keyword is Keyword.WHICH for term in self._terms)
        head = self._get_term_after(Keyword.WHICH)
        asks_for_column = any(
            set(term.columns) - self._conditions.fixed_columns for term in self._column_terms
        )
        if not self._conditions.expressions or not (
            asks_for_column or (is_question and head not in self._unknown_terms)
        ):
            raise AmbiguousQuestionError
        return Plan(Operation.QUOTE_ROWS, self._format_query("*"), range(1, _MAX_LISTED_ROWS + 1))

    def _plan_count(self) -> Plan:
        self._check_unknown_terms()
        head = self._get_term_after(Keyword.COUNT)
        if head is None or is_han_text(head.tokens[0]):
            head = head or next(iter(self._column_terms), None)
        columns = (
            [self._columns[i] for i in head.columns if i not in self._conditions.fixed_columns]
            if head
            else []
        )
        quantities = [column for column in columns if _is_quantity(column)]
        if len(columns) > 1 and not quantities:
            raise AmbiguousQuestionError
        if quantities:
            return self._plan_aggregate(Keyword.SUM, self._get_measure(Keyword.COUNT))
        self._check_column_terms(columns[0] if columns else None)
        select_list = "count(*) AS count"
        if head and len(columns) == 1 and head.tokens[0] not in _ROW_NOUNS:
            # The noun may mean the rows or the distinct values, so both are given if their numbers differ.
            distinct_count = f"count(DISTINCT {quote_identifier(columns[0].name)})"
            select_list = f"{distinct_count} AS count, nullif(count(*), {distinct_count}) AS row_count"
        return Plan(Operation.COMPUTE, self._format_query(select_list), range(2**63))

    def _plan_aggregate(self, keyword: Keyword, column: ColumnProfile) -> Plan:
        self._check_unknown_terms()
        self._check_column_terms(column)
        expression = _AGGREGATES[keyword].format(quote_identifier(column.name))
        return Plan(Operation.AGGREGATE, self._format_query(expression))

    def _plan_difference(self) -> Plan:
        self._check_unknown_terms(allows_verb=True)
        name = quote_identifier(self._get_measure(Keyword.DIFFERENCE).name)
        if self._conditions.alternative_count != 2:
            raise AmbiguousQuestionError
        return Plan(
            Operation.COMPUTE, self._format_query(f"max({name}) - min({name}) AS difference"), range(2, 3)
        )

    def _plan_extremum(self, keyword: Keyword) -> Plan:
        keyword_term = next(term for term in self._terms if term.keyword is keyword)
        column = self._find_measure(keyword)
        if (
            column is None
            and len(implied_columns := self._linker.find_synonym_columns(keyword_term.tokens[0])) == 1
        ):
            column = self._columns[implied_columns[0]]
        if keyword_term.tokens[0] in tokenize_text("most least fewest more fewer 最") and (
            column is None or _is_ordinal(column)
        ):
            return self._plan_frequency(_EXTREMA[keyword])
        # The "highest" rank may be the smallest number.
        if column is None or (_is_ordinal(column) and not is_time_column(column)):
            raise AmbiguousQuestionError
        if not (is_number_column(column) or is_date_column(column)) and "units" in (column.note or "units"):
            raise AmbiguousQuestionError
        self._check_unknown_terms(allows_head_noun=True, allows_verb=True)
        expression = (
            quote_identifier(column.name) if is_date_column(column) else format_number_expression(column)
        )
        return self._plan_rows_with_extremum(expression, _EXTREMA[keyword])

    def _plan_rows_with_extremum(self, expression: str, function: str) -> Plan:
        condition = f"{expression} = ({self._format_query(f'{function}({expression})')})"
        return Plan(Operation.QUOTE_ROWS, self._format_query("*", condition))

    def _plan_frequency(self, function: str) -> Plan:
        """Plan a question such as "Which region has the most depots?"."""
        self._check_unknown_terms()
        head = self._get_term_after(Keyword.WHICH)
        indexes = head.columns if head and head.columns else list(self._conditions.fixed_columns)
        if len(indexes) != 1:
            raise AmbiguousQuestionError
        name = quote_identifier(self._columns[indexes[0]].name)
        query = self._format_query(f"{name}, count(*) AS count", f"{name} IS NOT NULL")
        sql = f"{query} GROUP BY 1 QUALIFY count(*) = {function}(count(*)) OVER () ORDER BY 1"
        return Plan(Operation.COMPUTE, sql)

    def _plan_end_row(self, keyword: Keyword) -> Plan:
        self._check_unknown_terms(allows_head_noun=True)
        # In "the last year with a bonus", the second column is a condition that no rule translates.
        named_indexes = {term.columns[0] for term in self._column_terms if not term.keyword}
        if len(named_indexes - self._conditions.fixed_columns) > 1 and not any(
            is_date_column(self._columns[i]) for i in named_indexes
        ):
            raise AmbiguousQuestionError
        time_columns = list(filter(is_time_column, self._columns))
        named_columns = [self._columns[i] for term in self._column_terms for i in term.columns]
        time_columns = [column for column in time_columns if column in named_columns] or time_columns
        if not time_columns or set(tokenize_text("list table chart top bottom")) & set(self._question):
            return self._plan_rows_with_extremum("rowid", _ENDS[keyword])
        return self._plan_rows_with_extremum(quote_identifier(time_columns[0].name), _ENDS[keyword])

    def _plan_adjacent_row(self, keywords: set[Keyword]) -> Plan:
        self._check_unknown_terms(allows_head_noun=True, allows_verb=True)
        offsets = {_OFFSETS[keyword] for keyword in keywords}
        if len(offsets) != 1 or not self._conditions.fixed_columns:
            raise AmbiguousQuestionError
        # "More than" and "opened after" compare values, whereas "above" and "listed after" refer to positions.
        named_indexes = {
            i for term in self._column_terms for i in term.columns
        } - self._conditions.fixed_columns
        compares_values = any(
            is_date_column(self._columns[i]) or has_mostly_numbers(self._columns[i]) for i in named_indexes
        )
        is_positional = not set(tokenize_text("above below")).isdisjoint(self._question)
        if compares_values or (keywords & {Keyword.GREATER, Keyword.LESS} and not is_positional):
            raise AmbiguousQuestionError
        # The HAVING clause leaves no result unless exactly one row is the reference.
        reference = f"{self._format_query('min(rowid)')} HAVING count(*) = 1"
        sql = f"SELECT * FROM {self._table_name} WHERE rowid = ({reference}) {offsets.pop()}"
        return Plan(Operation.QUOTE_ROWS, sql)


def _is_restriction(term: Term) -> bool:
    """Return whether the unknown `term` selects rows, as Berlin does in "in Berlin" and "What is Berlin's …?"."""
    is_possessive = term.tokens_before[-1:] in (("is",), ("was",))
    return term.is_proper_noun or is_possessive or term.previous_word in _PREPOSITIONS


def _is_quantity(column: ColumnProfile) -> bool:
    return has_mostly_numbers(column) and not _is_ordinal(column)


def _is_ordinal(column: ColumnProfile) -> bool:
    is_sequence = column.values[:4] == ["1", "2", "3", "4"]
    words = tokenize_text(column.name)
    return is_sequence or is_time_column(column) or (bool(words) and words[-1] in _ORDINAL_WORDS)
