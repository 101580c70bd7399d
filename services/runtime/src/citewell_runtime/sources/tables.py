"""Describes and queries the tables of a file in Knowledge."""

from collections.abc import Sequence
from typing import Any

from citewell_contracts.knowledge import tables as api
from citewell_contracts.knowledge.files import FileNotFound
from citewell_contracts.knowledge.passages import Locator, Outcome
from citewell_contracts.knowledge.sources import SourceReplaced
from citewell_contracts.runtime.answers import Citation
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.sources.evidence import verify_evidence

_MAX_EXAMPLES = 3
_MAX_EXAMPLE_LENGTH = 60


async def profile_tables(
    answer_context: AnswerContext, file_id: str, question: str = "", locators: Sequence[Locator] = ()
) -> api.TableProfiles:
    request = api.ProfileTables(
        **_build_source_fields(answer_context, file_id), question=question, locators=list(locators)
    )
    return await answer_context.caller_context.send_request(api.PROFILE_TABLES, request)


def describe_table(table: api.TableProfile, question: str = "") -> dict[str, Any]:
    """Return the schema of `table` for a prompt. Each column's examples start with the values in `question`."""
    columns = []
    for column in table.column_profiles:
        values = sorted(column.values, key=lambda value: value.lower() not in question.lower())
        examples = [value[:_MAX_EXAMPLE_LENGTH] for value in values[:_MAX_EXAMPLES]]
        fields = column.model_dump(include={"name", "type", "unit", "note"}, exclude_none=True)
        columns.append(fields | {"examples": examples})
    fields = table.model_dump(include={"name", "row_count", "caption", "name_with_totals"}, exclude_none=True)
    return fields | {"columns": columns}


async def query_tables(answer_context: AnswerContext, file_id: str, sql: str) -> api.SignedTableResult:
    """Run `sql` over the tables of a file in the search scope, and return the verified result."""
    request = api.SignedTableQuery(**_build_source_fields(answer_context, file_id), sql=sql)
    result = await answer_context.caller_context.send_request(api.QUERY_TABLES_AS_EVIDENCE, request)
    verify_evidence(answer_context, result.evidence, request.sql, Outcome.EVIDENCE, [result.hit])
    return result


def register_table_result(answer_context: AnswerContext, sql: str, result: api.SignedTableResult) -> Citation:
    citation = answer_context.citation_registry.register_hit(result.hit)
    citation.sql = sql
    return citation


async def reload_table_citation(answer_context: AnswerContext, request: api.SignedTableQuery) -> str:
    """Return the current text of a stored citation by running its query again, or "" if it no longer runs."""
    try:
        return (
            await answer_context.caller_context.send_request(api.QUERY_TABLES_AS_EVIDENCE, request)
        ).hit.text
    except (FileNotFound, SourceReplaced, api.InvalidQuery, api.QueryTimeLimit, api.QueryMemoryLimit):
        return ""


def _build_source_fields(answer_context: AnswerContext, file_id: str) -> dict[str, Any]:
    scope = answer_context.search_scope
    return {
        "bases": scope.base_ids if scope.through_agent else scope.base_codes,
        "through_agent": scope.through_agent,
        "agent": scope.agent_scope,
        "file_id": file_id,
    }
