"""The queries on the search path. They bypass the ORM, and each takes one round trip."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from citewell_common.context import CallerContext
from citewell_common.db.database import Database
from citewell_contracts.access import Ownership
from citewell_contracts.knowledge.bases import AccessMode, BaseSettings, BaseStatus
from citewell_contracts.knowledge.candidates import SegmentPosition
from citewell_knowledge.grants.visibility import compile_retrievable_files_sql, get_grantee_keys
from citewell_knowledge.index.codecs import format_array_literal
from citewell_knowledge.index.targets import CORPUS_STATE_COLUMNS, CORPUS_STATE_TABLES, CorpusState
from citewell_knowledge.retrieval.file_details import FileDetails
from citewell_knowledge.retrieval.hits import HIT_COLUMNS, Hit
from citewell_knowledge.search.filters import FileCondition

_SELECT_KNOWLEDGE_BASES_SQL = f"""
    SELECT base.code, base.status, base.workspace_id, base.project_id, base.moved_at, base.settings::text,
           {CORPUS_STATE_COLUMNS}
    FROM {CORPUS_STATE_TABLES} JOIN base ON base.id = corpus.id
    WHERE base.tenant_id = %s AND base.deleted_at IS NULL AND base.{{column}} = ANY(%s::text[]) ORDER BY base.id"""
_SELECT_BY_CODE_SQL = _SELECT_KNOWLEDGE_BASES_SQL.format(column="code")
_SELECT_BY_ID_SQL = _SELECT_KNOWLEDGE_BASES_SQL.format(column="id")
_SELECT_FILE_HITS_SQL = f"""
    SELECT {HIT_COLUMNS}, file.name, file.attributes, revision.reading ->> 'title', revision.reading ->> 'url',
           revision.created_at, file.source
    FROM passage JOIN file ON file.id = passage.source_id
         LEFT JOIN file_revision revision ON revision.id = file.live_revision_id
    WHERE passage.id = ANY(%s::bigint[]) AND passage.live"""
_SELECT_NEIGHBORS_SQL = """
    SELECT DISTINCT neighbor.source_id, neighbor.ordinal, neighbor.gap, neighbor.id
    FROM passage JOIN passage neighbor USING (corpus_id, source_id)
    WHERE passage.id = ANY(%(segment_ids)s::bigint[]) AND passage.live AND neighbor.live
      AND neighbor.ordinal BETWEEN passage.ordinal - %(distance)s AND passage.ordinal + %(distance)s
      AND neighbor.locator -> 'headings' IS NOT DISTINCT FROM passage.locator -> 'headings'
    ORDER BY 1, 2"""
_HIT_COLUMN_COUNT = HIT_COLUMNS.count(",") + 1

_parse_settings = lru_cache(maxsize=4096)(BaseSettings.model_validate_json)


@dataclass(frozen=True, slots=True)
class KnowledgeBaseState:
    """A snapshot of a knowledge base and its corpus."""

    code: str
    is_active: bool
    ownership: Ownership
    moved_at: datetime | None
    settings: BaseSettings
    corpus: CorpusState


async def read_knowledge_bases(
    db: Database, tenant_id: str, identifiers: Sequence[str], *, by_id: bool
) -> list[KnowledgeBaseState]:
    """Read the tenant's knowledge bases by code, or by id if `by_id` is true. This does not check access."""
    statement = _SELECT_BY_ID_SQL if by_id else _SELECT_BY_CODE_SQL
    rows = await db.fetch_rows(statement, (tenant_id, format_array_literal(identifiers)))
    return [
        KnowledgeBaseState(
            code,
            status == BaseStatus.ACTIVE,
            Ownership.from_ids(tenant_id, workspace_id, project_id),
            moved_at,
            _parse_settings(settings_json),
            CorpusState(*corpus_columns),
        )
        for code, status, workspace_id, project_id, moved_at, settings_json, *corpus_columns in rows
    ]


async def list_retrievable_file_ids(
    context: CallerContext,
    knowledge_base: KnowledgeBaseState,
    file_ids: Collection[str] | None = None,
    condition: FileCondition | None = None,
) -> list[str]:
    """List the files that the caller may retrieve, restricted to `file_ids` and `condition` if given."""
    conditions = [compile_retrievable_files_sql(knowledge_base.settings.access_mode, file_ids is not None)]
    if file_ids is not None:
        conditions.append("id = ANY(%(file_ids)s::text[])")
    if condition and condition.sql:
        conditions.append(condition.sql)
    parameters = {
        "base_id": knowledge_base.corpus.id,
        "grantee_keys": get_grantee_keys(context.caller),
        "file_ids": format_array_literal(file_ids or []),
        **(condition.parameters if condition else {}),
    }
    # psycopg decodes one aggregated value much faster than one row per file.
    statement = f"SELECT string_agg(id, ' ') FROM file WHERE {' AND '.join(conditions)}"
    ((joined_ids,),) = await context.db.fetch_rows(statement, parameters)
    return str(joined_ids or "").split()


async def read_retrievable_hits(
    context: CallerContext, knowledge_bases: Sequence[KnowledgeBaseState], segment_ids: Sequence[int]
) -> list[Hit]:
    """Read the live segments among `segment_ids` that are in `knowledge_bases` and, if required, granted."""
    rows = await context.db.fetch_rows(_SELECT_FILE_HITS_SQL, [format_array_literal(segment_ids)])
    live_hits = [_to_file_hit(row) for row in rows]
    retrievable_hits = []
    for knowledge_base in knowledge_bases:
        hits = [hit for hit in live_hits if hit.corpus_id == knowledge_base.corpus.id]
        if hits and knowledge_base.settings.access_mode is AccessMode.FILE_GRANTS:
            file_ids = {hit.source_id for hit in hits}
            granted_ids = set(await list_retrievable_file_ids(context, knowledge_base, file_ids))
            hits = [hit for hit in hits if hit.source_id in granted_ids]
        retrievable_hits += hits
    return retrievable_hits


async def find_neighbors(
    db: Database, segment_ids: Sequence[str], distance: int
) -> dict[int, SegmentPosition]:
    """Return the positions, by id, of live segments near `segment_ids`. This does not check access."""
    parameters = {"segment_ids": format_array_literal(segment_ids), "distance": distance}
    rows = await db.fetch_rows(_SELECT_NEIGHBORS_SQL, parameters)
    return {segment_id: SegmentPosition(ordinal=ordinal, gap=gap) for _, ordinal, gap, segment_id in rows}


def _to_file_hit(row: Sequence[Any]) -> Hit:
    hit = Hit(*row[:_HIT_COLUMN_COUNT])
    hit.file = FileDetails.from_columns(*row[_HIT_COLUMN_COUNT:])
    return hit
