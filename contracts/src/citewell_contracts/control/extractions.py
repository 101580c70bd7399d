"""The extraction of personal memories from a user's messages. Runtime calls the model, and Control stores them."""

from dataclasses import replace
from typing import Self

from pydantic import Field, model_validator

from citewell_contracts.access import EMBED_USER, PLATFORM_USER
from citewell_contracts.control.memories import ExtractionChange
from citewell_contracts.operations import Operation, ServiceName
from citewell_contracts.runtime.answers import ANSWER_SECONDS
from citewell_contracts.wire import Id, Input, Timestamp, Wire


class ExtractionContentPart(Wire):
    type: str = Field(description="Only `text` parts are read.")
    text: str | None = None


class ExtractionMessage(Wire):
    """A chat message in OpenAI's format. Other fields, such as tool calls, are ignored."""

    role: str = Field(description="Only messages with the role `user` are read.")
    content: str | list[ExtractionContentPart] | None = None
    id: Id | None = Field(default=None, description="Becomes the `source.messageId` of its memories.")
    created_at: Timestamp | None = Field(default=None, description="Defaults to now.")

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text or "" for part in self.content if part.type == "text")
        return self.content or ""


class NewExtraction(Input):
    messages: list[ExtractionMessage] = Field(min_length=1, max_length=200)
    chat_instance_id: Id | None = Field(default=None, description="A chat model that you may read.")
    agent_code: Id | None = Field(
        default=None, description="Uses the chat model of this agent, which must have `extractMemories`."
    )
    project_id: Id | None = Field(default=None, description="The project of the added memories.")
    conversation_id: Id | None = Field(default=None, description="Becomes their `source.conversationId`.")

    @model_validator(mode="after")
    def _validate_model(self) -> Self:
        if (self.chat_instance_id is None) == (self.agent_code is None):
            raise ValueError("set either `chatInstanceId` or `agentCode`")
        return self


class Extraction(Wire):
    id: str
    items: list[ExtractionChange]
    rejected_count: int = Field(description="The model's proposals that failed a check, and were not stored.")


EXTRACT_MEMORIES = Operation(
    ServiceName.RUNTIME,
    "POST",
    "/api/me/memories/extractions",
    NewExtraction,
    Extraction,
    PLATFORM_USER,
    "Extract memories from the user's messages",
    status=201,
    timeout=ANSWER_SECONDS,
)
EMBED_EXTRACT_MEMORIES = replace(EXTRACT_MEMORIES, path="/api/embed/memories/extractions", access=EMBED_USER)
