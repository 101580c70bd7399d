"""Builds an HNSW index on a vector table once it is too large for an exact scan.

One bulk build costs a fraction of row-by-row insertion, and most collections never need an HNSW index.
"""

from contextlib import suppress

import psycopg
from pydantic import Field

from citewell_common.context import AppContext
from citewell_common.db.pooler import BACKEND_PID_SQL, POOLER_MESSAGE, is_pooled
from citewell_common.db.tables import VECTOR_TABLE_PREFIX
from citewell_common.settings import Settings
from citewell_contracts.problems import Unavailable
from citewell_knowledge.index.layout import get_vector_table_name

# pgvector's limit for `halfvec`. Longer vectors are indexed in binary-quantized form.
MAX_HNSW_DIMENSIONS = 4000

# Uses both row estimates: `reltuples` lags until ANALYZE, and a crash resets the live tuple count.
_SELECT_LARGE_COLLECTIONS_SQL = """
SELECT c.id, c.dimensions FROM collection c JOIN pg_class t ON t.oid = to_regclass(%s || c.id)
WHERE NOT c.has_graph AND c.shared_by IS NULL
  AND greatest(t.reltuples, pg_stat_get_live_tuples(t.oid)) * c.dimensions > %s
ORDER BY random()
"""
_TRY_BUILD_LOCK_SQL = "SELECT WHERE pg_try_advisory_lock(hashtextextended('vector graph', 0))"
_SELECT_VALID_INDEX_SQL = "SELECT FROM pg_index WHERE indexrelid = to_regclass(%s) AND indisvalid"
_BUILD_SETTINGS_SQL = (
    # A higher value builds faster, but could exhaust the memory of a small server.
    "SET maintenance_work_mem = '640MB'",
    # Leave the other cores to searches.
    "SET max_parallel_maintenance_workers = 0",
    "SET statement_timeout = 0",
)


class HnswSettings(Settings):
    # A collection gets an HNSW index when its vector count times its dimensions exceeds this.
    graph_from_values: int = Field(default=512_000_000, ge=0)


def format_create_index_sql(collection_id: str, dimensions: int, *, concurrently: bool = False) -> str:
    table, index_key = get_vector_table_name(collection_id), "embedding halfvec_ip_ops"
    if dimensions > MAX_HNSW_DIMENSIONS:
        index_key = f"(binary_quantize(embedding)::bit({dimensions})) bit_hamming_ops"
    modifier = "CONCURRENTLY" if concurrently else ""
    return f"CREATE INDEX {modifier} {get_hnsw_index_name(collection_id)} ON {table} USING hnsw ({index_key})"


def get_hnsw_index_name(collection_id: str) -> str:
    return f"{get_vector_table_name(collection_id)}_graph"


async def build_hnsw_indexes(app: AppContext) -> None:
    """Build the missing HNSW index of each dedicated collection that exceeds `graph_from_values`."""
    threshold = app.get_settings(HnswSettings).graph_from_values
    rows = await app.db.fetch_rows(_SELECT_LARGE_COLLECTIONS_SQL, [VECTOR_TABLE_PREFIX, threshold])
    database_url = app.settings.direct_database_url or app.settings.database_url
    for collection_id, dimensions in rows:
        with suppress(psycopg.errors.UndefinedTable):  # The collection was dropped concurrently.
            await _build_index(database_url, collection_id, dimensions)


async def _build_index(database_url: str, collection_id: str, dimensions: int) -> None:
    """Build one index concurrently, unless another build holds the advisory lock.

    The build blocks neither writes nor searches and changes no content, so it needs no lease check. The
    lock is held until the PostgreSQL backend exits, even if the worker is killed first.
    """
    index_name = get_hnsw_index_name(collection_id)
    async with await psycopg.AsyncConnection.connect(database_url, autocommit=True) as connection:
        if is_pooled(connection.info, await (await connection.execute(BACKEND_PID_SQL)).fetchone()):
            raise Unavailable(POOLER_MESSAGE)
        if not (await connection.execute(_TRY_BUILD_LOCK_SQL)).rowcount:
            return
        if not (await connection.execute(_SELECT_VALID_INDEX_SQL, [index_name])).rowcount:
            for statement in (
                *_BUILD_SETTINGS_SQL,
                # An interrupted build leaves an invalid index.
                f"DROP INDEX CONCURRENTLY IF EXISTS {index_name}",
                format_create_index_sql(collection_id, dimensions, concurrently=True),
            ):
                await connection.execute(statement)
        await connection.execute("UPDATE collection SET has_graph = true WHERE id = %s", [collection_id])
