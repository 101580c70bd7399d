"""Request building, retries and error mapping, without I/O.

A plan is a generator that yields steps: a `SendStep`, for which it receives the response, or a delay in
seconds. The synchronous and the asynchronous client differ only in how they execute these steps.
"""

import contextlib
import ssl
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import httpx
from pydantic import ValidationError

from citewell.discovery import find_server
from citewell.errors import NotConfigured, Unreachable, load_server_errors
from citewell_contracts.backoff import compute_backoff
from citewell_contracts.health import Readiness
from citewell_contracts.operations import AnyOperation, Operation, RequestT, ResponseT
from citewell_contracts.problems import BadReply, Problem

ResultT = TypeVar("ResultT")


class MultipartForm(NamedTuple):
    """A multipart body: the name and content of each file, and text fields."""

    files: Sequence[tuple[str, bytes]]
    fields: Mapping[str, str]


RequestBody = bytes | MultipartForm | None


class SendStep(NamedTuple):
    request: httpx.Request
    # If true, the body of a successful response is left unread.
    stream: bool


Plan = Generator[SendStep | float, httpx.Response | None, ResultT]

_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
# After these errors and error codes, the server has not processed the request, so a retry is always safe.
_CONNECT_ERRORS = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_UNPROCESSED_ERROR_CODES = ("RATE_LIMITED", "OVERLOADED")
_TRANSIENT_STATUS_CODES = (429, 502, 503, 504)


@dataclass(frozen=True)
class Retries:
    """The retry policy: up to `attempts` attempts, with a delay in seconds that doubles after each."""

    attempts: int = 4
    first_pause: float = 0.25
    longest_pause: float = 30

    def compute_delay(self, attempt: int, retry_after: float | None) -> float | None:
        """Return the seconds to wait after the failed `attempt` (from 1), or None to stop retrying."""
        if attempt >= self.attempts or (retry_after or 0) > self.longest_pause:
            return None
        backoff = compute_backoff(attempt - 1, self.first_pause, self.longest_pause, jitter=(0.5, 1))
        return max(backoff, retry_after or 0)


def _parse_problem(response: httpx.Response) -> Problem:
    load_server_errors()
    with contextlib.suppress(ValueError, LookupError, AttributeError):
        return Problem.from_document(response.json())
    retry_after = response.headers.get("retry-after", "")
    problem = BadReply(
        f"{response.url.netloc.decode()} returned {response.status_code} {response.reason_phrase} "
        "with a body that is not a Citewell response. Check the URL and any proxy.",
        retry_after=int(retry_after) if retry_after.isdecimal() else None,
    )
    problem.status = response.status_code
    return problem


class RequestPlanner:
    """Creates the plans for requests to one server with one credential."""

    def __init__(self, url: str | None, api_key: str | None, timeout: float, retries: Retries) -> None:
        self.url, api_key = find_server(url, api_key)
        try:
            self._parsed_url = httpx.URL(self.url)
        except httpx.InvalidURL as error:
            raise NotConfigured(f"{self.url!r} is not a valid URL: {error}") from error
        if self._parsed_url.scheme not in ("http", "https"):
            raise NotConfigured(f"The server's URL {self.url!r} must start with http:// or https://.")
        self._authorization = f"Bearer {api_key}"
        self._timeout = timeout
        self._retries = retries

    def build_http_options(self) -> dict[str, Any]:
        # Requests to the local stack contain its key, so they must not go through a proxy.
        options: dict[str, Any] = {"trust_env": self._parsed_url.host not in _LOOPBACK_HOSTS}
        if self._parsed_url.scheme == "http":
            # Loading the trust store takes much of a command's start-up time, and plain HTTP does not use it.
            options["verify"] = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return options

    def call_operation(
        self, operation: Operation[RequestT, ResponseT], request: RequestT, **options: Any
    ) -> Plan[ResponseT]:
        """Send `request` with the `options` of `send_request`, and parse the response."""
        response = yield from self.send_request(operation, request, **options)
        return operation.parse_response(response.content)

    def send_request(
        self,
        operation: Operation[RequestT, ResponseT],
        request: RequestT,
        *,
        body: RequestBody = None,
        repeatable: bool = False,
        stream: bool = False,
    ) -> Plan[httpx.Response]:
        """Send `request`. Retry a transient failure if the request is idempotent or was not processed."""
        is_idempotent = repeatable or operation.method == "GET"
        attempt = 0
        while True:
            attempt += 1
            try:
                response = yield SendStep(self._build_request(operation, request, body), stream)
            except httpx.TransportError as error:
                problem: Problem = self._create_unreachable_error(error)
                is_retryable = is_idempotent or isinstance(error, _CONNECT_ERRORS)
            else:
                assert response is not None
                if response.is_success:
                    return response
                problem = _parse_problem(response)
                is_retryable = problem.code in _UNPROCESSED_ERROR_CODES or (
                    is_idempotent and problem.status in _TRANSIENT_STATUS_CODES
                )
            retry_delay = self._retries.compute_delay(attempt, problem.retry_after) if is_retryable else None
            if retry_delay is None:
                raise problem
            yield retry_delay

    def fetch_readiness(self) -> Plan[Readiness]:
        extensions = {"timeout": httpx.Timeout(15).as_dict()}
        with self.translate_transport_errors():
            request = httpx.Request("GET", f"{self.url}/readyz", extensions=extensions)
            response = yield SendStep(request, stream=False)
        assert response is not None
        try:
            return Readiness.model_validate_json(response.content)
        except ValidationError:
            raise _parse_problem(response) from None

    @contextlib.contextmanager
    def translate_transport_errors(self) -> Iterator[None]:
        """Raise `Unreachable` for a transport error in the block, such as an interrupted stream."""
        try:
            yield
        except httpx.TransportError as error:
            raise self._create_unreachable_error(error) from error

    def _create_unreachable_error(self, error: httpx.TransportError) -> Unreachable:
        is_local = self._parsed_url.host in _LOOPBACK_HOSTS
        remedy = "Start it with `citewell up`." if is_local else "Check the URL."
        problem = Unreachable(f"No response from {self.url} ({str(error) or type(error).__name__}). {remedy}")
        problem.__cause__ = error
        return problem

    def _build_request(self, operation: AnyOperation, request: Any, body: RequestBody) -> httpx.Request:
        encoded_request = operation.encode_request(request)
        headers = {"authorization": self._authorization}
        if not isinstance(body, MultipartForm):
            headers["content-type"] = "application/json" if body is None else "application/octet-stream"
        timeout = httpx.Timeout(max(self._timeout, operation.timeout), connect=10)
        return httpx.Request(
            operation.method,
            self.url + encoded_request.target,
            headers=headers,
            content=None if isinstance(body, MultipartForm) else body or encoded_request.body,
            files=[("file", file) for file in body.files] if isinstance(body, MultipartForm) else None,
            data=body.fields if isinstance(body, MultipartForm) else None,
            extensions={"timeout": timeout.as_dict()},
        )
