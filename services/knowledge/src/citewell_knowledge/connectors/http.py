"""The HTTP client of connectors, which checks every address and keeps credentials on their own origin."""

import math
import ssl
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Annotated, Any

import httpx
import orjson
from pydantic import AfterValidator

from citewell_contracts.backoff import compute_backoff
from citewell_contracts.knowledge.connectors import (
    SourceCredentialsRejected,
    SourceError,
    SourceThrottled,
    SourceUnavailable,
)
from citewell_knowledge.connectors.base import TIMEOUT_SECONDS, ConfigText, ConnectorEnvironment, SourceConfig
from citewell_knowledge.connectors.guard import AccessGuard

USER_AGENT = "Citewell"
MAX_BODY_BYTES = 50 * 2**20
_DEFAULT_PORTS = {"http": 80, "https": 443, "git": 9418}
_MAX_REDIRECTS = 5
_MAX_RETRIES = 3
# After a longer `Retry-After`, the run releases its job instead of waiting in its thread.
_MAX_WAIT_SECONDS = 30
_MAX_DOWNLOAD_SECONDS = 3600
_TRANSIENT_STATUSES = frozenset({408, 423, 429, 500, 502, 503, 504})

# Adds credentials to a request. The second argument is true if the source has just rejected them.
Authorizer = Callable[[httpx.Request, bool], None]


def validate_url(text: str, schemes: Collection[str] = ("http", "https")) -> str:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        raise ValueError("the URL cannot be parsed") from None
    if url.scheme not in schemes or not url.host or not 0 < get_port(url) < 2**16:
        raise ValueError(
            f"the URL must name a host, and start with {' or '.join(f'{s}://' for s in schemes)}"
        )
    if url.userinfo:
        raise ValueError("the URL must not contain a user name or password; send them as `credentials`")
    return str(url.copy_with(fragment=None))


WebUrl = Annotated[ConfigText, AfterValidator(lambda text: validate_url(text))]


def get_port(url: httpx.URL) -> int:
    return _DEFAULT_PORTS.get(url.scheme, 0) if url.port is None else url.port


def has_same_origin(first: httpx.URL, second: httpx.URL) -> bool:
    return (first.scheme, first.netloc) == (second.scheme, second.netloc)


def resolve_url(guard: AccessGuard, url: httpx.URL) -> list[str]:
    return guard.resolve_host(url.raw_host.decode(), get_port(url))


class UrlConfig(SourceConfig):
    url: WebUrl

    def check_target(self, guard: AccessGuard) -> None:
        resolve_url(guard, httpx.URL(self.url))


def parse_http_date(text: str | None) -> datetime | None:
    try:
        value = parsedate_to_datetime(text or "")
    except ValueError:
        return None
    return value if value.tzinfo else value.replace(tzinfo=UTC)


def is_recently_modified(modified_at: datetime | None, response: httpx.Response) -> bool:
    """Return whether a further change could keep `modified_at`, which HTTP states in whole seconds."""
    server_time = parse_http_date(response.headers.get("date")) or datetime.now(UTC)
    return modified_at is not None and abs((server_time - modified_at).total_seconds()) < 2


def iter_body(response: httpx.Response) -> Iterator[bytes]:
    deadline = time.monotonic() + _MAX_DOWNLOAD_SECONDS
    for chunk in response.iter_bytes():
        if time.monotonic() > deadline:
            raise SourceUnavailable(f"The download took longer than {_MAX_DOWNLOAD_SECONDS} seconds.")
        yield chunk


def read_body(response: httpx.Response) -> bytes:
    body = bytearray()
    for chunk in iter_body(response):
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise SourceError(f"The source's response exceeds {MAX_BODY_BYTES // 2**20} MiB.")
    return bytes(body)


def _parse_retry_after(response: httpx.Response) -> float | None:
    text = response.headers.get("retry-after", "")
    if text.isdecimal():
        return float(text[:9])
    retry_at = parse_http_date(text)
    return max((retry_at - datetime.now(UTC)).total_seconds(), 0) if retry_at else None


@cache
def get_ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def build_pinned_request(request: httpx.Request, address: str) -> httpx.Request:
    """Return a copy of `request` that connects to the IP `address`, and still verifies the host's certificate."""
    return httpx.Request(
        request.method,
        request.url.copy_with(host=address),
        headers=request.headers,
        stream=request.stream,
        extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
    )


class _GuardedTransport(httpx.BaseTransport):
    """Connects to the addresses that the guard has checked, so that a second DNS answer cannot replace them."""

    def __init__(self, guard: AccessGuard) -> None:
        self._guard = guard
        # One pool per origin, because a TLS connection is valid only for the host name that it verified.
        self._pools: dict[tuple[str, bytes], tuple[httpx.HTTPTransport, list[str]]] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        if (origin := (url.scheme, url.netloc)) not in self._pools:
            self._pools[origin] = (
                httpx.HTTPTransport(verify=get_ssl_context()),
                resolve_url(self._guard, url),
            )
        pool, addresses = self._pools[origin]
        try:
            return pool.handle_request(build_pinned_request(request, addresses[0]))
        except (httpx.ConnectError, httpx.ConnectTimeout):
            # The retry uses the host's next address.
            addresses.append(addresses.pop(0))
            raise

    def close(self) -> None:
        for pool, _ in self._pools.values():
            pool.close()


