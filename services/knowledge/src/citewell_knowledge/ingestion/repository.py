"""Queries that claim, lock and fail the revisions of an import batch."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from sqlalchemy import Row, func, select, update
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_contracts.knowledge.files import FileStatus
from citewell_contracts.problems import Problem
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.index import Segment
from citewell_knowledge.models.storage import Blob


async def lock_batch_revisions(session: AsyncSession, batch_key: str, limit: int) -> Sequence[Row[str, int]]:
    """Lock the oldest `limit` revisions of a batch, skipping locked rows. Return their ids and sizes."""
    statement = select(Revision.id, Revision.size).where(Revision.batch == batch_key)
    statement = statement.order_by(Revision.id).limit(limit).with_for_update(skip_locked=True)
    return (await session.execute(statement)).all()


async def list_stored_segments(session: AsyncSession, file: File) -> Sequence[Segment]:
    """Return the segments of the live revision of `file` in order, including disabled ones."""
    statement = select(Segment).filter_by(corpus_id=file.base_id, source_id=file.id)
    return (await session.scalars(statement.order_by(Segment.ordinal))).all()


async def claim_revisions(
    session: AsyncSession, revision_ids: Sequence[str], run_token: str, collection_id: str, timeout: timedelta
) -> None:
    """Mark the revisions as being processed by the run `run_token`, with a deadline after `timeout`."""
    statement = update(Revision).values(
        status=FileStatus.PROCESSING,
        run=run_token,
        collection_id=collection_id,
        deadline=func.now() + timeout,
    )
    await session.execute(
        statement.where(Revision.id.in_(revision_ids)).execution_options(synchronize_session=False)
    )


async def load_revision_inputs(
    session: AsyncSession, revision_ids: Sequence[str]
) -> Sequence[Row[str, Revision, File, Blob]]:
    """Return (file id, revision, file, blob) rows. The blob is the artifact or, without one, the original."""
    statement = (
        select(File.id, Revision, File, Blob)
        .select_from(Revision)
        .join(File)
        .join(Blob, Blob.id == func.coalesce(Revision.artifact_id, Revision.original_id))
        .where(Revision.id.in_(revision_ids))
    )
    return (await session.execute(statement)).all()


async def lock_claimed_revisions(
    session: AsyncSession, revision_ids: Collection[str], run_token: str
) -> dict[str, Revision]:
    """Lock the revisions that the run `run_token` still claims within its deadline, keyed by file id."""
    statement = select(Revision).where(
        Revision.id.in_(revision_ids),
        Revision.run == run_token,
        Revision.status == FileStatus.PROCESSING,
        Revision.deadline > func.clock_timestamp(),
    )
    revisions = await session.scalars(statement.order_by(Revision.id).with_for_update())
    return {revision.file_id: revision for revision in revisions}


async def list_earlier_artifacts(session: AsyncSession, revision: Revision) -> Sequence[Row[bool, Blob]]:
    """Return (whether it is edited, artifact) for the earlier revisions with the same content, oldest first."""
    statement = select(Revision.edited, Blob).join(Blob, Blob.id == Revision.artifact_id)
    statement = statement.where(
        Revision.file_id == revision.file_id,
        Revision.sha256 == revision.sha256,
        Revision.number < revision.number,
    )
    return (await session.execute(statement.order_by(Revision.number))).all()


async def has_batch_revisions(session: AsyncSession, batch_key: str) -> bool:
    return bool(await session.scalar(select(Revision.id).where(Revision.batch == batch_key).limit(1)))


async def fail_claimed_revisions(session: AsyncSession, batch_key: str, problem: Problem) -> list[Revision]:
    statement = update(Revision).where(Revision.batch == batch_key, Revision.status == FileStatus.PROCESSING)
    statement = statement.values(
        status=FileStatus.FAILED, batch=None, error_code=problem.code, error_detail=problem.detail
    )
    return list(await session.scalars(statement.returning(Revision)))
