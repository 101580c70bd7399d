"""Runs Knowledge's jobs under a test's control: one at a time in process, or in a worker that is killed."""

import contextlib
import itertools
import os
import signal
from dataclasses import replace
from unittest import mock

from citewell_common import definition
from citewell_common.db.database import Database
from citewell_common.jobs.leases import claim_job
from citewell_common.jobs.router import JobRouter
from citewell_common.jobs.runner import JobRunner
from citewell_common.settings import ServiceSettings
from citewell_common.worker import run_worker
from citewell_knowledge.app import SERVICE
from citewell_knowledge.garbage_collection import tasks as garbage_collection_tasks
from citewell_knowledge.garbage_collection.collector import process_due_intents
from citewell_knowledge.index import embedding
from citewell_knowledge.index import tasks as index_tasks
from citewell_knowledge.ingestion import tasks as ingestion_tasks
from citewell_knowledge.storage import blobs
from citewell_knowledge.storage.filesystem import FilesystemStore

QUEUES = ("parse", "embed", "backfill")
# These make a short text take the code path of a large file: stored objects, several embedding requests
# and staged vectors.
LARGE_FILE_PATCHES = ((blobs, "MAX_INLINE_BYTES", 0), (embedding, "BATCH_SIZE", 1))


class ManualWorker:
    """A worker in the test process that runs a job only when the test asks."""

    def __init__(self, app):
        router = SERVICE.build_job_router()
        self.app, self.runner = app, JobRunner(app, router)
        self._kinds = {kind.name: kind for kind in router.handlers}

    async def claim_next_job(self, queues=QUEUES):
        for queue in queues:
            if job := await claim_job(self.app, queue, self._kinds):
                return job
        return None

    async def expire_leases(self):
        await self.app.db.fetch_rows(
            "UPDATE job SET run_at = now() - interval '1s' WHERE queue = ANY(%s)", [list(QUEUES)]
        )

    async def run_all_jobs(self):
        await self.expire_leases()
        while job := await self.claim_next_job():
            await self.runner.run_job(job)

    async def run_garbage_collection(self):
        """Process every deletion intent, including those that are not due yet."""
        await self.app.db.fetch_rows("UPDATE reclamation_intent SET due_at = now()")
        await process_due_intents(self.app)


@contextlib.asynccontextmanager
async def open_manual_worker(environment):
    with contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.dict(os.environ, environment))
        for patch in LARGE_FILE_PATCHES:
            patches.enter_context(mock.patch.object(*patch))
        async with SERVICE.open_app_context(ServiceSettings(job_lease_seconds=600)) as app:
            yield ManualWorker(app)


def run_worker_until_step(environment, queues, fatal_step):
    """Run a real worker, and SIGKILL it at `fatal_step`. A step precedes a commit or follows a store write."""
    os.environ.update(environment)
    step_counter = itertools.count(1)
    original_begin_transaction = Database.begin_transaction

    def count_step():
        if next(step_counter) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)

    @contextlib.asynccontextmanager
    async def begin_counted_transaction(db):
        async with original_begin_transaction(db) as session:
            yield session
            await session.flush()
            count_step()

    def wrap_store_method(method):
        return lambda *arguments: (method(*arguments), count_step())

    Database.begin_transaction = begin_counted_transaction
    FilesystemStore.put_object, FilesystemStore.purge_object = (
        wrap_store_method(FilesystemStore.put_object),
        wrap_store_method(FilesystemStore.purge_object),
    )
    for patch in LARGE_FILE_PATCHES:
        setattr(*patch)
    # The periodic jobs of other features would add unrelated steps.
    routers = [tasks.router for tasks in (ingestion_tasks, index_tasks, garbage_collection_tasks)]
    with mock.patch.object(definition.retention_tasks, "router", JobRouter()):
        run_worker(replace(SERVICE, load_job_routers=lambda: routers), ServiceSettings(queues=queues))
