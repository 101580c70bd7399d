"""Queries on the hit log and on answer ratings."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from sqlalchemy import RowMapping, delete, func, or_, select, text
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import decode_cursor, encode_cursor
from citewell_common.retention.policy import RetentionScope
from citewell_contracts.knowledge import hits as api
from citewell_contracts.wire import Page, Wire
from citewell_knowledge.models.analytics import AnswerRating, HitLog
from citewell_knowledge.models.knowledge_bases import KnowledgeBase

ItemT = TypeVar("ItemT", bound=Wire)

HIT_LOG_RETENTION = RetentionScope(
    HitLog.created_at, principal_key=HitLog.principal_key, base_id=HitLog.base_id
)
RATING_RETENTION = RetentionScope(
    AnswerRating.created_at, principal_key=AnswerRating.principal_key, base_id=AnswerRating.base_id
)

_PERIOD_CONDITION = "base_id = :base_id AND created_at >= :since"
_UTC_DAY = "(created_at AT TIME ZONE 'UTC')::date"

# ROLLUP adds the total, as a row whose day is NULL.
_DAILY_SEARCHES_SQL = f"""
    SELECT {_UTC_DAY} AS day, count(*) AS searches,
        count(*) FILTER (WHERE outcome = 'NO_EVIDENCE') AS no_evidence,
        count(*) FILTER (WHERE best_score < {api.WEAK_SCORE_THRESHOLD}) AS weak,
        count(*) FILTER (WHERE outcome = 'NO_GRANT') AS no_grant,
        count(*) FILTER (WHERE partial) AS partial,
        count(*) FILTER (WHERE outcome = 'FAILED') AS failed,
        percentile_disc(0.5) WITHIN GROUP (ORDER BY milliseconds) AS p50_milliseconds,
        percentile_disc(0.95) WITHIN GROUP (ORDER BY milliseconds) AS p95_milliseconds
    FROM hit_log WHERE {_PERIOD_CONDITION} GROUP BY ROLLUP (1)"""
_DAILY_RATINGS_SQL = f"""
    SELECT {_UTC_DAY} AS day, count(*) FILTER (WHERE helpful) AS helpful,
        count(*) FILTER (WHERE NOT helpful) AS unhelpful
    FROM answer_rating WHERE {_PERIOD_CONDITION} GROUP BY ROLLUP (1)"""
_LANE_HEALTH_SQL = f"""
    SELECT day, lane, state, sum(searches)::bigint AS searches
    FROM (SELECT {_UTC_DAY} AS day, keyword, vector, rerank, count(*) AS searches
          FROM hit_log WHERE {_PERIOD_CONDITION} GROUP BY 1, 2, 3, 4) AS grouped,
        LATERAL (VALUES ('keyword', keyword), ('vector', vector), ('rerank', rerank)) AS l (lane, state)
    GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"""

_SEGMENT_HITS_SQL = f"""
    SELECT passage.id::text AS segment_id, file.id AS file_id, file.name AS file_name,
        left(passage.text, 300) AS excerpt, passage.locator, coalesce(hits, 0) AS hits, last_hit_at
    FROM passage JOIN file ON file.id = passage.source_id LEFT JOIN (
        SELECT id, count(*) AS hits, max(created_at) AS last_hit_at
        FROM (SELECT unnest(passage_ids) AS id, created_at FROM hit_log WHERE {_PERIOD_CONDITION}) AS hit GROUP BY id
    ) AS counted ON counted.id = passage.id
    WHERE passage.corpus_id = :base_id AND passage.live AND NOT file.has_source_permissions"""
_SEGMENT_HITS_SQL_BY_KIND = {
    "hottest": f"{_SEGMENT_HITS_SQL} AND hits > 0 ORDER BY counted.hits DESC, passage.id",
    "neverHit": f"{_SEGMENT_HITS_SQL} AND hits IS NULL ORDER BY passage.id",
}

_UNHIT_FILES_SQL = f"""
    SELECT id AS file_id, name AS file_name FROM file
    WHERE base_id = :base_id AND deleted_at IS NULL AND enabled AND live_revision_id IS NOT NULL AND NOT EXISTS (
        SELECT FROM (SELECT DISTINCT unnest(source_ids) AS id FROM hit_log WHERE {_PERIOD_CONDITION}) AS hit
        WHERE hit.id = file.id)
    ORDER BY name"""

_QUESTIONS_SQL = f"""
    SELECT question, count(*) AS times, max(best_score) AS best_score, max(created_at) AS last_asked_at,
        ARRAY[]::text[] AS comments
    FROM hit_log WHERE {_PERIOD_CONDITION}"""
_QUESTIONS_SQL_BY_KIND = {
    "all": _QUESTIONS_SQL,
    "noEvidence": f"{_QUESTIONS_SQL} AND outcome = 'NO_EVIDENCE'",
    "weak": f"{_QUESTIONS_SQL} AND best_score < {api.WEAK_SCORE_THRESHOLD}",
    "unhelpful": f"""
        SELECT question, count(*) AS times, NULL AS best_score, max(created_at) AS last_asked_at,
            (array_remove(array_agg(comment ORDER BY created_at DESC), ''))[1:5] AS comments
        FROM answer_rating WHERE {_PERIOD_CONDITION} AND NOT helpful""",
}


async def list_daily_counts(
    session: AsyncSession, knowledge_base: KnowledgeBase, days: int
) -> list[RowMapping]:
    """Return the search counts per day, followed by the rating counts per day. Totals have `day` None."""
    return [
        *await _fetch_report(session, _DAILY_SEARCHES_SQL, knowledge_base, days),
        *await _fetch_report(session, _DAILY_RATINGS_SQL, knowledge_base, days),
    ]


async def list_lane_health(
    session: AsyncSession, knowledge_base: KnowledgeBase, days: int
) -> list[api.LaneHealth]:
    rows = await _fetch_report(session, _LANE_HEALTH_SQL, knowledge_base, days)
    return [api.LaneHealth.model_validate(dict(row)) for row in rows]


async def list_segment_hits(
    session: AsyncSession, knowledge_base: KnowledgeBase, request: api.ListSegmentHits
) -> Page[api.SegmentHits]:
    statement = _SEGMENT_HITS_SQL_BY_KIND[request.kind]
    return await _fetch_report_page(session, statement, knowledge_base, request, api.SegmentHits)


async def list_unhit_files(
    session: AsyncSession, knowledge_base: KnowledgeBase, request: api.PagedPeriod
) -> Page[api.UnhitFile]:
    return await _fetch_report_page(session, _UNHIT_FILES_SQL, knowledge_base, request, api.UnhitFile)


async def list_questions(
    session: AsyncSession, knowledge_base: KnowledgeBase, request: api.ListQuestions
) -> Page[api.AskedQuestion]:
    statement = _QUESTIONS_SQL_BY_KIND[request.kind]
    statement += " GROUP BY question ORDER BY times DESC, last_asked_at DESC, question"
    return await _fetch_report_page(session, statement, knowledge_base, request, api.AskedQuestion)


async def find_knowledge_bases(
    session: AsyncSession, tenant_id: str, base_ids: Sequence[str], codes: Sequence[str]
) -> list[KnowledgeBase]:
    """Return the tenant's knowledge bases that match `base_ids` or `codes`. This does not check access."""
    statement = select(KnowledgeBase).where(
        KnowledgeBase.tenant_id == tenant_id,
        KnowledgeBase.deleted_at.is_(None),
        or_(KnowledgeBase.id.in_(base_ids), KnowledgeBase.code.in_(codes)),
    )
    return list(await session.scalars(statement))


