"""The worker process: Celery receives notifications, and a `JobRunner` runs jobs on an event loop thread."""

import asyncio
import gc
import os
import signal
import threading
from concurrent.futures import Future

import uvloop

from citewell_common.definition import ServiceDefinition
from citewell_common.jobs.kinds import DEFAULT_QUEUE
from citewell_common.jobs.router import JobRouter
from citewell_common.jobs.runner import JobRunner, select_queues
from citewell_common.maintenance.replicas import announce_keys
from citewell_common.rpc.notifier import WAKE_TASK, create_celery_app, get_broker_queue_name
from citewell_common.settings import ServiceSettings

# Lower CPU priority, so that background jobs do not slow down searches.
_NICENESS = 10


async def _run_jobs(
    definition: ServiceDefinition,
    settings: ServiceSettings,
    router: JobRouter,
    runner_future: Future[JobRunner],
    stop_event: asyncio.Event,
) -> None:
    try:
        async with definition.open_app_context(settings) as app:
            app.spawn_task(announce_keys(app, "worker"))
            for hook in router.startup_hooks:
                await hook(app)
            runner = JobRunner(app, router)
            runner.start_polling()
            runner_future.set_result(runner)
            await stop_event.wait()
    except Exception as error:
        runner_future.set_exception(error)


def run_worker(definition: ServiceDefinition, settings: ServiceSettings) -> None:
    os.nice(_NICENESS)
    router = definition.build_job_router()
    loop, stop_event, runner_future = uvloop.new_event_loop(), asyncio.Event(), Future[JobRunner]()
    coroutine = _run_jobs(definition, settings, router, runner_future, stop_event)
    thread = threading.Thread(target=loop.run_until_complete, args=[coroutine], name="jobs", daemon=True)
    thread.start()
    runner = runner_future.result()

    def notify_runner(queue_name: str) -> None:
        loop.call_soon_threadsafe(runner.notify_queue, queue_name)

    celery_app = create_celery_app(definition.name, settings.redis_url)
    celery_app.task(name=WAKE_TASK)(notify_runner)
    queues = select_queues(router, settings.queues) or [DEFAULT_QUEUE]
    gc.freeze()
    try:
        celery_app.Worker(
            queues=[get_broker_queue_name(definition.name, queue.name) for queue in queues],
            pool="solo",
            quiet=True,
            loglevel="WARNING",
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
    finally:
        # Cancelled jobs release their leases, so that another worker can claim them immediately.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop_event.set)
        thread.join(10)
