"""The HTTP client that signs requests from one service to another."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, nullcontext

import aiohttp
import orjson
from yarl import URL

from citewell_common.observability.logs import request_id, trace_headers
from citewell_common.scheduling import suspend_slot
from citewell_common.settings import ServiceSettings
from citewell_common.uploads import Upload, open_from_start
from citewell_contracts.access import Caller
from citewell_contracts.events import EventReader
from citewell_contracts.gateway.inference import EmbedRequest
from citewell_contracts.gateway.local import LOCAL_PREFIX
from citewell_contracts.operations import CONTRACT_REVISION, Operation, RequestT, ResponseT, ServiceName
from citewell_contracts.problems import BadReply, DeadlineExceeded, Problem, Unavailable
from citewell_contracts.signing import (
    CONTRACT_HEADER,
    REQUEST_ID_HEADER,
    CallRefused,
    SignaturePredatesStore,
    Signer,
)

_SIGNATURE_RETRY_DELAYS = (0.002, 0.25, 1.0)


def _is_local_query_embedding(request: object) -> bool:
    """Return whether `request` is a short computation on the caller's behalf, for which it keeps its slot."""
    return (
        isinstance(request, EmbedRequest) and request.awaited and request.instance_id.startswith(LOCAL_PREFIX)
    )


class ServiceClient:
    def __init__(self, sender: ServiceName, settings: ServiceSettings) -> None:
        if peers_without_key := settings.peers.keys() - settings.signing_keys.keys() - {sender}:
            raise ValueError(f"CITEWELL_SIGNING_KEYS has no key for {', '.join(sorted(peers_without_key))}.")
        self.urls = {name: url.rstrip("/") for name, url in settings.peers.items()}
        self._signers = {name: Signer(sender, name, key) for name, key in settings.signing_keys.items()}
        self.session = aiohttp.ClientSession(
            # Shorter than the server's keep-alive timeout, so that it never closes a connection in use.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=30),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("accept", "accept-encoding", "user-agent"),
            # The ownership header of a page of 1,000 resources can have 1,000 entries.
            max_field_size=2**20,
        )

    async def send_request(
        self,
        operation: Operation[RequestT, ResponseT],
        request: RequestT,
        caller: Caller,
        upload: Upload | None = None,
    ) -> ResponseT:
        """Return the response of `operation`, or raise its `Problem`. Raise `Unavailable` on an outage."""
        async with self.open_response(operation, request, caller, upload) as response:
            return operation.parse_response(await response.read())

    async def stream_responses(
        self, operation: Operation[RequestT, ResponseT], request: RequestT, caller: Caller
    ) -> AsyncGenerator[ResponseT]:
        """Yield the items of a streamed response. Closing the generator disconnects and cancels the handler."""
        reader = EventReader()
        async with self.open_response(operation, request, caller) as response:
            async for chunk in response.content.iter_any():
                for payload in reader.read_payloads(chunk):
                    yield operation.parse_response(payload)
        reader.check_complete()

    @asynccontextmanager
    async def open_response(
        self,
        operation: Operation[RequestT, ResponseT],
        request: RequestT,
        caller: Caller,
        upload: Upload | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Send the request, and yield the successful response with its body unread."""
        owner = operation.owner
        try:
            async with AsyncExitStack() as exit_stack:
                async with nullcontext() if _is_local_query_embedding(request) else suspend_slot():
                    response = await self._send_with_retry(operation, request, caller, upload)
                    await exit_stack.enter_async_context(response)
                yield response
        except aiohttp.SocketTimeoutError as error:
            raise DeadlineExceeded(
                f"The {owner} service did not respond within {operation.timeout:g} s. Retry the request."
            ) from error
        except aiohttp.ClientError as error:
            raise Unavailable(f"The {owner} service cannot be reached. Retry shortly.") from error

    async def _send_with_retry(
        self,
        operation: Operation[RequestT, ResponseT],
        request: RequestT,
        caller: Caller,
        upload: Upload | None,
    ) -> aiohttp.ClientResponse:
        retry_delays = iter(_SIGNATURE_RETRY_DELAYS)
        while True:
            try:
                return await self._send_once(operation, request, caller, upload)
            except CallRefused as error:
                if isinstance(error, SignaturePredatesStore) and (delay := next(retry_delays, None)):
                    await asyncio.sleep(delay)
                    continue
                # A rejected signature is a configuration fault, so do not return its 401 to the end user.
                detail = f"The {operation.owner} service refused an internal call: {error.detail}"
                raise Unavailable(detail) from error

    async def _send_once(
        self,
        operation: Operation[RequestT, ResponseT],
        request: RequestT,
        caller: Caller,
        upload: Upload | None,
    ) -> aiohttp.ClientResponse:
        owner, encoded = operation.owner, operation.encode_request(request)
        digest = upload.sha256 if upload else hashlib.sha256(encoded.body).digest()
        headers = self._signers[owner].build_headers(
            operation.method, encoded.path, encoded.query, digest, caller
        )
        headers |= {REQUEST_ID_HEADER: request_id.get(), **trace_headers.get({})}
        headers["content-type"] = "application/octet-stream" if upload else "application/json"
        with ExitStack() as exit_stack:
            response = await self.session.request(
                operation.method,
                URL(self.urls[owner] + encoded.target, encoded=True),
                data=exit_stack.enter_context(open_from_start(upload.path))
                if upload
                else encoded.body or None,
                headers=headers,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=None, sock_connect=5, sock_read=operation.timeout),
            )
        if response.headers.get(CONTRACT_HEADER) != CONTRACT_REVISION:
            response.close()
            raise BadReply(
                f"The {owner} service does not support contract revision {CONTRACT_REVISION}. Upgrade all services."
            )
        if response.status >= 400:
            raise Problem.from_document(orjson.loads(await response.read()))
        return response

    async def aclose(self) -> None:
        await self.session.close()
