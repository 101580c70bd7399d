"""The `ProviderAdapter` protocol, and helpers for its implementations."""

from collections.abc import AsyncGenerator
from typing import Any, NamedTuple, Protocol

from citewell_contracts.gateway.inference import ModelType, ProviderUnavailable, WrongModelType
from citewell_gateway.providers.connection import Connection, Endpoint, RemoteModel
from citewell_gateway.providers.transport import Transport

JsonObject = dict[str, Any]

MAX_TOKENS_FIELDS = ("max_tokens", "max_completion_tokens")


class BatchResult(NamedTuple):
    # One vector or score per input text, in input order. The caller validates the numbers.
    values: list[Any]
    token_count: int


class ProviderAdapter(Protocol):
    """Translates between the gateway's requests and one wire protocol. An adapter is stateless.

    Subclass it, override the operations that the protocol supports, and add a line to `registry.PRESETS`.
    Chat requests and responses use OpenAI's format. `Transport` handles concurrency limits, retries and
    HTTP errors. An adapter may index a response without checking it: the caller reports a lookup, type or
    value error as `ProviderReplyInvalid`.
    """

    def build_endpoint(self, connection: Connection, path: str, model_name: str | None = None) -> Endpoint:
        """Return the endpoint for `path`. The default is `{base_url}/{path}` with a bearer token."""
        headers = {"authorization": f"Bearer {connection.api_key}"} if connection.api_key else {}
        return Endpoint(connection, f"{connection.base_url}/{path}", headers)

    def build_model_list_endpoint(self, connection: Connection) -> Endpoint:
        """Return the endpoint of the first page of the account's model list."""
        return self.build_endpoint(connection, "models")

    async def complete_chat(self, transport: Transport, model: RemoteModel, body: JsonObject) -> JsonObject:
        """Return the chat completion for the request `body`."""
        raise build_unsupported_error(model, ModelType.CHAT)

    def stream_chat(
        self, transport: Transport, model: RemoteModel, body: JsonObject
    ) -> AsyncGenerator[JsonObject]:
        """Yield the chunks of a chat completion. Raise `ProviderUnavailable` if the stream ends early."""
        raise build_unsupported_error(model, ModelType.CHAT)

    async def embed_texts(
        self, transport: Transport, model: RemoteModel, texts: list[str], *, is_bulk: bool
    ) -> BatchResult:
        """Return one vector per text, using one request. Pass `is_bulk` on to `transport`."""
        raise build_unsupported_error(model, ModelType.EMBEDDING)

    async def rerank_texts(
        self, transport: Transport, model: RemoteModel, query: str, texts: list[str]
    ) -> BatchResult:
        """Return the relevance score of each text for `query`, using one request."""
        raise build_unsupported_error(model, ModelType.RERANK)


def build_unsupported_error(model: RemoteModel, model_type: ModelType) -> WrongModelType:
    return WrongModelType(
        f"The provider {model.connection.provider} does not support models of type {model_type}. "
        "Use an account of another provider."
    )


def build_truncated_stream_error(model: RemoteModel) -> ProviderUnavailable:
    return model.connection.build_unavailable_error("closed its stream before the completion finished")


def get_max_output_tokens(model: RemoteModel, body: JsonObject) -> int | None:
    """Return the lowest of the limits that the instance and the request `body` set, if any."""
    limits = [model.settings.max_output_tokens, *(body.get(name) for name in MAX_TOKENS_FIELDS)]
    return min((limit for limit in limits if limit is not None), default=None)


def extract_ordered_values(model: RemoteModel, items: list[JsonObject], key: str, count: int) -> list[Any]:
    """Return `item[key]` of `items`, ordered by their `index`, which must cover `range(count)` exactly."""
    values_by_index = {item["index"]: item[key] for item in items}
    if len(items) != count or values_by_index.keys() != set(range(count)):
        raise model.connection.build_invalid_reply_error(
            f"did not return exactly one result for each of {count} texts"
        )
    return [values_by_index[index] for index in range(count)]
