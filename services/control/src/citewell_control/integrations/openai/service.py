"""Translates embedding, reranking and model list requests into Gateway and Runtime operations."""

import base64
import struct

import orjson
from starlette.responses import Response

from citewell_common.context import CallerContext
from citewell_contracts.access import PLATFORM_DOMAIN
from citewell_contracts.control.openai_api import (
    AGENT_PREFIX,
    Document,
    EmbeddingRequest,
    ListModels,
    ModelEntry,
    ModelList,
    NamedModel,
    Ranked,
    Ranking,
    RankingRequest,
)
from citewell_contracts.gateway.inference import (
    EMBED,
    RERANK,
    EmbedRequest,
    ModelInstanceNotFound,
    RerankRequest,
)
from citewell_contracts.gateway.instances import LIST_INSTANCES
from citewell_contracts.problems import InvalidRequest
from citewell_contracts.runtime.agents import LIST_AGENTS
from citewell_contracts.wire import generate_id


async def create_embeddings(context: CallerContext, request: EmbeddingRequest) -> Response:
    purpose = request.input_type or "plain"
    result = await context.send_request(
        EMBED, EmbedRequest(instance_id=request.model, texts=request.input, purpose=purpose)
    )
    if request.dimensions not in (None, result.dimensions):
        raise InvalidRequest(
            f"dimensions: this model always returns {result.dimensions}. Omit the parameter."
        )
    buffer, vector_struct = base64.b64decode(result.vectors), struct.Struct(f"<{result.dimensions}f")
    vectors = (
        buffer[offset : offset + vector_struct.size] for offset in range(0, len(buffer), vector_struct.size)
    )
    use_base64 = request.encoding_format == "base64"
    embeddings = [
        {
            "object": "embedding",
            "index": index,
            "embedding": base64.b64encode(vector).decode() if use_base64 else vector_struct.unpack(vector),
        }
        for index, vector in enumerate(vectors)
    ]
    usage = {"prompt_tokens": result.tokens, "total_tokens": result.tokens}
    body = {"object": "list", "model": request.model, "data": embeddings, "usage": usage}
    return Response(orjson.dumps(body), media_type="application/json")


async def rerank_documents(context: CallerContext, request: RankingRequest) -> Ranking:
    texts = [document if isinstance(document, str) else document.text for document in request.documents]
    response = await context.send_request(
        RERANK, RerankRequest(instance_id=request.model, query=request.query, documents=texts)
    )
    top_scores = sorted(enumerate(response.scores), key=lambda pair: -pair[1])[: request.top_n]
    results = [
        Ranked(
            index=index,
            relevance_score=score,
            document=Document(text=texts[index]) if request.return_documents else None,
        )
        for index, score in top_scores
    ]
    return Ranking(id=generate_id(), results=results)


async def list_models(context: CallerContext, request: ListModels) -> ModelList:
    return ModelList(data=[entry for entry in await _list_entries(context) if entry.type == request.type])


async def _list_entries(context: CallerContext) -> list[ModelEntry]:
    """List the model instances and agents that the caller may pass as `model`."""
    agents = [
        ModelEntry(id=AGENT_PREFIX + agent.code, created=0, owned_by="citewell", name=agent.name, type="CHAT")
        async for agent in context.iter_items(LIST_AGENTS)
        if agent.may_call
    ]
    return await _list_instances(context) + agents


async def get_model(context: CallerContext, request: NamedModel) -> ModelEntry:
    for entry in await _list_entries(context):
        if entry.id == request.model:
            return entry
    raise ModelInstanceNotFound(f"There is no model {request.model!r}. See /v1/models.")


async def _list_instances(context: CallerContext) -> list[ModelEntry]:
    if context.caller.principal.domain != PLATFORM_DOMAIN:
        return []
    return [
        ModelEntry(
            id=instance.id,
            created=int(instance.created_at.timestamp()) if instance.created_at else 0,
            owned_by=instance.provider,
            name=instance.name,
            type=instance.type,
        )
        async for instance in context.iter_items(LIST_INSTANCES)
        if instance.enabled
    ]
