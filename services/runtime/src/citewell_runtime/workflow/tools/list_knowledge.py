"""The `list_knowledge` tool, which lists knowledge bases and files with the caller's own role, as the API does."""

from pydantic import Field

from citewell_contracts.knowledge.bases import FIND_BASES, FindBases
from citewell_contracts.knowledge.files import LIST_FILES, ListFiles
from citewell_contracts.knowledge.sources import SourceNotFound, format_source_uri
from citewell_contracts.problems import NotFound
from citewell_contracts.runtime.answers import SourceKind
from citewell_contracts.wire import Id, Input
from citewell_runtime.generation.citations import Source
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.sources.files import select_files_in_scope
from citewell_runtime.sources.registry import check_source_access
from citewell_runtime.workflow.tools.base import UNTRUSTED_NOTICE, Tool, ToolOutput


class ListArguments(Input):
    source_id: Id | None = Field(default=None, description="List this base's documents instead of the bases.")
    name: str | None = Field(default=None, max_length=200, description="Part of a name.")
    cursor: str | None = Field(default=None, max_length=4096, description="The last reply's `nextCursor`.")


async def list_knowledge(answer_context: AnswerContext, arguments: ListArguments) -> ToolOutput:
    if arguments.source_id:
        return await _list_documents(answer_context, arguments.source_id, arguments)
    scope = answer_context.search_scope
    request = FindBases(codes=scope.base_codes, query=arguments.name, cursor=arguments.cursor, limit=100)
    page = await answer_context.caller_context.send_request(FIND_BASES, request)
    knowledge_bases = [
        {
            "sourceId": knowledge_base.code,
            "name": knowledge_base.name,
            "description": knowledge_base.description,
        }
        for knowledge_base in page.items
        if knowledge_base.id in scope.base_ids
    ]
    return {"notice": UNTRUSTED_NOTICE, "bases": knowledge_bases, "nextCursor": page.next_cursor}


async def _list_documents(
    answer_context: AnswerContext, base_code: str, arguments: ListArguments
) -> ToolOutput:
    not_found_error = SourceNotFound("There is no such base that you may list here. List the bases first.")
    if base_code not in answer_context.search_scope.base_codes:
        raise not_found_error
    try:
        page = await answer_context.caller_context.send_request(
            LIST_FILES, ListFiles(kb_code=base_code, query=arguments.name, cursor=arguments.cursor)
        )
    except NotFound:
        raise not_found_error from None
    # An editor can list files that they may not retrieve. Only retrievable files are returned to a model.
    allowed_ids = await select_files_in_scope(answer_context, [file.id for file in page.items])
    files = [file for file in page.items if file.id in allowed_ids]
    sources = [Source(SourceKind.FILE, file.id, base_code) for file in files]
    readable_sources = (await check_source_access(answer_context, sources)).readable_sources
    answer_context.citation_registry.sources |= readable_sources
    documents = [
        {
            "documentId": file.id,
            "name": file.name,
            "sourceUri": format_source_uri(file.id, file.live_revision),
        }
        for file, source in zip(files, sources, strict=True)
        if file.live_revision and source in readable_sources
    ]
    return {"notice": UNTRUSTED_NOTICE, "documents": documents, "nextCursor": page.next_cursor}


LIST_KNOWLEDGE_TOOL = Tool(
    "List the knowledge bases that can be searched, or the documents in one of them.",
    ListArguments,
    list_knowledge,
)
