"""Access tokens that a connector obtains with its credentials, and renews when they expire or are rejected."""

import time
from collections.abc import Callable
from typing import Any

import httpx

from citewell_contracts.knowledge.connectors import SourceCredentialsRejected
from citewell_knowledge.connectors.http import HttpClient

_REJECTED_STATUSES = (400, 401, 403)
_EXPIRY_MARGIN_SECONDS = 60


class TokenAuthorizer:
    """An `Authorizer` that posts `build_request()`, which returns httpx options, to the URL of `client`."""

    def __init__(
        self,
        client: HttpClient,
        build_request: Callable[[], dict[str, Any]],
        token_field: str = "access_token",
        lifetime_field: str = "expires_in",
    ) -> None:
        self._client, self._build_request = client, build_request
        self._token_field, self._lifetime_field = token_field, lifetime_field
        self._token, self._expires_at = "", 0.0

    def __call__(self, request: httpx.Request, was_rejected: bool) -> None:
        if was_rejected or time.time() >= self._expires_at:
            self._request_token()
        request.headers["authorization"] = f"Bearer {self._token}"

    def discard_token(self) -> None:
        self._expires_at = 0

    def _request_token(self) -> None:
        url = self._client.base_url
        body = self._client.request_json(
            str(url), "POST", accepted_statuses=_REJECTED_STATUSES, **self._build_request()
        )
        if not body.get(self._token_field):
            raise SourceCredentialsRejected(
                f"{url.host} issued no access token. Check the connector's `credentials`."
            )
        self._token = body[self._token_field]
        self._expires_at = time.time() + float(body[self._lifetime_field]) - _EXPIRY_MARGIN_SECONDS
