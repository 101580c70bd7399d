"""Internal operations that report a service's dependencies and jobs. Address them with `bind_to_service`."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from citewell_contracts.access import AccessRule, Right, Role
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import ById, Nothing, Page, PageRequest, Wire

JobState = Literal["WAITING", "RUNNING", "RETRYING", "DEAD"]


class ServiceStatus(Wire):
    service: ServiceName
    state: Literal["OK", "DEGRADED", "DOWN"]
    checks: dict[str, str] = Field(default_factory=dict, description="OK or DOWN for each dependency.")
    jobs: dict[JobState, int] = Field(default_factory=dict)


class JobFilter(PageRequest):
    state: JobState | None = None


class JobView(Wire):
    id: str
    service: ServiceName
    kind: str
    state: JobState
    attempts: int
    last_error: str | None
    payload: dict[str, Any] = Field(description="The job's parameters: ids, without user content.")
    request_id: str
    run_at: datetime
    created_at: datetime


STATUS_READER = AccessRule(right=Right.KNOWLEDGE_READ)
JOB_MANAGER = AccessRule(role=Role.ADMIN, right=Right.KNOWLEDGE_READ)
_OWNING_SERVICE = ServiceName.CONTROL

GET_SERVICE_STATUS = Operation(
    _OWNING_SERVICE,
    "GET",
    "/internal/status",
    Nothing,
    ServiceStatus,
    STATUS_READER,
    "Check dependencies",
    public=False,
    timeout=8,
)
LIST_SERVICE_JOBS = Operation(
    _OWNING_SERVICE,
    "GET",
    "/internal/jobs",
    JobFilter,
    Page[JobView],
    STATUS_READER,
    "List jobs",
    public=False,
    timeout=8,
)
RETRY_SERVICE_JOB = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/jobs/{id}/retry",
    ById,
    Nothing,
    JOB_MANAGER,
    "Run a job now",
    public=False,
)
