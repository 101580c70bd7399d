"""Job handlers for vector backfill, HNSW index builds, copies in Milvus and change log trimming."""

from contextlib import suppress

from citewell_common.context import AppContext
from citewell_common.jobs.kinds import JobPayload
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_knowledge.index.backfill import backfill_corpus
from citewell_knowledge.index.layout import CorpusGone, delete_old_changes
from citewell_knowledge.index.local.hnsw import build_hnsw_indexes
from citewell_knowledge.index.milvus.sync import SYNC_MILVUS, SyncPayload, SyncScheduler, sync_corpus
from citewell_knowledge.index.registry import BackendSettings
from citewell_knowledge.index.vectors import FILL_VECTORS, BackfillPayload

router = JobRouter()


@router.handle_job(FILL_VECTORS)
async def fill_vectors(job: RunningJob[BackfillPayload]) -> None:
    with suppress(CorpusGone):
        await backfill_corpus(job)


@router.run_periodically(30, "graphs.build")
async def build_missing_indexes(job: RunningJob[JobPayload]) -> None:
    if job.app.get_settings(BackendSettings).search_backend == "local":
        await build_hnsw_indexes(job.app)


@router.register_startup_hook
async def start_milvus_scheduler(app: AppContext) -> None:
    if app.get_settings(BackendSettings).milvus_uri:
        app.spawn_task(app.get_singleton(SyncScheduler).run_forever())


@router.handle_job(SYNC_MILVUS)
async def sync_milvus(job: RunningJob[SyncPayload]) -> None:
    # During a rolling update, a worker that has the setting enqueues the job again.
    if job.app.get_settings(BackendSettings).milvus_uri:
        await sync_corpus(job)


@router.run_periodically(600, "changes.trim")
async def trim_change_log(job: RunningJob[JobPayload]) -> None:
    await delete_old_changes(job.db, keeps_uncopied=bool(job.app.get_settings(BackendSettings).milvus_uri))
