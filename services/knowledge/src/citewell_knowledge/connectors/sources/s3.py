"""A prefix of a bucket in Amazon S3 or a compatible store."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Self
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree

import httpx
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from pydantic import Field, model_validator

from citewell_contracts.knowledge.connectors import SourceCredentialsRejected, SourceError
from citewell_contracts.wire import Input
from citewell_knowledge.connectors.base import (
    ConfigText,
    ConnectorEnvironment,
    ConnectorType,
    Cursor,
    ListEntry,
    SecretText,
    SourceConfig,
    SourceItem,
)
from citewell_knowledge.connectors.guard import AccessGuard
from citewell_knowledge.connectors.http import HttpClient, WebUrl, iter_body, read_body, resolve_url
from citewell_knowledge.storage.s3 import VIRTUAL_HOSTED_DOMAINS

_CREDENTIAL_ERROR_CODES = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken")
# The statuses whose body names the cause. 301 means that the bucket is in another region.
_ERROR_STATUSES = (301, 400, 403, 404)


class S3Config(SourceConfig):
    bucket: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{1,254}$")
    prefix: str = Field(default="", max_length=1024)
    region: str = Field(default="us-east-1", pattern=r"^[a-z0-9-]{1,40}$")
    endpoint: WebUrl | None = None

    @property
    def bucket_url(self) -> str:
        endpoint = self.endpoint or f"https://s3.{self.region}.amazonaws.com"
        if (url := httpx.URL(endpoint)).host.endswith(VIRTUAL_HOSTED_DOMAINS):
            return f"{url.scheme}://{self.bucket}.{url.netloc.decode()}"
        return f"{endpoint.rstrip('/')}/{self.bucket}"

    def check_target(self, guard: AccessGuard) -> None:
        resolve_url(guard, httpx.URL(self.bucket_url))


class S3Credentials(Input):
    """Without a key, requests are anonymous. The server's own `AWS_*` credentials are never used."""

    access_key_id: ConfigText | None = None
    secret_access_key: SecretText | None = None
    session_token: SecretText | None = None

    @model_validator(mode="after")
    def _validate_pair(self) -> Self:
        if bool(self.access_key_id) != bool(self.secret_access_key):
            raise ValueError("give both accessKeyId and secretAccessKey")
        return self


class S3Connector:
    """A cursor is the last key of the previous page, and an item's id is its key."""

    def __init__(
        self, config: S3Config, credentials: S3Credentials, environment: ConnectorEnvironment
    ) -> None:
        self._config = config
        key = Credentials(credentials.access_key_id, credentials.secret_access_key, credentials.session_token)
        self._signer = S3SigV4Auth(key, "s3", config.region)
        self._client = HttpClient(
            environment, config.bucket_url, self._sign_request if credentials.access_key_id else None
        )

    def list_entries(self, cursor: str | None, cached_listing: Any) -> Iterator[ListEntry]:
        prefix = self._config.prefix
        parameters = {"list-type": "2", "encoding-type": "url", "prefix": prefix} | (
            {"start-after": cursor} if cursor else {}
        )
        with self._open_response(
            f"{self._config.bucket_url}?{urlencode(parameters, quote_via=quote)}"
        ) as response:
            page = ElementTree.fromstring(read_body(response))
        if not page.tag.endswith("ListBucketResult"):
            raise SourceError("The response is not a bucket listing. Check `endpoint`.")
        key = None
        for entry in page.iterfind("{*}Contents"):
            key = entry.findtext("{*}Key", "")
            key = unquote_plus(key) if page.findtext("{*}EncodingType") == "url" else key
            if not key.endswith("/"):
                modified, size = entry.findtext("{*}LastModified", ""), int(entry.findtext("{*}Size", "0"))
                name = key[prefix.rfind("/") + 1 :]
                version = f"{entry.findtext('{*}ETag') or modified}:{size}"
                yield SourceItem(
                    key, name, version, self._build_url(key), datetime.fromisoformat(modified), size
                )
        if page.findtext("{*}IsTruncated") == "true":
            if key in (None, cursor):
                raise SourceError("The store truncated the listing without a further key.")
            yield Cursor(key)

    def fetch_content(self, item: SourceItem) -> Iterator[bytes]:
        with self._open_response(self._build_url(item.id)) as response:
            yield from iter_body(response)

    def _build_url(self, key: str) -> str:
        return f"{self._config.bucket_url}/{quote(key)}"

    @contextmanager
    def _open_response(self, url: str) -> Iterator[httpx.Response]:
        with self._client.open_response(
            "GET", url, accepted_statuses=_ERROR_STATUSES, headers={"accept-encoding": "identity"}
        ) as response:
            if not response.is_success:
                code = ElementTree.fromstring(read_body(response)).findtext("{*}Code", "")[:60]
                error_type = SourceCredentialsRejected if code in _CREDENTIAL_ERROR_CODES else SourceError
                raise error_type(
                    f"The store answered with the error {code} (HTTP status {response.status_code})."
                )
            yield response

    def _sign_request(self, request: httpx.Request, _: bool) -> None:
        signed_request = AWSRequest(request.method, str(request.url))
        self._signer.add_auth(signed_request)
        request.headers.update(dict(signed_request.headers))


CONNECTOR_TYPE = ConnectorType(S3Config, S3Credentials, S3Connector)
