"""Streamed responses, and cancellation of a handler when its client disconnects."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Mapping
from contextlib import aclosing
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from citewell_common.errors import to_problem
from citewell_contracts import events
from citewell_contracts.problems import Problem
from citewell_contracts.wire import Wire

ResultT = TypeVar("ResultT")


async def cancel_on_disconnect(receive: Receive, coroutine: Coroutine[Any, Any, ResultT]) -> ResultT:
    """Await `coroutine`, and cancel it if the client disconnects. The request body must already be read."""
    task = asyncio.create_task(coroutine)

    async def watch_disconnect() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        task.cancel()

    watcher = asyncio.create_task(watch_disconnect())
    try:
        return await task
    except asyncio.CancelledError:
        if watcher.done():
            raise ClientDisconnect from None
        raise
    finally:
        watcher.cancel()


class StreamResponse(Response):
    """A chunked response. Headers are sent with the first chunk, so an earlier error keeps its HTTP status."""

    def __init__(
        self,
        chunks: AsyncGenerator[bytes, Any],
        media_type: str | None = events.MEDIA_TYPE,
        headers: Mapping[str, str] | None = None,
        error_frame: Callable[[Problem], bytes] | None = None,
    ) -> None:
        self.status_code, self.media_type, self.background = 200, media_type, None
        self._chunks, self._error_frame = chunks, error_frame
        self.init_headers({"x-accel-buffering": "no", **(headers or {})})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await cancel_on_disconnect(receive, self._send_chunks(send))
        await send({"type": "http.response.body", "body": b""})

    async def _send_chunks(self, send: Send) -> None:
        async with aclosing(self._chunks) as chunks:
            first_chunk = await anext(chunks, b"")
            await send(
                {"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers}
            )
            await send({"type": "http.response.body", "body": first_chunk, "more_body": True})
            try:
                async for chunk in chunks:
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
            except Exception as error:
                if self._error_frame is None:
                    raise
                frame = self._error_frame(to_problem(error))
                await send({"type": "http.response.body", "body": frame, "more_body": True})


def create_event_stream(items: AsyncGenerator[Wire, Any]) -> StreamResponse:
    async def encode_frames() -> AsyncGenerator[bytes, Any]:
        async with aclosing(items):
            async for item in items:
                yield events.encode_data_frame(item.model_dump_json().encode())
        yield events.END_FRAME

    return StreamResponse(encode_frames(), error_frame=events.encode_error_frame)
