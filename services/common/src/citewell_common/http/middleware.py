"""The middleware of every service: request ids, load shedding, error responses, access logs and metrics."""

import asyncio
import logging
import re
import secrets
import time
from collections.abc import Mapping

from prometheus_client import Histogram
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from citewell_common.errors import build_problem_response, to_problem
from citewell_common.http.admission import Overloaded
from citewell_common.http.router import ProblemRenderer
from citewell_common.observability.logs import request_id
from citewell_contracts.operations import CONTRACT_REVISION
from citewell_contracts.problems import Problem
from citewell_contracts.signing import CONTRACT_HEADER, REQUEST_ID_HEADER

log = logging.getLogger(__name__)

REQUEST_SECONDS = Histogram("citewell_request_seconds", "Time to serve a request", ["operation", "status"])
PROBE_PATHS = ("/healthz", "/readyz")
_VALID_REQUEST_ID_PATTERN = re.compile(r"[A-Za-z0-9_.-]{8,64}")
_CLIENT_CLOSED_STATUS = 499
BODY_READ_TIMEOUT_SECONDS = 60


class BodyStalled(Problem):
    code = "BODY_STALLED"
    status = 408


def _add_read_timeout(receive: Receive) -> Receive:
    """Wrap `receive` with a timeout, so that a client that stops sending its body frees its request slot."""
    expects_more_body = True

    async def receive_with_timeout() -> Message:
        nonlocal expects_more_body
        try:
            async with asyncio.timeout(BODY_READ_TIMEOUT_SECONDS if expects_more_body else None):
                message = await receive()
        except TimeoutError:
            raise BodyStalled(
                f"No request body data arrived for {BODY_READ_TIMEOUT_SECONDS} s. Retry the request."
            ) from None
        expects_more_body = message.get("more_body", False)
        return message

    return receive_with_timeout


class RequestMiddleware:
    def __init__(self, app: ASGIApp, max_in_flight: int, renderers: Mapping[str, ProblemRenderer]) -> None:
        self._inner_app = app
        self._free_slots = max_in_flight
        self._renderers = renderers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._inner_app(scope, receive, send)
        client_request_id = Headers(scope=scope).get(REQUEST_ID_HEADER, "")
        request_id.set(
            client_request_id
            if _VALID_REQUEST_ID_PATTERN.fullmatch(client_request_id)
            else secrets.token_hex(8)
        )
        extra_headers = [
            (REQUEST_ID_HEADER.encode(), request_id.get().encode()),
            (CONTRACT_HEADER.encode(), CONTRACT_REVISION.encode()),
            (b"x-content-type-options", b"nosniff"),
        ]
        start_time, status, is_probe = time.perf_counter(), 0, scope["path"] in PROBE_PATHS

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message = {**message, "headers": [*message.get("headers", ()), *extra_headers]}
            await send(message)

        self._free_slots -= 1
        try:
            if self._free_slots < 0 and not is_probe:
                raise Overloaded(
                    "Too many requests are in flight (CITEWELL_MAX_REQUESTS_IN_FLIGHT). Retry shortly."
                )
            await self._inner_app(scope, _add_read_timeout(receive), send_with_headers)
        except ClientDisconnect:
            status = status or _CLIENT_CLOSED_STATUS
        except Exception as error:
            problem = to_problem(error)
            # If the response has started, returning without finishing it makes the server close the connection.
            if not status:
                await self._select_renderer(scope["path"])(problem)(scope, receive, send_with_headers)
        finally:
            self._free_slots += 1
        if not is_probe:
            # Log the path template, since the actual path or query can contain user text.
            operation, seconds = str(scope.get("operation", "unrouted")), time.perf_counter() - start_time
            REQUEST_SECONDS.labels(operation, status).observe(seconds)
            log.info("%s %d %.1f ms", operation, status, seconds * 1000)

    def _select_renderer(self, path: str) -> ProblemRenderer:
        renderers = (render for prefix, render in self._renderers.items() if path.startswith(prefix))
        return next(renderers, build_problem_response)
