"""Knowledge bases and their revision-checked settings."""

from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, create_model, model_validator

from citewell_contracts.access import ADMIN, EDITOR, VIEWER, Ownership, Placement, Role
from citewell_contracts.gateway.inference import DEFAULT_EMBEDDING_INSTANCE
from citewell_contracts.knowledge.search import SearchMode
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict, NotFound
from citewell_contracts.wire import Code, Id, Input, Name, Nothing, Page, PageRequest, Wire

KB_PATH = "/ai/knowledge/kb/{kbCode}"
DEFAULT_MIN_RELEVANCE = 0.5


class BaseNotFound(NotFound):
    code = "KNOWLEDGE_BASE_NOT_FOUND"


class BaseDisabled(Conflict):
    code = "KNOWLEDGE_BASE_DISABLED"


class KnowledgeSettingsRevisionRequired(Conflict):
    code = "KNOWLEDGE_SETTINGS_REVISION_REQUIRED"


class AccessMode(StrEnum):
    ALL_CALLERS = "ALL_CALLERS"
    FILE_GRANTS = "FILE_GRANTS"


class BaseStatus(StrEnum):
    ACTIVE = "ACTIVE"
    DISABLED = "DISABLED"


class BaseSettings(Input):
    name: Name
    description: str = Field(default="", max_length=2000)
    access_mode: AccessMode = AccessMode.ALL_CALLERS
    embedding_instance_id: Id = DEFAULT_EMBEDDING_INSTANCE
    rerank_instance_id: Id | None = None
    chat_instance_id: Id | None = None
    pdf_provider: Literal["pdfium", "docling"] = "pdfium"
    ocr: bool = True
    vision_instance_id: Id | None = Field(
        default=None, description="A chat instance that describes charts and diagrams."
    )
    child_size: int = Field(default=200, ge=50, le=2000)
    child_max: int = Field(default=300, ge=50, le=3000)
    children_per_parent: int = Field(default=3, ge=1, le=10)
    mode: SearchMode = "hybrid"
    fusion: Literal["score", "rrf"] = "score"
    top_k: int = Field(default=10, ge=1, le=100)
    min_relevance: float = Field(default=DEFAULT_MIN_RELEVANCE, ge=0, le=1)
    hit_log_days: int = Field(default=90, ge=0, le=3650)
    synonyms: list[Annotated[list[Name], Field(min_length=2, max_length=10)]] = Field(
        default=[], max_length=1000, description="Groups of words or phrases that mean the same in a query."
    )

    @model_validator(mode="after")
    def _validate_child_sizes(self) -> Self:
        if self.child_max < self.child_size:
            raise ValueError("childMax must be at least childSize")
        return self


if TYPE_CHECKING:

    class SettingsChanges(Input):
        pass

else:
    SettingsChanges = create_model(
        "SettingsChanges",
        __base__=Input,
        __doc__="Any of a base's settings. Omitted settings are unchanged.",
        **{
            name: (Annotated[field.annotation, *field.metadata, Field()], None)
            for name, field in BaseSettings.model_fields.items()
        },
    )


class InBase(Input):
    kb_code: Id


class NewBase(Placement):
    code: Code
    name: Name
    description: str = Field(default="", max_length=2000)
    access_mode: AccessMode = AccessMode.ALL_CALLERS
    embedding_instance_id: Id = DEFAULT_EMBEDDING_INSTANCE


class BaseView(Wire):
    id: str
    code: str
    name: str
    description: str
    access_mode: AccessMode
    status: BaseStatus
    ownership: Ownership
    role: Role = Field(description="The caller's highest role on this base.")
    revision: str
    chat_instance_id: str | None = Field(
        default=None, description="The default chat instance of its answers."
    )
    moved_at: datetime | None = Field(default=None, description="When it was last moved to another scope.")
    created_at: datetime


class ListBases(PageRequest):
    query: str | None = Field(default=None, max_length=200, description="A substring of the code or name.")


class FindBases(ListBases):
    codes: list[Id] = Field(max_length=100)


class SettingsContext(Wire):
    revision: str
    settings: BaseSettings
    ownership: Ownership
    awaiting_rebuild: list[Literal["segments", "vectors"]] = Field(
        description="`vectors` are rebuilt automatically; `segments` change when files are parsed again."
    )


class RetentionPeriods(Wire):
    min_seconds: int
    max_seconds: int | None


class SaveSettings(InBase):
    base_revision: Id
    changes: SettingsChanges


class MoveBase(InBase, Placement):
    base_revision: Id


class SetBaseStatus(InBase):
    status: BaseStatus


_OWNING_SERVICE = ServiceName.KNOWLEDGE
_CONTROL_AND_RUNTIME = (ServiceName.CONTROL, ServiceName.RUNTIME)
_REJECTED_SAVE_SUMMARY = "Always rejected: saving settings requires a revision"

CREATE_BASE = Operation(
    _OWNING_SERVICE,
    "POST",
    "/ai/knowledge/kb",
    NewBase,
    BaseView,
    EDITOR,
    "Create a base",
    "base.create",
    201,
)
LIST_BASES = Operation(
    _OWNING_SERVICE,
    "GET",
    "/ai/knowledge/kb",
    ListBases,
    Page[BaseView],
    VIEWER,
    "List bases",
    callers=_CONTROL_AND_RUNTIME,
)
FIND_BASES = Operation(
    _OWNING_SERVICE,
    "POST",
    "/internal/bases/find",
    FindBases,
    Page[BaseView],
    VIEWER,
    "List the bases that have these codes",
    public=False,
    callers=(ServiceName.RUNTIME,),
)
GET_BASE = Operation(
    _OWNING_SERVICE, "GET", KB_PATH, InBase, BaseView, VIEWER, "Read a base", callers=_CONTROL_AND_RUNTIME
)
DELETE_BASE = Operation(
    _OWNING_SERVICE,
    "DELETE",
    KB_PATH,
    InBase,
    Nothing,
    ADMIN,
    "Delete a base and its files",
    "base.delete",
    204,
)
MOVE_BASE = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{KB_PATH}/move",
    MoveBase,
    BaseView,
    ADMIN,
    "Move a base to another scope",
    "base.move",
)
SET_BASE_STATUS = Operation(
    _OWNING_SERVICE,
    "PUT",
    f"{KB_PATH}/status",
    SetBaseStatus,
    BaseView,
    EDITOR,
    "Turn retrieval on or off",
    "base.status",
)
LIST_BASE_RETENTION = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{KB_PATH}/retention-policies",
    InBase,
    Page[RetentionPeriods],
    VIEWER,
    "List the periods of a base's retention policies",
)
GET_SETTINGS = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{KB_PATH}/settings-context",
    InBase,
    SettingsContext,
    VIEWER,
    "Read settings and revision",
)
SAVE_SETTINGS = Operation(
    _OWNING_SERVICE,
    "PUT",
    f"{KB_PATH}/settings-if-unchanged",
    SaveSettings,
    SettingsContext,
    EDITOR,
    "Save settings unless they changed since they were read",
    "base.settings",
)
PUT_BASE = Operation(
    _OWNING_SERVICE,
    "PUT",
    "/ai/knowledge/base",
    Nothing,
    Nothing,
    VIEWER,
    _REJECTED_SAVE_SUMMARY,
    sends="custom",
)
PUT_CONFIG = Operation(
    _OWNING_SERVICE,
    "PUT",
    f"{KB_PATH}/config",
    InBase,
    Nothing,
    VIEWER,
    _REJECTED_SAVE_SUMMARY,
    sends="custom",
)
