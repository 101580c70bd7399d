"""Personal memories. The owner is always the caller, and never part of a request."""

from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Final, Literal

from pydantic import Field, StringConstraints

from citewell_contracts.access import ADMIN, ANY_CALLER, EMBED_USER, PLATFORM_USER
from citewell_contracts.operations import Operation, RequestT, ResponseT, ServiceName
from citewell_contracts.problems import Conflict, NotFound
from citewell_contracts.wire import ById, Id, Input, Name, Nothing, Page, PageRequest, Timestamp, Wire

MAX_CONTENT = 4000
MAX_TAGS = 20
MAX_EXTRACTED_MEMORIES = 50
ERASE_ALL_CONFIRMATION: Final = "ERASE_ALL_PERSONAL_MEMORIES"

Content = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CONTENT)]
Tags = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64)]],
    Field(max_length=MAX_TAGS),
]


class MemoryNotFound(NotFound):
    code = "MEMORY_NOT_FOUND"


class MemoryGroupNotFound(NotFound):
    code = "MEMORY_GROUP_NOT_FOUND"


class RequestIdReused(Conflict):
    code = "REQUEST_ID_REUSED"


class SemanticKeyTaken(Conflict):
    code = "SEMANTIC_KEY_TAKEN"


class NothingToUndo(Conflict):
    code = "NOTHING_TO_UNDO"


class MemoryType(StrEnum):
    FACT = "FACT"
    PREFERENCE = "PREFERENCE"
    RULE = "RULE"
    NOTE = "NOTE"


class MemoryScope(StrEnum):
    PERSONAL = "PERSONAL"
    PROJECT = "PROJECT"


class NewMemory(Input):
    content: Content
    type: MemoryType = MemoryType.NOTE
    tags: Tags = Field(default_factory=list)
    project_id: Id | None = Field(default=None, description="Recalled only when this project is named.")
    group_id: Id | None = None
    semantic_key: Name | None = Field(default=None, description="Supersedes the memory that has this key.")
    expires_at: Timestamp | None = None
    request_id: Id | None = Field(default=None, description="An idempotency key.")
    valid_from: Timestamp | None = Field(default=None, description="When it became true. Defaults to now.")
    supersedes: Id | None = Field(default=None, description="The id of a memory that this one replaces.")


class OfMemoryRevision(ById):
    base_revision: Id


class EditMemory(OfMemoryRevision):
    """Omitted fields are unchanged. `null` clears a group, a key or an expiry."""

    content: Content | None = None
    type: MemoryType | None = None
    tags: Tags | None = None
    group_id: Id | None = None
    semantic_key: Name | None = None
    expires_at: Timestamp | None = None
    valid_from: Timestamp | None = None


class MemorySource(Wire):
    """The user's message from which a memory was extracted."""

    extraction_id: str
    conversation_id: str | None
    turn: int = Field(
        description="The turn of an agent's conversation, or the position in `messages`, from 1."
    )
    message_id: str | None
    quote: str | None = Field(description="The user's words. An edit of the content removes them.")


class MemoryView(Wire):
    id: str
    content: str
    type: MemoryType
    tags: list[str]
    scope: MemoryScope
    project_id: str | None
    group_id: str | None
    semantic_key: str | None
    expires_at: datetime | None
    revision: str
    created_at: datetime
    updated_at: datetime
    valid_from: datetime = Field(description="When it became true.")
    restated_at: datetime | None = Field(description="When the same content was last stated again.")
    source: MemorySource | None = Field(description="null unless it was extracted.")
    pending_review: bool = Field(description="It was extracted, and its owner has not approved or edited it.")


class MemoryHistoryEntry(Wire):
    """A superseded version of a memory."""

    id: str
    memory_id: str
    content: str
    type: MemoryType
    tags: list[str]
    valid_from: datetime
    valid_until: datetime
    expires_at: datetime | None
    source: MemorySource | None


class ListMemoryHistory(ById, PageRequest):
    pass


class UndoResult(Wire):
    memory: MemoryView | None = Field(description="The restored memory, or null if it was deleted.")


class ExtractedMemory(Input):
    content: Content
    type: MemoryType
    valid_from: Timestamp
    source: MemorySource
    replaces: OfMemoryRevision | None


class StoreExtraction(ById):
    project_id: Id | None
    items: list[ExtractedMemory] = Field(max_length=MAX_EXTRACTED_MEMORIES)


class ExtractionChange(Wire):
    action: Literal["ADDED", "UPDATED"]
    memory: MemoryView


