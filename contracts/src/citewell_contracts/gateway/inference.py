"""Model calls that the other services make."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import Field

from citewell_contracts.access import ANY_CALLER, VIEWER
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.problems import Conflict, InvalidRequest, NotFound, Problem, RateLimited, Unavailable
from citewell_contracts.wire import ById, Id, Input, Wire

DEFAULT_EMBEDDING_INSTANCE = "local-embedding"
ANSWER_RERANK_INSTANCE = "local-reranker"
ANSWER_VERIFIER_INSTANCE = "local-verifier"
# Allows for images in a chat, or a full batch of long texts.
MODEL_BODY_LIMIT = 20 * 2**20
_ALL_PEERS = (ServiceName.CONTROL, ServiceName.KNOWLEDGE, ServiceName.RUNTIME)


class ModelType(StrEnum):
    CHAT = "CHAT"
    EMBEDDING = "EMBEDDING"
    RERANK = "RERANK"


class ModelInstanceNotFound(NotFound):
    code = "MODEL_INSTANCE_NOT_FOUND"


class ModelInstanceDisabled(Conflict):
    code = "MODEL_INSTANCE_DISABLED"


class WrongModelType(InvalidRequest):
    code = "WRONG_MODEL_TYPE"


class VectorSpaceMismatch(Conflict):
    code = "VECTOR_SPACE_MISMATCH"


class LocalModelNotReady(Unavailable):
    """A local model was called before its download or its start."""

    code = "LOCAL_MODEL_NOT_READY"


class ProviderRefused(Problem):
    """The provider gave a permanent error, such as a wrong key."""

    code = "PROVIDER_REFUSED"

    status = 424


class ProviderUnavailable(Unavailable):
    code = "PROVIDER_UNAVAILABLE"


class ProviderReplyInvalid(Problem):
    """The provider's response violates its protocol."""

    code = "PROVIDER_REPLY_INVALID"

    status = 424


class TokenBudgetExceeded(RateLimited):
    code = "TOKEN_BUDGET_EXCEEDED"

    @property
    def permanent(self) -> bool:
        """True, so that an import fails with this cause instead of waiting for days."""
        return True


class InstanceDescription(Wire):
    id: str
    name: str
    type: ModelType
    enabled: bool


class EmbedRequest(Input):
    instance_id: Id
    texts: list[str] = Field(min_length=1, max_length=2048)
    purpose: Literal["query", "passage", "plain"] = Field(
        description="A `plain` text gets no prefix, and is rejected instead of split if it is too long."
    )
    space: str | None = Field(default=None, description="The vector space expected, once it is known.")
    awaited: bool = Field(default=False, description="An interactive request is waiting for the result.")

    @property
    def urgent(self) -> bool:
        """Whether the request is interactive, and so has priority over imports."""
        return self.awaited or self.purpose == "query" or (self.purpose == "plain" and len(self.texts) == 1)

    def select_prefix(self, for_query: str, for_passage: str) -> str:
        return {"query": for_query, "passage": for_passage, "plain": ""}[self.purpose]


class Embeddings(Wire):
    space: str
    dimensions: int
    vectors: str = Field(description="base64 of unit-length rows of little-endian float32, in input order.")
    tokens: int = 0


class RerankRequest(Input):
    instance_id: Id
    query: str
    documents: list[str] = Field(min_length=1, max_length=1000)


class RerankScores(Wire):
    scores: list[float] = Field(description="From 0 to 1, in input order.")


class ChatRequest(Input):
    instance_id: Id
    body: dict[str, Any] = Field(description="An OpenAI chat request without `model` and `stream`.")


class ChatLimits(Wire):
    context_tokens: int = Field(description="The context window, which the prompt and the reply share.")


class ChatReply(Wire):
    body: dict[str, Any] = Field(description="An OpenAI chat completion, or one chunk of a stream.")


DESCRIBE_INSTANCE = Operation(
    ServiceName.GATEWAY,
    "GET",
    "/internal/instances/{id}",
    ById,
    InstanceDescription,
    VIEWER,
    "Describe an instance that the caller may read",
    public=False,
    callers=_ALL_PEERS,
)
EMBED = Operation(
    ServiceName.GATEWAY,
    "POST",
    "/internal/embed",
    EmbedRequest,
    Embeddings,
    ANY_CALLER,
    "Embed texts",
    public=False,
    callers=_ALL_PEERS,
    body_limit=MODEL_BODY_LIMIT,
    timeout=600,
    cancellable=True,
)
RERANK = Operation(
    ServiceName.GATEWAY,
    "POST",
    "/internal/rerank",
    RerankRequest,
    RerankScores,
    ANY_CALLER,
    "Score documents against a query",
    public=False,
    callers=_ALL_PEERS,
    body_limit=MODEL_BODY_LIMIT,
    timeout=120,
    cancellable=True,
)
GET_CHAT_LIMITS = Operation(
    ServiceName.GATEWAY,
    "GET",
    "/internal/instances/{id}/chat-limits",
    ById,
    ChatLimits,
    ANY_CALLER,
    "Read the limits of the chat instance of an agent or a base",
    public=False,
    callers=(ServiceName.RUNTIME,),
)
CHAT = Operation(
    ServiceName.GATEWAY,
    "POST",
    "/internal/chat",
    ChatRequest,
    ChatReply,
    ANY_CALLER,
    "Complete a chat",
    public=False,
    callers=_ALL_PEERS,
    body_limit=MODEL_BODY_LIMIT,
    timeout=600,
    cancellable=True,
)
CHAT_STREAM = Operation(
    ServiceName.GATEWAY,
    "POST",
    "/internal/chat-stream",
    ChatRequest,
    ChatReply,
    ANY_CALLER,
    "Complete a chat as a stream of chunks",
    public=False,
    callers=_ALL_PEERS,
    returns="events",
    body_limit=MODEL_BODY_LIMIT,
    timeout=600,
)