class HttpClient:
    """Sends requests relative to `base_url`, retries transient failures and raises `SourceError`."""

    def __init__(
        self, environment: ConnectorEnvironment, base_url: str, authorizer: Authorizer | None = None
    ) -> None:
        self.base_url = httpx.URL(base_url)
        self._environment = environment
        self._authorizer = authorizer
        transport = _GuardedTransport(environment.guard)
        client = httpx.Client(
            transport=transport, timeout=TIMEOUT_SECONDS, headers={"user-agent": USER_AGENT}, trust_env=False
        )
        self._client = environment.exit_stack.enter_context(client)

    @contextmanager
    def open_response(
        self,
        method: str,
        url: str,
        *,
        accepted_statuses: Collection[int] = (),
        may_redirect: Callable[[httpx.URL], bool] = lambda _: True,
        **options: Any,
    ) -> Iterator[httpx.Response]:
        """Yield the response with an unread body. `options` are those of `httpx.Client.build_request`.

        Raise `SourceError` unless the status is 2xx or in `accepted_statuses`.
        """
        target = self.base_url.join(url)
        try:
            for _ in range(_MAX_REDIRECTS + 1):
                with closing(self._send_with_retries(method, target, options)) as response:
                    location = (
                        response.url.join(response.headers["location"])
                        if response.has_redirect_location
                        else None
                    )
                    if not (
                        location
                        and self._is_safe_redirect(method, response.url, location)
                        and may_redirect(location)
                    ):
                        if not response.is_success and response.status_code not in accepted_statuses:
                            raise self.build_status_error(response)
                        yield response
                        return
                target, options = location, options | {"params": None}
        except httpx.HTTPError as error:
            raise SourceUnavailable(
                f"The request to {target.host} failed: {_describe_error(error)}."
            ) from None
        raise SourceError(f"The source redirected more than {_MAX_REDIRECTS} times.")

    def request_json(self, url: str, method: str = "GET", **options: Any) -> Any:
        with self.open_response(method, url, **options) as response:
            return orjson.loads(read_body(response))

    def download_content(self, url: str, **options: Any) -> Iterator[bytes]:
        with self.open_response("GET", url, **options) as response:
            yield from iter_body(response)

    def wait_for_retry(self, retry_number: int, retry_after: float | None) -> None:
        """Wait before retry `retry_number`, counted from 0. Raise `SourceThrottled` instead of waiting long."""
        delay = max(retry_after or 0, compute_backoff(retry_number, 0.25, _MAX_WAIT_SECONDS))
        if delay > _MAX_WAIT_SECONDS or retry_number >= _MAX_RETRIES:
            retry_after = max(math.ceil(delay), _MAX_WAIT_SECONDS if retry_after is None else 0)
            raise SourceThrottled("The source is limiting the request rate.", retry_after=retry_after)
        self._environment.pause_thread(delay)

    def build_status_error(self, response: httpx.Response) -> SourceError:
        status = response.status_code
        detail = f"{response.url.host} answered with HTTP status {status}."
        if status == 401 and has_same_origin(response.url, self.base_url):
            return SourceCredentialsRejected(f"{detail} Check the connector's `credentials`.")
        return SourceUnavailable(detail) if status in _TRANSIENT_STATUSES else SourceError(detail)

    def _is_safe_redirect(self, method: str, url: httpx.URL, location: httpx.URL) -> bool:
        # A request body may contain credentials, so only a GET request may leave its origin.
        is_secure = location.scheme in ("https", url.scheme) and not location.userinfo
        return is_secure and (method == "GET" or has_same_origin(url, location))

    def _send_with_retries(self, method: str, url: httpx.URL, options: dict[str, Any]) -> httpx.Response:
        authorizer = self._authorizer if has_same_origin(url, self.base_url) else None
        retry_number, rejection_count, is_rejected = 0, 0, False
        while True:
            request = self._client.build_request(method, url, **options)
            if authorizer:
                authorizer(request, is_rejected)
            try:
                response = self._client.send(request, stream=True)
            except httpx.TransportError:
                if retry_number >= _MAX_RETRIES:
                    raise
                self.wait_for_retry(retry_number, None)
                retry_number += 1
                continue
            is_rejected = response.status_code == 401
            if is_rejected and authorizer and not rejection_count:
                rejection_count += 1
                response.close()
                continue
            retry_after = _parse_retry_after(response)
            is_throttled = response.status_code == 429 or retry_after is not None
            if response.status_code not in _TRANSIENT_STATUSES or (
                retry_number >= _MAX_RETRIES and not is_throttled
            ):
                return response
            response.close()
            self.wait_for_retry(retry_number, retry_after)
            retry_number += 1


def _describe_error(error: httpx.HTTPError) -> str:
    # Other messages can quote a request header, and so a credential.
    return str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
