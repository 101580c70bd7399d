"""Decides, without a chat model, whether a question is about a table and which query answers it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.knowledge.tables import TableProfile
from citewell_runtime.tables.crosstab_planner import CrosstabPlanner, has_period_columns, is_cross_table
from citewell_runtime.tables.linking import TableLinker, Term
from citewell_runtime.tables.plan import AmbiguousQuestionError, Plan, has_mostly_numbers
from citewell_runtime.tables.record_planner import RecordPlanner
from citewell_runtime.tables.vocabulary import (
    Keyword,
    Tokens,
    has_sequence,
    is_number,
    strip_request_prefix,
    tokenize_text,
)

_MAX_QUESTION_TOKENS = 60
_MAX_QUESTION_LENGTH = 600
_MIN_PROSE_WORDS = 5
_MAX_PROSE_COLUMNS = 4
_AGGREGATE_KEYWORDS = frozenset(Keyword) - {
    Keyword.FILLER,
    Keyword.WHICH,
    Keyword.UNSUPPORTED,
    Keyword.NOT,
    Keyword.BETWEEN,
}
_STATISTIC_KEYWORDS = (Keyword.SUM, Keyword.AVERAGE, Keyword.MEDIAN, Keyword.OTHER_STATISTIC)
_PERSONAL_WORDS = frozenset(tokenize_text("i my can may should must 我"))
_WORDS_BEFORE_MONTH = frozenset(tokenize_text("in of during since before after from to through until and or"))


def plan_query(question: str, table: TableProfile, hits: Sequence[Hit]) -> Plan | None:
    """Return the query that answers `question` without doubt. `hits` are those from the file of `table`."""
    question = strip_request_prefix(question)
    tokens = tokenize_text(question)
    if not table.row_count or len(tokens) > _MAX_QUESTION_TOKENS or len(question) > _MAX_QUESTION_LENGTH:
        return None
    title = _tokenize_title(table, hits[0])
    if is_cross_table(table):
        labels = [column.name for column in table.column_profiles]
        context = title + tokenize_text(" ".join([*labels, *(hit.text for hit in hits)]))
        with suppress(AmbiguousQuestionError):
            return CrosstabPlanner(table, tokens, context).build_plan()
        if not table.name_with_totals or table.column_profiles[0].name == "column_1":
            return None
    with suppress(AmbiguousQuestionError):
        return RecordPlanner(table, question, title).build_plan()
    return None


def needs_whole_table(question: str, table: TableProfile, hits: Sequence[Hit]) -> bool:
    """Return whether quoting some rows of `table` would misanswer `question`, as for a count or a missing row."""
    all_terms = TableLinker(table).link_question(strip_request_prefix(question)[:_MAX_QUESTION_LENGTH])
    if any(map(_is_personal, all_terms)):
        return False
    terms = [term for term in all_terms if term.keyword is not Keyword.FILLER]
    hit_tokens = tokenize_text(" ".join(hit.text for hit in hits))
    names_row = any(term.values and not term.keyword for term in terms)
    # A table of prose, as in a manual, states its figures. Words such as "after" or "change" do not query it.
    is_prose = _is_prose_table(table)
    for i, term in enumerate(terms):
        next_terms = terms[i + 1 : i + 3]
        if term.keyword is Keyword.COUNT:
            # "How many days does a Senior get?" asks for one cell.
            if not (
                (names_row or is_prose)
                and any(_is_stated_quantity(other, table, hit_tokens) for other in next_terms)
            ):
                return True
        elif not is_prose and term.keyword in _AGGREGATE_KEYWORDS:
            # A totals row has the word "total", but not the total of the rows that the question selects.
            needs_phrase = term.keyword in _STATISTIC_KEYWORDS and not (
                term.columns or has_period_columns(table)
            )
            phrase = term.tokens + term.tokens_after[:needs_phrase]
            if not has_sequence(hit_tokens, phrase):
                return True
        elif next_terms and _is_missing_key(term, next_terms[0], table):
            return True
    return False


def _is_personal(term: Term) -> bool:
    """Return whether `term` asks what someone may or must do. The month May does not."""
    is_month = term.tokens == ("may",) and (term.is_proper_noun or term.previous_word in _WORDS_BEFORE_MONTH)
    return not is_month and not term.values and not _PERSONAL_WORDS.isdisjoint(term.tokens)


def _is_prose_table(table: TableProfile) -> bool:
    """Return whether `table` has few columns, none of numbers or dates, and one with sentences."""
    columns = table.column_profiles
    has_typed_column = any(column.type != "VARCHAR" for column in columns)
    return (
        len(columns) <= _MAX_PROSE_COLUMNS
        and not has_typed_column
        and any(3 * sum(map(_is_sentence, column.values)) > len(column.values) for column in columns)
    )


def _is_sentence(value: str) -> bool:
    return len(value.split()) >= _MIN_PROSE_WORDS or "。" in value or "，" in value


def _is_stated_quantity(term: Term, table: TableProfile, hit_tokens: Tokens) -> bool:
    """Return whether `term` names a numeric column, or follows a number in a hit."""
    return any(has_mostly_numbers(table.column_profiles[i]) for i in term.columns) or any(
        is_number(token) and term.tokens[0] in hit_tokens[i + 1 : i + 4] for i, token in enumerate(hit_tokens)
    )


def _is_missing_key(term: Term, next_term: Term, table: TableProfile) -> bool:
    """Return whether the terms are a key that the table lacks, such as "Depot 150" among "Depot 1" and "Depot 2"."""
    if not (next_term.number and next_term.is_unlinked):
        return False
    return any(
        2 * sum(tokenize_text(value)[:-1] == term.tokens for value in column.values) > len(column.values)
        for column in table.column_profiles
    )


def _tokenize_title(table: TableProfile, hit: Hit) -> Tokens:
    locator = table.locator
    parts = (
        PurePosixPath(hit.file_name).stem,
        hit.title,
        locator.sheet,
        *(locator.headings or ()),
        table.caption,
    )
    return tokenize_text(" ".join(filter(None, parts)))
