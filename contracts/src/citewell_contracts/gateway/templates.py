"""The published catalog of model templates, and the sources from which it is synced."""

from datetime import datetime
from enum import StrEnum
from typing import Literal, Self

from pydantic import Field, model_validator

from citewell_contracts.access import PLATFORM_USER
from citewell_contracts.gateway.accounts import MODEL_MANAGER, Url
from citewell_contracts.gateway.inference import ModelType
from citewell_contracts.gateway.instances import ModelName, Price, TokenCount
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import NotFound
from citewell_contracts.wire import ById, Id, Input, Nothing, Page, PageRequest, Wire

SourceKind = Literal["models.dev", "openrouter", "account"]


class ModelTemplateNotFound(NotFound):
    code = "MODEL_TEMPLATE_NOT_FOUND"


class CatalogSourceNotFound(NotFound):
    code = "CATALOG_SOURCE_NOT_FOUND"


class TemplateState(StrEnum):
    PUBLISHED = "PUBLISHED"
    DEPRECATED = "DEPRECATED"
    RETIRED = "RETIRED"


class SyncState(StrEnum):
    NOT_RUN = "NOT_RUN"
    RUNNING = "RUNNING"
    PUBLISHED = "PUBLISHED"
    FAILED = "FAILED"


class TemplateDefaults(Wire):
    """The instance settings that a template supplies."""

    max_input_tokens: TokenCount | None = None
    max_output_tokens: TokenCount | None = None
    context_tokens: TokenCount | None = None
    input_price: Price | None = None
    output_price: Price | None = None
    query_prefix: str | None = None
    passage_prefix: str | None = None


class TemplateFacts(Wire):
    provider: Id
    model: ModelName
    name: ModelName
    type: ModelType
    state: TemplateState = TemplateState.PUBLISHED
    defaults: TemplateDefaults = Field(default_factory=TemplateDefaults)


class TemplateView(TemplateFacts):
    id: str
    source_id: str | None = Field(description="None for a template that ships with Citewell.")


class ListTemplates(PageRequest):
    provider: Id | None = None
    type: ModelType | None = None
    query: str | None = Field(
        default=None, max_length=200, description="A substring of a model's id or name."
    )
    include_retired: bool = False


class NewSource(Input):
    kind: SourceKind
    account_id: Id | None = Field(
        default=None, description="The account whose models are listed, if `kind` is `account`."
    )
    url: Url | None = Field(default=None, description="A mirror of models.dev or OpenRouter.")
    daily: bool = Field(default=False, description="Sync every day, not only when asked.")

    @model_validator(mode="after")
    def _validate_account_id(self) -> Self:
        if (self.kind == "account") != bool(self.account_id) or (self.account_id and self.url):
            raise ValueError("the kind `account` takes an accountId and no url; the others take no accountId")
        return self


class SourceView(Wire):
    id: str
    kind: SourceKind
    account_id: str | None
    url: str | None
    daily: bool
    state: SyncState = Field(description="The state of the latest sync.")
    detail: str | None
    snapshot: str | None = Field(description="SHA-256 of the pages last published.")
    published_at: datetime | None


class SyncRequest(ById):
    allow_shrink: bool = Field(default=False, description="Publish even if over half the models are gone.")


_OWNING_SERVICE = ServiceName.GATEWAY
_COLLECTION_PATH = "/api/models/catalog-sources"
_ITEM_PATH = f"{_COLLECTION_PATH}/{{id}}"

LIST_TEMPLATES = Operation(
    _OWNING_SERVICE,
    "GET",
    "/api/models/templates",
    ListTemplates,
    Page[TemplateView],
    PLATFORM_USER,
    "List templates",
)
ADD_CATALOG_SOURCE = Operation(
    _OWNING_SERVICE,
    "POST",
    _COLLECTION_PATH,
    NewSource,
    SourceView,
    MODEL_MANAGER,
    "Add a catalog source",
    "catalog.add",
    201,
)
LIST_CATALOG_SOURCES = Operation(
    _OWNING_SERVICE,
    "GET",
    _COLLECTION_PATH,
    PageRequest,
    Page[SourceView],
    MODEL_MANAGER,
    "List catalog sources",
)
GET_CATALOG_SOURCE = Operation(
    _OWNING_SERVICE, "GET", _ITEM_PATH, ById, SourceView, MODEL_MANAGER, "Read a source's status"
)
DELETE_CATALOG_SOURCE = Operation(
    _OWNING_SERVICE,
    "DELETE",
    _ITEM_PATH,
    ById,
    Nothing,
    MODEL_MANAGER,
    "Delete with its templates",
    "catalog.delete",
    204,
)
SYNC_CATALOG = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_ITEM_PATH}/sync",
    SyncRequest,
    SourceView,
    MODEL_MANAGER,
    "Sync now",
    "catalog.sync",
    202,
)
