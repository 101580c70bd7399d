"""The declaration of an operation, from which its route, clients and OpenAPI schema are derived."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from pydantic import ValidationError
from pydantic_core import to_json

from citewell_contracts.access import AccessRule
from citewell_contracts.problems import BadReply, NotFound
from citewell_contracts.wire import Wire

CONTRACT_REVISION = "1"
JSON_BODY_LIMIT = 4 * 2**20

RequestT = TypeVar("RequestT", bound=Wire)
ResponseT = TypeVar("ResponseT", bound=Wire)


class ServiceName(StrEnum):
    CONTROL = "control"
    KNOWLEDGE = "knowledge"
    GATEWAY = "gateway"
    RUNTIME = "runtime"


class EncodedRequest(NamedTuple):
    path: str
    query: str
    body: bytes

    @property
    def target(self) -> str:
        return f"{self.path}?{self.query}" if self.query else self.path


@dataclass(frozen=True, eq=False)
class Operation(Generic[RequestT, ResponseT]):
    """One route of one service.

    The request model holds every input. Fields named in `path` are sent there. The others are sent as a JSON
    body, or as query parameters for GET, DELETE and operations whose `sends` is not "json".
    """

    owner: ServiceName
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
    path: str
    request: type[RequestT]
    reply: type[ResponseT]
    access: AccessRule
    summary: str
    audit: str | None = None
    status: int = 200
    # Whether Control serves it on the public port. A public operation is also listed in catalog.py.
    public: bool = True
    # The services that may sign a call to it.
    callers: tuple[ServiceName, ...] = (ServiceName.CONTROL,)
    # "bytes" is spooled to `context.upload`; with "custom" the handler reads `context.http_request`.
    sends: Literal["json", "bytes", "custom"] = "json"
    # "events" is a server-sent stream of `reply`; with "bytes" the handler returns a Response.
    returns: Literal["json", "events", "bytes"] = "json"
    # Describes a "custom" body in the published schema: JSON Schemas by media type.
    body_schema: dict[str, Any] | None = None
    body_limit: int = JSON_BODY_LIMIT
    # The socket read timeout of a calling service, in seconds.
    timeout: float = 30
    # Whether the handler is cancelled when the client disconnects. Streams are always cancelled.
    cancellable: bool = False

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @cached_property
    def path_fields(self) -> tuple[str, ...]:
        return tuple(re.findall(r"{(\w+)}", self.path))

    @property
    def has_json_body(self) -> bool:
        return self.sends == "json" and self.method not in ("GET", "DELETE")

    def parse_response(self, body: bytes) -> ResponseT:
        """Validate `body` against the `reply` model. Raise `BadReply` if it does not match."""
        try:
            return self.reply.model_validate_json(body or b"{}")
        except ValidationError as error:
            raise BadReply(
                f"The response to {self} is not a valid {self.reply.__name__}. "
                "Check the server's URL and version."
            ) from error

    def encode_request(self, request: RequestT) -> EncodedRequest:
        """Encode `request` as path, query and body. Unset fields are omitted, so they stay unset on every hop."""
        fields = request.model_dump(mode="json", exclude_unset=True)
        path = self.path.format_map(
            {name: _encode_path_segment(fields.pop(name)) for name in self.path_fields}
        )
        if self.has_json_body:
            return EncodedRequest(path, "", to_json(fields))
        pairs = [
            (name, item if isinstance(item, str) else to_json(item).decode())
            for name, value in fields.items()
            for item in (value if isinstance(value, list) else [value])
            if item is not None
        ]
        return EncodedRequest(path, urlencode(pairs), b"")


AnyOperation = Operation[Any, Any]


def bind_to_service(
    service: ServiceName, operation: Operation[RequestT, ResponseT]
) -> Operation[RequestT, ResponseT]:
    """Return a copy of `operation`, which every service handles, that is addressed to `service`."""
    return replace(operation, owner=service)


def _encode_path_segment(value: object) -> str:
    text = str(value)
    # Servers route on the decoded path, so these values would match another operation's route.
    if "/" in text or text in ("", ".", ".."):
        raise NotFound(f"No resource has the id {text!r}.")
    return quote(text, safe="")
