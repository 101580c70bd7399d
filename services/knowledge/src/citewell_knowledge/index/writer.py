"""The write path of a corpus: updates segments, vectors and the change log in the caller's transaction."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from psycopg.types.json import Jsonb
from sqlalchemy import ColumnElement, select, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.kinds import RetryLater
from citewell_knowledge.index.layout import (
    CorpusLayout,
    VectorCollection,
    lock_layout,
    read_layout,
    record_change,
)
from citewell_knowledge.index.segments import PendingSegment, Source
from citewell_knowledge.index.sql import copy_rows, execute_sql
from citewell_knowledge.index.vectors import (
    EmbeddableSegment,
    VectorsByDigest,
    delete_vectors,
    find_stored_vectors,
    insert_vectors,
    reconcile_vectors,
    remove_corpus_vectors,
)
from citewell_knowledge.models.index import Segment

_SEGMENT_COLUMN_TYPES = {
    "id": "int8",
    "corpus_id": "text",
    "source_id": "text",
    "revision_id": "text",
    "ordinal": "int4",
    "live": "bool",
    "text": "text",
    "context": "text",
    "children": "jsonb",
    "locator": "jsonb",
    "terms": "text",
    "digest": "bytea",
    "start": "int4",
    "gap": "text",
}
_SOURCES_CONDITION = "corpus_id = %s AND source_id = ANY(%s)"
_ALLOCATE_IDS_SQL = "SELECT nextval(s) FROM pg_get_serial_sequence('passage', 'id') s, generate_series(1, %s)"
_UPDATE_REUSED_SQL = """
UPDATE passage SET revision_id = reused.revision_id, ordinal = reused.ordinal, locator = reused.locator,
                   start = reused.start, gap = reused.gap
FROM unnest(%s::bigint[], %s::text[], %s::int[], %s::jsonb[], %s::int[], %s::text[])
     reused (id, revision_id, ordinal, locator, start, gap)
