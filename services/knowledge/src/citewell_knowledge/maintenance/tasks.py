"""The job that purges a deleted knowledge base with its files, uploads and index."""

from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_common.retention.guards import ensure_not_held, format_base_target
from citewell_knowledge.files.lifecycle import FILES_PER_TRANSACTION, purge_files
from citewell_knowledge.files.repository import list_first_file_ids
from citewell_knowledge.index.corpora import drop_corpus
from citewell_knowledge.ingestion.uploads.service import delete_uploads
from citewell_knowledge.knowledge_bases.repository import delete_knowledge_base_row, find_creation_time
from citewell_knowledge.knowledge_bases.service import PURGE_KNOWLEDGE_BASE, PurgePayload
from citewell_knowledge.models.uploads import ResumableUpload

router = JobRouter()


@router.handle_job(PURGE_KNOWLEDGE_BASE)
async def purge_knowledge_base(job: RunningJob[PurgePayload]) -> None:
    """Purge the files in batches, then the knowledge base. Under a hold, the job fails and is retried."""
    base_id = job.payload.base_id
    while True:
        async with job.db.begin_transaction() as session:
            if file_ids := await list_first_file_ids(session, base_id, FILES_PER_TRANSACTION):
                await purge_files(job.app, session, base_id, file_ids)
                continue
            if created_at := await find_creation_time(session, base_id):
                await ensure_not_held(session, format_base_target(base_id), created_at=created_at)
                await delete_uploads(job.app, session, ResumableUpload.base_id == base_id)
                await delete_knowledge_base_row(session, base_id)
                await drop_corpus(session, base_id)
            return
