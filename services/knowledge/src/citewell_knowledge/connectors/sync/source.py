"""Runs a connector's blocking calls in a thread, and classifies their errors."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from functools import cached_property
from typing import Any, TypeVar

from citewell_common.context import AppContext
from citewell_common.jobs.kinds import RetryLater
from citewell_contracts.knowledge.connectors import (
    SourceCredentialsRejected,
    SourceError,
    SourceThrottled,
    SourceUnavailable,
)
from citewell_contracts.problems import Problem
from citewell_knowledge.connectors.base import Connector, ConnectorEnvironment, SourceItem
from citewell_knowledge.connectors.configuration import decrypt_credentials
from citewell_knowledge.connectors.guard import AccessGuard
from citewell_knowledge.connectors.registry import load_connector_type
from citewell_knowledge.models.connectors import StoredConnector, TrackedItem
from citewell_knowledge.storage.temp_directories import TempDirectoryManager

log = logging.getLogger(__name__)

ResultT = TypeVar("ResultT")

# A batch is committed after this long, so that progress is visible and a kill loses little work.
BATCH_SECONDS = 2
# After this long, a run returns its job to the queue, so that waiting runs get a turn.
_TIME_SLICE_SECONDS = 600
_MAX_CONSECUTIVE_OUTAGES = 5


def to_source_item(item: TrackedItem) -> SourceItem:
    return SourceItem(item.source_id, item.name, item.version, item.url, item.modified_at, item.size)


class RunInterrupted(Exception):
    """`problem` affects the whole source, and not only the item that was being read."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class SourceSession:
    """The connection of one job attempt to its source. Each has its own thread, so a slow one blocks no other."""

    def __init__(self, app: AppContext, stored: StoredConnector, environment: ConnectorEnvironment) -> None:
        self.environment = environment
        self._type = load_connector_type(stored.type)
        self.config = self._type.config_type.model_validate(stored.config)
        self._credentials = decrypt_credentials(app, self._type, stored)
        self.reads_permissions = stored.reads_permissions
        self.executor = ThreadPoolExecutor(1, "connector")
        self._deadline = time.monotonic() + _TIME_SLICE_SECONDS
        self._outage_count = 0

    @cached_property
    def connector(self) -> Connector:
        """The connector, which may connect when it is created. Use it only inside `run_blocking`."""
        return self._type.connector_class(self.config, self._credentials, self.environment)

    async def run_blocking(self, function: Callable[..., ResultT], *arguments: Any) -> ResultT:
        return await asyncio.get_running_loop().run_in_executor(self.executor, function, *arguments)

    def check_time_slice(self) -> None:
        if time.monotonic() > self._deadline:
            raise RetryLater

    def record_success(self) -> None:
        self._outage_count = 0

    def classify_error(self, error: Exception) -> Problem:
        """Return `error` as the problem of one item, or raise `RunInterrupted` if it affects the whole source."""
        if isinstance(error, RunInterrupted):
            raise error
        if not isinstance(error, Problem):
            log.warning("a connector failed unexpectedly", exc_info=error)
            return SourceError(f"The source's response could not be processed ({type(error).__name__}).")
        self._outage_count += isinstance(error, SourceUnavailable)
        if (
            isinstance(error, SourceCredentialsRejected | SourceThrottled)
            or self._outage_count >= _MAX_CONSECUTIVE_OUTAGES
        ):
            raise RunInterrupted(error)
        return error


@asynccontextmanager
async def open_source_session(app: AppContext, stored: StoredConnector) -> AsyncIterator[SourceSession]:
    guard = AccessGuard.from_settings(app, allows_private_addresses=stored.allows_private_addresses)
    with ExitStack() as exit_stack:
        temp_directory = exit_stack.enter_context(app.get_singleton(TempDirectoryManager).create_directory())
        source = await asyncio.to_thread(
            SourceSession, app, stored, ConnectorEnvironment(guard, temp_directory, exit_stack)
        )
        try:
            yield source
        finally:
            source.environment.stop_event.set()
            # The thread closes the connections, after any call that a cancellation left running.
            source.executor.submit(exit_stack.pop_all().close)
            source.executor.shutdown(wait=False)
