"""The dependencies and background jobs of all four services."""

from pydantic import Field

from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.status import JOB_MANAGER, STATUS_READER, JobFilter, JobView, ServiceStatus
from citewell_contracts.wire import ById, Nothing, Page, Wire


class InstallationStatus(Wire):
    healthy: bool
    services: list[ServiceStatus]


class ListJobs(JobFilter):
    service: ServiceName | None = None


class JobPage(Page[JobView]):
    unreachable: list[ServiceName] = Field(description="Services whose jobs are missing from this page.")


class OneJob(ById):
    service: ServiceName


_OWNING_SERVICE = ServiceName.CONTROL

GET_STATUS = Operation(
    _OWNING_SERVICE,
    "GET",
    "/api/status",
    Nothing,
    InstallationStatus,
    STATUS_READER,
    "Check every service and dependency",
)
LIST_JOBS = Operation(
    _OWNING_SERVICE,
    "GET",
    "/api/jobs",
    ListJobs,
    JobPage,
    STATUS_READER,
    "List unfinished jobs, oldest first",
)
RETRY_JOB = Operation(
    _OWNING_SERVICE,
    "POST",
    "/api/jobs/{service}/{id}/retry",
    OneJob,
    Nothing,
    JOB_MANAGER,
    "Run a dead or retrying job now",
    "job.retry",
    204,
)
