"""Answers the background prompts that Open WebUI sends to the selected model, without a search."""

import re
from typing import Any

import orjson

_TASK_PATTERN = re.compile(
    r"\s*### Task:(?P<rules>.*?)\n<chat_history>\s*(?P<history>.*)</chat_history>", re.DOTALL
)
# Each prompt shows the JSON object that it expects.
_OUTPUT_KEY_PATTERN = re.compile(r'\{\s*"(title|tags|follow_ups|queries|text|prompt)"\s*:')
_FIRST_QUESTION_PATTERN = re.compile(r"^USER:\s*(.+)", re.MULTILINE)
_MAX_TITLE_LENGTH = 80


def answer_client_task(prompt: str) -> str | None:
    """Return the JSON that `prompt` requests, or None if it is not a background task.

    A title is the chat's question. Tags, follow-up questions, search queries and completions are empty.
    """
    task = _TASK_PATTERN.match(prompt)
    if not task or not (key_match := _OUTPUT_KEY_PATTERN.search(task["rules"])):
        return None
    key = key_match[1]
    value: Any = [] if key in ("tags", "follow_ups", "queries") else ""
    if key == "title" and (question := _FIRST_QUESTION_PATTERN.search(task["history"])):
        value = question[1][:_MAX_TITLE_LENGTH].strip()
    return orjson.dumps({key: value}).decode()