class ListMemories(PageRequest):
    query: str | None = Field(default=None, max_length=200, description="A substring of the content.")
    type: MemoryType | None = None
    tag: Id | None = None
    expires_before: Timestamp | None = Field(default=None, description="Memories that expire before then.")
    group_id: Id | None = None
    project_id: Id | None = None
    pending_review: bool | None = None


class Recall(Input):
    query: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
    top_k: int = Field(default=10, ge=1, le=100)
    max_characters: int = Field(
        default=MAX_CONTENT,
        ge=1,
        le=400_000,
        description="The limit on the total length of the returned content.",
    )
    project_id: Id | None = Field(default=None, description="Adds this project's memories.")
    min_relevance: float | None = Field(default=None, ge=0, le=1)


class RecalledMemory(MemoryView):
    score: float
    outdated_by: str | None = Field(
        default=None, description="The id of a newer memory that conflicts with it."
    )


class Recalled(Wire):
    items: list[RecalledMemory]
    partial: bool = Field(default=False, description="A search lane was unavailable or stale.")
    truncated: bool = Field(default=False, description="A match was omitted because of `maxCharacters`.")


class EraseAll(Input):
    confirmation: Literal["ERASE_ALL_PERSONAL_MEMORIES"]


class ErasedAll(Wire):
    erased: int


class NewGroup(Input):
    name: Name


class RenameGroup(ById, NewGroup):
    pass


class MemoryGroupView(Wire):
    id: str
    name: str
    created_at: datetime


class MemoryExport(Wire):
    exported_at: datetime
    groups: list[MemoryGroupView]
    items: list[MemoryView]
    history: list[MemoryHistoryEntry]


class MemoryIds(Input):
    ids: list[Id] = Field(max_length=10_000)
    content_ids: list[Id] = Field(default_factory=list, description="Those of `ids` whose content is needed.")


class MemoryRevisions(Wire):
    revisions: dict[str, str] = Field(description="By id. A deleted or expired memory is absent.")
    contents: dict[str, str] = Field(default_factory=dict)
    erased_ids: list[str] = Field(
        default_factory=list, description="The absent memories that an erase-all or an erasure covers."
    )


class DeadEvent(Wire):
    id: str
    attempts: int
    last_error: str | None
    created_at: datetime


class OutboxState(Wire):
    undelivered: int = Field(description="Memories whose latest change has not reached the projection.")
    rebuilding: bool = Field(description="A rebuild was requested, and has not yet queued its events.")
    dead: list[DeadEvent] = Field(description="The oldest 100 events whose delivery failed permanently.")


class Queued(Wire):
    queued: int


_OWNING_SERVICE = ServiceName.CONTROL
_CURRENT_USER_PATH = "/api/me/memories"
_OUTBOX_PATH = "/api/memory-outbox"


def _create_operation(
    method: Literal["GET", "POST", "PUT", "DELETE"],
    path: str,
    request: type[RequestT],
    reply: type[ResponseT],
    summary: str,
    audit: str | None = None,
    status: int = 200,
) -> Operation[RequestT, ResponseT]:
    return Operation(
        _OWNING_SERVICE,
        method,
        _CURRENT_USER_PATH + path,
        request,
        reply,
        PLATFORM_USER,
        summary,
        audit,
        status,
    )


def _to_embed_operation(operation: Operation[RequestT, ResponseT]) -> Operation[RequestT, ResponseT]:
    return replace(operation, path=operation.path.replace("/me/", "/embed/"), access=EMBED_USER)


def _to_internal_operation(
    path: str, operation: Operation[RequestT, ResponseT]
) -> Operation[RequestT, ResponseT]:
    callers = (ServiceName.RUNTIME,)
    return replace(
        operation, path=f"/internal/memories{path}", access=ANY_CALLER, public=False, callers=callers
    )


