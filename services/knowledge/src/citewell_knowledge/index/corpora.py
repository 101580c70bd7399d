"""Creates and drops corpora, and migrates a corpus to a new vector collection."""

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.gateway.inference import DEFAULT_EMBEDDING_INSTANCE
from citewell_contracts.wire import generate_id
from citewell_knowledge.index.layout import (
    CorpusLayout,
    VectorCollection,
    invalidate_indexes,
    lock_layout,
    read_layout,
)
from citewell_knowledge.index.sql import execute_sql
from citewell_knowledge.index.vectors import enqueue_backfill
from citewell_knowledge.models.index import Collection, Corpus, CorpusKind
from citewell_knowledge.storage.repository import schedule_collection_deletion

# Corpora of these kinds are too numerous and too small for one vector table each.
_SHARED_COLLECTION_KINDS = (CorpusKind.MEMORY, CorpusKind.SUMMARY)
_MARK_ALL_MISSING_SQL = """
INSERT INTO missing_vectors (passage_id, collection_id, corpus_id)
SELECT id, %s, corpus_id FROM passage WHERE corpus_id = %s AND live
"""
_FROM_MISSING_SQL = "FROM missing_vectors WHERE corpus_id = %s AND collection_id = %s"
_SWITCH_COLLECTION_SQL = """
UPDATE corpus SET collection_id = next_collection_id, next_collection_id = NULL WHERE id = %s
"""


async def _find_corpus(session: AsyncSession, tenant_id: str, kind: CorpusKind, key: str) -> Corpus | None:
    return await session.scalar(select(Corpus).filter_by(tenant_id=tenant_id, kind=kind, key=key))


async def ensure_corpus(
    session: AsyncSession,
    tenant_id: str,
    kind: CorpusKind,
    key: str,
    instance_id: str = DEFAULT_EMBEDDING_INSTANCE,
) -> Corpus:
    """Get or create the corpus with `kind` and `key`. `instance_id` is used only on creation."""
    if corpus := await _find_corpus(session, tenant_id, kind, key):
        return corpus
    await execute_sql(
        session, "SELECT 1 FROM pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"{tenant_id} {kind} {key}"]
    )
    if corpus := await _find_corpus(session, tenant_id, kind, key):
        return corpus
    collection_id = await _ensure_collection(session, tenant_id, kind, instance_id)
    corpus = Corpus(id=generate_id(), tenant_id=tenant_id, kind=kind, key=key, collection_id=collection_id)
    session.add(corpus)
    await session.flush()
    return corpus


async def drop_corpus(session: AsyncSession, corpus_id: str) -> None:
    """Delete a corpus with its segments and vectors. The caller must check holds and purge its files first."""
    layout = await lock_layout(session, corpus_id)
    for collection in layout.collections:
        await _detach_collection(session, corpus_id, collection)
    for table in ("passage", "spare_vector", "corpus_change"):
        await execute_sql(session, f"DELETE FROM {table} WHERE corpus_id = %s", [corpus_id])
    await execute_sql(session, "DELETE FROM corpus WHERE id = %s", [corpus_id])


async def rebuild_vectors(session: AsyncSession, corpus_id: str, instance_id: str | None = None) -> None:
    """Start re-embedding all segments, with model `instance_id` if given. Searches use the old vectors meanwhile.

    If `instance_id` is the live model, only cancel the running rebuild. A shared collection has one table per
    model, so rebuilding with the same model deletes the corpus's vectors and backfills them in place.
    """
    layout = await lock_layout(session, corpus_id)
    if layout.next:
        await _detach_collection(session, corpus_id, layout.next)
    target_id = None
    if instance_id != layout.live.instance_id:
        target_instance_id = instance_id or (layout.next or layout.live).instance_id
        target_id = await _ensure_collection(session, layout.live.tenant_id, layout.kind, target_instance_id)
        if target_id == layout.live.id:
            await _detach_collection(session, corpus_id, layout.live)
        await execute_sql(session, _MARK_ALL_MISSING_SQL, [target_id, corpus_id])
    next_id = None if target_id == layout.live.id else target_id
    await execute_sql(
        session, "UPDATE corpus SET next_collection_id = %s WHERE id = %s", [next_id, corpus_id]
    )
    await invalidate_indexes(session, corpus_id)
    await advance_backfill(session, await read_layout(session, corpus_id))


async def advance_backfill(
    session: AsyncSession, layout: CorpusLayout, failure_count: int = 0, error: str | None = None
) -> None:
    """Switch to `layout.next` if it is complete, and enqueue a backfill if vectors are missing.

    The caller must hold `lock_layout`.
    """
    corpus_id, serving = layout.corpus_id, layout.live
    if layout.next and not await _has_missing_vectors(session, corpus_id, layout.next):
        serving = layout.next
        await _detach_collection(session, corpus_id, layout.live)
        await execute_sql(session, "DELETE FROM spare_vector WHERE corpus_id = %s", [corpus_id])
        await execute_sql(session, _SWITCH_COLLECTION_SQL, [corpus_id])
        await invalidate_indexes(session, corpus_id)
    is_stale = await _has_missing_vectors(session, corpus_id, serving)
    is_incomplete = is_stale or layout.next not in (None, serving)
    await execute_sql(
        session,
        "UPDATE corpus SET vectors_stale = %s, vector_error = %s WHERE id = %s",
        [is_stale, error if is_incomplete else None, corpus_id],
    )
    if is_incomplete:
        await enqueue_backfill(session, layout, failure_count)


async def _has_missing_vectors(session: AsyncSession, corpus_id: str, collection: VectorCollection) -> bool:
    return bool(
        await execute_sql(session, f"SELECT 1 {_FROM_MISSING_SQL} LIMIT 1", [corpus_id, collection.id])
    )


async def _ensure_collection(session: AsyncSession, tenant_id: str, kind: str, instance_id: str) -> str:
    """Return the id of a new collection, or of the existing shared one for `kind` and `instance_id`."""
    shared_by = kind if kind in _SHARED_COLLECTION_KINDS else None
    identity = {"tenant_id": tenant_id, "shared_by": shared_by, "embedding_instance_id": instance_id}
    created_id = await session.scalar(
        insert(Collection).values(identity).on_conflict_do_nothing().returning(Collection.id)
    )
    return created_id or (await session.execute(select(Collection.id).filter_by(**identity))).scalar_one()


async def _detach_collection(session: AsyncSession, corpus_id: str, collection: VectorCollection) -> None:
    """Delete the corpus's vectors from a shared `collection`, or schedule a dedicated one for deletion."""
    await execute_sql(session, f"DELETE {_FROM_MISSING_SQL}", [corpus_id, collection.id])
    if not collection.is_shared:
        await schedule_collection_deletion(session, collection.id)
    elif collection.dimensions:
        await execute_sql(session, f"DELETE FROM {collection.table} WHERE corpus_id = %s", [corpus_id])
