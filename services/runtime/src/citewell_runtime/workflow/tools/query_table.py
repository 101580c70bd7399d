"""The `query_table` tool, which computes over all rows of a file's tables."""

from pydantic import Field

from citewell_contracts.knowledge.files import FileNotFound
from citewell_contracts.knowledge.sources import SourceNotFound, parse_source_uri
from citewell_contracts.knowledge.tables import MAX_SQL_LENGTH
from citewell_contracts.runtime.answers import SourceKind
from citewell_contracts.wire import Input
from citewell_runtime.generation.citations import Source
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.sources.files import select_files_in_scope
from citewell_runtime.sources.tables import (
    describe_table,
    profile_tables,
    query_tables,
    register_table_result,
)
from citewell_runtime.workflow.tools.base import UNTRUSTED_NOTICE, Tool, ToolOutput, format_passage


class QueryArguments(Input):
    source_uri: str = Field(max_length=300, description="The `sourceUri` of a search result.")
    sql: str | None = Field(
        default=None,
        max_length=MAX_SQL_LENGTH,
        description="One DuckDB SELECT. Omit it to list the tables and columns.",
    )


async def query_table(answer_context: AnswerContext, arguments: QueryArguments) -> ToolOutput:
    file_id = parse_source_uri(arguments.source_uri).file_id
    not_found_error = SourceNotFound(
        "The file at `sourceUri` does not exist, or you may not read it. Search again."
    )
    if not await select_files_in_scope(answer_context, [file_id]):
        raise not_found_error
    try:
        if not (sql := (arguments.sql or "").strip()):
            profiles = await profile_tables(answer_context, file_id)
            answer_context.citation_registry.sources.add(Source(SourceKind.FILE, file_id, profiles.base))
            return {"notice": UNTRUSTED_NOTICE, "tables": [describe_table(table) for table in profiles.items]}
        result = await query_tables(answer_context, file_id, sql)
    except FileNotFound:
        raise not_found_error from None
    passage = register_table_result(answer_context, sql, result)
    return {"notice": UNTRUSTED_NOTICE, "passages": [format_passage(passage)], "truncated": result.truncated}


QUERY_TABLE_TOOL = Tool(
    "Run SQL over all rows of the tables in a search result's file. Search shows only some rows, so use this "
    "to count, sum, average, rank or list them.",
    QueryArguments,
    query_table,
)