CREATE_MEMORY = _create_operation("POST", "", NewMemory, MemoryView, "Save a memory", "memory.create", 201)
LIST_MEMORIES = _create_operation("GET", "", ListMemories, Page[MemoryView], "List memories, newest first")
GET_MEMORY = _create_operation("GET", "/{id}", ById, MemoryView, "Read a memory")
EDIT_MEMORY = _create_operation(
    "PUT", "/{id}", EditMemory, MemoryView, "Edit a memory if unchanged", "memory.edit"
)
DELETE_MEMORY = _create_operation("DELETE", "/{id}", ById, Nothing, "Delete a memory", "memory.delete", 204)
LIST_MEMORY_HISTORY = _create_operation(
    "GET", "/{id}/history", ListMemoryHistory, Page[MemoryHistoryEntry], "List a memory's superseded versions"
)
DELETE_MEMORY_HISTORY = _create_operation(
    "DELETE", "/{id}/history", ById, Nothing, "Delete a memory's history", "memory.delete-history", 204
)
APPROVE_MEMORY = _create_operation(
    "POST", "/{id}/approve", OfMemoryRevision, MemoryView, "Approve an extracted memory", "memory.approve"
)
UNDO_MEMORY_CHANGE = _create_operation(
    "POST", "/{id}/undo", OfMemoryRevision, UndoResult, "Undo an extraction or a supersession", "memory.undo"
)
RECALL_MEMORIES = _create_operation(
    "POST", "/recall", Recall, Recalled, "Find the memories that are relevant to a query"
)
EXPORT_MEMORIES = _create_operation(
    "GET", "/export", Nothing, MemoryExport, "Export all memories", "memory.export"
)
ERASE_ALL_MEMORIES = _create_operation(
    "POST", "/erase-all", EraseAll, ErasedAll, "Erase all memories", "memory.erase-all"
)
CREATE_MEMORY_GROUP = _create_operation(
    "POST", "/groups", NewGroup, MemoryGroupView, "Create a group", status=201
)
LIST_MEMORY_GROUPS = _create_operation("GET", "/groups", PageRequest, Page[MemoryGroupView], "List groups")
RENAME_MEMORY_GROUP = _create_operation("PUT", "/groups/{id}", RenameGroup, MemoryGroupView, "Rename a group")
DELETE_MEMORY_GROUP = _create_operation(
    "DELETE", "/groups/{id}", ById, Nothing, "Delete a group and keep its memories", status=204
)

EMBED_CREATE_MEMORY = _to_embed_operation(CREATE_MEMORY)
EMBED_LIST_MEMORIES = _to_embed_operation(LIST_MEMORIES)
EMBED_GET_MEMORY = _to_embed_operation(GET_MEMORY)
EMBED_EDIT_MEMORY = _to_embed_operation(EDIT_MEMORY)
EMBED_DELETE_MEMORY = _to_embed_operation(DELETE_MEMORY)
EMBED_LIST_MEMORY_HISTORY = _to_embed_operation(LIST_MEMORY_HISTORY)
EMBED_DELETE_MEMORY_HISTORY = _to_embed_operation(DELETE_MEMORY_HISTORY)
EMBED_APPROVE_MEMORY = _to_embed_operation(APPROVE_MEMORY)
EMBED_UNDO_MEMORY_CHANGE = _to_embed_operation(UNDO_MEMORY_CHANGE)
EMBED_RECALL_MEMORIES = _to_embed_operation(RECALL_MEMORIES)
EMBED_EXPORT_MEMORIES = _to_embed_operation(EXPORT_MEMORIES)
EMBED_ERASE_ALL_MEMORIES = _to_embed_operation(ERASE_ALL_MEMORIES)
EMBED_CREATE_MEMORY_GROUP = _to_embed_operation(CREATE_MEMORY_GROUP)
EMBED_LIST_MEMORY_GROUPS = _to_embed_operation(LIST_MEMORY_GROUPS)
EMBED_RENAME_MEMORY_GROUP = _to_embed_operation(RENAME_MEMORY_GROUP)
EMBED_DELETE_MEMORY_GROUP = _to_embed_operation(DELETE_MEMORY_GROUP)

# Internal operations for Runtime. Their handlers must not call Runtime.
AGENT_RECALL = _to_internal_operation("/recall", RECALL_MEMORIES)
AGENT_SAVE = _to_internal_operation("", CREATE_MEMORY)
STORE_EXTRACTION = _to_internal_operation(
    "/extractions",
    _create_operation(
        "POST", "", StoreExtraction, Page[ExtractionChange], "Store extracted memories", "memory.extract"
    ),
)
CHECK_MEMORIES = _to_internal_operation(
    "/check", _create_operation("POST", "", MemoryIds, MemoryRevisions, "Check which memories still exist")
)

GET_MEMORY_OUTBOX = Operation(
    _OWNING_SERVICE, "GET", _OUTBOX_PATH, Nothing, OutboxState, ADMIN, "Show the outbox"
)
RETRY_MEMORY_OUTBOX = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_OUTBOX_PATH}/retry",
    Nothing,
    Queued,
    ADMIN,
    "Retry dead events",
    "memory.retry",
)
REBUILD_MEMORY_PROJECTION = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_OUTBOX_PATH}/rebuild",
    Nothing,
    Queued,
    ADMIN,
    "Drop the tenant's memory projection and build it again",
    "memory.rebuild",
    202,
)
