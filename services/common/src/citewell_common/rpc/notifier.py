"""Sends Celery messages that notify workers of new jobs in a queue."""

import asyncio
import logging
import ssl
from functools import cached_property
from typing import Any
from urllib.parse import parse_qs, urlsplit

from citewell_common.observability.logs import describe_error
from citewell_common.valkey import KEY_PREFIX, resolve_slot_owner

log = logging.getLogger(__name__)

WAKE_TASK = "citewell.wake"


def get_broker_queue_name(service_name: str, queue: str) -> str:
    return f"citewell.{service_name}.{queue}"


def create_celery_app(service_name: str, redis_url: str) -> Any:
    from celery import Celery

    app = Celery(f"citewell-{service_name}", broker=resolve_slot_owner(redis_url), set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_connect_timeout": 3,
            "socket_timeout": 5,
            "max_retries": 0,
            "global_keyprefix": KEY_PREFIX,
        },
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_prefetch_multiplier=64,
    )
    # Celery verifies no certificate for a URL without TLS options. Setting these would discard the URL's own.
    url = urlsplit(redis_url)
    if url.scheme == "rediss" and not any(name.startswith("ssl_") for name in parse_qs(url.query)):
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return app


class WorkerNotifier:
    """Sends notifications in a background task, and coalesces a burst into a few messages."""

    def __init__(self, service_name: str, redis_url: str) -> None:
        self._service_name = service_name
        self._redis_url = redis_url
        self._pending: set[str] = set()
        self._sender_task: asyncio.Task[None] | None = None

    @cached_property
    def _celery_app(self) -> Any:
        return create_celery_app(self._service_name, self._redis_url)

    def notify_queue(self, queue: str) -> None:
        self._pending.add(queue)
        if self._sender_task is None or self._sender_task.done():
            self._sender_task = asyncio.create_task(self._send_pending())

    async def _send_pending(self) -> None:
        while self._pending:
            queues, self._pending = self._pending, set()
            try:
                await asyncio.to_thread(self._send_messages, queues)
            except Exception as error:
                # In a cluster, another node may serve the keys now.
                vars(self).pop("_celery_app", None)
                log.warning(
                    "worker notification failed, polling will find the job: %s", describe_error(error)
                )
            await asyncio.sleep(0.05)

    def _send_messages(self, queues: set[str]) -> None:
        for queue in queues:
            self._celery_app.send_task(
                WAKE_TASK, [queue], queue=get_broker_queue_name(self._service_name, queue), expires=60
            )

    async def aclose(self) -> None:
        if self._sender_task:
            self._sender_task.cancel()
