"""Runs due jobs on the process's event loop."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from prometheus_client import Counter
from sqlalchemy import update

from citewell_common.context import AppContext
from citewell_common.db.database import OUTAGE_ERRORS
from citewell_common.disk import build_disk_full_error, is_disk_full, is_disk_full_error
from citewell_common.errors import to_problem
from citewell_common.jobs.kinds import LeaseLost, Queue, RetryLater
from citewell_common.jobs.leases import RunningJob, claim_job
from citewell_common.jobs.models import Job
from citewell_common.jobs.router import JobRouter
from citewell_common.observability.logs import describe_error, request_id
from citewell_contracts.backoff import compute_backoff
from citewell_contracts.problems import Problem

log = logging.getLogger(__name__)

JOB_RUNS = Counter("citewell_job_runs", "Job attempts by outcome", ["kind", "ending"])
POLL_INTERVAL_SECONDS = 1.0
_DISK_FULL_DELAY_SECONDS = 5
_SCHEDULE_PERIODIC_SQL = """
INSERT INTO job (id, kind, queue, tenant_id, payload, request_id, run_at)
VALUES (%(kind)s, %(kind)s, %(queue)s, '', '{}', '-', now()) ON CONFLICT (id) DO NOTHING
"""


class JobAbandoned(Problem):
    code = "JOB_ABANDONED"


def select_queues(router: JobRouter, queue_names: list[str] | None) -> list[Queue]:
    """Return the queues of the job kinds in `router`, limited to `queue_names` unless that is None."""
    queues = {kind.queue for kind in router.handlers}
    return [queue for queue in queues if queue_names is None or queue.name in queue_names]


class JobRunner:
    def __init__(self, app: AppContext, router: JobRouter) -> None:
        self._app = app
        self._router = router
        self._kinds = {kind.name: kind for kind in router.handlers}
        # These cannot run out of attempts, and include the garbage collection that frees disk space.
        self._unlimited_kinds = {
            name: kind for name, kind in self._kinds.items() if kind.max_attempts is None
        }
        self._queues = select_queues(router, app.settings.queues)
        self._notifications = {queue.name: asyncio.Event() for queue in self._queues}

    def start_polling(self) -> None:
        for queue in self._queues:
            self._app.spawn_task(self._poll_queue(queue))

    def notify_queue(self, queue_name: str) -> None:
        if queue_name in self._notifications:
            self._notifications[queue_name].set()

    async def _poll_queue(self, queue: Queue) -> None:
        slots = asyncio.Semaphore(queue.concurrency + queue.reserved_slots)
        notification = self._notifications[queue.name]
        tenant_ids_by_task: dict[asyncio.Task[None], str] = {}
        last_tenant_id = ""
        unscheduled = [kind for kind in self._kinds.values() if kind.interval_seconds and kind.queue == queue]
        while True:
            await slots.acquire()
            notification.clear()
            job = None
            try:
                while unscheduled:
                    parameters = {"kind": unscheduled[-1].name, "queue": queue.name}
                    await self._app.db.fetch_rows(_SCHEDULE_PERIODIC_SQL, parameters)
                    unscheduled.pop()
                is_saturated = len(tenant_ids_by_task) >= queue.concurrency
                excluded_tenants = set(tenant_ids_by_task.values()) if is_saturated else set()
                kinds = self._unlimited_kinds if is_disk_full(self._app.settings) else self._kinds
                job = await claim_job(self._app, queue.name, kinds, last_tenant_id, excluded_tenants)
            except Exception as error:
                log.warning("cannot claim a job from queue %s: %s", queue.name, describe_error(error))
            if job:
                last_tenant_id = job.tenant_id
                task = self._app.spawn_task(self.run_job(job))
                tenant_ids_by_task[task] = job.tenant_id
                task.add_done_callback(tenant_ids_by_task.pop)
                task.add_done_callback(lambda _: slots.release())
                task.add_done_callback(lambda _: notification.set())
                continue
            slots.release()
            # Polling after the timeout finds jobs whose notification was lost or whose lease expired.
            with suppress(TimeoutError):
                await asyncio.wait_for(notification.wait(), POLL_INTERVAL_SECONDS)

    async def run_job(self, job: RunningJob[Any]) -> None:
        request_id.set(job.request_id)
        heartbeat = asyncio.create_task(self._renew_lease_periodically(job))
        try:
            # If the outcome cannot be recorded, the job becomes due again when its lease expires.
            with suppress(LeaseLost, *OUTAGE_ERRORS):
                JOB_RUNS.labels(job.kind.name, await self._run_attempt(job)).inc()
        except asyncio.CancelledError:
            with suppress(*OUTAGE_ERRORS):
                await job.release_lease(0, job.attempts - 1)
            raise
        finally:
            heartbeat.cancel()

    async def _renew_lease_periodically(self, job: RunningJob[Any]) -> None:
        has_lease = True
        while has_lease:
            await asyncio.sleep(self._app.settings.job_lease_seconds / 4)
            with suppress(*OUTAGE_ERRORS):
                has_lease = await job.renew_lease()

    async def _run_attempt(self, job: RunningJob[Any]) -> str:
        """Run the handler, record the outcome and return it as a metric label."""
        kind = job.kind
        try:
            if kind.max_attempts is not None and job.attempts > kind.max_attempts:
                raise JobAbandoned(
                    f"Job {job.id} ({kind.name}) exceeded max_attempts={kind.max_attempts}: its lease expired."
                )
            await self._router.handlers[kind](job)
        except LeaseLost:
            return "lost"
        except RetryLater as retry:
            await job.release_lease(retry.delay_seconds, job.attempts - 1)
            return "deferred"
        except Exception as error:
            if is_disk_full_error(error) or is_disk_full(self._app.settings):
                return await self._defer_for_disk_space(job)
            return await self._handle_failure(job, to_problem(error))
        if kind.interval_seconds:
            await job.release_lease(kind.interval_seconds, 0)
        elif not job.is_finished:
            await job.delete_row()
        return "done"

    async def _defer_for_disk_space(self, job: RunningJob[Any]) -> str:
        """Reschedule `job` without counting the attempt. That write may have to wait for space too."""
        problem = build_disk_full_error()
        log.warning("job %s %s is deferred: %s", job.kind.name, job.id, problem.code)
        while True:
            with suppress(*OUTAGE_ERRORS):
                error = f"{problem.code}: {problem.detail}"
                await job.release_lease(_DISK_FULL_DELAY_SECONDS, job.attempts - 1, error)
                return "deferred"
            await asyncio.sleep(_DISK_FULL_DELAY_SECONDS)

    async def _handle_failure(self, job: RunningJob[Any], problem: Problem) -> str:
        kind = job.kind
        log.warning("job %s %s failed on attempt %d: %s", kind.name, job.id, job.attempts, problem.code)
        error = f"{problem.code}: {problem.detail}"
        if kind.max_attempts is None or (job.attempts < kind.max_attempts and not problem.permanent):
            backoff = compute_backoff(job.attempts, 0.25, kind.max_backoff_seconds, jitter=(0.5, 1))
            await job.release_lease(max(backoff, problem.retry_after or 0), job.attempts, error)
            return "retried"
        async with job.db.begin_transaction() as session:
            if failure_handler := self._router.failure_handlers.get(kind):
                await job.mark_finished(session)
                await failure_handler(session, job, problem)
            else:
                dead_state = {"dead": True, "leased": False, "last_error": error}
                await session.execute(update(Job).where(job.lease_condition).values(dead_state))
        return "failed"
