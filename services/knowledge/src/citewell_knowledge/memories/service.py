"""Updates the memory projection from Control's events, which may arrive repeatedly and in any order."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from pydantic import Field
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import CallerContext
from citewell_common.retention.guards import lock_memory_owner, lock_owner_transaction
from citewell_common.settings import Settings
from citewell_contracts.gateway.inference import DEFAULT_EMBEDDING_INSTANCE
from citewell_contracts.knowledge.memories import MemoryEvents, MemoryVersion
from citewell_contracts.problems import Problem, Unavailable
from citewell_knowledge.index.corpora import drop_corpus, ensure_corpus
from citewell_knowledge.index.embedding import Embedder, split_into_batches
from citewell_knowledge.index.layout import read_layout
from citewell_knowledge.index.segments import (
    Source,
    build_embedding_inputs,
    build_segment,
    build_text_segments,
)
from citewell_knowledge.index.writer import publish_embedded_sources, remove_sources
from citewell_knowledge.memories import repository
from citewell_knowledge.models.index import CorpusKind

# Short, because a recall request may be waiting for these events to be applied.
_EMBEDDING_TIMEOUT_SECONDS = 15


class MemorySettings(Settings):
    # Embedding instance ids by tenant id, overriding the default model. Existing memories move on a rebuild.
    memory_embedding_instances: dict[str, str] = Field(default_factory=dict)


async def apply_events(context: CallerContext, events: MemoryEvents) -> None:
    if events.deleted:
        async with lock_owner_transaction(context, events.owner) as session:
            await _write_tombstones(session, events.deleted)
    for project_id in {memory.project_id for memory in events.written}:
        memories = [memory for memory in events.written if memory.project_id == project_id]
        await _index_memories(context, events.owner, project_id, memories)


async def drop_projection(context: CallerContext) -> None:
    """Remove all projected memories of the caller's tenant, with one transaction per corpus."""
    async with context.db.begin_snapshot() as session:
        owners_by_corpus = await repository.get_corpus_owners(session, context.caller.tenant_id)
    for corpus_id, owner_key in owners_by_corpus.items():
        async with context.db.begin_transaction() as session:
            await lock_memory_owner(session, owner_key)
            await remove_memories(session, corpus_id)


async def remove_memories(
    session: AsyncSession, corpus_id: str, projected_until: datetime | None = None
) -> int:
    """Remove the corpus's memories, or only those projected up to `projected_until`, and return their count.

    No tombstone is written, so they can be projected again. An empty corpus is dropped. The caller must hold
    `lock_memory_owner`.
    """
    memory_ids = await repository.delete_memories(session, corpus_id, projected_until)
    if await repository.has_memories(session, corpus_id):
        await remove_sources(session, corpus_id, memory_ids)
    elif await repository.has_corpus(session, corpus_id):
        await drop_corpus(session, corpus_id)
    return len(memory_ids)


async def _write_tombstones(session: AsyncSession, memory_ids: list[str]) -> None:
    for corpus_id, source_ids in (await repository.find_ids_by_corpus(session, memory_ids)).items():
        await remove_sources(session, corpus_id, source_ids)
    await repository.upsert_versions(session, dict.fromkeys(memory_ids), None)


async def _index_memories(
    context: CallerContext, owner_key: str, project_id: str | None, memories: Sequence[MemoryVersion]
) -> None:
    """Embed and publish `memories`. The owner's lock is released during embedding, so versions are checked twice."""
    async with lock_owner_transaction(context, owner_key) as session:
        if not (memories := await _skip_projected_versions(session, memories)):
            return
        tenant_id = context.caller.tenant_id
        instance_ids = context.app.get_settings(MemorySettings).memory_embedding_instances
        instance_id = instance_ids.get(tenant_id, DEFAULT_EMBEDDING_INSTANCE)
        corpus_key = repository.format_corpus_key(owner_key, project_id)
        corpus = await ensure_corpus(session, tenant_id, CorpusKind.MEMORY, corpus_key, instance_id)
        embedder = Embedder(context.app, (await read_layout(session, corpus.id)).live)
    sources_by_id = await asyncio.to_thread(lambda: {memory.id: _build_source(memory) for memory in memories})
    vectors = await _embed_sources(embedder, corpus.id, list(sources_by_id.values()))
    async with lock_owner_transaction(context, owner_key) as session:
        versions_by_id = {memory.id: memory for memory in await _skip_projected_versions(session, memories)}
        if not versions_by_id:
            return
        if not await repository.has_corpus(session, corpus.id):
            raise Unavailable(f"Memory corpus {corpus.id} was dropped during indexing. Try again.")
        # Remove first, so that the vectors of the overwritten text do not stay in the embedding cache.
        await remove_sources(session, corpus.id, list(versions_by_id))
        sources = [sources_by_id[memory_id] for memory_id in versions_by_id]
        await publish_embedded_sources(session, corpus.id, sources, embedder.collection, vectors)
        await repository.upsert_versions(session, versions_by_id, corpus.id)


async def _skip_projected_versions(
    session: AsyncSession, memories: Sequence[MemoryVersion]
) -> list[MemoryVersion]:
    """Return the latest version of each of `memories`, unless it is deleted or already projected.

    The times of a projected version are updated, since they need no indexing.
    """
    latest_by_id = {memory.id: memory for memory in sorted(memories, key=lambda memory: memory.version)}
    projected_versions = await repository.get_projected_versions(session, latest_by_id)
    await repository.update_times(
        session,
        [memory for memory in latest_by_id.values() if memory.version == projected_versions.get(memory.id)],
    )
    for memory_id, version in projected_versions.items():
        if version is None or version >= latest_by_id[memory_id].version:
            del latest_by_id[memory_id]
    return list(latest_by_id.values())


def _build_source(memory: MemoryVersion) -> Source:
    """Chunk `memory.text`, with `memory.labels` as the context of each segment."""
    segments = [
        build_segment(segment.text, memory.labels, segment.children)
        for segment in build_text_segments(memory.text)
    ]
    return Source(memory.id, str(memory.version), segments)


async def _embed_sources(embedder: Embedder, corpus_id: str, sources: list[Source]) -> dict[bytes, bytes]:
    """Return the vectors received before a timeout or error. Recall is partial until a job backfills the rest."""
    inputs = {
        digest: text
        for source in sources
        for segment in source.segments
        for digest, text in build_embedding_inputs(corpus_id, segment.text, segment.context, segment.children)
    }
    vectors: dict[bytes, bytes] = {}
    with suppress(Problem, TimeoutError):
        async with asyncio.timeout(_EMBEDDING_TIMEOUT_SECONDS):
            for batch in split_into_batches(inputs):
                vectors |= await embedder.embed_batch(batch)
    return vectors
