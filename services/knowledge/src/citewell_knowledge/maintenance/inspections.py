"""Checks of the invariants between files, jobs, segments, vectors and objects in one database snapshot."""

from sqlalchemy import func, select, text
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.db.tables import VECTOR_TABLE_PREFIX
from citewell_common.maintenance.hooks import build_findings, create_sql_inspection
from citewell_contracts.maintenance import Finding
from citewell_knowledge.index.layout import get_vector_table_name
from citewell_knowledge.index.milvus.repository import SELECT_OUTDATED_SQL
from citewell_knowledge.models.index import Collection

_REBUILD_REMEDY = "POST /ai/knowledge/kb/{kbCode}/index/rebuild rebuilds a knowledge base's search indexes."
_CORPUS_LABEL_SQL = "coalesce((SELECT code FROM base WHERE base.id = corpus.id), corpus.kind)"
_ORPHANED_VECTORS_SQL = f"""
SELECT DISTINCT coalesce({_CORPUS_LABEL_SQL}, 'no corpus') FROM {{table}} AS vector
LEFT JOIN corpus ON corpus.id = vector.corpus_id
WHERE NOT EXISTS (SELECT FROM passage WHERE id = vector.passage_id AND live)
"""
_MISSING_VECTORS_SQL = f"""
SELECT DISTINCT {_CORPUS_LABEL_SQL} FROM corpus JOIN passage ON corpus_id = corpus.id AND live
WHERE collection_id = :id AND children <> '[]'
  AND NOT EXISTS (SELECT FROM {{table}} WHERE passage_id = passage.id)
  AND NOT EXISTS (SELECT FROM missing_vectors WHERE passage_id = passage.id AND collection_id = :id)
"""


async def _inspect_vectors(_: AppContext, session: AsyncSession) -> list[Finding]:
    labels_with_orphans: list[str] = []
    labels_with_missing_vectors: list[str] = []
    for collection_id in await session.scalars(
        select(Collection.id).where(Collection.dimensions.is_not(None))
    ):
        table = get_vector_table_name(collection_id)
        # A retired collection may be dropped at any moment, and is never searched.
        in_use_query = text("SELECT 1 FROM corpus WHERE :id IN (collection_id, next_collection_id) LIMIT 1")
        if not await session.scalar(in_use_query, {"id": collection_id}):
            continue
        if not await session.scalar(select(func.to_regclass(table))):
            labels_with_missing_vectors.append(table)
            continue
        labels_with_orphans += await session.scalars(text(_ORPHANED_VECTORS_SQL.format(table=table)))
        labels_with_missing_vectors += await session.scalars(
            text(_MISSING_VECTORS_SQL.format(table=table)), {"id": collection_id}
        )
    return [
        *build_findings(
            "Knowledge bases with vectors of segments that are not live", _REBUILD_REMEDY, labels_with_orphans
        ),
        *build_findings(
            "Knowledge bases with live segments whose vectors are missing",
            _REBUILD_REMEDY,
            labels_with_missing_vectors,
        ),
    ]


INSPECTIONS = [
    create_sql_inspection(
        "Knowledge bases whose copy in Milvus is incomplete, outdated or not yet deleted",
        "Wait for Knowledge's workers, which need CITEWELL_MILVUS_URI and a running Milvus. If you no longer use "
        "Milvus, drop its citewell_* collections and delete all rows of the table `milvus_copy`.",
        f"""SELECT coalesce((SELECT code FROM base WHERE base.id = outdated.id), id)
        FROM ({SELECT_OUTDATED_SQL}) outdated WHERE EXISTS (SELECT FROM milvus_copy) AND NOT EXISTS (
            SELECT FROM milvus_copy JOIN corpus_change USING (corpus_id) WHERE corpus_id = outdated.id
               AND scan_cursor IS NULL AND number = synced_number + 1 AND created_at > now() - interval '1 minute')""",
    ),
    create_sql_inspection(
        "Pending files without an import job",
        "POST /ai/knowledge/kb/{kbCode}/files/{id}/reparse restarts the import of a file.",
        """SELECT file.id FROM file JOIN file_revision AS revision ON revision.id = latest_revision_id
        JOIN base ON base.id = base_id AND base.deleted_at IS NULL
        WHERE file.deleted_at IS NULL AND revision.status IN ('QUEUED', 'PROCESSING')
          AND NOT EXISTS (SELECT FROM job WHERE key = revision.batch AND NOT dead)""",
    ),
    create_sql_inspection(
        "Deleted, disabled or purged files with live segments",
        "Restore or enable each file, then delete or disable it again.",
        """SELECT DISTINCT source_id FROM passage JOIN base ON base.id = corpus_id
        WHERE live AND NOT EXISTS (SELECT FROM file WHERE id = source_id AND enabled AND deleted_at IS NULL)""",
    ),
    create_sql_inspection(
        "Blobs that belong to no file or upload",
        "They are unused. Delete these rows of the table `blob`, and any objects of the same names.",
        "SELECT id FROM blob WHERE NOT EXISTS (SELECT FROM file WHERE id = owner_id) "
        "AND NOT EXISTS (SELECT FROM upload WHERE id = owner_id)",
    ),
    create_sql_inspection(
        "Vector tables that belong to no collection",
        "They are unused. Drop them.",
        f"""SELECT tablename FROM pg_tables WHERE starts_with(tablename, '{VECTOR_TABLE_PREFIX}')
        AND NOT EXISTS (SELECT FROM collection WHERE '{VECTOR_TABLE_PREFIX}' || id = tablename)""",
    ),
    create_sql_inspection(
        "Knowledge bases whose vectors are stale because embedding fails",
        "See `citewell models`. The vectors are backfilled once the model responds.",
        f"SELECT {_CORPUS_LABEL_SQL} || ': ' || vector_error FROM corpus WHERE vector_error IS NOT NULL",
    ),
    create_sql_inspection(
        "Objects that garbage collection cannot delete",
        "GET /ai/knowledge/reclamation gives the cause of each.",
        "SELECT id FROM reclamation_intent WHERE state IN ('FAILING', 'LOCKED') AND attempts > 5",
    ),
    create_sql_inspection(
        "HNSW indexes on a pgvector older than 0.8.4, whose vacuum can damage them",
        "Upgrade pgvector, and run ALTER EXTENSION vector UPDATE. For a local stack, stop it and delete "
        "servers-pg18 in the cache directory: the next start installs the newest version.",
        """SELECT relname FROM pg_class JOIN pg_am ON pg_am.oid = relam, pg_extension
        WHERE amname = 'hnsw' AND extname = 'vector' AND string_to_array(extversion, '.')::int[] < '{0,8,4}'""",
    ),
    _inspect_vectors,
]
