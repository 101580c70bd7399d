"""The parameters of a request to a provider, and the translation of its errors."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from math import ceil

import orjson

from citewell_contracts.gateway.accounts import KEY_MASK
from citewell_contracts.gateway.inference import ProviderRefused, ProviderReplyInvalid, ProviderUnavailable
from citewell_contracts.gateway.instances import InstanceSettings
from citewell_contracts.problems import Problem

_MAX_MESSAGE_LENGTH = 400
# Providers have no common error code for an oversized input, so only their message identifies it.
_INPUT_TOO_LONG_PATTERN = re.compile(r"token|length|too (long|large)|exceed|超过|过长", re.IGNORECASE)


class InputTooLong(Exception):
    """The `__cause__` of a `ProviderRefused` error that the provider attributes to the input's length."""


@dataclass(frozen=True, slots=True)
class Connection:
    """The base URL and decrypted credential of one provider account."""

    account_name: str
    provider: str
    base_url: str
    api_version: str | None
    api_key: str | None = field(repr=False)

    def format_error(self, reason: str) -> str:
        """Return an error message with this account as the subject of `reason`."""
        return f"The provider account “{self.account_name}” {reason}."

    def build_unavailable_error(self, reason: str, retry_after: float | None = None) -> ProviderUnavailable:
        retry_seconds = None if retry_after is None else ceil(retry_after)
        return ProviderUnavailable(self.format_error(reason), retry_after=retry_seconds)

    def build_invalid_reply_error(self, reason: str) -> ProviderReplyInvalid:
        return ProviderReplyInvalid(self.format_error(reason))

    def translate_http_error(self, status: int, body: bytes, retry_after: float | None) -> Problem:
        """Return `ProviderUnavailable` if the error is transient, and `ProviderRefused` otherwise."""
        if status == 401:  # The body is omitted, since it often contains part of the key.
            return ProviderRefused(
                f"The provider refused the key of the account “{self.account_name}” (HTTP 401). "
                "Enter the key again.",
                providerStatus=status,
            )
        message = self.extract_error_message(body)
        reason = f"returned HTTP {status}: {message}"
        is_transient = status in (408, 409, 424, 429) or (status >= 500 and status != 501)
        if is_transient and b"insufficient_quota" not in body:
            return self.build_unavailable_error(reason, retry_after)
        error = ProviderRefused(self.format_error(reason), providerStatus=status)
        if status == 413 or _INPUT_TOO_LONG_PATTERN.search(message):
            error.__cause__ = InputTooLong()
        return error

    def extract_error_message(self, body: bytes) -> str:
        """Return the message in a provider's error `body`, truncated and with the API key masked."""
        message = body.decode(errors="replace")
        with suppress(orjson.JSONDecodeError):
            value = orjson.loads(body)
            for key in ("error", "detail", "message"):
                value = value.get(key, value) if isinstance(value, dict) else value
            message = str(value)
        if self.api_key:
            message = message.replace(self.api_key, KEY_MASK)
        return " ".join(message.replace("\0", "").split())[:_MAX_MESSAGE_LENGTH].rstrip(".") or "no message"


@dataclass(frozen=True, slots=True)
class Endpoint:
    """The URL and headers of one API operation of a provider account."""

    connection: Connection
    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, slots=True)
class RemoteModel:
    """A model instance that a provider serves, resolved for one request. `id` is the instance's id."""

    id: str
    model_name: str
    settings: InstanceSettings
    vector_size: int | None
    connection: Connection
    fingerprint: bytes | None = None

    @property
    def vector_space(self) -> str:
        """The instance's id, since an embedding instance's model, dimensions and prefixes are immutable."""
        return self.id
