"""The vector collections of a corpus, the row lock that serializes its changes, and its change log."""

from collections.abc import Iterable
from dataclasses import dataclass

from psycopg.types.json import Jsonb
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.database import Database
from citewell_common.db.tables import VECTOR_TABLE_PREFIX
from citewell_contracts.problems import NotFound
from citewell_knowledge.index.sql import execute_sql


class CorpusGone(NotFound):
    code = "CORPUS_GONE"


def get_vector_table_name(collection_id: str) -> str:
    return VECTOR_TABLE_PREFIX + collection_id


@dataclass(frozen=True, slots=True)
class VectorCollection:
    """A snapshot of a `collection` row. Its table exists only if `dimensions` is set."""

    id: str
    tenant_id: str
    instance_id: str
    is_shared: bool
    space: str | None
    dimensions: int | None

    @property
    def table(self) -> str:
        return get_vector_table_name(self.id)


@dataclass(frozen=True, slots=True)
class CorpusLayout:
    """The collection that serves a corpus's searches and, during a rebuild, the one that will replace it."""

    corpus_id: str
    kind: str
    live: VectorCollection
    next: VectorCollection | None

    @property
    def collections(self) -> list[VectorCollection]:
        return [self.live, self.next] if self.next else [self.live]


_SELECT_COLLECTIONS_SQL = """
SELECT corpus.kind, c.id, c.tenant_id, c.embedding_instance_id, c.shared_by IS NOT NULL, c.space, c.dimensions
FROM corpus JOIN collection c ON c.id IN (corpus.collection_id, corpus.next_collection_id)
WHERE corpus.id = %s ORDER BY c.id <> corpus.collection_id
"""
_INCREMENT_CHANGE_NUMBER_SQL = """
UPDATE corpus SET change_number = change_number + 1, vectors_stale = EXISTS (
    SELECT FROM missing_vectors m WHERE m.corpus_id = corpus.id AND m.collection_id = corpus.collection_id)
WHERE id = %s RETURNING id, change_number
"""
_RECORD_CHANGE_SQL = f"""
WITH updated AS ({_INCREMENT_CHANGE_NUMBER_SQL})
INSERT INTO corpus_change (corpus_id, number, source_ids, filled_ids) SELECT id, change_number, %s, %s FROM updated
"""


_DELETE_OLD_CHANGES_SQL = """
DELETE FROM corpus_change change WHERE created_at < now() - interval '1 day'
  AND NOT EXISTS (SELECT FROM corpus WHERE id = corpus_id AND change_number = number)
  AND NOT (%s AND EXISTS (SELECT FROM milvus_copy WHERE corpus_id = change.corpus_id AND synced_number < number))
"""


async def read_layout(session: AsyncSession, corpus_id: str) -> CorpusLayout:
    """Read the corpus's collections without locking. Raise `CorpusGone` if the corpus was deleted."""
    rows = await execute_sql(session, _SELECT_COLLECTIONS_SQL, [corpus_id])
    if not rows:
        raise CorpusGone(f"Corpus {corpus_id} was deleted during indexing.")
    live, *next_collections = (VectorCollection(*row[1:]) for row in rows)
    return CorpusLayout(corpus_id, rows[0][0], live, next_collections[0] if next_collections else None)


async def lock_layout(session: AsyncSession, corpus_id: str) -> CorpusLayout:
    """Lock the corpus's row and read its collections. The lock order is always files, corpus, jobs."""
    await execute_sql(session, "SELECT 1 FROM corpus WHERE id = %s FOR NO KEY UPDATE", [corpus_id])
    # Read in a second statement, because the first one's snapshot predates the wait for the lock.
    return await read_layout(session, corpus_id)


async def record_change(
    session: AsyncSession, corpus_id: str, source_ids: Iterable[str] = (), filled_ids: Iterable[int] = ()
) -> None:
    """Log that `source_ids` changed, or that the segments `filled_ids` received their vectors."""
    parameters = [corpus_id, Jsonb(sorted(set(source_ids))), Jsonb(list(filled_ids))]
    await execute_sql(session, _RECORD_CHANGE_SQL, parameters)


async def invalidate_indexes(session: AsyncSession, corpus_id: str) -> None:
    """Increment `change_number` without a log entry. The gap makes every process reload its in-memory indexes."""
    await execute_sql(session, _INCREMENT_CHANGE_NUMBER_SQL, [corpus_id])


async def delete_old_changes(db: Database, *, keeps_uncopied: bool) -> None:
    """Delete log entries older than one day. An index that is further behind is reloaded in full.

    A corpus's latest entry stays, because it identifies snapshots. If `keeps_uncopied` is true, so do those
    that a copy in Milvus still lacks.
    """
    await db.fetch_rows(_DELETE_OLD_CHANGES_SQL, [keeps_uncopied])
