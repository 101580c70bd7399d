"""Summarizes a knowledge base's searches, and records answer ratings."""

from collections import defaultdict
from typing import Any

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.retention.guards import ensure_not_erased
from citewell_contracts.access import Caller
from citewell_contracts.knowledge import hits as api
from citewell_knowledge.analytics import repository
from citewell_knowledge.models.knowledge_bases import KnowledgeBase


async def summarize_hits(session: AsyncSession, knowledge_base: KnowledgeBase, days: int) -> api.HitSummary:
    """Report the search, rating and lane counts of the last `days`."""
    counts_by_day: defaultdict[Any, dict[str, Any]] = defaultdict(dict)
    for row in await repository.list_daily_counts(session, knowledge_base, days):
        counts_by_day[row["day"]].update(dict(row))
    return api.HitSummary(
        total=api.HitCounts.model_validate(counts_by_day.pop(None)),
        days=[api.HitDay.model_validate(counts_by_day[day]) for day in sorted(counts_by_day)],
        lanes=await repository.list_lane_health(session, knowledge_base, days),
    )


async def record_rating(session: AsyncSession, caller: Caller, request: api.RecordRating) -> None:
    """Replace the caller's rating of an answer, or only delete it if `request.helpful` is None.

    Runtime has already checked that the answer belongs to the caller.
    """
    principal_key = caller.principal.key
    await ensure_not_erased(session, principal_key, caller.began_at)
    await repository.delete_rating(session, principal_key, request.answer_id)
    knowledge_bases = await repository.find_knowledge_bases(
        session, caller.tenant_id, request.base_ids, request.base_codes
    )
    base_ids = [
        knowledge_base.id for knowledge_base in knowledge_bases if knowledge_base.settings.hit_log_days
    ]
    if base_ids and request.helpful is not None:
        await repository.insert_rating(session, principal_key, request, base_ids)
