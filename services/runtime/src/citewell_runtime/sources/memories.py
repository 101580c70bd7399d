"""Recalls the caller's personal memories, and rechecks that they still exist."""

from collections.abc import Set

from citewell_common.context import CallerContext
from citewell_contracts.control.memories import (
    AGENT_RECALL,
    CHECK_MEMORIES,
    MemoryIds,
    MemoryRevisions,
    MemoryView,
    Recall,
)
from citewell_contracts.knowledge.passages import Hit, Locator
from citewell_contracts.runtime.answers import Citation, SourceKind
from citewell_runtime.generation.citations import Source
from citewell_runtime.generation.context import AnswerContext
from citewell_runtime.sources.access import SourceAccess

_MAX_QUERY_LENGTH = 4000
_BATCH_SIZE = 1000
# A model can ignore a weakly related or outdated memory, but an extractive answer would present it as the answer.
_MIN_EXTRACTIVE_RELEVANCE = 0.5


def build_memory_hit(memory: MemoryView, score: float = 1, *, is_outdated: bool = False) -> Hit:
    metadata = {"validFrom": memory.valid_from.date().isoformat()}
    if memory.restated_at:
        metadata["restatedAt"] = memory.restated_at.date().isoformat()
    if is_outdated:
        metadata["status"] = "outdated by a newer memory"
    return Hit(
        base="",
        segment_id="",
        file_id=memory.id,
        file_name="Personal memory",
        file_revision=memory.revision,
        text=memory.content,
        matched_text=memory.content,
        score=score,
        source_uri=f"citewell://memory/{memory.id}/{memory.revision}",
        locator=Locator(),
        metadata=metadata,
    )


async def recall_memories(
    answer_context: AnswerContext, query: str, top_k: int, *, is_extractive: bool = False
) -> list[Citation]:
    """Register the caller's memories that match `query` as citations, and return them."""
    min_relevance = _MIN_EXTRACTIVE_RELEVANCE if is_extractive else None
    request = Recall(query=query[:_MAX_QUERY_LENGTH], top_k=top_k, min_relevance=min_relevance)
    result = await answer_context.caller_context.send_request(AGENT_RECALL, request)
    answer_context.citation_registry.is_partial |= result.partial
    hits = (
        build_memory_hit(memory, memory.score, is_outdated=bool(memory.outdated_by))
        for memory in result.items
        if not (is_extractive and memory.outdated_by)
    )
    return answer_context.citation_registry.register_hits(hits, SourceKind.MEMORY)


async def fetch_memory_states(
    context: CallerContext, memory_ids: list[str], content_ids: Set[str] = frozenset()
) -> MemoryRevisions:
    """Return which of the caller's `memory_ids` exist and which were erased, with the contents of `content_ids`."""
    states = MemoryRevisions(revisions={})
    for start in range(0, len(memory_ids), _BATCH_SIZE):
        batch = memory_ids[start : start + _BATCH_SIZE]
        request = MemoryIds(ids=batch, content_ids=sorted(content_ids & set(batch)))
        batch_states = await context.send_request(CHECK_MEMORIES, request)
        states.revisions |= batch_states.revisions
        states.contents |= batch_states.contents
        states.erased_ids += batch_states.erased_ids
    return states


async def check_memory_access(
    answer_context: AnswerContext, sources: list[Source], citations: list[Citation]
) -> SourceAccess:
    cited_ids = {citation.file_id for citation in citations}
    states = await fetch_memory_states(
        answer_context.caller_context, [source.id for source in sources], cited_ids
    )
    existing_sources = {source for source in sources if source.id in states.revisions}
    erased_ids = set(states.erased_ids)
    return SourceAccess(
        existing_sources,
        deleted_memories={source for source in sources if source.id not in erased_ids} - existing_sources,
        passage_texts={(memory_id, ""): content for memory_id, content in states.contents.items()},
    )
