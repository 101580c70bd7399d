"""The routes that OpenAI's and Cohere's clients call. Their fields are snake_case, as in those protocols."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from citewell_contracts.access import ANY_CALLER, VIEWER, AccessRule
from citewell_contracts.gateway.inference import MODEL_BODY_LIMIT, ModelType
from citewell_contracts.operations import Operation, RequestT, ResponseT, ServiceName
from citewell_contracts.wire import Id, Wire

AGENT_PREFIX = "agent:"


class ThirdPartyModel(Wire):
    model_config = ConfigDict(alias_generator=None, extra="allow")


class StreamOptions(ThirdPartyModel):
    include_usage: bool | None = None


class ChatCompletionRequest(ThirdPartyModel):
    """Other fields, such as `tools` and `temperature`, are passed to the model unchanged."""

    model: Id = Field(description="A chat instance's id, or `agent:<code>`.")
    messages: list[dict[str, Any]] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_tokens: int | None = Field(default=None, ge=1, le=10**9)
    max_completion_tokens: int | None = Field(default=None, ge=1, le=10**9)


class ChatCompletion(ThirdPartyModel):
    """With `stream`, server-sent chunks that end in `[DONE]`, or in a chunk that holds `error`."""

    choices: list[dict[str, Any]]


def _to_text_list(value: object) -> object:
    if isinstance(value, list) and value and isinstance(value[0], int | list):
        raise ValueError("token ids belong to one tokenizer; send the text itself")
    return [value] if isinstance(value, str) else value


Texts = Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1, max_length=2048)]


class EmbeddingRequest(ThirdPartyModel):
    model: Id
    input: Annotated[Texts, BeforeValidator(_to_text_list, json_schema_input_type=str | Texts)]
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = Field(default=None, description="Must equal the instance's vector size.")
    input_type: Literal["query", "passage"] | None = Field(
        default=None, description="Adds the model's prefix for this type."
    )


class Embedding(ThirdPartyModel):
    object: str
    index: int
    embedding: list[float] | str


class EmbeddingList(ThirdPartyModel):
    object: str
    model: str
    data: list[Embedding]
    usage: dict[str, int]


class Document(ThirdPartyModel):
    text: str


class RankingRequest(ThirdPartyModel):
    model: Id
    query: str = Field(min_length=1)
    documents: list[str | Document] = Field(min_length=1, max_length=1000)
    top_n: int | None = Field(default=None, ge=1)
    return_documents: bool | None = None


class Ranked(ThirdPartyModel):
    index: int
    relevance_score: float
    document: Document | None = None


class Ranking(ThirdPartyModel):
    id: str
    results: list[Ranked]


class ModelEntry(ThirdPartyModel):
    id: str
    object: str = "model"
    created: int
    owned_by: str
    name: str
    type: str


class ModelList(ThirdPartyModel):
    object: str = "list"
    data: list[ModelEntry]


class ModelQuery(ThirdPartyModel):
    """Clients add parameters of their own, such as `api-version`."""


class ListModels(ModelQuery):
    type: ModelType = Field(
        default=ModelType.CHAT, description="Chat clients offer every listed model, so others are opt-in."
    )


class NamedModel(ModelQuery):
    model: Id


def _create_model_operation(
    path: str, request: type[RequestT], reply: type[ResponseT], summary: str, access: AccessRule = VIEWER
) -> Operation[RequestT, ResponseT]:
    return Operation(
        ServiceName.CONTROL,
        "POST",
        path,
        request,
        reply,
        access,
        summary,
        body_limit=MODEL_BODY_LIMIT,
        cancellable=True,
    )


OPENAI_CHAT = _create_model_operation(
    "/v1/chat/completions", ChatCompletionRequest, ChatCompletion, "Chat with a model or an agent", ANY_CALLER
)
OPENAI_EMBEDDINGS = _create_model_operation("/v1/embeddings", EmbeddingRequest, EmbeddingList, "Embed texts")
COHERE_RERANK = _create_model_operation("/v1/rerank", RankingRequest, Ranking, "Rank documents for a query")
COHERE_RERANK_V2 = _create_model_operation(
    "/v2/rerank", RankingRequest, Ranking, "Rank documents for a query (Cohere v2)"
)
OPENAI_MODELS = Operation(
    ServiceName.CONTROL, "GET", "/v1/models", ListModels, ModelList, ANY_CALLER, "List models and agents"
)
OPENAI_MODEL = Operation(
    ServiceName.CONTROL,
    "GET",
    "/v1/models/{model}",
    NamedModel,
    ModelEntry,
    ANY_CALLER,
    "Read a model or an agent",
)
