"""The adapter for Ollama: OpenAI's API for chat, and the native API for embeddings."""

from dataclasses import replace

from citewell_gateway.providers.base import BatchResult, JsonObject
from citewell_gateway.providers.connection import RemoteModel
from citewell_gateway.providers.openai import OpenAIAdapter
from citewell_gateway.providers.transport import Transport


class OllamaAdapter(OpenAIAdapter):
    async def embed_texts(
        self, transport: Transport, model: RemoteModel, texts: list[str], *, is_bulk: bool
    ) -> BatchResult:
        # `/v1/embeddings` always truncates silently. This route can reject a long text, which is then split.
        connection = model.connection
        url = f"{connection.base_url.removesuffix('/v1')}/api/embed"
        request: JsonObject = {"model": model.model_name, "input": texts, "truncate": False}
        if model.settings.dimensions:
            request["dimensions"] = model.settings.dimensions
        endpoint = replace(self.build_endpoint(connection, ""), url=url)
        response = await transport.post_json(model, endpoint, request, is_bulk=is_bulk)
        if len(response["embeddings"]) != len(texts):
            raise connection.build_invalid_reply_error(
                f"did not return exactly one result for each of {len(texts)} texts"
            )
        return BatchResult(response["embeddings"], int(response.get("prompt_eval_count") or 0))
