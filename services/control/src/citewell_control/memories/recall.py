"""Retrieves candidate ids from Knowledge, then validates each against the `memory` table."""

from collections.abc import Container
from typing import Any

from citewell_common.context import CallerContext
from citewell_contracts.control.memories import MemoryScope, Recall, Recalled, RecalledMemory
from citewell_contracts.knowledge.memories import (
    SEARCH_MEMORIES,
    MemoryCandidate,
    MemoryCandidates,
    MemoryQuery,
)
from citewell_contracts.problems import Unavailable
from citewell_control.memories import repository
from citewell_control.memories.outbox.service import flush_outbox
from citewell_control.memories.service import authorize_project

# Replacements for candidates that were just deleted, have expired or exceed `max_characters`.
_EXTRA_CANDIDATES = 10
_MAX_SEARCH_ATTEMPTS = 3


async def recall_memories(context: CallerContext, request: Recall) -> Recalled:
    """Return the caller's best matches. Raise `Unavailable` if an incomplete search finds none."""
    if request.project_id:
        async with context.db.begin_snapshot() as session:
            await authorize_project(session, context.caller, request.project_id)
    query = MemoryQuery(
        query=request.query,
        limit=request.top_k + _EXTRA_CANDIDATES,
        project_id=request.project_id,
        min_relevance=request.min_relevance,
    )
    for _ in range(_MAX_SEARCH_ATTEMPTS):
        # Pending changes are delivered first, so that a recall finds the caller's latest writes.
        is_index_stale = await flush_outbox(context.app, context.caller.principal)
        candidates = await context.send_request(SEARCH_MEMORIES, query)
        memories, has_outdated_candidates = await _validate_candidates(context, request, candidates)
        if not has_outdated_candidates:
            break
    is_partial = is_index_stale or has_outdated_candidates or candidates.partial
    if is_partial and not memories:
        raise Unavailable(
            "No memory was found, but the search index is partly unavailable or out of date. Try again shortly."
        )
    return _apply_limits(memories, request, is_partial)


async def _validate_candidates(
    context: CallerContext, request: Recall, candidates: MemoryCandidates
) -> tuple[list[RecalledMemory], bool]:
    """Return the current memories, and whether any candidate was edited since indexing and may no longer match."""
    if not candidates.items:
        return [], False
    memory_ids = [candidate.id for candidate in candidates.items]
    rows = await repository.fetch_recall_rows(
        context.db, context.caller.principal, memory_ids, request.project_id
    )
    matches = [(candidate, rows[candidate.id]) for candidate in candidates.items if candidate.id in rows]
    current_memories = [
        _to_recalled_memory(row, candidate, rows)
        for candidate, row in matches
        if row["version"] == candidate.version
    ]
    return current_memories, len(current_memories) < len(matches)


def _to_recalled_memory(
    row: dict[str, Any], candidate: MemoryCandidate, visible_ids: Container[str]
) -> RecalledMemory:
    outdated_by = candidate.outdated_by if (candidate.outdated_by or "") in visible_ids else None
    scope = MemoryScope.PROJECT if row["project_id"] else MemoryScope.PERSONAL
    return RecalledMemory.model_validate(
        row
        | {
            "revision": str(row["version"]),
            "scope": scope,
            "score": candidate.score,
            "outdated_by": outdated_by,
        }
    )


def _apply_limits(ranked_memories: list[RecalledMemory], request: Recall, is_partial: bool) -> Recalled:
    """Apply `top_k` and `max_characters`. Skip a memory that is too long, as truncation can invert its meaning."""
    result, remaining_characters = Recalled(items=[], partial=is_partial), request.max_characters
    # An edit or an earlier release may have stored duplicates.
    distinct_memories: dict[object, RecalledMemory] = {}
    for memory in ranked_memories:
        distinct_memories.setdefault(
            (memory.content, memory.type, memory.project_id, memory.semantic_key), memory
        )
    for memory in distinct_memories.values():
        if len(result.items) == request.top_k:
            break
        if len(memory.content) > remaining_characters:
            result.truncated = True
            continue
        result.items.append(memory)
        remaining_characters -= len(memory.content)
    return result
