"""Removes an erased person's memories from the projection."""

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.guards import lock_memory_owner
from citewell_common.retention.hooks import RetentionHooks
from citewell_common.retention.policy import Erasure
from citewell_contracts.retention import ErasureCounts
from citewell_knowledge.memories.repository import list_owner_corpus_ids
from citewell_knowledge.memories.service import remove_memories
from citewell_knowledge.models.index import CachedEmbedding, Corpus, Segment
from citewell_knowledge.models.memories import ProjectedMemory

hooks = RetentionHooks()


@hooks.register_eraser("memory projection", ProjectedMemory, Corpus, Segment, CachedEmbedding)
async def erase_memories(session: AsyncSession, erasure: Erasure) -> ErasureCounts:
    """Remove the person's projected memories even under a hold, which preserves Control's rows instead."""
    removed_count = 0
    for owner_key in sorted(erasure.principal_keys):
        await lock_memory_owner(session, owner_key)
        for corpus_id in await list_owner_corpus_ids(session, owner_key):
            removed_count += await remove_memories(session, corpus_id, erasure.fenced_at)
    return ErasureCounts(
        removed=removed_count,
        derived=True,
        reason="Entries that the outbox had already removed are not counted.",
    )
