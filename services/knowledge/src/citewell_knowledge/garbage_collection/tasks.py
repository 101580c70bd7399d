"""The periodic garbage collection job."""

from citewell_common.jobs.kinds import JobPayload
from citewell_common.jobs.leases import RunningJob
from citewell_common.jobs.router import JobRouter
from citewell_knowledge.garbage_collection.collector import process_due_intents
from citewell_knowledge.storage.blobs import initialize_storage

router = JobRouter()
router.register_startup_hook(initialize_storage)


@router.run_periodically(5, "reclamation.run")
async def collect_garbage(job: RunningJob[JobPayload]) -> None:
    await process_due_intents(job.app)
