"""Hybrid search, directly and as signed evidence for Runtime."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from citewell_contracts.access import ANY_CALLER, VIEWER, Ownership
from citewell_contracts.knowledge.filters import ComparisonGroup, Restrictions, SearchFilter
from citewell_contracts.knowledge.passages import Hit, Outcome
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Unavailable
from citewell_contracts.wire import Id, Input, Wire

Query = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=8000)]
SearchMode = Literal["hybrid", "keyword", "vector"]
Fusion = Literal["score", "rrf"]


class SearchIncomplete(Unavailable):
    """A lane failed and the rest found nothing, which is not the same as no evidence."""

    code = "SEARCH_INCOMPLETE"


class LaneState(StrEnum):
    OK = "OK"
    SKIPPED = "SKIPPED"
    DOWN = "DOWN"
    TIMEOUT = "TIMEOUT"
    STALE = "STALE"


class Lane(Wire):
    state: LaneState
    milliseconds: float | None = None
    detail: str | None = None


class Lanes(Wire):
    keyword: Lane
    vector: Lane
    rerank: Lane


class SearchRequest(Input):
    """An omitted option defaults to the knowledge base's setting."""

    bases: list[Id] = Field(min_length=1, max_length=100, description="Codes of bases.")
    query: Query
    top_k: int | None = Field(default=None, ge=1, le=100)
    mode: SearchMode | None = None
    min_relevance: float | None = Field(default=None, ge=0, le=1)
    filter: SearchFilter | None = None
    fusion: Fusion | None = None
    rerank: bool = Field(default=True, description="False skips the base's reranker.")
    record: bool = Field(default=True, description="False keeps a trial search out of the hit analysis.")


class ComparisonSearchRequest(SearchRequest):
    comparison_group: ComparisonGroup | None = None


class SearchResult(Wire):
    outcome: Outcome
    partial: bool
    lanes: Lanes
    hits: list[Hit]
    no_grant: bool = Field(default=False, description="No file of the searched bases is granted to you.")


class AgentScope(Input):
    """An agent's scope, which decides whether it may still use a base that was moved after it was saved."""

    ownership: Ownership | None = None
    known_moves: list[datetime] = Field(
        default_factory=list, description="The `movedAt` of the agent's bases when it was saved."
    )

    def allows_base(self, base: Ownership, moved_at: datetime | None) -> bool:
        return moved_at in (None, *self.known_moves) or bool(
            self.ownership and base.encloses_scope(self.ownership)
        )


class RetrieveRequest(SearchRequest):
    restrictions: Restrictions = Field(default_factory=list)
    agent: AgentScope = Field(default_factory=AgentScope)
    through_agent: bool = Field(
        default=False,
        description="Runtime checked the right to call an agent on these bases, which replaces the "
        "viewer role. `bases` then lists ids, so that a new base with a reused code is not searched.",
    )


class SignedResult(SearchResult):
    evidence: str


class RecheckRequest(Input):
    """Stored citations to check against the caller's current access."""

    bases: list[Id] = Field(max_length=1000, description="Codes, or ids when `throughAgent` is set.")
    through_agent: bool = False
    agent: AgentScope = Field(default_factory=AgentScope)
    file_ids: list[Id] = Field(default_factory=list, max_length=10_000)
    segment_ids: list[Id] = Field(default_factory=list, max_length=1000)
    restrictions: Restrictions = Field(default_factory=list, description="These apply to `fileIds`.")


class Rechecked(Wire):
    readable_file_ids: list[str]
    hits: list[Hit] = Field(
        description="The segments that are still live and readable. `matchedText` is the whole text, and "
        "`score` is 0."
    )


SEARCH = Operation(
    ServiceName.KNOWLEDGE,
    "POST",
    "/ai/knowledge/search",
    SearchRequest,
    SearchResult,
    VIEWER,
    "Search bases for passages that the caller may read",
)
SEARCH_BY_COMPARISONS = Operation(
    ServiceName.KNOWLEDGE,
    "POST",
    "/internal/search",
    ComparisonSearchRequest,
    SearchResult,
    VIEWER,
    "Search with the metadata conditions of a third-party protocol",
    public=False,
)
RETRIEVE = Operation(
    ServiceName.KNOWLEDGE,
    "POST",
    "/internal/retrieve",
    RetrieveRequest,
    SignedResult,
    ANY_CALLER,
    "Search, and sign the result as evidence",
    public=False,
    callers=(ServiceName.RUNTIME,),
)
RECHECK = Operation(
    ServiceName.KNOWLEDGE,
    "POST",
    "/internal/recheck",
    RecheckRequest,
    Rechecked,
    ANY_CALLER,
    "Check which cited files the caller may still retrieve, and read cited segments again",
    public=False,
    callers=(ServiceName.RUNTIME,),
)
