"""The per-request state that is passed to route handlers."""

from dataclasses import dataclass, field

from starlette.requests import Request

from citewell_common.context import CallerContext
from citewell_common.uploads import Upload
from citewell_contracts.operations import AnyOperation, ServiceName


@dataclass(slots=True, kw_only=True)
class RequestContext(CallerContext):
    operation: AnyOperation
    http_request: Request
    # The service that signed the request; None on the public port.
    sender: ServiceName | None = None
    body: bytes = b""
    upload: Upload | None = None
    response_headers: dict[str, str] = field(default_factory=dict)
