"""Business indexes: references to records in other systems."""

from datetime import datetime

from pydantic import Field, field_validator

from citewell_contracts.access import (
    ADMIN,
    ANY_CALLER,
    EDITOR,
    PLATFORM_DOMAIN,
    SYSTEM_DOMAIN,
    VIEWER,
    Ownership,
    Placement,
    Role,
)
from citewell_contracts.business import Batch, BatchResult, Manifest, ManifestRequest, Owner, WantedRecord
from citewell_contracts.gateway.inference import DEFAULT_EMBEDDING_INSTANCE
from citewell_contracts.knowledge.search import Query
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import NotFound
from citewell_contracts.wire import (
    ById,
    Code,
    Id,
    Input,
    MetadataValue,
    Name,
    Nothing,
    Page,
    PageRequest,
    Wire,
)

INDEXES_PATH = "/api/business-indexes"
INDEX_PATH = f"{INDEXES_PATH}/{{id}}"
BATCH_BYTES = 32 * 2**20


class BusinessIndexNotFound(NotFound):
    code = "BUSINESS_INDEX_NOT_FOUND"


class NewIndex(Placement):
    name: Name
    embedding_instance_id: Id = DEFAULT_EMBEDDING_INSTANCE


class IndexView(Wire):
    id: str
    name: str
    ownership: Ownership
    role: Role = Field(description="The caller's highest role on this index.")
    references: int
    vectors_pending: bool = Field(
        description="Some references have no vectors yet. Keyword search covers all of them."
    )
    created_at: datetime


class OfSource(ById):
    source_system: Code


class ApplyBatch(OfSource, Batch):
    pass


class ReadManifest(OfSource, ManifestRequest):
    pass


class Customer(Input):
    """A user of an embedding application, with the groups that their token would list."""

    domain: Code = Field(description="The application's id.")
    subject: Id
    groups: list[Id] = Field(default_factory=list, max_length=200)

    @field_validator("domain")
    @classmethod
    def _validate_domain(cls, domain: str) -> str:
        if domain in (PLATFORM_DOMAIN, SYSTEM_DOMAIN):
            raise ValueError("it must be an embedding application's id")
        return domain


class Asker(Input):
    through_agent: bool = Field(
        default=False, description="The caller was authorized through an agent and needs no role."
    )
    identities: list[Owner] = Field(default_factory=list, description="The caller's mapped identities.")
    customer: Customer | None = Field(default=None, description="Replaces the caller in audiences.")
    ignore_audiences: bool = False


class FindReferences(Asker):
    indexes: list[Id]
    query: Query
    limit: int = Field(ge=1, le=100)
    min_relevance: float
    metadata: dict[str, MetadataValue] | None = None


class LookUpReferences(Asker):
    ids: list[Id]


class Candidate(WantedRecord):
    """A reference without its index text, which never leaves Knowledge."""

    id: str
    index_id: str
    ownership: Ownership
    resolver_key: str
    score: float


class Candidates(Wire):
    items: list[Candidate]
    partial: bool = False


_OWNING_SERVICE = ServiceName.KNOWLEDGE
_RUNTIME_CALLERS = (ServiceName.RUNTIME,)

CREATE_INDEX = Operation(
    _OWNING_SERVICE,
    "POST",
    INDEXES_PATH,
    NewIndex,
    IndexView,
    ADMIN,
    "Create a business index",
    "business-index.create",
    201,
)
LIST_INDEXES = Operation(
    _OWNING_SERVICE, "GET", INDEXES_PATH, PageRequest, Page[IndexView], VIEWER, "List business indexes"
)
GET_INDEX = Operation(
    _OWNING_SERVICE,
    "GET",
    INDEX_PATH,
    ById,
    IndexView,
    VIEWER,
    "Read a business index",
    callers=(ServiceName.CONTROL, *_RUNTIME_CALLERS),
)
DELETE_INDEX = Operation(
    _OWNING_SERVICE,
    "DELETE",
    INDEX_PATH,
    ById,
    Nothing,
    ADMIN,
    "Delete a business index",
    "business-index.delete",
    204,
)
APPLY_BATCH = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/business-indexes/{id}/batch",
    ApplyBatch,
    BatchResult,
    EDITOR,
    "Upsert and remove references",
    public=False,
    body_limit=2 * BATCH_BYTES,
    timeout=120,
)
READ_MANIFEST = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/business-indexes/{id}/manifest",
    ReadManifest,
    Manifest,
    EDITOR,
    "List the versions and digests of a source system's references",
    public=False,
)
FIND_REFERENCES = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/references/find",
    FindReferences,
    Candidates,
    ANY_CALLER,
    "Find candidates for a resolver to authorize",
    public=False,
    callers=_RUNTIME_CALLERS,
)
LOOK_UP_REFERENCES = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/references/look-up",
    LookUpReferences,
    Candidates,
    ANY_CALLER,
    "Filter references to those that are still candidates for the caller",
    public=False,
    callers=_RUNTIME_CALLERS,
)
