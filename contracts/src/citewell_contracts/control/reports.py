"""Reports for administrators that combine the data of several services."""

from pydantic import Field

from citewell_contracts.access import PLATFORM_USER
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.reports import FindSubjects, ModelDependents, ReportedFailure
from citewell_contracts.status import STATUS_READER
from citewell_contracts.wire import ById, Nothing, Wire


class FailureReport(Wire):
    items: list[ReportedFailure]
    unreachable: list[ServiceName] = Field(description="Services whose failures are missing.")


class ApplicationUsers(Wire):
    items: list[str] = Field(description="The first 50 matching ids, in order.")


LIST_FAILURES = Operation(
    ServiceName.CONTROL,
    "GET",
    "/api/status/failures",
    Nothing,
    FailureReport,
    STATUS_READER,
    "List failed files, connectors, catalog syncs and memory deliveries",
)
LIST_MODEL_DEPENDENTS = Operation(
    ServiceName.CONTROL,
    "GET",
    "/api/models/instances/{id}/dependents",
    ById,
    ModelDependents,
    PLATFORM_USER,
    "List what uses an instance; requires MODEL_MANAGE or INSTALLATION_MANAGE",
)
LIST_APPLICATION_USERS = Operation(
    ServiceName.CONTROL,
    "GET",
    "/api/embed-apps/{id}/users",
    FindSubjects,
    ApplicationUsers,
    PLATFORM_USER,
    "List an application's users who have data; requires an identity or compliance right",
)
