"""Cited answers, their streams and their ratings."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from citewell_contracts.access import ANY_CALLER, VIEWER
from citewell_contracts.knowledge.filters import SearchFilter
from citewell_contracts.knowledge.passages import Hit
from citewell_contracts.knowledge.search import Query, SearchMode
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import BadReply, Conflict, NotFound
from citewell_contracts.wire import ById, Id, Input, Wire

ANSWER_SECONDS = 600
MinConfidence = Annotated[
    float | None,
    Field(ge=0, le=1, description="Without a chat model, a lower `confidence` gives `NO_EVIDENCE`."),
]


class AnswerNotFound(NotFound):
    code = "ANSWER_NOT_FOUND"


class AccessChanged(Conflict):
    """A source became unreadable while an answer was being written from it."""

    code = "ACCESS_CHANGED"


class ModelGaveNoAnswer(BadReply):
    code = "MODEL_GAVE_NO_ANSWER"


class AnswerOutcome(StrEnum):
    ANSWERED = "ANSWERED"
    NO_EVIDENCE = "NO_EVIDENCE"
    UNGROUNDED = "UNGROUNDED"


class EvidencePolicy(StrEnum):
    REQUIRED = "REQUIRED"
    OPTIONAL = "OPTIONAL"


class SourceKind(StrEnum):
    FILE = "FILE"
    SUMMARY = "SUMMARY"
    MEMORY = "MEMORY"
    RECORD = "RECORD"


class Calibration(StrEnum):
    """The last model whose scores a confidence was computed from. `SEARCH` means that the reranker was not running."""

    VERIFIER = "VERIFIER"
    RERANKER = "RERANKER"
    SEARCH = "SEARCH"


class Rating(StrEnum):
    UP = "UP"
    DOWN = "DOWN"


class Citation(Hit):
    """In a stored answer, `text` is reloaded from the source, and is empty once the passage has been replaced."""

    number: int = Field(description="The answer refers to this citation as [number].")
    kind: SourceKind = SourceKind.FILE
    newer_than_index: bool = Field(default=False, description="A record has changed since its last sync.")
    sql: str | None = Field(default=None, description="The table query whose result `text` shows, if any.")


class KeptEvidence(Wire):
    token: str = Field(description="A JWS by Knowledge over digests and locators.")
    query: str
    accepted_at: datetime = Field(description="When Runtime verified it.")


class Answer(Wire):
    id: str
    outcome: AnswerOutcome
    question: str
    answer: str
    citations: list[Citation]
    confidence: float | None = Field(
        default=None,
        description="The probability, from 0 to 1, that the best passages answer the question. "
        "null if a chat model wrote the answer.",
    )
    calibration: Calibration | None = Field(default=None, description="null if `confidence` is.")
    related: list[Hit] = Field(
        default_factory=list, description="Up to 5 hits that are not cited, best first."
    )
    partial: bool = Field(description="A search lane was down, slow or stale.")
    truncated: bool = Field(
        default=False, description="The reply was cut off by its token limit, or its stream was interrupted."
    )
    no_grant: bool = Field(default=False, description="No file of the searched bases is granted to you.")
    evidence: list[KeptEvidence]
    withheld: bool = Field(
        default=False, description="A source is no longer readable: answer, citations and evidence are empty."
    )
    rating: Rating | None = None
    conversation_id: str | None = None
    turn: int | None = Field(default=None, description="The position in its conversation, from 1.")
    agent_version: int | None = None
    created_at: datetime


class AnswerEvent(Wire):
    """The `text` deltas concatenate to the answer. A `citation` precedes its first mention. `answer` comes last."""

    type: Literal["tool", "citation", "text", "answer"]
    tool: str | None = None
    citation: Citation | None = None
    text: str | None = None
    answer: Answer | None = None


class RetrievalOptions(Input):
    """An omitted option defaults to the knowledge base's setting."""

    top_k: int | None = Field(default=None, ge=1, le=100)
    mode: SearchMode | None = None
    min_relevance: float | None = Field(default=None, ge=0, le=1)
    filter: SearchFilter | None = None


class RagQuery(RetrievalOptions):
    bases: list[Id] = Field(min_length=1, max_length=100, description="Codes of bases.")
    question: Query
    chat_instance_id: Id | None = Field(
        default=None, description="Defaults to the bases' `chatInstanceId`. Without one, passages are quoted."
    )
    extractive: bool = Field(default=False, description="True ignores the bases' `chatInstanceId`.")
    record: bool = Field(default=True, description="False keeps a trial question out of the hit analysis.")
    min_confidence: MinConfidence = None
    conversation_id: Id | None = Field(
        default=None, description="Continues a conversation that was created with the same `bases`."
    )


class RateAnswer(ById):
    rating: Rating | None = Field(description="null removes the rating.")
    comment: str = Field(default="", max_length=2000, description="Shown to editors in hit analysis.")


_OWNING_SERVICE = ServiceName.RUNTIME

RAG_QUERY = Operation(
    _OWNING_SERVICE,
    "POST",
    "/ai/rag/query",
    RagQuery,
    Answer,
    VIEWER,
    "Answer a question from bases, with citations",
    timeout=ANSWER_SECONDS,
    cancellable=True,
)
RAG_STREAM = Operation(
    _OWNING_SERVICE,
    "POST",
    "/ai/rag/stream",
    RagQuery,
    AnswerEvent,
    VIEWER,
    "Answer a question from bases, as a stream",
    returns="events",
    timeout=ANSWER_SECONDS,
)
GET_ANSWER = Operation(
    _OWNING_SERVICE, "GET", "/ai/answers/{id}", ById, Answer, ANY_CALLER, "Read one of your answers"
)
RATE_ANSWER = Operation(
    _OWNING_SERVICE,
    "PUT",
    "/ai/answers/{id}/rating",
    RateAnswer,
    Answer,
    ANY_CALLER,
    "Rate one of your answers",
)
