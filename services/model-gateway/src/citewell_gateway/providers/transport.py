"""The HTTP client for providers, with concurrency limits, retries and error translation."""

import asyncio
import time
import urllib.request
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import lru_cache
from math import isfinite
from typing import Any
from weakref import WeakValueDictionary

import aiohttp
import orjson
from yarl import URL

from citewell_common.context import AppContext
from citewell_common.outbound import AddressRefused, create_outbound_session
from citewell_contracts.backoff import compute_backoff
from citewell_contracts.body import read_limited_body
from citewell_contracts.events import EventParser
from citewell_contracts.gateway.inference import ProviderRefused, ProviderUnavailable
from citewell_gateway.providers.connection import Connection, Endpoint, RemoteModel

# A longer Retry-After is returned to the caller instead of being awaited.
_MAX_RETRY_DELAY_SECONDS = 30
_GET_TIMEOUT_SECONDS = 60
_MAX_RESPONSE_BYTES = 128 * 2**20


@lru_cache(maxsize=1024)
def _get_proxy_url(base_url: str) -> str | None:
    """Apply HTTPS_PROXY and NO_PROXY once per `base_url`. aiohttp's lookup uses a thread on every request."""
    url = URL(base_url)
    if url.host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(url.host or ""):
        return None
    return urllib.request.getproxies().get(url.scheme)


async def _iter_chunks(response: aiohttp.ClientResponse, timeout: float) -> AsyncIterator[bytes]:
    """Yield the body. Keep-alive bytes reset the socket's read timeout, so raise it after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    async for chunk in response.content.iter_any():
        if time.monotonic() > deadline:
            raise aiohttp.SocketTimeoutError
        yield chunk


async def _read_body(connection: Connection, response: aiohttp.ClientResponse, timeout: float) -> bytes:
    return await read_limited_body(
        _iter_chunks(response, timeout),
        _MAX_RESPONSE_BYTES,
        lambda: connection.build_invalid_reply_error(f"returned more than {_MAX_RESPONSE_BYTES >> 20} MB"),
    )


def parse_json(connection: Connection, payload: bytes) -> Any:
    """Parse a response body or an event. Raise if it is not JSON or has an `error` field."""
    try:
        value = orjson.loads(payload)
    except orjson.JSONDecodeError:
        raise connection.build_invalid_reply_error("did not return JSON. Check its base URL") from None
    if isinstance(value, dict) and value.get("error"):
        message = connection.extract_error_message(payload)
        raise connection.build_unavailable_error(f"reported an error: {message}")
    return value


def parse_retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the delay in seconds from `retry-after-ms`, or from `retry-after` as seconds or a date."""
    parsers: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    )
    for parse_header in parsers:
        with suppress(KeyError, ValueError):
            if isfinite(seconds := parse_header()):
                return max(seconds, 0)
    return None


