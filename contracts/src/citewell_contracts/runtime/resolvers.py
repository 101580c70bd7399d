"""Resolvers: endpoints of business systems that authorize a user and return a record's current content."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from citewell_contracts.access import ADMIN, VIEWER, AccessRule, Ownership, Placement, Right, Role
from citewell_contracts.knowledge.business import INDEX_PATH, Customer
from citewell_contracts.knowledge.search import Query
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Unavailable
from citewell_contracts.wire import ById, Code, Id, Input, MetadataValue, Nothing, Page, PageRequest, Wire


class ResolverUnavailable(Unavailable):
    code = "RESOLVER_UNAVAILABLE"


class ResolverSettings(Input):
    url: str = Field(max_length=2000)
    identity_domain: Id | None = Field(
        default=None, description="A platform user who is mapped into this domain is sent as that identity."
    )
    timeout_seconds: float = Field(default=5, ge=0.1, le=30)


class NewResolver(ResolverSettings, Placement):
    key: Code = Field(description="The value that references use as `resolverKey`.")


class ChangeResolver(ById, ResolverSettings):
    pass


class MoveResolver(ById, Placement):
    pass


class ResolverView(Wire):
    id: str
    key: str
    url: str
    identity_domain: str | None
    timeout_seconds: float
    ownership: Ownership
    created_at: datetime


class ResolverWithSecret(ResolverView):
    secret: str = Field(description="Verifies Citewell's calls. Returned only once.")


class RecordOptions(Input):
    top_k: int = Field(default=3, ge=1, le=20)
    # Lower than for files: a question names a record, and seldom repeats what it says.
    min_relevance: float = Field(default=0.15, ge=0, le=1)
    metadata: dict[str, MetadataValue] | None = None


class SearchRecords(ById, RecordOptions):
    query: Query


class LiveRecord(Wire):
    """Title, text and version come from the resolver, not from the index."""

    reference_id: str
    index_id: str
    source_system: str
    resource_type: str
    resource_id: str
    version: int
    newer_than_index: bool
    title: str
    text: str
    url: str | None
    score: float


class LiveRecords(Wire):
    items: list[LiveRecord]
    partial: bool = Field(description="A resolver or a search lane failed, so records may be missing.")


class IndexTest(SearchRecords):
    customer: Customer | None = Field(
        default=None, description="Search as this person. It requires the IDENTITY_MANAGE right."
    )


class NoMatchCause(StrEnum):
    INDEX_EMPTY = "INDEX_EMPTY"
    NO_MATCH = "NO_MATCH"
    SEARCH_INCOMPLETE = "SEARCH_INCOMPLETE"
    NOT_IN_AUDIENCE = "NOT_IN_AUDIENCE"
    RESOLVER_MISSING = "RESOLVER_MISSING"
    RESOLVER_FAILED = "RESOLVER_FAILED"
    RESOLVER_DENIED = "RESOLVER_DENIED"


class IndexTestResult(LiveRecords):
    candidate_count: int = Field(default=0, description="The matching references in the person's audience.")
    cause: NoMatchCause | None = Field(default=None, description="Why `items` is empty.")
    resolver_error: str | None = None


_OWNING_SERVICE = ServiceName.RUNTIME
_COLLECTION_PATH = "/api/resolvers"
_ITEM_PATH = f"{_COLLECTION_PATH}/{{id}}"
# A resolver has an outbound URL, so it requires the same right as a provider account.
_RESOLVER_MANAGER_ACCESS = AccessRule(role=Role.ADMIN, right=Right.MODEL_MANAGE)

CREATE_RESOLVER = Operation(
    _OWNING_SERVICE,
    "POST",
    _COLLECTION_PATH,
    NewResolver,
    ResolverWithSecret,
    _RESOLVER_MANAGER_ACCESS,
    "Register a resolver",
    "resolver.create",
    201,
)
LIST_RESOLVERS = Operation(
    _OWNING_SERVICE, "GET", _COLLECTION_PATH, PageRequest, Page[ResolverView], ADMIN, "List resolvers"
)
CHANGE_RESOLVER = Operation(
    _OWNING_SERVICE,
    "PUT",
    _ITEM_PATH,
    ChangeResolver,
    ResolverView,
    _RESOLVER_MANAGER_ACCESS,
    "Change a resolver",
    "resolver.change",
)
MOVE_RESOLVER = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_ITEM_PATH}/move",
    MoveResolver,
    ResolverView,
    _RESOLVER_MANAGER_ACCESS,
    "Move a resolver to another scope",
    "resolver.move",
)
REPLACE_RESOLVER_SECRET = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_ITEM_PATH}/secret",
    ById,
    ResolverWithSecret,
    _RESOLVER_MANAGER_ACCESS,
    "Replace a resolver's secret",
    "resolver.secret",
)
RUN_INDEX_TEST = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{INDEX_PATH}/test",
    IndexTest,
    IndexTestResult,
    ADMIN,
    "Search as a chosen customer, and report why nothing matched",
    "business-index.test",
    timeout=120,
)
DELETE_RESOLVER = Operation(
    _OWNING_SERVICE, "DELETE", _ITEM_PATH, ById, Nothing, ADMIN, "Remove a resolver", "resolver.delete", 204
)
SEARCH_RECORDS = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{INDEX_PATH}/search",
    SearchRecords,
    LiveRecords,
    VIEWER,
    "Find records, as their own system shows them to the caller now",
    timeout=120,
)
