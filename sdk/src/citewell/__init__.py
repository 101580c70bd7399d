"""The Python client of Citewell's public API."""

from typing import TYPE_CHECKING

from citewell.client import AsyncClient, Client
from citewell.errors import (
    FileFailed,
    InvalidWebhookSignature,
    NotConfigured,
    Unreachable,
    load_server_errors,
)
from citewell.planner import Retries
from citewell_contracts.problems import Problem

__all__ = [
    "AsyncClient",
    "Client",
    "FileFailed",
    "InvalidWebhookSignature",
    "NotConfigured",
    "Problem",
    "Retries",
    "Unreachable",
]

if TYPE_CHECKING:
    from citewell.server_errors import *  # noqa: F403
else:

    def __getattr__(name: str) -> type[Problem]:
        """Return the server error class `name`."""
        if name[:1].isupper() and name in load_server_errors().__all__:
            return getattr(load_server_errors(), name)
        raise AttributeError(f"module 'citewell' has no attribute {name!r}")
