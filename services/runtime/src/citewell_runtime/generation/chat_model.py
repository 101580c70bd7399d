"""Calls chat models through the Model Gateway."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from citewell_common.context import CallerContext
from citewell_contracts.gateway.inference import (
    CHAT,
    CHAT_STREAM,
    DESCRIBE_INSTANCE,
    GET_CHAT_LIMITS,
    ChatLimits,
    ChatReply,
    ChatRequest,
    ModelInstanceDisabled,
    ModelType,
)
from citewell_contracts.problems import InvalidRequest
from citewell_contracts.runtime.workflows import FinalNode, ModelOptions, Node
from citewell_contracts.wire import ById
from citewell_runtime.generation.reasoning import strip_reasoning
from citewell_runtime.generation.tokens import estimate_message_tokens

Message = dict[str, Any]

TRUNCATED_FINISH_REASONS = ("length", "content_filter")
# The part of the context window that is left for a reply without `maxTokens`, up to a limit.
_REPLY_FRACTION, _MAX_DEFAULT_REPLY_TOKENS = 0.2, 8192


class Completion(NamedTuple):
    text: str
    is_truncated: bool


@dataclass
class ChatModel:
    """A chat instance with its sampling options, its limits and the tokens that it has used."""

    context: CallerContext
    instance_id: str
    options: ModelOptions
    limits: ChatLimits
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def prompt_budget(self) -> int:
        """The tokens that a prompt may use, which leaves room for the reply."""
        context_tokens = self.limits.context_tokens
        reply_tokens = self.options.max_tokens or min(
            int(_REPLY_FRACTION * context_tokens), _MAX_DEFAULT_REPLY_TOKENS
        )
        return context_tokens - min(reply_tokens, context_tokens // 2)

    def count_free_tokens(self, messages: Sequence[Message]) -> int:
        """Return how much of `prompt_budget` is left after `messages`. It is negative if they do not fit."""
        return self.prompt_budget - estimate_message_tokens(messages)

    def build_overflow_error(self) -> InvalidRequest:
        # Some servers drop messages silently instead of rejecting an oversized prompt.
        return InvalidRequest(
            f"The prompt does not fit the chat model's context window of {self.limits.context_tokens} tokens. "
            "Shorten the question or the agent's `instructions`, or raise the instance's `contextTokens`."
        )

    async def complete_chat(self, messages: list[Message]) -> Completion:
        """Return a non-streamed reply, without its reasoning."""
        reply = await self.context.send_request(CHAT, self._build_request(messages))
        self.add_usage(reply.body.get("usage"))
        choice = reply.body["choices"][0]
        text = strip_reasoning(choice["message"].get("content") or "").replace("\0", "").strip()
        return Completion(text, choice.get("finish_reason") in TRUNCATED_FINISH_REASONS)

    def stream_chunks(self, messages: list[Message], **extra_fields: Any) -> AsyncGenerator[ChatReply, None]:
        return self.context.stream_responses(CHAT_STREAM, self._build_request(messages, **extra_fields))

    def add_usage(self, usage: dict[str, Any] | None) -> None:
        if usage:
            self.input_tokens += int(usage.get("prompt_tokens") or 0)
            self.output_tokens += int(usage.get("completion_tokens") or 0)

    def _build_request(self, messages: list[Message], **extra_fields: Any) -> ChatRequest:
        if self.count_free_tokens(messages) < 0:
            raise self.build_overflow_error()
        parameters = {"temperature": self.options.temperature, "max_tokens": self.options.max_tokens}
        body = {"messages": messages, **extra_fields}
        body |= {name: value for name, value in parameters.items() if value is not None}
        return ChatRequest(instance_id=self.instance_id, body=body)


async def load_chat_model(context: CallerContext, instance_id: str, options: ModelOptions) -> ChatModel:
    limits = await context.send_request(GET_CHAT_LIMITS, ById(id=instance_id))
    return ChatModel(context, instance_id, options, limits)


def get_chat_instance_id(workflow: Sequence[Node]) -> str | None:
    """Return the chat model of the final node of `workflow`, or None if its answers are extractive."""
    return next(node.chat_instance_id for node in workflow if isinstance(node, FinalNode))


async def validate_chat_model(context: CallerContext, instance_id: str) -> None:
    """Raise unless `instance_id` is an enabled chat model that the caller may read."""
    instance = await context.send_request(DESCRIBE_INSTANCE, ById(id=instance_id))
    if instance.type is not ModelType.CHAT:
        raise InvalidRequest(
            f"`chatInstanceId` must be a CHAT model, but {instance.name!r} has type {instance.type}."
        )
    if not instance.enabled:
        raise ModelInstanceDisabled(f"The chat model {instance.name!r} is disabled. Enable it first.")
