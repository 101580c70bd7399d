"""Searches and cites the summaries of a conversation, and reloads their cited text."""

from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.knowledge.search import SignedResult
from citewell_contracts.knowledge.summaries import (
    READ_SUMMARY_PASSAGES,
    RETRIEVE_SUMMARIES,
    AmongSummaries,
    SearchSummaries,
    SummaryQuery,
)
from citewell_contracts.runtime.answers import Citation, SourceKind
from citewell_runtime.generation.citations import Source
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.sources.access import SourceAccess
from citewell_runtime.sources.evidence import verify_search_result

# Maps the id of each summary to the sources whose text it may repeat.
SummarySources = dict[str, set[Source]]


async def search_summaries(
    answer_context: AnswerContext, query: SummaryQuery, summaries: SummarySources
) -> SignedResult:
    """Search only `summaries`, and return the verified result."""
    request = SearchSummaries(**vars(query), ids=list(summaries))
    result = await answer_context.caller_context.send_request(RETRIEVE_SUMMARIES, request)
    verify_search_result(answer_context, request.query, result)
    return result


def register_summary_hit(answer_context: AnswerContext, hit: Hit, summaries: SummarySources) -> Citation:
    """Register `hit` as a citation, and add the sources of its summary to those of the answer."""
    answer_context.citation_registry.sources |= summaries[hit.file_id]
    return answer_context.citation_registry.register_hit(hit, SourceKind.SUMMARY)


async def check_summary_access(
    answer_context: AnswerContext, sources: list[Source], citations: list[Citation]
) -> SourceAccess:
    """Treat every summary as readable: it repeats the caller's turns, and its sources are checked separately."""
    access = SourceAccess(set(sources))
    if citations and answer_context.conversation_id:
        request = AmongSummaries(
            conversation_id=answer_context.conversation_id, ids=[citation.file_id for citation in citations]
        )
        result = await answer_context.caller_context.send_request(READ_SUMMARY_PASSAGES, request)
        access.passage_texts = {(hit.file_id, hit.segment_id): hit.text for hit in result.passages}
    return access
