"""Hides provider account names and provider messages from callers outside the organisation."""

from collections.abc import Iterator
from contextlib import contextmanager

from citewell_contracts.access import Caller, Right
from citewell_contracts.gateway.accounts import CredentialUnreadable, ProviderAccountDisabled
from citewell_contracts.gateway.inference import (
    ModelInstanceDisabled,
    ProviderRefused,
    ProviderReplyInvalid,
    ProviderUnavailable,
    VectorSpaceMismatch,
)

_ERRORS_WITH_PROVIDER_DETAILS = (
    CredentialUnreadable,
    ModelInstanceDisabled,
    ProviderAccountDisabled,
    ProviderRefused,
    ProviderReplyInvalid,
    ProviderUnavailable,
    VectorSpaceMismatch,
)


@contextmanager
def mask_provider_errors(caller: Caller) -> Iterator[None]:
    """Replace the detail of a provider error, unless `caller` has a role or MODEL_MANAGE. The code is kept."""
    try:
        yield
    except _ERRORS_WITH_PROVIDER_DETAILS as error:
        if caller.roles or Right.MODEL_MANAGE in caller.rights:
            raise
        detail = "The model is not available. Retry later, or contact an administrator."
        raise type(error)(detail, retry_after=error.retry_after) from None
