"""Queries on summaries. Those that serve a caller are limited to the summaries that the caller owns."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import and_, exists, func, or_, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.pagination import paginate_query
from citewell_common.retention.expiry import ExpiringData
from citewell_common.retention.policy import Condition, RetentionScope
from citewell_contracts.access import Principal
from citewell_contracts.knowledge.summaries import (
    AmongSummaries,
    ListStoredSummaries,
    OfSummary,
    SummaryNotFound,
)
from citewell_contracts.wire import Page
from citewell_knowledge.files.repository import IS_LATEST_REVISION, find_file, lock_files
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.index import Segment
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.models.summaries import RESTORABLE_DELETION_ID, SummaryCorpus

# A summary's age is that of its latest revision, so that a minimum retention covers all its revisions.
_REVISION_RETENTION = RetentionScope(
    Revision.created_at, principal_key=SummaryCorpus.owner, conversation_id=SummaryCorpus.conversation_id
)
_IS_IN_SUMMARY_CORPUS = File.base_id == SummaryCorpus.corpus_id
EXPIRING_SUMMARIES = ExpiringData(
    "summaries", _REVISION_RETENTION, [IS_LATEST_REVISION, _IS_IN_SUMMARY_CORPUS]
)
IS_ACTIVE = File.deleted_at.is_(None)
IS_RESTORABLE = File.deletion_id.is_not_distinct_from(RESTORABLE_DELETION_ID)


def match_purgeable_summaries(restore_period: timedelta) -> Condition:
    """Match the summaries that are deleted and no longer restorable, or are past a maximum retention."""
    return or_(
        ~IS_ACTIVE & ~IS_RESTORABLE,
        File.deleted_at < func.now() - restore_period,
        exists().where(IS_LATEST_REVISION, _REVISION_RETENTION.is_expired),
    )


def _match_summaries(owner: Principal, conversation_id: str, state: Condition = IS_ACTIVE) -> Condition:
    corpus_id = select(SummaryCorpus.corpus_id).filter_by(owner=owner.key, conversation_id=conversation_id)
    return and_(File.base_id == corpus_id.scalar_subquery(), state)


async def get_summary_file(
    session: AsyncSession,
    owner: Principal,
    request: OfSummary,
    state: Condition = IS_ACTIVE,
    *,
    lock: bool = False,
) -> File:
    """Return the file of the summary `request.id`. Raise `SummaryNotFound` unless `owner` owns it."""
    conditions = (_match_summaries(owner, request.conversation_id, state), File.id == request.id)
    file = (
        next(iter(await lock_files(session, *conditions)), None)
        if lock
        else await find_file(session, *conditions)
    )
    if file is None:
        raise SummaryNotFound("This conversation has no summary with this id.")
    return file


async def list_summary_files(
    session: AsyncSession, owner: Principal, request: ListStoredSummaries
) -> Page[File]:
    state = IS_RESTORABLE if request.deleted else IS_ACTIVE
    statement = select(File).where(_match_summaries(owner, request.conversation_id, state))
    return await paginate_query(session, statement, File.id, request, lambda file: file, descending=True)


async def find_revision(session: AsyncSession, file: File, revision_id: str) -> Revision | None:
    return await session.scalar(select(Revision).filter_by(id=revision_id, file_id=file.id))


async def load_revision_texts(
    session: AsyncSession, revision_ids: Iterable[str]
) -> dict[str, tuple[Revision, str]]:
    """Return each revision with its text, keyed by revision id."""
    statement = (
        select(Revision, Blob.content)
        .join(Blob, Blob.id == Revision.original_id)
        .where(Revision.id.in_(revision_ids))
    )
    return {
        revision.id: (revision, (content or b"").decode())
        for revision, content in await session.execute(statement)
    }


async def find_corpus_id(session: AsyncSession, owner: Principal, request: AmongSummaries) -> str | None:
    """Return the id of the conversation's corpus, or None if it has none of the summaries `request.ids`."""
    is_owned = _match_summaries(owner, request.conversation_id)
    return await session.scalar(select(File.base_id).where(is_owned, File.id.in_(request.ids)).limit(1))


async def list_live_segments(
    session: AsyncSession, owner: Principal, request: AmongSummaries
) -> Sequence[Segment]:
    statement = (
        select(Segment)
        .join(File, (File.base_id == Segment.corpus_id) & (File.id == Segment.source_id))
        .where(_match_summaries(owner, request.conversation_id), File.id.in_(request.ids), Segment.live)
        .order_by(File.id, Segment.ordinal)
    )
    return (await session.scalars(statement)).all()


async def insert_summary_corpus(
    session: AsyncSession, owner: Principal, conversation_id: str, corpus_id: str
) -> None:
    """Record the corpus and the owner of a conversation's summaries, unless they are already recorded."""
    statement = insert(SummaryCorpus).values(
        conversation_id=conversation_id, owner=owner.key, corpus_id=corpus_id
    )
    await session.execute(statement.on_conflict_do_nothing())


async def insert_summary_file(
    session: AsyncSession, corpus_id: str, summary_id: str, attributes: dict[str, Any]
) -> File | None:
    """Insert and return the file of a summary. Return None if it already exists."""
    statement = insert(File).values(id=summary_id, base_id=corpus_id, name=summary_id, attributes=attributes)
    return await session.scalar(statement.on_conflict_do_nothing().returning(File))


async def group_unheld_summary_ids(session: AsyncSession, condition: Condition) -> dict[str, list[str]]:
    """Return the ids of the summaries that match `condition` and are not held, keyed by corpus id."""
    is_unheld = exists().where(IS_LATEST_REVISION, ~_REVISION_RETENTION.is_held)
    statement = select(File.base_id, File.id).where(_IS_IN_SUMMARY_CORPUS, condition, is_unheld)
    ids_by_corpus: dict[str, list[str]] = {}
    for corpus_id, file_id in await session.execute(statement):
        ids_by_corpus.setdefault(corpus_id, []).append(file_id)
    return ids_by_corpus


async def list_empty_corpus_ids(session: AsyncSession, condition: Condition) -> Sequence[str]:
    has_files = select(File.id).where(_IS_IN_SUMMARY_CORPUS).exists()
    return (await session.scalars(select(SummaryCorpus.corpus_id).where(condition, ~has_files))).all()


async def count_summaries(session: AsyncSession, condition: Condition) -> int:
    return (
        await session.scalar(select(func.count()).select_from(File).where(_IS_IN_SUMMARY_CORPUS, condition))
        or 0
    )
