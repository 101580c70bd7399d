"""The health of vector indexes and parsers, and the garbage collection queue."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from citewell_contracts.access import EDITOR, AccessRule, Right
from citewell_contracts.knowledge.bases import KB_PATH, InBase
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import ById, Nothing, Page, PageRequest, Wire


class CollectionView(Wire):
    embedding_instance_id: str
    dimensions: int | None
    missing: int = Field(description="The number of segments without vectors.")


class IndexHealth(Wire):
    state: Literal["READY", "STALE", "REBUILDING"]
    segments: int
    live: CollectionView
    next: CollectionView | None = Field(
        description="The collection that is being built to replace the live one."
    )
    progress: float = Field(description="The progress of the rebuild or backfill, from 0 to 1.")
    error: str | None = Field(description="Why the last attempt to embed failed.")


class ParserHealth(Wire):
    faults: dict[str, str | None] = Field(description="The error of each parser, or null if it works.")


class IntentView(Wire):
    id: str
    kind: Literal["OBJECT", "COLLECTION"]
    state: Literal["DUE", "UNCERTAIN", "IN_USE", "HELD", "LOCKED", "FAILING"]
    detail: str | None
    attempts: int
    due_at: datetime
    created_at: datetime


_OWNING_SERVICE = ServiceName.KNOWLEDGE
_OPERATOR_ACCESS = AccessRule(right=Right.INSTALLATION_MANAGE)
_INTENTS_PATH = "/ai/knowledge/reclamation"

GET_INDEX_HEALTH = Operation(
    _OWNING_SERVICE,
    "GET",
    f"{KB_PATH}/index",
    InBase,
    IndexHealth,
    EDITOR,
    "Read the state of a base's vector index",
)
REBUILD_INDEX = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{KB_PATH}/index/rebuild",
    InBase,
    IndexHealth,
    EDITOR,
    "Rebuild the keyword index, and embed all segments into a new collection",
    "base.rebuild",
    202,
)
GET_PARSER_HEALTH = Operation(
    _OWNING_SERVICE,
    "GET",
    "/ai/knowledge/parsers",
    Nothing,
    ParserHealth,
    AccessRule(right=Right.KNOWLEDGE_READ),
    "Test each parser",
    timeout=300,
)
LIST_INTENTS = Operation(
    _OWNING_SERVICE,
    "GET",
    _INTENTS_PATH,
    PageRequest,
    Page[IntentView],
    _OPERATOR_ACCESS,
    "List pending deletions of stored data",
)
RETRY_INTENT = Operation(
    _OWNING_SERVICE,
    "POST",
    f"{_INTENTS_PATH}/{{id}}/retry",
    ById,
    Nothing,
    _OPERATOR_ACCESS,
    "Retry a pending deletion now",
    "reclamation.retry",
    204,
)
DISMISS_INTENT = Operation(
    _OWNING_SERVICE,
    "DELETE",
    f"{_INTENTS_PATH}/{{id}}",
    ById,
    Nothing,
    _OPERATOR_ACCESS,
    "Dismiss a pending deletion, and leave its data in the store",
    "reclamation.dismiss",
    204,
)
