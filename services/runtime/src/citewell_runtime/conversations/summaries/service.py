"""Reads, searches and changes summaries, and withholds those that have an unreadable source."""

from typing import TypeVar

from citewell_common.context import CallerContext
from citewell_contracts.knowledge import summaries as knowledge_api
from citewell_contracts.knowledge.search import SearchResult
from citewell_contracts.knowledge.summaries import OfSummary, SummaryQuery, SummaryView
from citewell_contracts.operations import Operation, ResponseT
from citewell_contracts.runtime.summaries import SummaryWithheld
from citewell_contracts.wire import Nothing, Page
from citewell_runtime.conversations.compaction.repository import list_summary_sources
from citewell_runtime.conversations.service import load_conversation_context
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.sources.registry import check_source_access
from citewell_runtime.sources.summaries import SummarySources, search_summaries

SummaryRequestT = TypeVar("SummaryRequestT", bound=OfSummary)


async def find_readable_summaries(answer_context: AnswerContext) -> SummarySources:
    """Return the summaries of the context's conversation whose sources are all readable by the caller."""
    if answer_context.conversation_id is None:
        return {}
    async with answer_context.caller_context.db.begin_snapshot() as session:
        summaries = await list_summary_sources(session, answer_context.conversation_id)
    access = await check_source_access(answer_context, set().union(*summaries.values()))
    return {
        summary_id: sources for summary_id, sources in summaries.items() if sources <= access.readable_sources
    }


async def list_summaries(
    context: CallerContext, request: knowledge_api.ListStoredSummaries
) -> Page[SummaryView]:
    _, answer_context = await load_conversation_context(context, request.conversation_id)
    page = await context.send_request(knowledge_api.LIST_STORED_SUMMARIES, request)
    readable_summaries = await find_readable_summaries(answer_context)
    items = [_mask_if_unreadable(summary, readable_summaries) for summary in page.items]
    return Page(items=items, next_cursor=page.next_cursor)


async def get_summary(context: CallerContext, request: OfSummary) -> SummaryView:
    _, answer_context = await load_conversation_context(context, request.conversation_id)
    readable_summaries = await find_readable_summaries(answer_context)
    summary = await context.send_request(knowledge_api.GET_STORED_SUMMARY, request)
    return _mask_if_unreadable(summary, readable_summaries)


async def restore_summary(context: CallerContext, request: OfSummary) -> SummaryView:
    _, answer_context = await load_conversation_context(context, request.conversation_id)
    summary = await context.send_request(knowledge_api.RESTORE_STORED_SUMMARY, request)
    return _mask_if_unreadable(summary, await find_readable_summaries(answer_context))


async def forward_if_owned(
    operation: Operation[OfSummary, Nothing], context: CallerContext, request: OfSummary
) -> Nothing:
    """Call `operation` in Knowledge for a summary of one of the caller's conversations, even a withheld one."""
    await load_conversation_context(context, request.conversation_id)
    return await context.send_request(operation, request)


async def search_readable_summaries(context: CallerContext, request: SummaryQuery) -> SearchResult:
    _, answer_context = await load_conversation_context(context, request.conversation_id)
    result = await search_summaries(answer_context, request, await find_readable_summaries(answer_context))
    return SearchResult(**{name: value for name, value in result if name in SearchResult.model_fields})


async def forward_if_readable(
    operation: Operation[SummaryRequestT, ResponseT], context: CallerContext, request: SummaryRequestT
) -> ResponseT:
    """Call `operation` in Knowledge. Raise `SummaryWithheld` if the summary has an unreadable source."""
    _, answer_context = await load_conversation_context(context, request.conversation_id)
    if request.id not in await find_readable_summaries(answer_context):
        # This raises `SummaryNotFound` if the summary does not exist.
        await context.send_request(
            knowledge_api.GET_STORED_SUMMARY,
            OfSummary(conversation_id=request.conversation_id, id=request.id),
        )
        raise SummaryWithheld(
            "The summary was derived from a source that you may no longer read. It can only be deleted."
        )
    return await context.send_request(operation, request)


def _mask_if_unreadable(summary: SummaryView, readable_summaries: SummarySources) -> SummaryView:
    if summary.id in readable_summaries:
        return summary
    return summary.model_copy(update={"text": "", "withheld": True})
