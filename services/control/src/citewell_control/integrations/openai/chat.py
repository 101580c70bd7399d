"""Serves a chat completion from an agent or a model instance, as JSON or as an event stream."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import orjson
from starlette.responses import Response

from citewell_common.context import CallerContext
from citewell_common.http.streaming import StreamResponse
from citewell_contracts.access import VIEWER
from citewell_contracts.control.openai_api import AGENT_PREFIX, ChatCompletionRequest
from citewell_contracts.events import encode_data_frame
from citewell_contracts.gateway.inference import CHAT, CHAT_STREAM, ChatReply, ChatRequest
from citewell_contracts.problems import InvalidRequest, Problem
from citewell_contracts.runtime.agents import AGENT_CHAT, AGENT_CHAT_STREAM
from citewell_control.integrations.openai.errors import build_error_object


async def create_chat_completion(context: CallerContext, request: ChatCompletionRequest) -> Response:
    if request.model.startswith(AGENT_PREFIX):
        operation, stream_operation = AGENT_CHAT, AGENT_CHAT_STREAM
    else:
        VIEWER.check_caller(context.caller)
        operation, stream_operation = CHAT, CHAT_STREAM
    if not (model_name := request.model.removeprefix(AGENT_PREFIX)):
        raise InvalidRequest(f"model: add an agent's code after `{AGENT_PREFIX}`.")
    body = request.model_dump(exclude={"model", "stream", "stream_options"}, exclude_unset=True)
    chat_request = ChatRequest(instance_id=model_name, body=body)
    if request.stream:
        frames = _encode_frames(context.stream_responses(stream_operation, chat_request), request)
        return StreamResponse(frames, error_frame=_encode_error_frame)
    response = await context.send_request(operation, chat_request)
    return Response(orjson.dumps(response.body | {"model": request.model}), media_type="application/json")


async def _encode_frames(
    chunks: AsyncGenerator[ChatReply], request: ChatCompletionRequest
) -> AsyncGenerator[bytes]:
    # The provider always sends a usage chunk, but a client without `include_usage` expects `choices` in each.
    include_usage = request.stream_options and request.stream_options.include_usage
    async with aclosing(chunks):
        async for chunk in chunks:
            if chunk.body.get("choices") or (include_usage and chunk.body.get("usage")):
                yield encode_data_frame(orjson.dumps(chunk.body | {"model": request.model}))
    yield encode_data_frame(b"[DONE]")


def _encode_error_frame(problem: Problem) -> bytes:
    return encode_data_frame(orjson.dumps({"error": build_error_object(problem)}))
