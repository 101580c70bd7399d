"""The `read_local_source` tool, which pages through the extracted text of a file or a summary."""

from pydantic import Field

from citewell_contracts.knowledge.passages import Hit, Outcome
from citewell_contracts.knowledge.sources import (
    READ_SOURCE_THROUGH_AGENT,
    ReadSourceThroughAgent,
    SourceNotFound,
    parse_source_uri,
)
from citewell_contracts.knowledge.summaries import READ_SUMMARY_PASSAGES, AmongSummaries
from citewell_contracts.runtime.answers import Citation
from citewell_contracts.wire import Input
from citewell_runtime.conversations.summaries.service import find_readable_summaries
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.sources.evidence import verify_evidence
from citewell_runtime.sources.files import select_files_in_scope
from citewell_runtime.sources.summaries import SummarySources, register_summary_hit
from citewell_runtime.workflow.tools.base import UNTRUSTED_NOTICE, Tool, ToolOutput, format_passage

_PAGE_LENGTH = 6000


class ReadArguments(Input):
    source_uri: str = Field(max_length=300, description="The `sourceUri` of a search result.")
    offset: int | None = Field(
        default=None, ge=0, lt=2**31, description="0 for the beginning, or the last page's `nextOffset`."
    )


async def read_local_source(answer_context: AnswerContext, arguments: ReadArguments) -> ToolOutput:
    source_id = parse_source_uri(arguments.source_uri).file_id
    if source_id in (summaries := await find_readable_summaries(answer_context)):
        return await _read_summary(answer_context, source_id, summaries, arguments.offset or 0)
    if not await select_files_in_scope(answer_context, [source_id]):
        raise SourceNotFound("The source at `uri` does not exist, or you may not read it. Search again.")
    request = ReadSourceThroughAgent(
        uri=arguments.source_uri,
        offset=arguments.offset,
        limit=_PAGE_LENGTH,
        base_ids=answer_context.search_scope.base_ids,
        agent=answer_context.search_scope.agent_scope,
    )
    page = await answer_context.caller_context.send_request(READ_SOURCE_THROUGH_AGENT, request)
    _verify_passages(answer_context, page.evidence, request.uri, page.passages)
    passages = answer_context.citation_registry.register_hits(page.passages)
    return _format_page(passages, page.next_offset, page.length)


async def _read_summary(
    answer_context: AnswerContext, summary_id: str, summaries: SummarySources, offset: int
) -> ToolOutput:
    """Return the passages of the summary that start within `_PAGE_LENGTH` characters from `offset`."""
    request = AmongSummaries(conversation_id=answer_context.conversation_id or "", ids=[summary_id])
    result = await answer_context.caller_context.send_request(READ_SUMMARY_PASSAGES, request)
    _verify_passages(answer_context, result.evidence, request.conversation_id, result.passages)
    passages, total_length, end_offset = [], 0, offset + _PAGE_LENGTH
    for hit in result.passages:
        if offset <= total_length < end_offset:
            passages.append(register_summary_hit(answer_context, hit, summaries))
        total_length += len(hit.text)
    return _format_page(passages, end_offset if end_offset < total_length else None, total_length)


def _verify_passages(answer_context: AnswerContext, token: str, query: str, hits: list[Hit]) -> None:
    verify_evidence(answer_context, token, query, Outcome.EVIDENCE if hits else Outcome.NO_EVIDENCE, hits)


def _format_page(passages: list[Citation], next_offset: int | None, total_length: int) -> ToolOutput:
    return {
        "notice": UNTRUSTED_NOTICE,
        "passages": [format_passage(passage) for passage in passages],
        "nextOffset": next_offset,
        "length": total_length,
    }


READ_LOCAL_SOURCE_TOOL = Tool(
    "Read on in the source of a search result, one page at a time. Without `offset` it starts at the result.",
    ReadArguments,
    read_local_source,
)
