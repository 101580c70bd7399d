"""The resources of a service process, and the identity on whose behalf they are used."""

import asyncio
import base64
import hashlib
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeVar, cast, runtime_checkable

from cryptography.fernet import Fernet, MultiFernet

from citewell_common import valkey
from citewell_common.db.database import Database
from citewell_common.rpc.client import ServiceClient
from citewell_common.rpc.notifier import WorkerNotifier
from citewell_common.settings import ServiceSettings, Settings
from citewell_common.uploads import Upload
from citewell_contracts.access import Caller, Ownership
from citewell_contracts.operations import Operation, RequestT, ResponseT, ServiceName
from citewell_contracts.problems import Unauthenticated
from citewell_contracts.wire import Item, Page, PageRequest

log = logging.getLogger(__name__)

InstanceT = TypeVar("InstanceT")
SettingsT = TypeVar("SettingsT", bound=Settings)
PageRequestT = TypeVar("PageRequestT", bound=PageRequest)


@runtime_checkable
class AsyncCloseable(Protocol):
    async def aclose(self) -> None: ...


class AppContext:
    """The connections, settings, singletons and background tasks of one process."""

    def __init__(self, name: ServiceName, settings: ServiceSettings) -> None:
        self.name = name
        self.settings = settings
        self.service_client = ServiceClient(name, settings)
        self._notifier = WorkerNotifier(name, settings.redis_url)
        self.db = Database(settings, self._notifier.notify_queue)
        self.redis = valkey.create_client(settings.redis_url)
        self._instances: dict[object, Any] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._exit_stack = AsyncExitStack()

    @classmethod
    @asynccontextmanager
    async def open_context(cls, name: ServiceName, settings: ServiceSettings) -> AsyncIterator["AppContext"]:
        """Open the connection pools. On exit, cancel background tasks and then close all resources."""
        app = cls(name, settings)
        async with app._exit_stack as exit_stack:
            for resource in (app.db, app.redis, app.service_client, app._notifier):
                exit_stack.push_async_callback(resource.aclose)
            await app.db.pool.open()
            try:
                yield app
            finally:
                for task in app._tasks:
                    task.cancel()
                await asyncio.gather(*app._tasks, return_exceptions=True)

    def get_singleton(self, factory: Callable[["AppContext"], InstanceT]) -> InstanceT:
        """Return `factory(self)`, created once per process. Its `aclose`, if any, is called at shutdown."""
        if factory not in self._instances:
            self._instances[factory] = instance = factory(self)
            if isinstance(instance, AsyncCloseable):
                self._exit_stack.push_async_callback(instance.aclose)
        return cast(InstanceT, self._instances[factory])

    def register_dependency(self, instance: object) -> None:
        """Make `instance` available to `get_dependency`, for packages that may not import its source."""
        self._instances[type(instance)] = instance

    def get_dependency(self, dependency_type: type[InstanceT]) -> InstanceT:
        return cast(InstanceT, self._instances[dependency_type])

    def get_settings(self, settings_type: type[SettingsT]) -> SettingsT:
        """Return `settings_type`, loaded from the environment on first use."""
        if settings_type not in self._instances:
            self._instances[settings_type] = settings_type()
        return cast(SettingsT, self._instances[settings_type])

    def spawn_task(self, coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run `coroutine` in the background until shutdown. Use a job for work that must survive a crash."""
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._discard_task)
        return task

    def _discard_task(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("background task failed", exc_info=error)

    @cached_property
    def cipher(self) -> MultiFernet:
        """The cipher for secrets at rest. List each encrypted column in the service's `encrypted_columns`."""
        digests = (hashlib.sha256(key.encode()).digest() for key in self.settings.encryption_keys)
        return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])


@dataclass(slots=True)
class CallerContext:
    """An `AppContext` bound to one caller. It has no HTTP state, so a job can create one too."""

    app: AppContext
    authenticated_caller: Caller | None = None
    ownerships: set[Ownership] = field(default_factory=set)

    @property
    def caller(self) -> Caller:
        if self.authenticated_caller is None:
            raise Unauthenticated("Send an API key or token as `Authorization: Bearer …`, or sign in.")
        return self.authenticated_caller

    @property
    def db(self) -> Database:
        return self.app.db

    def report_ownership(self, ownership: Ownership) -> None:
        """Record the owner of a resource in the response, so that Control can authorize the caller again."""
        self.ownerships.add(ownership)

    async def send_request(
        self, operation: Operation[RequestT, ResponseT], request: RequestT, upload: Upload | None = None
    ) -> ResponseT:
        """Call `operation` in another service on behalf of the caller."""
        return await self.app.service_client.send_request(operation, request, self.caller, upload)

    async def iter_items(
        self, operation: Operation[PageRequestT, Page[Item]], **filters: Any
    ) -> AsyncIterator[Item]:
        """Yield the items of every page of the list `operation` in another service."""
        cursor = None
        while True:
            page = await self.send_request(operation, operation.request(cursor=cursor, limit=1000, **filters))
            for item in page.items:
                yield item
            if not (cursor := page.next_cursor):
                return

    def stream_responses(
        self, operation: Operation[RequestT, ResponseT], request: RequestT
    ) -> AsyncGenerator[ResponseT, Any]:
        return self.app.service_client.stream_responses(operation, request, self.caller)
