"""Knowledge's projection of the memories that Control owns."""

from datetime import UTC, datetime

from pydantic import Field

from citewell_contracts.access import ANY_CALLER
from citewell_contracts.operations import Operation, RequestT, ResponseT, ServiceName
from citewell_contracts.wire import Id, Input, Nothing, Wire


class MemoryVersion(Input):
    id: Id
    version: int
    text: str
    labels: str = Field(default="", description="Tags and the semantic key, indexed with the text.")
    project_id: Id | None = None
    valid_from: datetime = Field(default_factory=lambda: datetime.now(UTC))
    restated_at: datetime | None = Field(default=None, description="It can increase within a version.")


class MemoryEvents(Input):
    """Events may repeat and arrive in any order: the highest version wins, and a deletion is final."""

    owner: str = Field(description="A principal's key.")
    written: list[MemoryVersion] = Field(default_factory=list)
    deleted: list[Id] = Field(default_factory=list)


class MemoryQuery(Input):
    query: str
    limit: int = Field(ge=1, le=200)
    project_id: Id | None = None
    min_relevance: float | None = None


class MemoryCandidate(Wire):
    id: str
    version: int
    score: float
    outdated_by: str | None = None


class MemoryCandidates(Wire):
    """Candidate ids without text. Control validates each one and loads its content."""

    items: list[MemoryCandidate]
    partial: bool


def _create_operation(
    path: str, request: type[RequestT], reply: type[ResponseT], summary: str, timeout: float
) -> Operation[RequestT, ResponseT]:
    owner, path = ServiceName.KNOWLEDGE, f"/internal/memory-projection/{path}"
    return Operation(owner, "POST", path, request, reply, ANY_CALLER, summary, public=False, timeout=timeout)


PROJECT_MEMORIES = _create_operation("events", MemoryEvents, Nothing, "Apply one owner's events", 120)
SEARCH_MEMORIES = _create_operation(
    "search", MemoryQuery, MemoryCandidates, "Search the caller's memories", 30
)
DROP_MEMORY_PROJECTION = _create_operation("drop", Nothing, Nothing, "Drop the tenant's projection", 300)
