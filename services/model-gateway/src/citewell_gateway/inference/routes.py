"""HTTP handlers for chat, embedding and rerank requests."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from citewell_common.http.context import RequestContext
from citewell_common.http.router import Router
from citewell_contracts.access import AccessScope
from citewell_contracts.gateway import inference
from citewell_contracts.gateway.inference import (
    ChatReply,
    ChatRequest,
    Embeddings,
    EmbedRequest,
    RerankRequest,
    RerankScores,
)
from citewell_contracts.operations import ServiceName
from citewell_gateway.inference import chat, embedding, reranking
from citewell_gateway.inference.error_masking import mask_provider_errors
from citewell_gateway.inference.resolution import get_readable_scope

router = Router()


def _get_instance_scope(context: RequestContext) -> AccessScope:
    """Return the scope of the instances that this request may use.

    Through Control, the caller chooses the instance and must be able to read it. Knowledge and Runtime pass
    the instance of a knowledge base or agent. Access to it was checked when it was configured, and every
    user of that knowledge base or agent may use it.
    """
    if context.sender is ServiceName.CONTROL:
        return get_readable_scope(context.caller)
    return AccessScope(context.caller.tenant_id, whole_tenant=True)


@router.handle_operation(inference.EMBED)
async def embed_texts(context: RequestContext, request: EmbedRequest) -> Embeddings:
    with mask_provider_errors(context.caller):
        return await embedding.embed_texts(context, _get_instance_scope(context), request)


@router.handle_operation(inference.RERANK)
async def rerank_documents(context: RequestContext, request: RerankRequest) -> RerankScores:
    with mask_provider_errors(context.caller):
        return await reranking.rerank_documents(context, _get_instance_scope(context), request)


@router.handle_operation(inference.CHAT)
async def complete_chat(context: RequestContext, request: ChatRequest) -> ChatReply:
    with mask_provider_errors(context.caller):
        return await chat.complete_chat(context, _get_instance_scope(context), request)


@router.handle_operation(inference.CHAT_STREAM)
async def stream_chat(context: RequestContext, request: ChatRequest) -> AsyncGenerator[ChatReply]:
    with mask_provider_errors(context.caller):
        async with aclosing(chat.stream_chat(context, _get_instance_scope(context), request)) as replies:
            async for reply in replies:
                yield reply
