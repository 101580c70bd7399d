"""Grants, which give users and groups access to files in a FILE_GRANTS knowledge base."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from citewell_contracts.access import ADMIN, RoleBinding
from citewell_contracts.knowledge.bases import KB_PATH, AccessMode, InBase
from citewell_contracts.knowledge.file_labels import normalize_file_name
from citewell_contracts.knowledge.filters import SearchFilter
from citewell_contracts.knowledge.search import AgentScope
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict
from citewell_contracts.wire import Id, Input, Nothing, Page, PageRequest, Wire


def _normalize_folder_path(text: str) -> str:
    # An empty form field must not grant the whole base.
    return "/" if text == "/" else f"{normalize_file_name(text)}/"


Domain = Annotated[
    str,
    StringConstraints(pattern=r"^[^:]+$", max_length=200),
    Field(description="`platform`, or the id of the embedding application that authenticates the grantee."),
]
Folder = Annotated[str, StringConstraints(max_length=1024), AfterValidator(_normalize_folder_path)]


class GrantNotEnforced(Conflict):
    """The knowledge base's `accessMode` is ALL_CALLERS, so a grant would restrict nothing."""

    code = "GRANT_NOT_ENFORCED"


class GrantFields(Input):
    domain: Domain
    subject: Id | None = Field(default=None, description="A user's id, or the `sub` of an embed token.")
    group: Id | None = Field(default=None, description="A group's id, or one of an embed token's `groups`.")
    file_id: Id | None = None
    folder: Folder | None = Field(default=None, description="Covers later files too. `/` is the whole base.")

    @model_validator(mode="after")
    def _validate_grantee_and_target(self) -> Self:
        if (self.subject is None) == (self.group is None):
            raise ValueError("give either subject or group")
        if (self.file_id is None) == (self.folder is None):
            raise ValueError("give either fileId or folder")
        return self


class StagedChange(InBase):
    staged: bool = Field(
        default=False, description="Accepts that the grant has no effect until `accessMode` is FILE_GRANTS."
    )


class NewGrant(StagedChange, GrantFields):
    pass


class GrantBatch(StagedChange):
    revoke_ids: list[Id] = Field(default_factory=list, max_length=1000, description="Applied before `add`.")
    add: list[GrantFields] = Field(default_factory=list, max_length=1000)


class GrantView(Wire):
    id: str
    domain: str
    subject: str | None = None
    group: str | None = None
    file_id: str | None
    file_name: str | None
    folder: str | None
    created_at: datetime


class GrantBatchResult(Wire):
    items: list[GrantView] = Field(description="The grants of `add`, in its order.")


class ListGrants(InBase, PageRequest):
    file_id: Id | None = Field(default=None, description="Only the grants that cover this file.")


class OneGrant(InBase):
    id: Id


class AccessQuestion(InBase, PageRequest):
    domain: Domain
    subject: Id
    groups: list[Id] = Field(
        default_factory=list,
        description="The groups in an embed user's token. A platform user's are looked up.",
    )
    file_id: Id | None = Field(default=None, description="Also explains the access to this file, in `file`.")
    effective: bool = Field(
        default=False,
        description="Omits what a search cannot return now: unpublished files, the files of a disabled base and, "
        "for a user without the viewer role, the files that none of the user's agents searches.",
    )


class CallableAgent(Input):
    """An agent that a principal may call, and that lists a base's code."""

    name: str
    base_id: str = Field(description="The id that the code had when the agent was saved.")
    scope: AgentScope
    filters: list[SearchFilter] = Field(
        description="The principal reaches the files that match one of these."
    )


class ResolvedAccessQuestion(AccessQuestion):
    verified_email: str | None = None
    directory_id: str | None = None
    roles: list[RoleBinding]
    active: bool
    agents: list[CallableAgent] = Field(default_factory=list, description="Only with `effective`.")


class RetrievableFile(Wire):
    file_id: str
    file_name: str
    grants: list[GrantView] = Field(
        description="The grants that give access. Empty under ALL_CALLERS and under a source's permissions."
    )


class AccessReason(StrEnum):
    ALL_CALLERS = "ALL_CALLERS"
    GRANTED = "GRANTED"
    SOURCE_ALLOWS = "SOURCE_ALLOWS"
    PRINCIPAL_DISABLED = "PRINCIPAL_DISABLED"
    FILE_DISABLED = "FILE_DISABLED"
    NOT_GRANTED = "NOT_GRANTED"
    NOT_SEARCHABLE = "NOT_SEARCHABLE"
    NO_ROLE_OR_AGENT = "NO_ROLE_OR_AGENT"
    AGENT_FILTER_EXCLUDES = "AGENT_FILTER_EXCLUDES"
    SOURCE_DENIES = "SOURCE_DENIES"
    SOURCE_CONTENT_OUTDATED = "SOURCE_CONTENT_OUTDATED"
    SOURCE_PERMISSIONS_UNREADABLE = "SOURCE_PERMISSIONS_UNREADABLE"
    SOURCE_PERMISSIONS_STALE = "SOURCE_PERMISSIONS_STALE"


class SourceAccessEntry(Wire):
    list_index: int = Field(description="A reader must pass every list. Its first applicable entry decides.")
    source_id: str
    allows: bool
    includes_principal: bool
    unmapped_denial: bool = Field(
        description="It denies an identity without a link, so it applies to everyone."
    )


class FileAccess(Wire):
    retrievable: bool
    reason: AccessReason
    source_entries: list[SourceAccessEntry]


class AccessReport(Page[RetrievableFile]):
    file: FileAccess | None = None
    access_mode: AccessMode
    active: bool = Field(description="False, with no files, while the user or application is disabled.")
    direct_search: bool = Field(
        description="Without the viewer role, the user can retrieve these files only through an agent."
    )
    agents: list[str] = Field(
        default_factory=list,
        description="With `effective` and without `directSearch`, the names of the agents that the user can ask.",
    )


_OWNING_SERVICE = ServiceName.KNOWLEDGE
_GRANTS_PATH = f"{KB_PATH}/grants"

CREATE_GRANT = Operation(
    _OWNING_SERVICE,
    "POST",
    _GRANTS_PATH,
    NewGrant,
    GrantView,
    ADMIN,
    "Grant a file or folder",
    "grant.create",
    201,
)
CHANGE_GRANTS = Operation(
    _OWNING_SERVICE,
    "PATCH",
    _GRANTS_PATH,
    GrantBatch,
    GrantBatchResult,
    ADMIN,
    "Add and revoke grants in one transaction",
    "grant.batch",
)
LIST_GRANTS = Operation(
    _OWNING_SERVICE, "GET", _GRANTS_PATH, ListGrants, Page[GrantView], ADMIN, "List a base's grants"
)
REVOKE_GRANT = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _GRANTS_PATH + "/{id}",
    OneGrant,
    Nothing,
    ADMIN,
    "Revoke a grant",
    "grant.revoke",
    204,
)
REPORT_ACCESS = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/kb/{kbCode}/access",
    ResolvedAccessQuestion,
    AccessReport,
    ADMIN,
    "List the files that a principal with these groups and roles may retrieve",
    public=False,
)
