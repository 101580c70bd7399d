"""The state of one attempt at an import job, and the checks that precede each of its writes."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Self

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.leases import RunningJob
from citewell_common.settings import Settings
from citewell_contracts.knowledge.files import FileStatus
from citewell_contracts.knowledge.webhooks import EventType
from citewell_knowledge.events import publish_base_events
from citewell_knowledge.files.repository import lock_files
from citewell_knowledge.files.scheduling import (
    BatchPayload,
    ImportJobKind,
    enqueue_batch,
    schedule_single_import,
)
from citewell_knowledge.index.layout import VectorCollection, read_layout
from citewell_knowledge.index.segments import PendingSegment
from citewell_knowledge.ingestion import repository
from citewell_knowledge.models.files import File, Revision
from citewell_knowledge.models.storage import Blob
from citewell_knowledge.parsers.document import Document
from citewell_knowledge.parsers.errors import ParseError

_MAX_RUN_FILES = 128
# A run claims no more files once it has this much. That is a few seconds of embedding, so the files of a
# long import become searchable at a steady rate.
_TARGET_RUN_BYTES = 64 * 1024
_EVENT_TYPES = {FileStatus.READY: EventType.IMPORT_FINISHED, FileStatus.FAILED: EventType.IMPORT_FAILED}


class ImportSettings(Settings):
    import_run_hours: float = 12
    probe_parsers: bool = True
    docling_url: str | None = None
    docling_api_key: str | None = None


@dataclass(eq=False)
class ImportItem:
    """A revision that a run has claimed, and its intermediate results."""

    # A copy of `file.id`, because the attributes of an ORM object expire when its transaction rolls back.
    file_id: str
    revision: Revision
    file: File
    # The revision's artifact or, if it has none, its original.
    input_blob: Blob
    document: Document | None = None
    new_artifact: Blob | None = None
    segments: list[PendingSegment] = field(default_factory=list)
    error: ParseError | None = None
    # If set, the import of this revision continues in a separate job of this kind.
    next_job_kind: ImportJobKind | None = None


@dataclass
class ImportRun:
    """One attempt at an import job. `collection` is the vector collection for which it embeds."""

    job: RunningJob[BatchPayload]
    collection: VectorCollection
    items: list[ImportItem]

    @property
    def corpus_id(self) -> str:
        return self.job.payload.corpus_id

    @classmethod
    async def claim_batch(cls, job: RunningJob[BatchPayload]) -> Self:
        """Start a run by claiming the oldest revisions of the job's batch."""
        timeout = timedelta(hours=job.app.get_settings(ImportSettings).import_run_hours)
        async with job.db.begin_transaction() as session:
            await job.confirm_lease(session)
            collection = (await read_layout(session, job.payload.corpus_id)).live
            candidates = await repository.lock_batch_revisions(session, job.payload.batch, _MAX_RUN_FILES)
            revision_ids, total_bytes = [], 0
            for revision_id, size in candidates:
                if total_bytes >= _TARGET_RUN_BYTES:
                    break
                revision_ids.append(revision_id)
                total_bytes += size
            await repository.claim_revisions(
                session, revision_ids, _format_run_token(job), collection.id, timeout
            )
            rows = await repository.load_revision_inputs(session, revision_ids)
            return cls(job, collection, [ImportItem(*row) for row in rows])

    async def lock_valid_items(self, session: AsyncSession) -> list[ImportItem]:
        """Reload and lock the items in `session`, and drop those that this run may no longer write.

        An item is dropped if it was replaced, deleted or claimed by another run, or is past its deadline.
        The lease is not checked here: `finish_job` or `job.confirm_lease` does that late in the
        transaction, because it locks the job's row and so blocks lease renewal.
        """
        files = await lock_files(session, File.id.in_([item.file_id for item in self.items]))
        files_by_revision_id = {file.latest_revision_id: file for file in files if not file.deleted_at}
        revisions_by_file_id = await repository.lock_claimed_revisions(
            session, files_by_revision_id, _format_run_token(self.job)
        )
        self.items = [item for item in self.items if item.file_id in revisions_by_file_id]
        for item in self.items:
            item.revision = revisions_by_file_id[item.file_id]
            item.file = files_by_revision_id[item.revision.id]
        return self.items

    async def finish_job(self, session: AsyncSession, delay_seconds: float = 0) -> None:
        """Record the items' errors, enqueue their follow-up jobs and finish the job.

        The rest of the batch runs after `delay_seconds`. Raise `LeaseLost` if the lease is not held.
        """
        for item in self.items:
            if item.error:
                item.revision.status, item.revision.batch = FileStatus.FAILED, None
                item.revision.error_code, item.revision.error_detail = item.error.code, item.error.detail
            elif item.next_job_kind:
                await schedule_single_import(
                    session, self.job.tenant_id, self.corpus_id, item.revision, item.next_job_kind
                )
        await publish_import_events(session, self.corpus_id, [item.revision for item in self.items])
        await self.job.mark_finished(session)
        await enqueue_remaining_revisions(session, self.job, delay_seconds)


async def publish_import_events(session: AsyncSession, corpus_id: str, revisions: list[Revision]) -> None:
    """Publish a webhook event for each of `revisions` whose import has ended."""
    for status, event_type in _EVENT_TYPES.items():
        items = [
            {"fileId": revision.file_id, "revision": revision.id}
            | ({"errorCode": revision.error_code} if status is FileStatus.FAILED else {})
            for revision in revisions
            if revision.status == status
        ]
        await publish_base_events(session, corpus_id, event_type, items)


async def enqueue_remaining_revisions(
    session: AsyncSession, job: RunningJob[BatchPayload], delay_seconds: float = 0
) -> None:
    """Enqueue another job like `job` if its batch is not empty."""
    payload = job.payload
    if await repository.has_batch_revisions(session, payload.batch):
        await enqueue_batch(session, job.kind, job.tenant_id, payload.corpus_id, payload.batch, delay_seconds)


def _format_run_token(job: RunningJob[BatchPayload]) -> str:
    return f"{job.id}:{job.fence}"
