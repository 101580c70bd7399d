"""Helpers that call the public API for agents and conversations."""

import json

from tests.support.api import generate_name, get_success_json

AGENTS_PATH, CONVERSATIONS_PATH = "/ai/agents", "/ai/conversations"


def create_agent(client, bases, model=None, *, workflow=None, **fields):
    """Create an agent and return its code. `workflow` defaults to a retrieve and an answer node."""
    workflow = workflow or [{"type": "retrieve"}, {"type": "answer", "chatInstanceId": model}]
    agent = {"code": generate_name("agent"), "name": "Helper", "bases": bases, "workflow": workflow}
    return get_success_json(client.post(AGENTS_PATH, json=agent | fields))["code"]


def change_agent(client, code, **changes):
    agent = get_success_json(client.get(f"{AGENTS_PATH}/{code}"))
    body = {"baseRevision": agent["revision"], "definition": agent["definition"] | changes}
    return get_success_json(client.put(f"{AGENTS_PATH}/{code}", json=body))


def ask_agent(client, code, question, conversation=None):
    return get_success_json(
        client.post(f"{AGENTS_PATH}/{code}/ask", json={"question": question, "conversationId": conversation})
    )


def parse_events(response):
    """Parse a complete SSE response into (event name, data) pairs."""
    assert response.is_success, response.text
    frames = (frame.partition("data: ") for frame in response.text.split("\n\n") if frame)
    return [(name.removeprefix("event: ").strip(), json.loads(data)) for name, _, data in frames]


def call_tool(client, name, arguments, **binding):
    return get_success_json(client.post(f"/ai/tools/{name}", json={"arguments": arguments, **binding}))[
        "result"
    ]
