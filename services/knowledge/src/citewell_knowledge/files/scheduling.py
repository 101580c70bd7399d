"""Declares the import jobs and assigns revisions to them. The handlers are in `ingestion/tasks.py`."""

import zlib
from collections.abc import Sequence

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.jobs.enqueue import enqueue_job
from citewell_common.jobs.kinds import JobKind, JobPayload, Queue
from citewell_contracts.knowledge.files import FileStatus
from citewell_contracts.wire import generate_id
from citewell_knowledge.models.files import Revision
from citewell_knowledge.models.index import Corpus
from citewell_knowledge.storage.blobs import MAX_INLINE_BYTES


class BatchPayload(JobPayload):
    corpus_id: str
    # The job imports the revisions whose `Revision.batch` has this value.
    batch: str


ImportJobKind = JobKind[BatchPayload]

PARSE_JOB = JobKind("file.read", BatchPayload, Queue("parse", 2), max_attempts=8, max_backoff_seconds=30)
OCR_JOB = JobKind("file.scan", BatchPayload, Queue("ocr", 1), max_attempts=8, max_backoff_seconds=30)
PUBLISH_JOB = JobKind(
    "file.publish", BatchPayload, Queue("embed", 6, reserved_slots=12), max_attempts=8, max_backoff_seconds=30
)

# Small files are hashed into this many batches per corpus. Queued jobs with the same key are merged, so the
# files that arrive during one run form the next run and share its transactions and embedding requests.
# While one batch is being published, the others keep the embedding model busy.
_SHARED_BATCHES_PER_CORPUS = 3


async def schedule_imports(session: AsyncSession, corpus: Corpus, revisions: Sequence[Revision]) -> None:
    """Enqueue the import of `revisions`: a separate job for each large file, and shared jobs for the rest."""
    batch_keys = set()
    for revision in revisions:
        if revision.size > MAX_INLINE_BYTES:
            kind = PUBLISH_JOB if revision.artifact_id else PARSE_JOB
            await schedule_single_import(session, corpus.tenant_id, corpus.id, revision, kind)
        else:
            batch_key = f"{corpus.id}:{zlib.crc32(revision.file_id.encode()) % _SHARED_BATCHES_PER_CORPUS}"
            batch_keys.add(batch_key)
            revision.status, revision.batch = FileStatus.QUEUED, batch_key
    for batch_key in sorted(batch_keys):
        await enqueue_batch(session, PUBLISH_JOB, corpus.tenant_id, corpus.id, batch_key)


async def schedule_single_import(
    session: AsyncSession, tenant_id: str, corpus_id: str, revision: Revision, kind: ImportJobKind
) -> None:
    """Enqueue a job of `kind` whose batch contains only `revision`."""
    batch_key = generate_id()
    revision.status, revision.batch = FileStatus.QUEUED, batch_key
    await enqueue_batch(session, kind, tenant_id, corpus_id, batch_key)


async def enqueue_batch(
    session: AsyncSession,
    kind: ImportJobKind,
    tenant_id: str,
    corpus_id: str,
    batch_key: str,
    delay_seconds: float = 0,
) -> None:
    payload = BatchPayload(corpus_id=corpus_id, batch=batch_key)
    await enqueue_job(session, kind, tenant_id, payload, key=batch_key, delay=delay_seconds)
