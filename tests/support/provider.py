"""A scripted model provider on loopback that implements the OpenAI, Anthropic, Cohere and TEI protocols.

    with ScriptedProvider() as provider:
        instance_id = provider.register_instance(admin, "CHAT")
        provider.replies += [Reply(tool_calls=[("search", {"query": "leave"})]), Reply(["Twenty ", "days [1]."])]
        provider.fault = lambda request: Fault(429) if request.number % 3 == 0 else None
        with provider.hold_requests():
            ...
            wait_until(lambda: provider.held_count)

Embeddings are hashed bags of words, so texts that share words are similar. Rerank scores are word overlap.
"""

import asyncio
import contextlib
import json
import re
import threading
import zlib
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from aiohttp import web

from tests.support.api import generate_name, get_success_json


@dataclass
class Reply:
    """A chat reply: a text or a list of stream deltas, and tool calls as (name, arguments) pairs."""

    # In a stream, a number among the deltas is a pause in seconds.
    text: str | list[str | float] = ""
    tool_calls: list[tuple[str, dict]] = field(default_factory=list)
    # How a stream fails after the text: "drop" aborts the connection, "end" closes it without the final
    # events, "error" sends an error event, and "hang" sends nothing more.
    interruption: str | None = None
    # These apply to streams only. The events follow the text, and `finish_reason` is OpenAI's.
    extra_events: list[dict] = field(default_factory=list)
    finish_reason: str = "stop"

    @property
    def deltas(self):
        return re.findall(r"\S+\s*|\s+", self.text) if isinstance(self.text, str) else self.text


@dataclass
class Fault:
    """An HTTP error response."""

    status: int
    message: str = "scripted fault"
    headers: dict = field(default_factory=dict)


@dataclass
class RecordedRequest:
    # The request's position in `ScriptedProvider.calls`, starting at 1.
    number: int
    path: str
    query: dict
    headers: dict
    body: dict | None
    # Whether the client disconnected before the response was complete.
    cancelled: bool = False


def tokenize_text(text):
    return re.findall(r"[a-z0-9]+|[^\W_]", text.lower())


def _compute_word_overlap(query, text):
    query_words = tokenize_text(query)
    return len(set(query_words) & set(tokenize_text(text))) / (len(query_words) or 1)


