"""The candidate passages of an extractive answer, with the search signals that Runtime scores them by."""

from typing import Annotated

from pydantic import Field

from citewell_contracts.access import ANY_CALLER
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.knowledge.search import AgentScope, Query, RetrieveRequest, SignedResult
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import Id, Input, Wire


class QueryTerm(Wire):
    term: str
    weight: float = Field(description="The term's fraction of the query's inverse document frequency.")
    segment_count: int = Field(description="How many of the searched segments match it.")
    alternatives: list[list[str]] = Field(description="A text also matches with all terms of one list.")


class QueryAnalysis(Wire):
    text: str = Field(description="The query with its corrections, abbreviations and synonyms.")
    terms: list[QueryTerm] = Field(default_factory=list)


class HitSignals(Wire):
    context: str = Field(
        description="The title, heading path and table header that are indexed with the text."
    )
    fusion_score: float
    similarity: float | None = Field(description="Calibrated vector similarity; null without vectors.")


class Candidates(SignedResult):
    query: QueryAnalysis
    min_relevance: float = Field(description="The threshold of the request, or else of the knowledge bases.")
    signals: list[HitSignals] = Field(description="One element per hit.")


class NeighborsRequest(Input):
    """`bases`, `throughAgent` and `agent` are those of the search that found the segments."""

    bases: list[Id] = Field(min_length=1, max_length=100)
    through_agent: bool = False
    agent: AgentScope = Field(default_factory=AgentScope)
    query: Query = Field(description="The evidence is signed for this query.")
    segment_ids: list[Annotated[Id, Field(pattern=r"^[0-9]{1,18}$")]] = Field(min_length=1, max_length=100)
    distance: int = Field(default=1, ge=1, le=3, description="How many segments to read on each side.")


class SegmentPosition(Wire):
    ordinal: int = Field(description="Adjacent segments of a file differ by 1.")
    gap: str = Field(description="The whitespace between the previous segment and this one.")


class Neighbors(Wire):
    """The requested segments, and their readable neighbors under the same heading, in reading order."""

    hits: list[Hit] = Field(description="`matchedText` is the whole text, and `score` is 0.")
    positions: list[SegmentPosition] = Field(description="One element per hit.")
    evidence: str


RETRIEVE_CANDIDATES = Operation(
    ServiceName.KNOWLEDGE,
    "POST",
    "/internal/retrieve-candidates",
    RetrieveRequest,
    Candidates,
    ANY_CALLER,
    "Search without the base's relevance threshold, and sign the result as evidence",
    public=False,
    callers=(ServiceName.RUNTIME,),
)
READ_NEIGHBORS = Operation(
    ServiceName.KNOWLEDGE,
    "POST",
    "/internal/neighbors",
    NeighborsRequest,
    Neighbors,
    ANY_CALLER,
    "Read segments with those around them, and sign the result as evidence",
    public=False,
    callers=(ServiceName.RUNTIME,),
)