async def delete_rating(session: AsyncSession, principal_key: str, answer_id: str) -> None:
    """Delete a principal's rating of `answer_id`. Raise `UnderHold` if it is held."""
    conditions = (AnswerRating.principal_key == principal_key, AnswerRating.answer_id == answer_id)
    await RATING_RETENTION.ensure_not_held(session, *conditions)
    await session.execute(delete(AnswerRating).where(*conditions))


async def insert_rating(
    session: AsyncSession, principal_key: str, rating: api.RecordRating, base_ids: Sequence[str]
) -> None:
    """Insert one row of `rating` for each of `base_ids`."""
    values: dict[str, Any] = {
        "principal_key": principal_key,
        "answer_id": rating.answer_id,
        "question": rating.question,
        "helpful": rating.helpful,
        "comment": rating.comment,
    }
    rows = [values | {"base_id": base_id} for base_id in base_ids]
    await session.execute(insert(AnswerRating).values(rows).on_conflict_do_nothing())


async def delete_expired_entries(session: AsyncSession) -> None:
    """Delete unheld searches and ratings that are older than `hitLogDays`, or whose knowledge base is deleted."""
    for scope in (HIT_LOG_RETENTION, RATING_RETENTION):
        retention_days = select(KnowledgeBase.stored_settings["hitLogDays"].as_integer()).where(
            KnowledgeBase.id == scope.base_id, KnowledgeBase.deleted_at.is_(None)
        )
        retention_period = func.make_interval(0, 0, 0, func.coalesce(retention_days.scalar_subquery(), 0))
        await scope.delete_unheld_rows(session, scope.created_at < func.now() - retention_period)


async def _fetch_report_page(
    session: AsyncSession,
    statement: str,
    knowledge_base: KnowledgeBase,
    request: api.PagedPeriod,
    item_type: type[ItemT],
) -> Page[ItemT]:
    """Fetch one page of a report. The cursor is an offset, because the sort keys are aggregates."""
    offset = max(0, decode_cursor(request.cursor, int)) if request.cursor else 0
    page_statement = f"{statement} LIMIT {request.limit + 1} OFFSET {offset}"
    rows = await _fetch_report(session, page_statement, knowledge_base, request.days)
    return Page(
        items=[item_type.model_validate(dict(row)) for row in rows[: request.limit]],
        next_cursor=encode_cursor(offset + request.limit) if len(rows) > request.limit else None,
    )


async def _fetch_report(
    session: AsyncSession, statement: str, knowledge_base: KnowledgeBase, days: int
) -> Sequence[RowMapping]:
    """Run `statement` over the last `days`, limited to the knowledge base's `hitLogDays`."""
    since = datetime.now(UTC) - timedelta(days=min(days, knowledge_base.settings.hit_log_days))
    return (
        (await session.execute(text(statement), {"base_id": knowledge_base.id, "since": since}))
        .mappings()
        .all()
    )
