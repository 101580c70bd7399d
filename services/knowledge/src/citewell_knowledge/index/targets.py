"""The corpora that a search reads, and the sources that it may return from each."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from citewell_common.db.database import Database

# SQL fragments that select the fields of `CorpusState`, in order.
CORPUS_STATE_COLUMNS = """
    corpus.id, corpus.change_number, corpus.vectors_stale,
    collection.id, collection.embedding_instance_id, collection.space, collection.dimensions,
    collection.has_graph"""
CORPUS_STATE_TABLES = "corpus JOIN collection ON collection.id = corpus.collection_id"


class CorpusState(NamedTuple):
    """A snapshot of a corpus and its live collection."""

    id: str
    change_number: int
    vectors_stale: bool
    collection_id: str
    embedding_instance_id: str
    space: str | None
    dimensions: int | None
    has_hnsw_index: bool


class SearchTarget(NamedTuple):
    corpus: CorpusState
    # None allows all sources; an empty collection allows none.
    allowed_source_ids: Collection[str] | None


async def read_corpus_states(db: Database, tenant_id: str, corpus_ids: Sequence[str]) -> list[CorpusState]:
    rows = await db.fetch_rows(
        f"SELECT {CORPUS_STATE_COLUMNS} FROM {CORPUS_STATE_TABLES} "
        "WHERE corpus.tenant_id = %s AND corpus.id = ANY(%s) ORDER BY corpus.id",
        (tenant_id, list(corpus_ids)),
    )
    return [CorpusState(*row) for row in rows]


async def find_corpus_state(db: Database, corpus_id: str) -> CorpusState | None:
    """Read a corpus of any tenant, for index maintenance."""
    statement = f"SELECT {CORPUS_STATE_COLUMNS} FROM {CORPUS_STATE_TABLES} WHERE corpus.id = %s"
    rows = await db.fetch_rows(statement, [corpus_id])
    return CorpusState(*rows[0]) if rows else None