WHERE passage.id = reused.id
"""


@dataclass
class _SegmentDiff:
    # Each with its source and ordinal.
    added: list[tuple[Source, int, PendingSegment]] = field(default_factory=list)
    # Stored segments whose content is unchanged, as rows for `_UPDATE_REUSED_SQL`.
    reused: list[tuple[Any, ...]] = field(default_factory=list)
    removed_ids: list[int] = field(default_factory=list)


async def put_sources(session: AsyncSession, corpus_id: str, sources: Sequence[Source]) -> None:
    """Replace the segments of `sources`. They are searchable by keyword on commit; a job backfills vectors."""
    if sources:
        layout = await lock_layout(session, corpus_id)
        diff = await _diff_segments(session, corpus_id, sources)
        live_segments = await _insert_segments(session, corpus_id, diff)
        await _update_stored_segments(session, layout, diff, cache_removed=False)
        await reconcile_vectors(session, layout, live_segments, [])
        await record_change(session, corpus_id, (source.id for source in sources))


async def publish_embedded_sources(
    session: AsyncSession,
    corpus_id: str,
    sources: Sequence[Source],
    collection: VectorCollection,
    vectors: VectorsByDigest,
) -> None:
    """Replace the segments of `sources` and store their `vectors`. The caller must hold a lock on each source.

    New rows cannot conflict, so the slow index inserts run before the corpus is locked. The vectors of
    replaced segments move to the embedding cache.
    """
    diff = await _diff_segments(session, corpus_id, sources)
    live_segments = await _insert_segments(session, corpus_id, diff)
    embedded_segments = await insert_vectors(session, collection, corpus_id, live_segments, vectors)
    layout = await lock_live_collection(session, corpus_id, collection)
    await _update_stored_segments(session, layout, diff, cache_removed=True)
    await reconcile_vectors(session, layout, live_segments, embedded_segments)
    await record_change(session, corpus_id, (source.id for source in sources))


async def lock_live_collection(
    session: AsyncSession, corpus_id: str, collection: VectorCollection
) -> CorpusLayout:
    """Lock the corpus. Raise `RetryLater` if `collection` is no longer its live collection."""
    layout = await lock_layout(session, corpus_id)
    if layout.live.id != collection.id:
        raise RetryLater
    return layout


async def remove_sources(session: AsyncSession, corpus_id: str, source_ids: Sequence[str]) -> None:
    """Delete the segments, vectors and cached embeddings of `source_ids`. The caller must check holds first."""
    if source_ids:
        layout = await lock_layout(session, corpus_id)
        parameters = [corpus_id, list(source_ids)]
        rows = await execute_sql(
            session, f"DELETE FROM passage WHERE {_SOURCES_CONDITION} RETURNING id", parameters
        )
        await remove_corpus_vectors(
            session, layout, [segment_id for (segment_id,) in rows], cache_removed=False
        )
        await execute_sql(session, f"DELETE FROM spare_vector WHERE {_SOURCES_CONDITION}", parameters)
        await record_change(session, corpus_id, source_ids)


async def hide_segments(session: AsyncSession, corpus_id: str, condition: ColumnElement[bool]) -> None:
    """Exclude the segments matching `condition` from search, and cache their vectors for `restore_segments`."""
    layout = await lock_layout(session, corpus_id)
    statement = (
        update(Segment).where(Segment.corpus_id == corpus_id, Segment.live, condition).values(live=False)
    )
    rows = (await session.execute(statement.returning(Segment.id, Segment.source_id))).all()
    await remove_corpus_vectors(session, layout, [segment_id for segment_id, _ in rows], cache_removed=True)
    await record_change(session, corpus_id, (source_id for _, source_id in rows))


async def restore_segments(session: AsyncSession, corpus_id: str, condition: ColumnElement[bool]) -> None:
    """Make the hidden segments matching `condition` searchable. The caller must hold a lock on each source.

    As in `publish_embedded_sources`, the corpus is locked after the slow index inserts.
    """
    conditions = (Segment.corpus_id == corpus_id, ~Segment.live, condition)
    columns = (Segment.id, Segment.source_id, Segment.text, Segment.context, Segment.children)
    rows = (await session.execute(select(*columns).where(*conditions))).all()
    segments = await asyncio.to_thread(
        lambda: [EmbeddableSegment.build_from_row(corpus_id, *row) for row in rows]
    )
    collection = (await read_layout(session, corpus_id)).live
    digests = {digest for segment in segments for digest, _ in segment.inputs}
    vectors = await find_stored_vectors(session, collection, digests)
    embedded_segments = await insert_vectors(session, collection, corpus_id, segments, vectors)
    layout = await lock_layout(session, corpus_id)
    if embedded_segments and layout.live.id != collection.id:
        # The live collection changed concurrently, so the backfill job must embed these segments again.
        await delete_vectors(session, collection, [segment.id for segment in embedded_segments])
        embedded_segments = []
    await session.execute(update(Segment).where(*conditions).values(live=True))
    await reconcile_vectors(session, layout, segments, embedded_segments)
    await record_change(session, corpus_id, (segment.source_id for segment in segments))


async def _diff_segments(session: AsyncSession, corpus_id: str, sources: Sequence[Source]) -> _SegmentDiff:
    """Compare the segments of `sources` with the stored ones by source id, digest and `live`."""
    sources_by_id = {source.id: source for source in sources}
    stored_ids: dict[tuple[Any, ...], deque[int]] = defaultdict(deque)
    statement = f"SELECT id, source_id, digest, live FROM passage WHERE {_SOURCES_CONDITION} ORDER BY ordinal"
    for row in await execute_sql(session, statement, [corpus_id, list(sources_by_id)]):
        stored_ids[row[1:]].append(row[0])
    diff = _SegmentDiff()
    for source in sources_by_id.values():
        for ordinal, segment in enumerate(source.segments):
            if matching_ids := stored_ids.get((source.id, segment.digest, segment.live)):
                position = (ordinal, Jsonb(segment.locator), segment.start, segment.gap)
                diff.reused.append((matching_ids.popleft(), source.revision_id, *position))
            else:
                diff.added.append((source, ordinal, segment))
    diff.removed_ids = [segment_id for segment_ids in stored_ids.values() for segment_id in segment_ids]
    return diff


async def _insert_segments(
    session: AsyncSession, corpus_id: str, diff: _SegmentDiff
) -> list[EmbeddableSegment]:
    """Insert `diff.added`, and return the live segments among them."""
    if not diff.added:
        return []
    id_rows = await execute_sql(session, _ALLOCATE_IDS_SQL, [len(diff.added)])
    rows, live_segments = [], []
    for (segment_id,), (source, ordinal, segment) in zip(id_rows, diff.added, strict=True):
        content = (segment.text, segment.context, segment.children)
        details = (segment.locator, segment.terms, segment.digest, segment.start, segment.gap)
        rows.append(
            (segment_id, corpus_id, source.id, source.revision_id, ordinal, segment.live, *content, *details)
        )
        if segment.live:
            live_segments.append(EmbeddableSegment.build_from_row(corpus_id, segment_id, source.id, *content))
    await copy_rows(session, "passage", _SEGMENT_COLUMN_TYPES, rows)
    return live_segments


async def _update_stored_segments(
    session: AsyncSession, layout: CorpusLayout, diff: _SegmentDiff, *, cache_removed: bool
) -> None:
    """Move `diff.reused` to their new revision and position, and delete `diff.removed_ids`."""
    if diff.reused:
        await execute_sql(
            session, _UPDATE_REUSED_SQL, [list(column) for column in zip(*diff.reused, strict=True)]
        )
    if diff.removed_ids:
        await execute_sql(session, "DELETE FROM passage WHERE id = ANY(%s)", [diff.removed_ids])
        await remove_corpus_vectors(session, layout, diff.removed_ids, cache_removed=cache_removed)
