"""The `search_local_memory` tool, which searches knowledge bases and the summaries of the conversation."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field, WithJsonSchema

from citewell_common.settings import Settings
from citewell_contracts.knowledge.filters import SearchFilter
from citewell_contracts.knowledge.passages import Hit, Outcome
from citewell_contracts.knowledge.search import Lanes, LaneState, Query, SignedResult
from citewell_contracts.knowledge.summaries import SummaryQuery
from citewell_contracts.problems import InvalidRequest
from citewell_contracts.runtime.answers import RetrievalOptions
from citewell_contracts.wire import Id, Input
from citewell_runtime.conversations.summaries.service import find_readable_summaries
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.sources.files import search_knowledge_bases
from citewell_runtime.sources.summaries import SummarySources, register_summary_hit, search_summaries
from citewell_runtime.workflow.tools.base import UNTRUSTED_NOTICE, Tool, ToolOutput, format_passage

_LANE_STATES_BY_SEVERITY = [
    LaneState.SKIPPED,
    LaneState.OK,
    LaneState.STALE,
    LaneState.TIMEOUT,
    LaneState.DOWN,
]


# The generated schema would be longer than those of all tools together, and some providers reject its `$ref`.
_FILTER_SCHEMA = {
    "type": "object",
    "properties": {
        "folder": {"type": "string"},
        "metadata": {
            "type": "object",
            "description": 'Like {"year": {"gte": 2025}}, with eq, ne, in, gt, gte, lt, lte or exists.',
        },
    },
}


class ToolLimits(Settings):
    tool_passages: int = Field(default=5, ge=1, le=5)
    tool_characters: int = Field(default=12_000, ge=500, le=12_000)


class SearchArguments(Input):
    query: Query = Field(description="A question or keywords that make sense without the conversation.")
    scope: Literal["knowledge", "conversation", "all"] = Field(
        default="all", description="`conversation` searches summaries of this conversation's earlier turns."
    )
    document_id: Id | None = Field(default=None, description="Search only the document of an earlier result.")
    source_id: Id | None = Field(default=None, description="Search only this knowledge base.")
    filter: Annotated[SearchFilter, WithJsonSchema(_FILTER_SCHEMA)] | None = Field(
        default=None, description="Search only the files that match."
    )


async def search_local_memory(answer_context: AnswerContext, arguments: SearchArguments) -> ToolOutput:
    limits = answer_context.caller_context.app.get_settings(ToolLimits)
    scope = arguments.scope if answer_context.conversation_id and not arguments.source_id else "knowledge"
    results: list[SignedResult] = []
    searched_scopes = []
    summaries: SummarySources = {}
    if scope != "conversation":
        limited_context = _limit_to_base(answer_context, arguments.source_id)
        if limited_context.search_scope.base_codes:
            searched_scopes.append("knowledge")
            options = RetrievalOptions(top_k=limits.tool_passages, filter=_build_filter(arguments))
            results.append(await search_knowledge_bases(limited_context, arguments.query, options))
    if scope != "knowledge" and answer_context.conversation_id:
        summaries = {
            summary_id: sources
            for summary_id, sources in (await find_readable_summaries(answer_context)).items()
            if arguments.document_id in (None, summary_id)
        }
        if summaries or scope == "conversation":
            query = SummaryQuery(conversation_id=answer_context.conversation_id, query=arguments.query)
            query.top_k = limits.tool_passages
            searched_scopes.append("conversation")
            results.append(await search_summaries(answer_context, query, summaries))
    distinct_hits = {(hit.source_uri, hit.text): hit for result in results for hit in result.hits}
    hits = sorted(distinct_hits.values(), key=lambda hit: -hit.score)
    passages = list(
        _format_hits(answer_context, hits[: limits.tool_passages], summaries, limits.tool_characters)
    )
    return {
        "notice": UNTRUSTED_NOTICE,
        "outcome": Outcome.EVIDENCE if passages else Outcome.NO_EVIDENCE,
        "searched": searched_scopes,
        "partial": any(result.partial for result in results),
        "lanes": {lane: {"state": _get_worst_state(lane, results)} for lane in Lanes.model_fields},
        "passages": passages,
    }


def _limit_to_base(answer_context: AnswerContext, base_code: str | None) -> AnswerContext:
    """Return a context that searches only `base_code`, if it is set, and shares the citation registry."""
    if not base_code:
        return answer_context
    if base_code not in answer_context.search_scope.base_codes:
        raise InvalidRequest("sourceId is none of the bases that can be searched here. Leave it out.")
    return replace(answer_context, search_scope=answer_context.search_scope.limit_to_bases([base_code]))


def _build_filter(arguments: SearchArguments) -> SearchFilter:
    file_filter, file_id = arguments.filter or SearchFilter(), arguments.document_id
    if file_id is None:
        return file_filter
    is_allowed = file_filter.file_ids is None or file_id in file_filter.file_ids
    return file_filter.model_copy(update={"file_ids": [file_id] if is_allowed else []})


def _format_hits(
    answer_context: AnswerContext, hits: list[Hit], summaries: SummarySources, max_characters: int
) -> Iterator[ToolOutput]:
    """Register and format `hits` up to `max_characters`. The first that does not fit is cut to `matched_text`."""
    remaining_length = max_characters
    for hit in hits:
        text = hit.text if len(hit.text) <= remaining_length else hit.matched_text[:remaining_length]
        if not text:
            return
        if hit.file_id in summaries:
            passage = register_summary_hit(answer_context, hit, summaries)
        else:
            passage = answer_context.citation_registry.register_hit(hit)
        is_truncated = text != hit.text
        yield format_passage(passage) | {
            "text": text,
            "truncated": is_truncated,
            "score": round(hit.score, 3),
        }
        remaining_length = 0 if is_truncated else remaining_length - len(text)


def _get_worst_state(lane: str, results: Iterable[SignedResult]) -> LaneState:
    states: list[LaneState] = [dict(result.lanes)[lane].state for result in results]
    return max(states, key=_LANE_STATES_BY_SEVERITY.index, default=LaneState.SKIPPED)


SEARCH_LOCAL_MEMORY_TOOL = Tool(
    "Search the organisation's documents and this conversation's earlier summaries. Not a web search. "
    "Returns a few numbered passages with their sources, or NO_EVIDENCE.",
    SearchArguments,
    search_local_memory,
)
