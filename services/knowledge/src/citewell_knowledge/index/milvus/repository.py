"""Reads the state of each corpus's copy in Milvus, and the changes that the copy lacks."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from typing import NamedTuple

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.database import Database
from citewell_knowledge.index.milvus.store import TERMS_COLLECTION, MilvusStore, get_vectors_collection
from citewell_knowledge.index.sql import execute_sql

# Memories and summaries are small and personal, so they never leave PostgreSQL and the local backend.
COPIED_KINDS_SQL = "corpus.kind IN ('BASE', 'BUSINESS')"


@dataclass
class CopyState:
    """A row of `milvus_copy`. The fields are described on `MilvusCopy`."""

    corpus_id: str
    tenant_id: str
    copy_key: int
    synced_number: int
    started_number: int
    dimensions: int | None
    scan_number: int
    scan_cursor: str | None

    @property
    def collections(self) -> list[str]:
        return [TERMS_COLLECTION, *([get_vectors_collection(self.dimensions)] if self.dimensions else [])]


class Changes(NamedTuple):
    """Consecutive entries of the change log, up to `last_number`."""

    last_number: int
    source_ids: set[str]
    filled_ids: set[int]


_COLUMNS = ", ".join(field.name for field in fields(CopyState))
_SAVE_STATE_SQL = f"""
INSERT INTO milvus_copy ({_COLUMNS}) VALUES ({", ".join("%s" for _ in fields(CopyState))})
ON CONFLICT (corpus_id) DO UPDATE SET ({_COLUMNS}) = ROW(excluded.*)"""
_SELECT_CHANGES_SQL = """
SELECT number, source_ids, filled_ids FROM corpus_change
WHERE corpus_id = %s AND number > %s AND number <= %s ORDER BY number LIMIT 500"""
SELECT_OUTDATED_SQL = f"""
SELECT coalesce(corpus.id, corpus_id) AS id, coalesce(corpus.tenant_id, copy.tenant_id) AS tenant_id
FROM (SELECT * FROM corpus WHERE {COPIED_KINDS_SQL}) corpus FULL JOIN milvus_copy copy ON corpus_id = corpus.id
WHERE change_number IS DISTINCT FROM synced_number OR scan_cursor IS NOT NULL"""


async def read_state(db: Database, corpus_id: str) -> CopyState | None:
    rows = await db.fetch_rows(f"SELECT {_COLUMNS} FROM milvus_copy WHERE corpus_id = %s", [corpus_id])
    return CopyState(*rows[0]) if rows else None


async def list_outdated_corpora(db: Database, job_kind: str) -> Sequence[tuple[str, str]]:
    """Return the id and tenant of each corpus whose copy must be written or deleted, and that has no job."""
    statement = f"""SELECT * FROM ({SELECT_OUTDATED_SQL}) outdated
        WHERE NOT EXISTS (SELECT FROM job WHERE kind = %s AND key = outdated.id) LIMIT 1000"""
    return await db.fetch_rows(statement, [job_kind])


async def read_changes(
    db: Database, corpus_id: str, after_number: int, last_number: int, max_items: int
) -> Changes | None:
    """Read the log after `after_number` until it names `max_items` sources or segments. Return None at a gap."""
    source_ids, filled_ids = set[str](), set[int]()
    number = after_number
    while number < last_number and len(source_ids) + len(filled_ids) < max_items:
        if not (rows := await db.fetch_rows(_SELECT_CHANGES_SQL, (corpus_id, number, last_number))):
            return None
        for row_number, row_source_ids, row_filled_ids in rows:
            if row_number != (number := number + 1):
                return None
            source_ids.update(row_source_ids)
            filled_ids.update(row_filled_ids)
            if len(source_ids) + len(filled_ids) >= max_items:
                break
    return Changes(number, source_ids, filled_ids)


async def is_copy_intact(db: Database, store: MilvusStore, state: CopyState) -> bool:
    """Return whether Milvus has what `state` says. It has not if either store was restored or emptied."""
    for collection in state.collections:
        marker = await store.read_marker(collection, state.copy_key)
        if marker is None or marker < state.synced_number:
            return False
        if marker > state.started_number:  # A worker may have advanced since `state` was read.
            latest_state = await read_state(db, state.corpus_id)
            if latest_state is None or marker > latest_state.started_number:
                return False
    return True


async def save_state(session: AsyncSession, state: CopyState) -> None:
    await execute_sql(session, _SAVE_STATE_SQL, astuple(state))


async def request_verification(db: Database, state: CopyState) -> None:
    """Mark the copy as incomplete. A worker then checks its markers, and writes it again if they are wrong."""
    statement = "UPDATE milvus_copy SET scan_cursor = '' WHERE corpus_id = %s AND copy_key = %s"
    await db.fetch_rows(statement, (state.corpus_id, state.copy_key))