class Transport:
    """The process's connection pool for providers, and its per-instance concurrency limits."""

    def __init__(self, app: AppContext) -> None:
        self._session = create_outbound_session()
        self._semaphores: WeakValueDictionary[tuple[str, int], asyncio.Semaphore] = WeakValueDictionary()

    async def aclose(self) -> None:
        await self._session.close()

    async def fetch_body(self, endpoint: Endpoint) -> bytes:
        """Send a GET request and return the response body."""
        async with self._open_response(
            endpoint, None, timeout=_GET_TIMEOUT_SECONDS, max_retries=2
        ) as response:
            return await _read_body(endpoint.connection, response, _GET_TIMEOUT_SECONDS)

    async def post_json(
        self, model: RemoteModel, endpoint: Endpoint, body: dict[str, Any], *, is_bulk: bool = False
    ) -> Any:
        """Send `body` and return the parsed response. `is_bulk` marks a request that no user waits for."""
        async with self._open_model_response(model, endpoint, body, is_bulk) as response:
            return parse_json(
                model.connection, await _read_body(model.connection, response, model.settings.timeout_seconds)
            )

    async def stream_events(
        self, model: RemoteModel, endpoint: Endpoint, body: dict[str, Any]
    ) -> AsyncGenerator[bytes]:
        """Send `body` and yield the data of each server-sent event. Closing the generator disconnects."""
        parser, timeout = EventParser(), model.settings.timeout_seconds
        async with self._open_model_response(model, endpoint, body, is_bulk=False) as response:
            deadline = time.monotonic() + timeout
            async for chunk in response.content.iter_any():
                # Comments and pings keep the socket's read timeout from expiring, but are not progress.
                events = [event for event in parser.parse_chunk(chunk) if event.name != b"ping"]
                if not events and time.monotonic() > deadline:
                    raise aiohttp.SocketTimeoutError
                for event in events:
                    yield event.data
                    deadline = time.monotonic() + timeout
        # The last event may lack its terminating blank line.
        for event in parser.parse_chunk(b"\n\n"):
            yield event.data

    @asynccontextmanager
    async def _open_model_response(
        self, model: RemoteModel, endpoint: Endpoint, body: dict[str, Any], is_bulk: bool
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Send a POST request within the instance's concurrency limit, timeout and retry limit."""
        settings = model.settings
        async with AsyncExitStack() as exit_stack:
            if is_bulk:  # Bulk requests leave one slot free, so that a query never queues behind an import.
                bulk_semaphore = self._get_semaphore(f"{model.id} bulk", settings.max_concurrency - 1)
                await exit_stack.enter_async_context(bulk_semaphore)
            await exit_stack.enter_async_context(self._get_semaphore(model.id, settings.max_concurrency))
            yield await exit_stack.enter_async_context(
                self._open_response(
                    endpoint, orjson.dumps(body), settings.timeout_seconds, settings.max_retries
                )
            )

    def _get_semaphore(self, name: str, limit: int) -> asyncio.Semaphore:
        return self._semaphores.setdefault((name, limit), asyncio.Semaphore(max(limit, 1)))

    @asynccontextmanager
    async def _open_response(
        self, endpoint: Endpoint, payload: bytes | None, timeout: float, max_retries: int
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yield a successful response. Errors in its body are not retried, since part of it may be consumed."""
        connection = endpoint.connection
        try:
            async with await self._send_with_retries(endpoint, payload, timeout, max_retries) as response:
                yield response
        except aiohttp.SocketTimeoutError:
            raise connection.build_unavailable_error(
                f"timed out: it sent no data for {timeout:g} s"
            ) from None
        except aiohttp.ClientError:
            raise connection.build_unavailable_error("closed the connection during its response") from None
        except AddressRefused as error:
            raise ProviderRefused(
                f"The provider account “{connection.account_name}”: {error.detail}"
            ) from None

    async def _send_with_retries(
        self, endpoint: Endpoint, payload: bytes | None, timeout: float, max_retries: int
    ) -> aiohttp.ClientResponse:
        connection = endpoint.connection
        retry_count = 0
        while True:
            retry_delay = None
            try:
                response = await self._session.request(
                    "GET" if payload is None else "POST",
                    endpoint.url,
                    data=payload,
                    headers={"content-type": "application/json", **endpoint.headers},
                    proxy=_get_proxy_url(connection.base_url),
                    timeout=aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=timeout),
                )
                if response.status < 300:
                    return response
                async with response:
                    retry_delay = parse_retry_after(response.headers)
                    error_body = await _read_body(connection, response, timeout)
                    problem = connection.translate_http_error(response.status, error_body, retry_delay)
            except aiohttp.SocketTimeoutError:
                raise  # Not retried: the provider may still be processing, and billing, the request.
            except aiohttp.ClientSSLError:
                raise ProviderRefused(
                    f"The TLS connection to the provider account “{connection.account_name}” failed. "
                    "Check its URL and certificate."
                ) from None
            except aiohttp.ClientError as error:
                # Only the class name is reported, since aiohttp's messages can contain the request headers.
                problem = connection.build_unavailable_error(f"cannot be reached ({type(error).__name__})")
            if retry_delay is None:
                retry_delay = compute_backoff(retry_count, 0.25, 8, jitter=(0.75, 1.25))
            is_transient = isinstance(problem, ProviderUnavailable)
            if not is_transient or retry_count >= max_retries or retry_delay > _MAX_RETRY_DELAY_SECONDS:
                raise problem
            retry_count += 1
            await asyncio.sleep(retry_delay)
