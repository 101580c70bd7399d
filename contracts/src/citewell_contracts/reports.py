"""Internal operations with which Control builds reports that span services.

Control authorizes the caller. Address an operation to a service with `bind_to_service`.
"""

from enum import StrEnum

from pydantic import Field

from citewell_contracts.access import PLATFORM_USER
from citewell_contracts.operations import Operation, RequestT, ResponseT, ServiceName
from citewell_contracts.wire import ById, Id, Input, Nothing, Page, Wire

MAX_NAME_MATCHES = 10_000
MAX_SUBJECTS = 50


class ResourceKind(StrEnum):
    USER = "USER"
    GROUP = "GROUP"
    APPLICATION = "APPLICATION"
    KEY = "KEY"
    WORKSPACE = "WORKSPACE"
    PROJECT = "PROJECT"
    BASE = "BASE"
    FILE = "FILE"
    CONNECTOR = "CONNECTOR"
    BUSINESS_INDEX = "BUSINESS_INDEX"
    AGENT = "AGENT"
    RESOLVER = "RESOLVER"
    MODEL = "MODEL"
    PROVIDER_ACCOUNT = "PROVIDER_ACCOUNT"


class NamedResource(Wire):
    kind: ResourceKind
    id: str = Field(description="For a knowledge base or an agent, its code.")
    name: str


class NameQuery(Input):
    """Matches the resources of `kinds` that have one of `ids`, or whose name contains `substring`."""

    kinds: list[ResourceKind] = Field(default_factory=lambda: list(ResourceKind))
    ids: list[str] = Field(default_factory=list)
    substring: str | None = None


class FailureKind(StrEnum):
    FILES = "FILES"
    VECTORS = "VECTORS"
    CONNECTOR = "CONNECTOR"
    CATALOG_SYNC = "CATALOG_SYNC"
    MEMORY_DELIVERY = "MEMORY_DELIVERY"


class ReportedFailure(Wire):
    kind: FailureKind
    count: int = Field(default=1, description="The number of failed files or undelivered memories.")
    kb_code: str | None = Field(default=None, description="Set if the caller edits the knowledge base.")
    base_name: str | None = None
    name: str | None = Field(default=None, description="The connector's name, or the catalog source's kind.")


class ModelDependents(Wire):
    items: list[NamedResource] = Field(description="Agents, knowledge bases and business indexes.")
    hidden_count: int = Field(description="The number of further ones, which the caller may not see.")
    used_by_memories: bool = Field(default=False, description="It embeds memories or conversation summaries.")


class FindSubjects(ById):
    query: str = Field(default="", max_length=200, description="A substring of the user's id.")


def _create_operation(
    path: str, request: type[RequestT], reply: type[ResponseT], summary: str, timeout: float = 8
) -> Operation[RequestT, ResponseT]:
    return Operation(
        ServiceName.CONTROL,
        "POST",
        f"/internal/reports/{path}",
        request,
        reply,
        PLATFORM_USER,
        summary,
        public=False,
        timeout=timeout,
    )


FIND_NAMES = _create_operation("names", NameQuery, Page[NamedResource], "Find resources by id or name")
LIST_SERVICE_FAILURES = _create_operation("failures", Nothing, Page[ReportedFailure], "List failed work")
FIND_DEPENDENTS = _create_operation("dependents", ById, ModelDependents, "List what uses a model", 30)
FIND_SUBJECTS = _create_operation("subjects", FindSubjects, Page[Id], "List an application's users", 30)
