"""The periodic job that purges long-deleted files, and revisions that are past a maximum retention."""

from collections.abc import Awaitable, Callable, Sequence

from sqlalchemy import and_, delete, exists, func, or_, select
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.jobs.kinds import JobPayload
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_common.retention.guards import format_base_target, lock_holds
from citewell_common.retention.policy import Condition
from citewell_knowledge.files.lifecycle import FILES_PER_TRANSACTION, get_restore_period, purge_files
from citewell_knowledge.files.repository import IS_LATEST_REVISION, lock_files
from citewell_knowledge.files.retention import (
    EXPIRING_FILES,
    EXPIRING_REVISIONS,
    IS_OLD_REVISION,
    REVISION_RETENTION,
)
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.index import CachedEmbedding
from citewell_knowledge.models.knowledge_bases import KnowledgeBase
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.storage.blobs import BlobStore

router = JobRouter()

# Takes the id of a knowledge base and the ids of locked files in it.
_PurgeAction = Callable[[AppContext, AsyncSession, str, Sequence[str]], Awaitable[None]]


@router.run_periodically(60, "files.expire")
async def sweep_files(job: RunningJob[JobPayload]) -> None:
    app = job.app
    deletion_cutoff = func.now() - get_restore_period(app)
    is_past_restore_period = and_(
        File.deleted_at < deletion_cutoff, exists().where(IS_LATEST_REVISION, ~REVISION_RETENTION.is_held)
    )
    is_expired = exists().where(IS_LATEST_REVISION, REVISION_RETENTION.is_expired)
    has_expired_revisions = exists().where(IS_OLD_REVISION, REVISION_RETENTION.is_expired)
    await _purge_in_batches(app, is_past_restore_period, purge_files)
    await _purge_in_batches(app, is_expired, _purge_expired_files)
    await _purge_in_batches(app, has_expired_revisions, _purge_expired_revisions)


async def _purge_in_batches(app: AppContext, condition: Condition, action: _PurgeAction) -> None:
    """Apply `action` to batches of knowledge base files until no file matches `condition`."""
    next_base_statement = (
        select(File.base_id).join(KnowledgeBase, KnowledgeBase.id == File.base_id).where(condition).limit(1)
    )
    while True:
        async with app.db.begin_transaction() as session:
            if not (base_id := await session.scalar(next_base_statement)):
                return
            await lock_holds(session)
            if files := await lock_files(
                session, File.base_id == base_id, condition, limit=FILES_PER_TRANSACTION
            ):
                await action(app, session, base_id, [file.id for file in files])


async def _purge_expired_files(
    app: AppContext, session: AsyncSession, base_id: str, file_ids: Sequence[str]
) -> None:
    await EXPIRING_FILES.record_expired_rows(session, File.id.in_(file_ids))
    await purge_files(app, session, base_id, file_ids)


async def _purge_expired_revisions(
    app: AppContext, session: AsyncSession, base_id: str, file_ids: Sequence[str]
) -> None:
    """Delete the files' expired old revisions, their unreferenced blobs and their cached embeddings."""
    await EXPIRING_REVISIONS.delete_expired_rows(session, File.id.in_(file_ids))
    references_blob = or_(Revision.original_id == Blob.id, Revision.artifact_id == Blob.id)
    is_referenced = exists().where(Revision.file_id == Blob.owner_id, references_blob)
    await app.get_singleton(BlobStore).delete_blobs(
        session, Blob.owner_id.in_(file_ids) & ~is_referenced, format_base_target(base_id)
    )
    await session.execute(
        delete(CachedEmbedding).where(
            CachedEmbedding.corpus_id == base_id, CachedEmbedding.source_id.in_(file_ids)
        )
    )
