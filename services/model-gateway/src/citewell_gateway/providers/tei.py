"""The adapter for the rerank API of Hugging Face's Text Embeddings Inference."""

from citewell_gateway.providers.base import BatchResult, ProviderAdapter, extract_ordered_values
from citewell_gateway.providers.connection import RemoteModel
from citewell_gateway.providers.transport import Transport


class TeiAdapter(ProviderAdapter):
    async def rerank_texts(
        self, transport: Transport, model: RemoteModel, query: str, texts: list[str]
    ) -> BatchResult:
        request = {"query": query, "texts": texts, "truncate": True}
        response = await transport.post_json(model, self.build_endpoint(model.connection, "rerank"), request)
        # The API does not report token usage.
        return BatchResult(extract_ordered_values(model, response, "score", len(texts)), token_count=0)
