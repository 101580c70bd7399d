"""Lists and queries the tables of a file, and signs query results for Runtime."""

from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement

from citewell_common.context import CallerContext
from citewell_common.settings import Settings
from citewell_contracts.evidence import hash_text
from citewell_contracts.knowledge import tables as api
from citewell_contracts.knowledge.passages import Outcome
from citewell_contracts.knowledge.sources import ReadSource, format_source_uri
from citewell_knowledge.knowledge_bases.repository import KnowledgeBaseScope
from citewell_knowledge.models.knowledge_bases import KnowledgeBase
from citewell_knowledge.revisions.sources import read_page
from citewell_knowledge.search.authorization import KnowledgeBaseSelection
from citewell_knowledge.search.evidence import create_evidence_signer
from citewell_knowledge.storage.blobs import BlobStore
from citewell_knowledge.storage.temp_directories import TempDirectoryManager
from citewell_knowledge.tables.messages import TableRequest, TracedResult
from citewell_knowledge.tables.pool import TablePool
from citewell_knowledge.tables.repository import TableFile, get_table_file

_MAX_ROWS = 1000
# The text of evidence becomes part of a prompt.
_MAX_EVIDENCE_ROWS = 50
_MAX_SECTION_CHARACTERS = 2000


class TableSettings(Settings):
    table_query_seconds: float = Field(default=10, gt=0, le=120)


async def list_tables(scope: KnowledgeBaseScope, file_id: str) -> api.TableList:
    file = await _get_file_in_scope(scope, file_id)
    return api.TableList.model_validate_json(await _send_request(scope.context, file, action="list"))


async def query_tables(scope: KnowledgeBaseScope, request: api.TableQuery) -> api.TableQueryResult:
    file = await _get_file_in_scope(scope, request.id)
    response = await _send_request(scope.context, file, action="query", sql=request.sql, max_rows=_MAX_ROWS)
    return api.TableQueryResult.model_validate_json(response)


async def profile_tables(context: CallerContext, request: api.ProfileTables) -> api.TableProfiles:
    file, _ = await _get_selected_file(context, request)
    response = await _send_request(
        context, file, action="profile", question=request.question, locators=request.locators
    )
    return api.TableProfiles.model_validate_json(response).model_copy(update={"base": file.base_code})


async def query_tables_as_evidence(
    context: CallerContext, request: api.SignedTableQuery
) -> api.SignedTableResult:
    """Run a query, and sign a hit that shows it with its result and the rows that it used."""
    file, knowledge_base_condition = await _get_selected_file(context, request)
    response = await _send_request(
        context, file, action="trace", sql=request.sql, max_rows=_MAX_EVIDENCE_ROWS
    )
    result = TracedResult.model_validate_json(response)
    # The hit is based on the segment of the first used row, so that its `sourceUri` opens the table there.
    source = ReadSource(uri=format_source_uri(file.file_id, file.revision_id), offset=result.offset, limit=1)
    if not (passages := (await read_page(context, knowledge_base_condition, source)).passages):
        raise api.InvalidQuery("Rows of the table were disabled while the query ran. Run it again.")
    result_lines = _take_lines([_format_row(result.columns, row) for row in result.rows])
    result.truncated |= len(result_lines) < len(result.rows)
    result.rows, result.used_rows = result.rows[: len(result_lines)], _take_lines(result.used_rows)
    result_text = "\n".join(result_lines) or "No rows."
    hit = passages[0].model_copy(
        update={
            "segment_id": f"query-{hash_text(request.sql)[:16]}",
            "text": _format_evidence(request.sql, result_text, result),
            "matched_text": result_text,
            "locator": result.locator,
        }
    )
    signer = context.app.get_singleton(create_evidence_signer)
    evidence = signer.sign_hits(context.caller.principal, request.sql, Outcome.EVIDENCE, [hit])
    return api.SignedTableResult.model_validate(dict(result) | {"hit": hit, "evidence": evidence})


async def _get_file_in_scope(scope: KnowledgeBaseScope, file_id: str) -> TableFile:
    async with scope.context.db.begin_snapshot() as session:
        knowledge_base = await scope.get_knowledge_base(session)
        return await get_table_file(session, scope.context, KnowledgeBase.id == knowledge_base.id, file_id)


async def _get_selected_file(
    context: CallerContext, source: api.TableSource
) -> tuple[TableFile, ColumnElement[bool]]:
    """Return the file, and a condition that matches the knowledge bases that the caller may search."""
    selection = KnowledgeBaseSelection(context, source.bases, source.through_agent, source.agent)
    condition = KnowledgeBase.id.in_([state.corpus.id for state in await selection.list_visible()])
    async with context.db.begin_snapshot() as session:
        return await get_table_file(session, context, condition, source.file_id), condition


async def _send_request(context: CallerContext, file: TableFile, **fields: Any) -> bytes:
    app = context.app
    cache_key = hash_text(f"{file.artifact.id}\0{file.name}\0{file.hidden_ranges}")
    timeout_seconds = app.get_settings(TableSettings).table_query_seconds
    request = TableRequest(cache_key=cache_key, timeout_seconds=timeout_seconds, **fields)
    with app.get_singleton(TempDirectoryManager).create_directory() as temp_directory:

        async def build_load_request() -> TableRequest:
            return TableRequest(
                action="load",
                cache_key=cache_key,
                artifact_path=await app.get_singleton(BlobStore).get_local_path(
                    file.artifact, temp_directory
                ),
                file_name=file.name,
                hidden_ranges=file.hidden_ranges,
            )

        return await app.get_singleton(TablePool).send_request(
            context.caller.tenant_id, request, build_load_request
        )


def _format_row(columns: list[api.Column], row: list[Any]) -> str:
    return " | ".join(
        f"{column.name}: {'NULL' if value is None else value}"
        for column, value in zip(columns, row, strict=True)
    )


def _take_lines(lines: list[str]) -> list[str]:
    """Return the first `lines` that fit in one section of the evidence. A longer first line is truncated."""
    if lines and len(lines[0]) > _MAX_SECTION_CHARACTERS:
        return [lines[0][:_MAX_SECTION_CHARACTERS] + "…"]
    character_count = 0
    return [
        line for line in lines if (character_count := character_count + len(line)) <= _MAX_SECTION_CHARACTERS
    ]


def _format_evidence(sql: str, result_text: str, result: TracedResult) -> str:
    result_title = f"Result (only the first {len(result.rows)} rows)" if result.truncated else "Result"
    rows_title = f"Rows used: {result.used_row_count} of {result.total_row_count}"
    if len(result.used_rows) < result.used_row_count:
        rows_title += f". The first {len(result.used_rows)}:"
    return "\n".join([f"Query: {sql}", f"{result_title}:", result_text, rows_title, *result.used_rows])
