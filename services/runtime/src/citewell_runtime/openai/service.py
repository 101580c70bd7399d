"""Answers an OpenAI chat request with an agent, and formats the answer as a completion or as chunks."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, NamedTuple

from citewell_common.context import CallerContext
from citewell_contracts.gateway.inference import ChatReply, ChatRequest
from citewell_contracts.runtime.answers import Answer, AnswerOutcome
from citewell_contracts.wire import generate_id
from citewell_runtime.agents.service import load_enabled_agent_by_code
from citewell_runtime.conversations.history import truncate_history
from citewell_runtime.generation.chat_model import ChatModel
from citewell_runtime.generation.language import get_truncation_notice
from citewell_runtime.generation.markers import escape_markers
from citewell_runtime.openai.client_tasks import answer_client_task
from citewell_runtime.openai.messages import get_last_message_text, parse_messages
from citewell_runtime.workflow.engine import create_agent_run, execute_and_store_turn

_MAX_FOOTER_RELATED_HITS = 3


class _Delta(NamedTuple):
    """A part of the reply's text. The last one has a `finish_reason`, and the other fields of the response."""

    content: str
    finish_reason: str | None = None
    usage: dict[str, int] | None = None
    answer: Answer | None = None

    def build_extension_fields(self) -> dict[str, Any]:
        return {"citewell": self.answer.model_dump(mode="json")} if self.answer else {}


async def create_completion(context: CallerContext, request: ChatRequest) -> ChatReply:
    deltas = [delta async for delta in _generate_deltas(context, request, is_streamed=False)]
    message = {"role": "assistant", "content": "".join(delta.content for delta in deltas)}
    choices = [{"index": 0, "message": message, "finish_reason": deltas[-1].finish_reason}]
    body = _build_envelope(request, "chat.completion") | {"choices": choices, "usage": deltas[-1].usage}
    return ChatReply(body=body | deltas[-1].build_extension_fields())


async def stream_completion(context: CallerContext, request: ChatRequest) -> AsyncGenerator[ChatReply, None]:
    envelope = _build_envelope(request, "chat.completion.chunk")
    # Only the first chunk carries the role.
    role_field = {"role": "assistant"}
    async with aclosing(_generate_deltas(context, request, is_streamed=True)) as deltas:
        async for delta in deltas:
            choice = {
                "index": 0,
                "delta": role_field | {"content": delta.content},
                "finish_reason": delta.finish_reason,
            }
            yield ChatReply(body=envelope | {"choices": [choice]} | delta.build_extension_fields())
            role_field = {}
            if delta.usage:  # Control forwards this chunk only if the client set `include_usage`.
                yield ChatReply(
                    body=envelope | {"choices": [], "usage": delta.usage} | delta.build_extension_fields()
                )


async def _generate_deltas(
    context: CallerContext, request: ChatRequest, *, is_streamed: bool
) -> AsyncGenerator[_Delta, None]:
    agent = await load_enabled_agent_by_code(context, request.instance_id)
    if task_reply := answer_client_task(get_last_message_text(request.body)):
        yield _Delta(task_reply, "stop", _build_usage(None))
        return
    question, history = parse_messages(request.body)
    run = create_agent_run(context, agent, question)
    run.history, run.is_streamed = truncate_history(context.app, history), is_streamed
    async with aclosing(execute_and_store_turn(run, agent.definition.workflow, agent.version)) as events:
        async for event in events:
            if event.text:
                yield _Delta(event.text)
            elif answer := event.answer:
                # Most chat clients do not display `finish_reason`.
                notice = f"\n\n{get_truncation_notice(question)}" if answer.truncated else ""
                finish_reason = "length" if answer.truncated else "stop"
                yield _Delta(
                    notice + _format_citation_footer(answer),
                    finish_reason,
                    _build_usage(run.chat_model),
                    answer,
                )


def _build_usage(model: ChatModel | None) -> dict[str, int]:
    """Return the total of all calls to `model`, including those that rewrote the question."""
    input_tokens, output_tokens = (model.input_tokens, model.output_tokens) if model else (0, 0)
    return {
        "prompt_tokens": input_tokens,
        "completion_tokens": output_tokens,
        "total_tokens": input_tokens + output_tokens,
    }


def _build_envelope(request: ChatRequest, object_type: str) -> dict[str, Any]:
    return {
        "id": f"chatcmpl-{generate_id()}",
        "object": object_type,
        "created": int(time.time()),
        "model": f"agent:{request.instance_id}",
    }


def _format_citation_footer(answer: Answer) -> str:
    """List the citations as text, because chat clients display only the `content` of a message."""
    footer = "".join(f"\n\n[{citation.number}] {citation.format_location()}" for citation in answer.citations)
    if answer.outcome is AnswerOutcome.NO_EVIDENCE:
        # A passage is quoted on one line, so that its Markdown cannot continue outside the quotation.
        for hit in answer.related[:_MAX_FOOTER_RELATED_HITS]:
            footer += f"\n\n{hit.format_location()}\n> {' '.join(escape_markers(hit.matched_text).split())}"
    return footer
