"""Answers a question from a whole table without a chat model."""

import asyncio
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from citewell_contracts.knowledge import tables as api
from citewell_contracts.knowledge.files import FileNotFound
from citewell_contracts.knowledge.passages import Hit
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.sources.tables import query_tables
from citewell_runtime.tables.candidates import TableCandidate, load_table_candidates
from citewell_runtime.tables.plan import Operation, Plan
from citewell_runtime.tables.planning import needs_whole_table, plan_query
from citewell_runtime.tables.vocabulary import is_han_text

# About the share of computed answers that are right on WikiTableQuestions and TAT-QA.
TABLE_ANSWER_CONFIDENCE = 0.85
_MAX_SHOWN_OPERAND_ROWS = 3
# The English and the Chinese label of each alias in a plan's select list.
_LABELS = {
    "count": ("Count", "数量"),
    "row_count": ("Rows with these values", "对应行数"),
    "sum": ("Sum", "合计"),
    "average": ("Average", "平均值"),
    "median": ("Median", "中位数"),
    "difference": ("Difference", "差额"),
    "change": ("Change", "变化"),
    "percent_change": ("Change in percent", "变化百分比"),
    "ratio": ("Ratio", "比值"),
    "percent": ("Percentage", "百分比"),
    "matching": ("Result", "结果"),
}


class TableAnswer(NamedTuple):
    text: str
    sql: str
    result: api.SignedTableResult


class NoTableAnswer(Enum):
    # Quoting rows would be wrong, but the question does not map to a query without doubt.
    NEEDS_WHOLE_TABLE = auto()
    NOT_A_TABLE_QUESTION = auto()


async def answer_from_tables(
    context: AnswerContext, question: str, hits: Sequence[Hit]
) -> TableAnswer | NoTableAnswer:
    """Compute the answer over a table in the best of `hits`, if exactly one table gives one."""
    return await answer_from_candidates(
        context, question, await load_table_candidates(context, question, hits)
    )


async def answer_from_candidates(
    context: AnswerContext, question: str, candidates: list[TableCandidate]
) -> TableAnswer | NoTableAnswer:
    if not candidates:
        return NoTableAnswer.NOT_A_TABLE_QUESTION
    plans = await asyncio.to_thread(_plan_queries, question, candidates)
    answers = []
    for candidate, plan in plans:
        try:
            result = await query_tables(context, candidate.hits[0].file_id, plan.sql)
        except (
            api.InvalidQuery,
            FileNotFound,
        ):  # For example, the result overflows, or the file was replaced.
            continue
        except (api.QueryTimeLimit, api.QueryMemoryLimit):
            context.citation_registry.is_partial = True
            continue
        if text := format_answer(question, plan, result):
            answers.append(TableAnswer(text, plan.sql, result))
    if len({answer.text for answer in answers}) == 1:
        return answers[0]
    needs_table = await asyncio.to_thread(
        lambda: any(needs_whole_table(question, table, table_hits) for table, table_hits in candidates)
    )
    return NoTableAnswer.NEEDS_WHOLE_TABLE if needs_table else NoTableAnswer.NOT_A_TABLE_QUESTION


def _plan_queries(question: str, candidates: list[TableCandidate]) -> list[tuple[TableCandidate, Plan]]:
    plans = ((candidate, plan_query(question, *candidate)) for candidate in candidates)
    return [(candidate, plan) for candidate, plan in plans if plan and len(plan.sql) <= api.MAX_SQL_LENGTH]


def format_answer(question: str, plan: Plan, result: api.SignedTableResult) -> str:
    """Return the text of the answer, or "" if `result` does not answer `question`."""
    is_complete = len(result.used_rows) == result.used_row_count
    if result.used_row_count not in plan.row_counts:
        return ""
    if plan.operation is Operation.QUOTE_ROWS or (
        plan.operation is Operation.AGGREGATE and result.used_row_count == 1
    ):
        return "\n".join(result.used_rows) if is_complete else ""
    if result.truncated or not result.rows or result.rows[0][0] is None:
        return ""
    is_chinese = is_han_text(question)
    lines = [
        " | ".join(
            _format_value(column.name, value, is_chinese)
            for column, value in zip(result.columns, row, strict=True)
            if value is not None
        )
        for row in result.rows
    ]
    if is_complete and result.used_row_count <= _MAX_SHOWN_OPERAND_ROWS:
        lines += result.used_rows
    return "\n".join(lines)


def _format_value(column_name: str, value: Any, is_chinese: bool) -> str:
    label = _LABELS[column_name][is_chinese] if column_name in _LABELS else column_name
    is_quantity = column_name in _LABELS and isinstance(value, int | float)
    return f"{label}: {value:,.15g}" if is_quantity else f"{label}: {value}"
