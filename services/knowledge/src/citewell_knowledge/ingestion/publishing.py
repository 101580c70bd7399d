"""The publish job, which parses, chunks and embeds a batch and makes it searchable in one transaction."""

import asyncio

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.errors import to_problem
from citewell_common.jobs.kinds import LeaseLost, RetryLater
from citewell_common.jobs.leases import RunningJob
from citewell_contracts.knowledge.files import FileStatus
from citewell_contracts.problems import Unavailable
from citewell_knowledge.chunking import ChunkingOptions
from citewell_knowledge.files.lifecycle import merge_metadata
from citewell_knowledge.files.scheduling import PUBLISH_JOB, BatchPayload
from citewell_knowledge.index.segments import Source, build_document_segments
from citewell_knowledge.index.writer import publish_embedded_sources
from citewell_knowledge.ingestion.disabled_segments import find_inherited_digests
from citewell_knowledge.ingestion.embedding import RunEmbedder
from citewell_knowledge.ingestion.parsing import parse_items, save_artifacts
from citewell_knowledge.ingestion.repository import list_stored_segments
from citewell_knowledge.ingestion.runs import ImportItem, ImportRun
from citewell_knowledge.knowledge_bases.settings import CHUNKING_OPTION_NAMES
from citewell_knowledge.storage.blobs import BlobStore

_OUTAGE_RETRY_DELAY_SECONDS = 2
_TRANSIENT_STATUSES = (429, 503, 504)


async def run_publish_job(job: RunningJob[BatchPayload]) -> None:
    run = await ImportRun.claim_batch(job)
    run_embedder = RunEmbedder(run)
    try:
        await _publish_items(run, run_embedder)
    except Exception as error:
        await run_embedder.save_progress()
        if isinstance(error, RetryLater | LeaseLost):
            raise
        problem = to_problem(error)
        # An outage of a Citewell service must never fail a file, so it does not count as an attempt.
        is_outage = problem.code == Unavailable.code
        if not is_outage and (len(run.items) < 2 or problem.status in _TRANSIENT_STATUSES):
            raise problem from error
        async with job.db.begin_transaction() as session:
            for item in await run.lock_valid_items(session):
                # Unless it is an outage, one file may be the cause, so each is retried in a separate job.
                item.next_job_kind = item.next_job_kind or (None if is_outage else PUBLISH_JOB)
            await run.finish_job(session, _OUTAGE_RETRY_DELAY_SECONDS if is_outage else 0)


async def _publish_items(run: ImportRun, run_embedder: RunEmbedder) -> None:
    async with run.job.app.get_singleton(BlobStore).open_writer() as writer:
        await parse_items(run, writer)
        await asyncio.to_thread(_chunk_items, run.items, run_embedder)
        await run_embedder.embed_inputs()
        async with run.job.db.begin_transaction() as session:
            parsed_items = await save_artifacts(session, await run.lock_valid_items(session), writer)
            for item in parsed_items:
                if item.document:
                    metadata = item.document.metadata.to_file_metadata()
                    await merge_metadata(session, item.file, extracted_metadata=metadata)
                if item.file.disabled_segments:
                    await _inherit_disabled_segments(session, item)
            if sources := [_mark_published(item) for item in parsed_items]:
                await publish_embedded_sources(
                    session, run.corpus_id, sources, run.collection, run_embedder.vectors
                )
            await run.finish_job(session)


def _chunk_items(items: list[ImportItem], run_embedder: RunEmbedder) -> None:
    for item in items:
        if item.document:
            sizes = {
                name: size for name, size in item.revision.options.items() if name in CHUNKING_OPTION_NAMES
            }
            item.segments = build_document_segments(item.document, ChunkingOptions(**sizes))
    run_embedder.collect_inputs()


async def _inherit_disabled_segments(session: AsyncSession, item: ImportItem) -> None:
    """Disable the item's new segments that contain text which is disabled in its file's live revision."""
    file = item.file
    disabled_digests = set(map(bytes.fromhex, file.disabled_segments))
    old_segments = await list_stored_segments(session, file)
    inherited_digests = await asyncio.to_thread(
        find_inherited_digests, old_segments, item.segments, disabled_digests, is_edit=item.revision.edited
    )
    new_digests = sorted(digest.hex() for digest in inherited_digests - disabled_digests)
    file.disabled_segments = [*file.disabled_segments, *new_digests]


def _mark_published(item: ImportItem) -> Source:
    """Make the item's revision its file's live revision, and return the segments to index."""
    file, revision = item.file, item.revision
    disabled_digests = set(map(bytes.fromhex, file.disabled_segments))
    for segment in item.segments:
        segment.live = file.enabled and segment.digest not in disabled_digests
    file.live_revision_id = revision.id
    revision.status, revision.batch = FileStatus.READY, None
    revision.segments, revision.progress = len(item.segments), 1
    return Source(file.id, revision.id, item.segments)
