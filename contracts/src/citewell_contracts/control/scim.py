"""The SCIM 2.0 endpoints. RFC 7644 defines their parameters, bodies and responses."""

from typing import Literal

from pydantic import Field

from citewell_contracts.control.people import IDENTITY_MANAGER
from citewell_contracts.operations import Operation, RequestT, ServiceName
from citewell_contracts.wire import Id, Nothing, Wire

SCIM_PATH = "/scim/v2"
SCIM_MEDIA_TYPE = "application/scim+json"


class ScimEndpoint(Wire):
    endpoint: Id = Field(
        description="`Users`, `Groups`, `ServiceProviderConfig`, `ResourceTypes` or `Schemas`."
    )


class ScimResource(ScimEndpoint):
    id: Id


def _create_operation(
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"],
    request: type[RequestT],
    summary: str,
    status: int = 200,
) -> Operation[RequestT, Nothing]:
    path = SCIM_PATH + ("/{endpoint}/{id}" if request is ScimResource else "/{endpoint}")
    body_schema = None if method in ("GET", "DELETE") else {SCIM_MEDIA_TYPE: {"type": "object"}}
    return Operation(
        ServiceName.CONTROL,
        method,
        path,
        request,
        Nothing,
        IDENTITY_MANAGER,
        summary,
        status=status,
        sends="custom",
        returns="bytes",
        body_schema=body_schema,
    )


SCIM_LIST = _create_operation("GET", ScimEndpoint, "List SCIM resources")
SCIM_CREATE = _create_operation("POST", ScimEndpoint, "Provision a user or group", 201)
SCIM_SEARCH = _create_operation("POST", ScimResource, "Search SCIM resources, with `.search` as the id")
SCIM_GET = _create_operation("GET", ScimResource, "Read a SCIM resource")
SCIM_REPLACE = _create_operation("PUT", ScimResource, "Replace a provisioned user or group")
SCIM_PATCH = _create_operation("PATCH", ScimResource, "Change a provisioned user or group")
SCIM_DELETE = _create_operation("DELETE", ScimResource, "Deprovision a user or group", 204)
