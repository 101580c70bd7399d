"""The embedding use case."""

import base64
from typing import TYPE_CHECKING

from citewell_common.context import CallerContext
from citewell_contracts.access import AccessScope
from citewell_contracts.gateway.inference import Embeddings, EmbedRequest, ModelType, VectorSpaceMismatch
from citewell_contracts.problems import InvalidRequest
from citewell_gateway.inference.batching import MIN_SPLIT_LENGTH, merge_vectors, split_in_half
from citewell_gateway.inference.metering import track_usage
from citewell_gateway.inference.remote_embedding import RemoteEmbedder
from citewell_gateway.inference.resolution import resolve_model
from citewell_gateway.onnx.batching import MAX_BATCH_TOKENS
from citewell_gateway.onnx.weights import FloatArray
from citewell_gateway.providers.connection import RemoteModel
from citewell_gateway.usage.meter import UsageCounters

if TYPE_CHECKING:
    from citewell_gateway.onnx.model import LoadedModel


async def embed_texts(context: CallerContext, scope: AccessScope, request: EmbedRequest) -> Embeddings:
    model = await resolve_model(context.app, scope, request.instance_id, ModelType.EMBEDDING)
    if request.space not in (None, model.vector_space):
        raise VectorSpaceMismatch(
            f"The vector space of {model.id} is {model.vector_space}, but {request.space} was expected. "
            "Rebuild the stored vectors."
        )
    async with track_usage(context, model, request.texts) as usage:
        if isinstance(model, RemoteModel):
            vectors = await RemoteEmbedder(context.app, model, request, usage).embed_texts()
        else:
            loaded_model = await model.get_loaded_model(wait_for_startup=request.purpose != "query")
            vectors = await _embed_locally(loaded_model, scope.tenant_id, request, request.texts, usage)
    encoded_vectors = base64.b64encode(vectors.astype("<f4").tobytes()).decode()
    return Embeddings(
        space=model.vector_space,
        dimensions=vectors.shape[1],
        vectors=encoded_vectors,
        tokens=usage.input_tokens,
    )


async def _embed_locally(
    model: "LoadedModel", tenant_id: str, request: EmbedRequest, texts: list[str], usage: UsageCounters
) -> FloatArray:
    """Embed `texts`. A text over the model's `max_tokens` is split recursively instead of being truncated."""
    manifest = model.manifest
    prefix = request.select_prefix(manifest.query_prefix, manifest.passage_prefix)
    token_ids = await model.tokenize_texts([prefix + text for text in texts], extra_tokens=1)
    oversized_indexes = [index for index, ids in enumerate(token_ids) if len(ids) > manifest.max_tokens]
    for index in oversized_indexes:
        if request.purpose == "plain" or len(texts[index]) < MIN_SPLIT_LENGTH:
            raise InvalidRequest(
                f"Text {index} exceeds this model's limit of {manifest.max_tokens} tokens. Split it."
            )
        token_ids[index] = token_ids[index][:1]  # A placeholder, whose vector is replaced below.
    # A running batch is not interrupted, so long texts on the urgent threads would delay every tenant's search.
    is_urgent = request.awaited or (request.urgent and sum(map(len, token_ids)) <= MAX_BATCH_TOKENS)
    vectors = await model.embed_tokens(token_ids, is_urgent=is_urgent, tenant_id=tenant_id)
    usage.input_tokens += sum(map(len, token_ids)) - len(oversized_indexes)
    for index in oversized_indexes:
        parts = split_in_half(texts[index])
        part_vectors = await _embed_locally(model, tenant_id, request, parts, usage)
        vectors[index] = merge_vectors(parts, list(part_vectors))
    return vectors
