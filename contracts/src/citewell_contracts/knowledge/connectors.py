"""Connectors, which synchronize a knowledge base with a source system, and their runs and identities."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from citewell_contracts.access import ANY_CALLER, AccessRule, Right, Role
from citewell_contracts.knowledge.bases import KB_PATH, InBase
from citewell_contracts.knowledge.file_labels import Folder
from citewell_contracts.knowledge.files import Failure, PageInBase
from citewell_contracts.knowledge.grants import Domain
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Problem
from citewell_contracts.wire import Id, Input, Name, Nothing, Page, PageRequest, Wire

_YEAR_SECONDS = 365 * 86_400
MAX_SOURCE_IDENTITY_LENGTH = 400

Seconds = Annotated[int, Field(ge=1, le=_YEAR_SECONDS)]
Credentials = Annotated[dict[str, Any], Field(max_length=20)]


class SourceError(Problem):
    """The source refused a request, or its response is invalid."""

    code = "SOURCE_ERROR"
    status = 502


class SourceUnavailable(SourceError):
    code = "SOURCE_UNAVAILABLE"


class SourceCredentialsRejected(SourceError):
    code = "SOURCE_CREDENTIALS_REJECTED"


class SourceThrottled(SourceError):
    """The source accepts no request for `retry_after` seconds."""

    code = "SOURCE_THROTTLED"


class ListingIncomplete(SourceError):
    code = "LISTING_INCOMPLETE"


class RunCancelled(Problem):
    code = "RUN_CANCELLED"
    status = 409


class PermissionMode(StrEnum):
    # The source's permissions alone decide who may read each file.
    SOURCE = "SOURCE"
    # The knowledge base's `accessMode` and grants decide, as for uploaded files.
    BASE = "BASE"


class RunState(StrEnum):
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    NEEDS_CONFIRMATION = "NEEDS_CONFIRMATION"


class RunPhase(StrEnum):
    LISTING = "LISTING"
    FETCHING = "FETCHING"
    DELETING = "DELETING"
    INDEXING = "INDEXING"


class NewConnector(InBase):
    name: Name
    type: str = Field(max_length=40)
    config: dict[str, Any] = Field(max_length=20)
    credentials: Credentials | None = Field(default=None, repr=False)
    interval_seconds: Seconds | None = Field(
        default=3600, description="The time from the end of a run to the next. Null disables the schedule."
    )
    folder: Folder = Field(
        default="", description="The folder of the knowledge base that receives the files."
    )
    permissions: PermissionMode | None = Field(
        default=None, description="By default SOURCE if the type can read permissions, and otherwise BASE."
    )
    permissions_ttl_seconds: Seconds = Field(
        default=86_400, description="Source permissions that were last read longer ago grant nothing."
    )


class ConnectionTest(InBase):
    type: str = Field(max_length=40)
    config: dict[str, Any] = Field(max_length=20)
    credentials: Credentials | None = Field(default=None, repr=False)
    connector_id: Id | None = Field(
        default=None,
        description="Without `credentials`, uses those of this connector if it has the same source.",
    )


class ConnectionTestResult(Wire):
    error: Failure | None = Field(description="Why the source could not be listed.")
    names: list[str] = Field(description="The first items of the source.")


class InConnector(InBase):
    id: Id


class ChangeConnector(InConnector):
    name: Name | None = None
    config: dict[str, Any] | None = Field(default=None, max_length=20, description="Replaces all fields.")
    credentials: Credentials | None = Field(default=None, repr=False)
    interval_seconds: Seconds | None = Field(default=None, description="Null disables the schedule.")
    permissions_ttl_seconds: Seconds | None = None


class DeleteConnector(InConnector):
    keep_files: bool = Field(default=False, description="Keep the connector's files as ordinary files.")


class RunCounts(Wire):
    listed: int = Field(default=0, description="Items of the source that are synchronized.")
    skipped: int = Field(default=0, description="Hidden, temporary, excluded and unsupported items.")
    pending: int = Field(default=0, description="Listed items that this run has yet to fetch or rename.")
    added: int = 0
    updated: int = 0
    moved: int = 0
    deleted: int = 0
    failed: int = Field(default=0, description="The number of the run's errors.")
    indexing: int = Field(default=0, description="Files that are stored, but not yet searchable.")
    missing: int = Field(default=0, description="Files whose deletion needs confirmation.")


class RunView(Wire):
    id: str
    state: RunState
    phase: RunPhase
    counts: RunCounts
    error: Failure | None
    throttled_until: datetime | None = Field(description="The end of the source's latest `Retry-After`.")
    created_at: datetime
    finished_at: datetime | None


class ConnectorView(Wire):
    id: str
    name: str
    type: str
    config: dict[str, Any]
    has_credentials: bool
    folder: str
    interval_seconds: int | None
    permissions: PermissionMode
    permissions_ttl_seconds: int
    next_run_at: datetime | None
    last_run: RunView | None
    created_at: datetime


class StartRun(InConnector):
    confirmed_deletions: int = Field(
        default=0, ge=0, lt=2**31, description="Confirms the deletion of up to this many files."
    )


class PageInConnector(InConnector, PageRequest):
    pass


class InRun(InConnector):
    run_id: Id


class PageInRun(InRun, PageRequest):
    pass


class RunErrorView(Failure):
    name: str = Field(description="The item's path in the source, or what could not be listed.")


class ListIdentities(PageInConnector):
    unmapped: bool = Field(
        default=False, description="Only those that map to no user or group, or that deny everyone."
    )


class IdentityLink(Input):
    """Maps a source identity to a user or a group. With neither, and without `nobody`, it removes the link."""

    source_id: Annotated[str, StringConstraints(min_length=1, max_length=MAX_SOURCE_IDENTITY_LENGTH)]
    domain: Domain = "platform"
    subject: Id | None = None
    group: Id | None = None
    nobody: bool = Field(default=False, description="States that the identity includes no Citewell user.")

    @model_validator(mode="after")
    def _validate_target(self) -> Self:
        if bool(self.subject) + bool(self.group) + self.nobody > 1:
            raise ValueError("give only one of subject, group and nobody")
        return self


class LinkIdentities(InConnector):
    links: list[IdentityLink] = Field(max_length=1000)


class IdentityView(Wire):
    source_id: str
    kind: Literal["USER", "GROUP", "UNKNOWN"]
    name: str | None
    email: str | None
    directory_id: str | None = None
    matched_subjects: list[str] = Field(
        default_factory=list, description="Without a link, the users who have its `email` or `directoryId`."
    )
    denies_everyone: bool = Field(
        default=False, description="It has no link, so its deny entries apply to everyone."
    )
    domain: str | None = None
    subject: str | None = None
    group: str | None = None
    nobody: bool = False


_OWNING_SERVICE = ServiceName.KNOWLEDGE
_ACCESS = AccessRule(role=Role.ADMIN, right=Right.CONNECTOR_MANAGE)
_CONNECTORS_PATH = f"{KB_PATH}/connectors"
_CONNECTOR_PATH = f"{_CONNECTORS_PATH}/{{id}}"
_RUN_PATH = f"{_CONNECTOR_PATH}/runs/{{runId}}"
_DELETION_TIMEOUT_SECONDS = 600

CREATE_CONNECTOR = Operation(
    _OWNING_SERVICE,
    "POST",
    _CONNECTORS_PATH,
    NewConnector,
    ConnectorView,
    _ACCESS,
    "Add a connector",
    "connector.create",
    201,
)
TEST_CONNECTOR = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{KB_PATH}/connector-tests",
    ConnectionTest,
    ConnectionTestResult,
    _ACCESS,
    "Connect to a source and list its first items, without storing anything",
    "connector.test",
)
LIST_CONNECTORS = Operation(
    _OWNING_SERVICE,
    "GET",
    _CONNECTORS_PATH,
    PageInBase,
    Page[ConnectorView],
    _ACCESS,
    "List a base's connectors",
)
GET_CONNECTOR = Operation(
    _OWNING_SERVICE, "GET", _CONNECTOR_PATH, InConnector, ConnectorView, _ACCESS, "Read a connector"
)
CHANGE_CONNECTOR = Operation(
    _OWNING_SERVICE,
    "PATCH",
    _CONNECTOR_PATH,
    ChangeConnector,
    ConnectorView,
    _ACCESS,
    "Change a connector",
    "connector.change",
)
DELETE_CONNECTOR = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _CONNECTOR_PATH,
    DeleteConnector,
    Nothing,
    _ACCESS,
    "Remove a connector, and delete its files",
    "connector.delete",
    204,
    timeout=_DELETION_TIMEOUT_SECONDS,
)
START_RUN = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_CONNECTOR_PATH}/runs",
    StartRun,
    RunView,
    _ACCESS,
    "Start a run, or return the active one",
    "connector.run",
    202,
)
LIST_RUNS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{_CONNECTOR_PATH}/runs",
    PageInConnector,
    Page[RunView],
    _ACCESS,
    "List a connector's runs, newest first",
)
GET_RUN = Operation(_OWNING_SERVICE, "GET", _RUN_PATH, InRun, RunView, _ACCESS, "Read a run's progress")
LIST_RUN_ERRORS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{_RUN_PATH}/errors",
    PageInRun,
    Page[RunErrorView],
    _ACCESS,
    "List the errors of a run's items",
)
LIST_IDENTITIES = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{_CONNECTOR_PATH}/identities",
    ListIdentities,
    Page[IdentityView],
    _ACCESS,
    "List the users and groups in the source's permissions",
)
LINK_IDENTITIES = Operation(
    _OWNING_SERVICE,
    "PATCH",
    f"{_CONNECTOR_PATH}/identities",
    LinkIdentities,
    Nothing,
    _ACCESS,
    "Map source identities to users and groups",
    "connector.link",
    204,
)
SUSPEND_CONNECTORS = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/connectors/suspend",
    Nothing,
    Nothing,
    ANY_CALLER,
    "Cancel the tenant's active and scheduled runs",
    public=False,
)
RESUME_CONNECTORS = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/connectors/resume",
    Nothing,
    Nothing,
    ANY_CALLER,
    "Schedule the tenant's suspended connectors again",
    public=False,
)
