"""Handlers of the import jobs, and the parser check at worker startup."""

import asyncio
import logging
from contextlib import suppress

from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.context import AppContext
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_contracts.problems import Problem
from citewell_knowledge.files.scheduling import OCR_JOB, PARSE_JOB, PUBLISH_JOB, BatchPayload
from citewell_knowledge.index.layout import CorpusGone
from citewell_knowledge.ingestion.parsing import SharedParserPool, run_parse_job
from citewell_knowledge.ingestion.publishing import run_publish_job
from citewell_knowledge.ingestion.repository import fail_claimed_revisions
from citewell_knowledge.ingestion.runs import (
    ImportSettings,
    enqueue_remaining_revisions,
    publish_import_events,
)

log = logging.getLogger(__name__)
router = JobRouter()

# The probe imports every parser, so it waits until the services have started.
_PROBE_DELAY_SECONDS = 20


@router.handle_job(OCR_JOB)
@router.handle_job(PARSE_JOB)
async def parse_batch(job: RunningJob[BatchPayload]) -> None:
    with suppress(CorpusGone):
        await run_parse_job(job)


@router.handle_job(PUBLISH_JOB)
async def publish_batch(job: RunningJob[BatchPayload]) -> None:
    with suppress(CorpusGone):
        await run_publish_job(job)


@router.handle_failure(PUBLISH_JOB)
@router.handle_failure(OCR_JOB)
@router.handle_failure(PARSE_JOB)
async def record_failure(session: AsyncSession, job: RunningJob[BatchPayload], problem: Problem) -> None:
    """Fail the revisions that `job` claimed, and continue with the rest. Live revisions stay searchable."""
    failed_revisions = await fail_claimed_revisions(session, job.payload.batch, problem)
    await publish_import_events(session, job.payload.corpus_id, failed_revisions)
    await enqueue_remaining_revisions(session, job)


@router.register_startup_hook
async def schedule_parser_probe(app: AppContext) -> None:
    if app.get_settings(ImportSettings).probe_parsers:
        app.spawn_task(_probe_parsers(app))


async def _probe_parsers(app: AppContext) -> None:
    await asyncio.sleep(_PROBE_DELAY_SECONDS)
    for parser_name, error in (await app.get_singleton(SharedParserPool).probe_parsers()).items():
        if error:
            log.warning("parser %s failed its health check: %s", parser_name, error)
