"""The description of the public API."""

from citewell_contracts.access import ANONYMOUS
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import Id, Input, Nothing

GET_OPENAPI = Operation(
    ServiceName.CONTROL, "GET", "/openapi.json", Nothing, Nothing, ANONYMOUS, "This document", returns="bytes"
)
GET_REFERENCE = Operation(
    ServiceName.CONTROL, "GET", "/docs", Nothing, Nothing, ANONYMOUS, "The API reference", returns="bytes"
)


class ReferenceAsset(Input):
    name: Id


GET_REFERENCE_ASSET = Operation(
    ServiceName.CONTROL,
    "GET",
    "/docs/{name}",
    ReferenceAsset,
    Nothing,
    ANONYMOUS,
    "A file of the API reference",
    returns="bytes",
)