class ScriptedProvider:
    def __init__(self, dimensions=64):
        self.api_key = generate_name("sk-scripted")
        self.dimensions = dimensions
        # Every `RecordedRequest`, in order of arrival.
        self.calls = []
        # Each chat request pops one `Reply` or text. If there is none, `answer(request_body)` is used.
        self.replies = deque()
        self.answer = lambda body: "Scripted answer."
        # Takes a `RecordedRequest`, and returns a `Fault` or None.
        self.fault = lambda request: None
        self.score = _compute_word_overlap
        # Maps a GET path to a JSON value, or to a function from an aiohttp request to a response.
        self.pages = {}
        self.held_count = 0
        self._hold_predicate = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.url = self._run_coroutine(self._start_server())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._run_coroutine(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def add_account(self, client, provider="openai-compatible", **fields):
        account = {"name": generate_name("account"), "provider": provider, "baseUrl": f"{self.url}/v1"}
        return get_success_json(
            client.post("/api/models/accounts", json=account | {"apiKey": self.api_key} | fields)
        )

    def register_instance(self, client, model_type="CHAT", *, model="scripted", account=None, **fields):
        """Create an instance through the public API and return its id. `account` defaults to a new one."""
        account = account or self.add_account(client)
        instance = {
            "name": generate_name("model"),
            "accountId": account["id"],
            "type": model_type,
            "model": model,
        }
        if model_type == "EMBEDDING":
            instance["dimensions"] = self.dimensions
        return get_success_json(client.post("/api/models/instances", json=instance | fields))["id"]

    def embed_text(self, text, model="scripted"):
        """Return the unit vector of `text`. Each `model` name has its own vector space."""
        vector = np.zeros(self.dimensions)
        for word in tokenize_text(text) or [text]:
            vector += np.random.default_rng(zlib.crc32(f"{model} {word}".encode())).normal(size=len(vector))
        return (vector / np.linalg.norm(vector)).tolist()

    def get_request_bodies(self, path_suffix):
        """Return the bodies of the requests whose path ends with `path_suffix`, such as `embeddings`."""
        return [request.body for request in self.calls if request.path.endswith(path_suffix)]

    @contextlib.contextmanager
    def hold_requests(self, predicate=lambda request: True):
        """Block the requests that match `predicate` until the context exits. `held_count` counts them."""
        self._hold_predicate = predicate
        try:
            yield
        finally:
            self._hold_predicate = None

    def _run_coroutine(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start_server(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{path:.*}", self._handle_request)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _handle_request(self, http_request):
        body = await http_request.json() if http_request.can_read_body else None
        headers = {name.lower(): value for name, value in http_request.headers.items()}
        request = RecordedRequest(
            len(self.calls) + 1, http_request.path, dict(http_request.query), headers, body
        )
        self.calls.append(request)
        try:
            await self._wait_while_held(request)
            return await self._build_response(http_request, request)
        except (asyncio.CancelledError, ConnectionResetError):  # A disconnect during a write is a reset.
            request.cancelled = True
            raise

    async def _wait_while_held(self, request):
        if self._hold_predicate and self._hold_predicate(request):
            self.held_count += 1
            try:
                while self._hold_predicate:
                    await asyncio.sleep(0.02)
            finally:
                self.held_count -= 1

    async def _build_response(self, http_request, request):
        if fault := self.fault(request):
            error = {"error": {"message": fault.message}}
            return web.json_response(error, status=fault.status, headers=fault.headers)
        if http_request.method == "GET":
            page = self.pages.get(request.path, lambda _: web.Response(status=404))
            return page(http_request) if callable(page) else web.json_response(page)
        if request.path.endswith("/embeddings"):
            return web.json_response(self._build_embeddings_body(request.body))
        if request.path == "/api/embed":
            body = self._build_embeddings_body(request.body)
            vectors = [item["embedding"] for item in reversed(body["data"])]
            return web.json_response(
                {"embeddings": vectors, "prompt_eval_count": body["usage"]["total_tokens"]}
            )
        if request.path.endswith("/rerank"):
            return web.json_response(self._build_rerank_body(request.body))
        reply = self.replies.popleft() if self.replies else self.answer(request.body)
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        chat_format = AnthropicFormat if request.path.endswith("/messages") else OpenAIFormat
        if request.body.get("stream"):
            return await stream_reply(http_request, chat_format, reply)
        return web.json_response(chat_format.build_completion(reply))

    def _build_embeddings_body(self, body):
        data = [
            {"index": index, "embedding": self.embed_text(text, body["model"])}
            for index, text in enumerate(body["input"])
        ]
        token_count = sum(len(tokenize_text(text)) for text in body["input"])
        # The protocol allows any order, so the items are reversed to test that clients sort them.
        return {"data": data[::-1], "usage": {"prompt_tokens": token_count, "total_tokens": token_count}}

    def _build_rerank_body(self, body):
        """Return TEI's format if the request has `texts`, and Cohere's format otherwise."""
        scores = [self.score(body["query"], text) for text in body.get("texts") or body["documents"]]
        ranking = sorted(enumerate(scores), key=lambda pair: -pair[1])
        if "texts" in body:
            return [{"index": index, "score": score} for index, score in ranking]
        return {"results": [{"index": index, "relevance_score": score} for index, score in ranking]}


async def stream_reply(http_request, chat_format, reply):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(http_request)
    events = chat_format.build_text_events(reply) + reply.extra_events
    if reply.interruption is None:
        events += chat_format.build_final_events(reply)
    elif reply.interruption == "error":
        events.append(chat_format.ERROR_EVENT)
    for event in events:
        if isinstance(event, int | float):
            await asyncio.sleep(event)
            continue
        await response.write(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())
    if reply.interruption == "drop":
        await asyncio.sleep(0.2)
        http_request.transport.abort()
    elif reply.interruption == "hang":
        await asyncio.Event().wait()
    return response


def _split_arguments(arguments):
    text = json.dumps(arguments)
    return text[: len(text) // 2], text[len(text) // 2 :]


class OpenAIFormat:
    ERROR_EVENT = {"error": {"message": "scripted fault"}}  # noqa: RUF012
    USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}  # noqa: RUF012
    COMMON_FIELDS = {"id": "chatcmpl-scripted", "created": 1, "model": "scripted"}  # noqa: RUF012

    @staticmethod
    def build_tool_call(index, name, arguments):
        return {"id": f"call_{index}", "type": "function", "function": {"name": name, "arguments": arguments}}

    @classmethod
    def build_completion(cls, reply):
        message = {"role": "assistant", "content": "".join(reply.deltas) or None}
        if reply.tool_calls:
            message["tool_calls"] = [
                cls.build_tool_call(index, name, json.dumps(arguments))
                for index, (name, arguments) in enumerate(reply.tool_calls)
            ]
        finish_reason = "tool_calls" if reply.tool_calls else "stop"
        choice = {"index": 0, "message": message, "finish_reason": finish_reason}
        return cls.COMMON_FIELDS | {"object": "chat.completion", "choices": [choice], "usage": cls.USAGE}

    @classmethod
    def build_chunk(cls, finish_reason=None, **delta):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return cls.COMMON_FIELDS | {"object": "chat.completion.chunk", "choices": [choice]}

    @classmethod
    def build_text_events(cls, reply):
        return [
            cls.build_chunk(role="assistant"),
            *(cls.build_chunk(content=delta) if isinstance(delta, str) else delta for delta in reply.deltas),
        ]

    @classmethod
    def build_final_events(cls, reply):
        events = []
        for index, (name, arguments) in enumerate(reply.tool_calls):
            first_half, second_half = _split_arguments(arguments)
            tool_call = cls.build_tool_call(index, name, first_half)
            events.append(cls.build_chunk(tool_calls=[{"index": index} | tool_call]))
            events.append(
                cls.build_chunk(tool_calls=[{"index": index, "function": {"arguments": second_half}}])
            )
        events.append(cls.build_chunk("tool_calls" if reply.tool_calls else reply.finish_reason))
        return [*events, cls.build_chunk() | {"choices": [], "usage": cls.USAGE}, "[DONE]"]


class AnthropicFormat:
    ERROR_EVENT = {"type": "error", "error": {"type": "overloaded_error", "message": "scripted fault"}}  # noqa: RUF012
    USAGE = {"input_tokens": 6, "cache_read_input_tokens": 3, "cache_creation_input_tokens": 2}  # noqa: RUF012

    @classmethod
    def build_completion(cls, reply):
        content = [{"type": "text", "text": "".join(reply.deltas)}] if reply.deltas else []
        content += [
            {"type": "tool_use", "id": f"call_{index}", "name": name, "input": arguments}
            for index, (name, arguments) in enumerate(reply.tool_calls)
        ]
        stop_reason = "tool_use" if reply.tool_calls else "end_turn"
        usage = cls.USAGE | {"output_tokens": 7}
        return {"id": "msg_scripted", "content": content, "stop_reason": stop_reason, "usage": usage}

    @staticmethod
    def build_delta_event(index, **delta):
        return {"type": "content_block_delta", "index": index, "delta": delta}

    @classmethod
    def build_text_events(cls, reply):
        return [
            {"type": "message_start", "message": {"id": "msg_scripted", "usage": cls.USAGE}},
            {"type": "ping"},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            *(cls.build_delta_event(0, type="text_delta", text=delta) for delta in reply.deltas),
        ]

    @classmethod
    def build_final_events(cls, reply):
        events = [{"type": "content_block_stop", "index": 0}]
        for index, (name, arguments) in enumerate(reply.tool_calls, 1):
            block = {"type": "tool_use", "id": f"call_{index - 1}", "name": name, "input": {}}
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            parts = _split_arguments(arguments) if arguments else [""]
            events += [
                cls.build_delta_event(index, type="input_json_delta", partial_json=part) for part in parts
            ]
            events.append({"type": "content_block_stop", "index": index})
        delta = {"stop_reason": "tool_use" if reply.tool_calls else "end_turn"}
        message_delta = {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 7}}
        return [*events, message_delta, {"type": "message_stop"}]
