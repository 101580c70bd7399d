"""Stores the trace of a turn, and reads it back subject to the caller's current access."""

from typing import TYPE_CHECKING, Any

from pydantic import Field

from citewell_common.context import CallerContext
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.runtime.answers import Citation
from citewell_contracts.runtime.traces import (
    AnswerTrace,
    RankedCandidate,
    TracedMessage,
    TracedSearch,
    TracedSelection,
)
from citewell_contracts.wire import ById, Wire
from citewell_runtime.agents.service import find_editable_instructions
from citewell_runtime.conversations import repository
from citewell_runtime.conversations.service import create_answer_context
from citewell_runtime.conversations.stored_hits import (
    StoredHit,
    deserialize_hit,
    get_file_source,
    serialize_hit,
    to_empty_citation,
)
from citewell_runtime.generation.citations import Excerpt, parse_sources
from citewell_runtime.generation.context import WorkflowRun
from citewell_runtime.generation.prompts import format_passages
from citewell_runtime.sources.access import SourceAccess
from citewell_runtime.sources.registry import check_source_access

if TYPE_CHECKING:
    from citewell_runtime.generation.extractive.selection import Selection


class _StoredSearch(Wire):
    query: str
    min_relevance: float | None
    hits: list[StoredHit]


class _StoredMessage(TracedMessage):
    # Each element is a citation, and the start and end of the part of its text that was sent.
    excerpts: list[tuple[StoredHit, int, int]]


class _StoredTrace(Wire):
    """The `trace` column. It is empty for a turn that is redacted or older than the column."""

    searches: list[_StoredSearch] = Field(default_factory=list)
    selections: list[TracedSelection] = Field(default_factory=list)
    prompt: list[_StoredMessage] = Field(default_factory=list)
    context_tokens: int | None = None
    unsupported_values: list[str] = Field(default_factory=list)


def serialize_trace(run: WorkflowRun) -> dict[str, Any]:
    searches = [
        _StoredSearch(query=query, min_relevance=min_relevance, hits=list(map(serialize_hit, hits)))
        for query, min_relevance, hits in run.trace.searches
    ]
    prompt = [
        _StoredMessage(
            role=message.role,
            content=message.content and message.content.replace("\0", ""),
            answer_id=message.answer_id,
            excerpts=[(serialize_hit(citation), start, end) for citation, start, end in message.excerpts],
        )
        for message in run.trace.prompt
    ]
    return _StoredTrace(
        searches=searches,
        selections=list(map(_to_traced_selection, run.selections)),
        prompt=prompt,
        context_tokens=run.chat_model.limits.context_tokens if run.chat_model else None,
        unsupported_values=run.trace.unsupported_values,
    ).model_dump(mode="json")


def _to_traced_selection(selection: "Selection") -> TracedSelection:
    candidates = [
        RankedCandidate(
            source_uri=candidate.hit.source_uri,
            rerank_score=candidate.rerank_score,
            verifier_score=candidate.verifier_score,
            probability=candidate.probability,
            selected=candidate in selection.selected,
        )
        for candidate in selection.ranked
    ]
    return TracedSelection(
        query=selection.question.text.replace("\0", ""),
        confidence=selection.confidence,
        threshold=selection.threshold,
        candidates=candidates,
    )


async def get_trace(context: CallerContext, request: ById) -> AnswerTrace:
    """Return the trace without the candidates that the caller has lost access to, or withhold it like its turn."""
    async with context.db.begin_snapshot() as session:
        turn = await repository.get_turn(session, context.caller.principal, request.id)
        trace = _StoredTrace.model_validate(await repository.get_trace(session, turn))
        instructions = await find_editable_instructions(
            session, context.caller, turn.agent_id, turn.agent_version
        )
    candidates = [fields for search in trace.searches for fields in search.hits]
    prompt_hits = [fields for message in trace.prompt for fields, _, _ in message.excerpts]
    turn_sources = parse_sources(turn.sources)
    access = await check_source_access(
        await create_answer_context(context, turn.conversation_id, turn.agent_id),
        turn_sources | set(map(get_file_source, candidates)),
        list(map(to_empty_citation, candidates + prompt_hits)),
    )
    if turn.forgotten or not turn_sources <= access.readable_sources:
        return AnswerTrace(id=turn.id, withheld=True)
    searches = [_restore_search(search, access) for search in trace.searches]
    readable_uris = {hit.source_uri for search in searches for hit in search.candidates}
    for selection in trace.selections:
        selection.candidates = [item for item in selection.candidates if item.source_uri in readable_uris]
    return AnswerTrace(
        id=turn.id,
        searches=searches,
        selections=trace.selections,
        prompt=[_restore_message(message, access, instructions) for message in trace.prompt],
        context_tokens=trace.context_tokens,
        unsupported_values=trace.unsupported_values,
    )


def _restore_search(search: _StoredSearch, access: SourceAccess) -> TracedSearch:
    candidates = [
        deserialize_hit(Hit, fields, access)
        for fields in search.hits
        if get_file_source(fields) in access.readable_sources
    ]
    return TracedSearch(query=search.query, min_relevance=search.min_relevance, candidates=candidates)


def _restore_message(message: _StoredMessage, access: SourceAccess, instructions: str) -> TracedMessage:
    content = message.content
    if message.excerpts:
        content = format_passages(
            Excerpt(deserialize_hit(Citation, fields, access), start, end)
            for fields, start, end in message.excerpts
        )
    elif message.role == "system" and instructions:
        content = f"{instructions}\n\n{content}"
    return TracedMessage(role=message.role, content=content, answer_id=message.answer_id)
