"""The synchronous and the asynchronous client, which execute plans over httpx."""

import contextlib
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from typing import Any, Self, TypeVar

import httpx

from citewell.errors import load_server_errors
from citewell.methods import AsyncMethods, SyncMethods
from citewell.planner import Plan, RequestBody, RequestPlanner, ResultT, Retries, SendStep
from citewell.resources.namespaces import AsyncNamespaces, Namespaces
from citewell_contracts.events import EventReader
from citewell_contracts.operations import Operation, RequestT, ResponseT
from citewell_contracts.wire import Item, Page, PageRequest

PageRequestT = TypeVar("PageRequestT", bound=PageRequest)


class _BaseClient:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 120,
        retries: Retries | None = None,
        **http_options: Any,
    ) -> None:
        """Configure the client. `api_key` is any bearer credential; `http_options` are passed to httpx."""
        self.planner = RequestPlanner(url, api_key, timeout, retries or Retries())
        self.url = self.planner.url
        self._create_http_client(self.planner.build_http_options() | http_options)

    def _create_http_client(self, options: dict[str, Any]) -> None:
        """Create the connection pool."""


class Client(_BaseClient, Namespaces, SyncMethods):
    """The synchronous client. It is thread-safe."""

    def _create_http_client(self, options: dict[str, Any]) -> None:
        self._http_client = httpx.Client(**options)

    def run_plan(self, plan: Plan[ResultT]) -> ResultT:
        try:
            step = next(plan)
            while True:
                try:
                    response = self._execute_step(step)
                except httpx.TransportError as error:
                    step = plan.throw(error)
                else:
                    step = plan.send(response)
        except StopIteration as stop:
            result: ResultT = stop.value
            return result

    def _execute_step(self, step: SendStep | float) -> httpx.Response | None:
        if not isinstance(step, SendStep):
            time.sleep(step)
            return None
        response = self._http_client.send(step.request, stream=step.stream)
        if not response.is_success:
            response.read()
        return response

    def call(
        self,
        operation: Operation[RequestT, ResponseT],
        request: RequestT,
        *,
        body: RequestBody = None,
        repeatable: bool = False,
    ) -> ResponseT:
        """Call any declared operation. Set `repeatable` if the request is idempotent, to allow retries."""
        return self.run_plan(
            self.planner.call_operation(operation, request, body=body, repeatable=repeatable)
        )

    def each(self, operation: Operation[PageRequestT, Page[Item]], request: PageRequestT) -> Iterator[Item]:
        """Iterate over all items of a list operation, fetching one page at a time."""
        while True:
            page = self.run_plan(self.planner.call_operation(operation, request))
            yield from page.items
            if not page.next_cursor:
                return
            request = request.model_copy(update={"cursor": page.next_cursor})

    def download(self, operation: Operation[RequestT, ResponseT], request: RequestT) -> Iterator[bytes]:
        """Iterate over the response body in chunks."""
        response = self.run_plan(self.planner.send_request(operation, request, stream=True))
        with contextlib.closing(response), self.planner.translate_transport_errors():
            yield from response.iter_bytes()

    def stream(self, operation: Operation[RequestT, ResponseT], request: RequestT) -> Iterator[ResponseT]:
        """Iterate over the events of a streamed response. Raise a `Problem` if the stream is incomplete."""
        load_server_errors()
        reader = EventReader()
        for chunk in self.download(operation, request):
            yield from (operation.parse_response(payload) for payload in reader.read_payloads(chunk))
        reader.check_complete()

    def close(self) -> None:
        self._http_client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_BaseClient, AsyncNamespaces, AsyncMethods):
    """The asyncio client. It has the methods of `Client`, as coroutines and async iterators."""

    def _create_http_client(self, options: dict[str, Any]) -> None:
        self._http_client = httpx.AsyncClient(**options)

    async def run_plan(self, plan: Plan[ResultT]) -> ResultT:
        try:
            step = next(plan)
            while True:
                try:
                    response = await self._execute_step(step)
                except httpx.TransportError as error:
                    step = plan.throw(error)
                else:
                    step = plan.send(response)
        except StopIteration as stop:
            result: ResultT = stop.value
            return result

    async def _execute_step(self, step: SendStep | float) -> httpx.Response | None:
        if not isinstance(step, SendStep):
            import asyncio  # Imported lazily, so that synchronous commands start faster.

            await asyncio.sleep(step)
            return None
        response = await self._http_client.send(step.request, stream=step.stream)
        if not response.is_success:
            await response.aread()
        return response

    async def call(
        self,
        operation: Operation[RequestT, ResponseT],
        request: RequestT,
        *,
        body: RequestBody = None,
        repeatable: bool = False,
    ) -> ResponseT:
        return await self.run_plan(
            self.planner.call_operation(operation, request, body=body, repeatable=repeatable)
        )

    async def each(
        self, operation: Operation[PageRequestT, Page[Item]], request: PageRequestT
    ) -> AsyncIterator[Item]:
        while True:
            page = await self.run_plan(self.planner.call_operation(operation, request))
            for item in page.items:
                yield item
            if not page.next_cursor:
                return
            request = request.model_copy(update={"cursor": page.next_cursor})

    async def download(
        self, operation: Operation[RequestT, ResponseT], request: RequestT
    ) -> AsyncGenerator[bytes]:
        response = await self.run_plan(self.planner.send_request(operation, request, stream=True))
        async with contextlib.aclosing(response):
            with self.planner.translate_transport_errors():
                async for chunk in response.aiter_bytes():
                    yield chunk

    async def stream(
        self, operation: Operation[RequestT, ResponseT], request: RequestT
    ) -> AsyncIterator[ResponseT]:
        load_server_errors()
        reader = EventReader()
        async with contextlib.aclosing(self.download(operation, request)) as chunks:
            async for chunk in chunks:
                for payload in reader.read_payloads(chunk):
                    yield operation.parse_response(payload)
        reader.check_complete()

    async def aclose(self) -> None:
        await self._http_client.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
