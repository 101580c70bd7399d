"""The static files of the web console and the chat widget."""

from citewell_contracts.access import ANONYMOUS
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import Id, Input, Nothing


class Asset(Input):
    folder: Id
    name: Id


_OWNING_SERVICE = ServiceName.CONTROL

GET_CONSOLE = Operation(
    _OWNING_SERVICE, "GET", "/", Nothing, Nothing, ANONYMOUS, "The web console", returns="bytes"
)
GET_WIDGET = Operation(
    _OWNING_SERVICE, "GET", "/widget.js", Nothing, Nothing, ANONYMOUS, "The chat widget", returns="bytes"
)
GET_ASSET = Operation(
    _OWNING_SERVICE,
    "GET",
    "/console/{folder}/{name}",
    Asset,
    Nothing,
    ANONYMOUS,
    "A script or style sheet",
    returns="bytes",
)
