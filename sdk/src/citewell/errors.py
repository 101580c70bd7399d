"""Client-side errors. A server-side error is raised as the `Problem` subclass that the server raised."""

from importlib import import_module
from types import ModuleType

from citewell_contracts.problems import InvalidRequest, Unauthenticated, Unavailable


def load_server_errors() -> ModuleType:
    """Define all error classes, so that an error document is raised as its own class.

    This imports every contract module, so it is deferred until an error can occur.
    """
    return import_module("citewell.server_errors")


class NotConfigured(Unauthenticated):
    """The server's URL or the credential is missing or malformed."""

    code = "NOT_CONFIGURED"


class Unreachable(Unavailable):
    """No response was received. A write may or may not have been applied."""

    code = "UNREACHABLE"


class FileFailed(InvalidRequest):
    """The server could not import the file. `members["cause"]` is the file's error code."""

    code = "FILE_FAILED"


class InvalidWebhookSignature(Unauthenticated):
    """A webhook request is unsigned, altered or too old."""

    code = "INVALID_WEBHOOK_SIGNATURE"
