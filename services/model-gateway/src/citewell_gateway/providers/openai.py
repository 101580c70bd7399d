"""The adapter for OpenAI's API and compatible servers, which use Cohere's format for reranking."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from citewell_contracts.problems import InvalidRequest
from citewell_gateway.providers.base import (
    MAX_TOKENS_FIELDS,
    BatchResult,
    JsonObject,
    ProviderAdapter,
    build_truncated_stream_error,
    extract_ordered_values,
    get_max_output_tokens,
)
from citewell_gateway.providers.connection import RemoteModel
from citewell_gateway.providers.transport import Transport, parse_json

_CHAT_PATH = "chat/completions"
# With these fields, OpenRouter and some proxies would use the account's key for another model or server.
_ROUTING_FIELDS = {"models", "fallbacks", "api_base", "base_url"}
_OVERRIDDEN_FIELDS = ("stream", "stream_options", *MAX_TOKENS_FIELDS)


class OpenAIAdapter(ProviderAdapter):
    def __init__(self, max_tokens_field: str = "max_tokens") -> None:
        # OpenAI's reasoning models reject `max_tokens`, while many other servers accept no other field.
        self._max_tokens_field = max_tokens_field

    async def complete_chat(self, transport: Transport, model: RemoteModel, body: JsonObject) -> JsonObject:
        endpoint = self.build_endpoint(model.connection, _CHAT_PATH, model.model_name)
        response: JsonObject = await transport.post_json(model, endpoint, self._build_request(model, body))
        if not isinstance(response["choices"][0]["message"], dict):
            raise model.connection.build_invalid_reply_error("returned a completion without a message")
        return response

    async def stream_chat(
        self, transport: Transport, model: RemoteModel, body: JsonObject
    ) -> AsyncGenerator[JsonObject]:
        endpoint = self.build_endpoint(model.connection, _CHAT_PATH, model.model_name)
        request = self._build_request(model, body) | {
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        is_finished = False
        async with aclosing(transport.stream_events(model, endpoint, request)) as payloads:
            async for payload in payloads:
                if payload == b"[DONE]":
                    is_finished = True
                    continue  # The connection is reused only if the response is read to its end.
                chunk = parse_json(model.connection, payload)
                chunk["choices"] = chunk.get("choices") or []
                is_finished = is_finished or any(choice.get("finish_reason") for choice in chunk["choices"])
                yield chunk
        if not is_finished:
            raise build_truncated_stream_error(model)

    async def embed_texts(
        self, transport: Transport, model: RemoteModel, texts: list[str], *, is_bulk: bool
    ) -> BatchResult:
        request: JsonObject = {"model": model.model_name, "input": texts}
        if model.settings.dimensions:
            request["dimensions"] = model.settings.dimensions
        endpoint = self.build_endpoint(model.connection, "embeddings", model.model_name)
        response = await transport.post_json(model, endpoint, request, is_bulk=is_bulk)
        vectors = extract_ordered_values(model, response["data"], "embedding", len(texts))
        return BatchResult(vectors, _get_token_count(response))

    async def rerank_texts(
        self, transport: Transport, model: RemoteModel, query: str, texts: list[str]
    ) -> BatchResult:
        request = {"model": model.model_name, "query": query, "documents": texts, "top_n": len(texts)}
        endpoint = self.build_endpoint(model.connection, "rerank", model.model_name)
        response = await transport.post_json(model, endpoint, request)
        scores = extract_ordered_values(model, response["results"], "relevance_score", len(texts))
        return BatchResult(scores, _get_token_count(response))

    def _build_request(self, model: RemoteModel, body: JsonObject) -> JsonObject:
        body = model.settings.extra_body | body
        if routing_fields := sorted(body.keys() & _ROUTING_FIELDS):
            raise InvalidRequest(
                f"{routing_fields[0]}: the instance determines the model and the server. Omit this field."
            )
        request = {name: value for name, value in body.items() if name not in _OVERRIDDEN_FIELDS}
        request["model"] = model.model_name
        if (max_tokens := get_max_output_tokens(model, body)) is not None:
            request[self._max_tokens_field] = max_tokens
        return request


def _get_token_count(response: JsonObject) -> int:
    usage = response.get("usage") or {}
    return int(usage.get("prompt_tokens") or usage.get("total_tokens") or 0)
