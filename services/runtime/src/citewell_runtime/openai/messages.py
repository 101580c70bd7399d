"""Parses the question and the history from the `messages` of an OpenAI chat request."""

from typing import Any

from pydantic import Field, ValidationError

from citewell_common.http.decoding import to_invalid_request
from citewell_contracts.knowledge.search import Query
from citewell_contracts.problems import InvalidRequest
from citewell_contracts.wire import Wire
from citewell_runtime.generation.context import Exchange


class _Part(Wire):
    type: str
    text: str = ""


class _Message(Wire):
    role: str
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text)
        return self.content or ""


class _RequestBody(Wire):
    messages: list[_Message] = Field(min_length=1)


class _ValidatedQuestion(Wire):
    question: Query


def get_last_message_text(body: dict[str, Any]) -> str:
    try:
        return _RequestBody.model_validate(body).messages[-1].text
    except ValidationError as error:
        raise to_invalid_request(error) from None


def parse_messages(body: dict[str, Any]) -> tuple[str, list[Exchange]]:
    """Return the question and the history. System and tool messages are ignored, as an agent has its own."""
    try:
        *previous_messages, last_message = _RequestBody.model_validate(body).messages
        if last_message.role != "user":
            raise InvalidRequest("The last item of `messages` must have the role `user`.")
        content = last_message.content
        if isinstance(content, list) and any(part.type != "text" for part in content):
            raise InvalidRequest(
                "An agent accepts only `text` content parts. Remove the images, audio or files."
            )
        question = _ValidatedQuestion(question=last_message.text).question
    except ValidationError as error:
        raise to_invalid_request(error) from None
    history, user_text = [], ""
    for message in previous_messages:
        if message.role == "user":
            user_text = f"{user_text}\n{message.text}".strip()
        elif message.role == "assistant" and user_text and message.text:
            history.append(Exchange(question=user_text, answer=message.text, query=user_text))
            user_text = ""
    return question, history
