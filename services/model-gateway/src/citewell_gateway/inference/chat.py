"""The chat completion use cases."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from citewell_common.context import AppContext, CallerContext
from citewell_contracts.access import AccessScope
from citewell_contracts.gateway.inference import ChatReply, ChatRequest, ModelType
from citewell_gateway.inference.batching import estimate_json_tokens
from citewell_gateway.inference.constraints import RemoteChat
from citewell_gateway.inference.metering import track_usage
from citewell_gateway.inference.resolution import resolve_model
from citewell_gateway.local_models.chat import LocalChatModel
from citewell_gateway.providers.base import JsonObject
from citewell_gateway.providers.connection import RemoteModel
from citewell_gateway.usage.meter import UsageCounters


async def _resolve_chat_model(app: AppContext, scope: AccessScope, instance_id: str) -> RemoteModel:
    model = await resolve_model(app, scope, instance_id, ModelType.CHAT)
    if isinstance(model, LocalChatModel):
        return model.to_remote_model()
    assert isinstance(model, RemoteModel), "every local model of type CHAT is a LocalChatModel"
    return model


def _build_reply(body: JsonObject, model: RemoteModel, usage: UsageCounters) -> ChatReply:
    """Wrap a completion or chunk, naming the instance as its model. Copy its token counts to `usage`."""
    usage.estimated_output_tokens += estimate_json_tokens(body["choices"])
    if reported_usage := body.get("usage"):
        usage.input_tokens = int(reported_usage.get("prompt_tokens") or 0)
        usage.output_tokens = int(reported_usage.get("completion_tokens") or 0)
    return ChatReply(body=body | {"model": model.id})


async def complete_chat(context: CallerContext, scope: AccessScope, request: ChatRequest) -> ChatReply:
    model = await _resolve_chat_model(context.app, scope, request.instance_id)
    chat = RemoteChat(context.app, model, request.body)
    async with track_usage(context, model, request.body) as usage:
        return _build_reply(await chat.complete_chat(), model, usage)


async def stream_chat(
    context: CallerContext, scope: AccessScope, request: ChatRequest
) -> AsyncGenerator[ChatReply]:
    model = await _resolve_chat_model(context.app, scope, request.instance_id)
    chat = RemoteChat(context.app, model, request.body)
    async with (
        track_usage(context, model, request.body) as usage,
        aclosing(chat.stream_chat()) as chunks,
    ):
        async for chunk in chunks:
            yield _build_reply(chunk, model, usage)
