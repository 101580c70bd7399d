"""The trace of an answer: its searches, their candidates, and the prompt."""

from pydantic import Field

from citewell_contracts.access import ANY_CALLER
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.wire import ById, Wire


class TracedSearch(Wire):
    query: str
    min_relevance: float | None = Field(
        description="The configured relevance threshold. Candidates below the default one are considered too. "
        "null if a tool searched with the knowledge base's setting."
    )
    candidates: list[Hit] = Field(
        description="The hits that you can still read, best first. `text` is empty once a passage is replaced."
    )


class RankedCandidate(Wire):
    source_uri: str
    rerank_score: float | None = Field(description="null if the candidate was not reranked.")
    verifier_score: float | None = Field(default=None, description="null if the candidate was not verified.")
    probability: float = Field(description="The probability that this is the best candidate.")
    selected: bool


class TracedSelection(Wire):
    """How a quoted answer was chosen for the question, or for one part of it."""

    query: str
    confidence: float
    threshold: float = Field(description="The selected candidates are quoted if `confidence` reaches it.")
    candidates: list[RankedCandidate] = Field(description="Those that you can still read, best first.")


class TracedMessage(Wire):
    role: str
    content: str | None = Field(
        description="null for an earlier turn, and for a tool result without passages."
    )
    answer_id: str | None = Field(default=None, description="The earlier turn that the message repeats.")


class AnswerTrace(Wire):
    id: str
    withheld: bool = Field(default=False, description="The answer is withheld, so its trace is empty.")
    searches: list[TracedSearch] = Field(default_factory=list, description="The searches of knowledge bases.")
    selections: list[TracedSelection] = Field(default_factory=list, description="Empty with a chat model.")
    prompt: list[TracedMessage] = Field(
        default_factory=list, description="The last request to the chat model. Empty if none was sent."
    )
    context_tokens: int | None = Field(default=None, description="The chat model's context window.")
    unsupported_values: list[str] = Field(
        default_factory=list, description="The numbers, dates and names for which a citation was rejected."
    )


GET_ANSWER_TRACE = Operation(
    ServiceName.RUNTIME,
    "GET",
    "/ai/answers/{id}/trace",
    ById,
    AnswerTrace,
    ANY_CALLER,
    "Read how one of your answers was produced",
)
