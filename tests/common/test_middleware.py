import asyncio

from starlette.requests import Request
from starlette.responses import Response

from citewell_common.http import middleware


async def echo_body(scope, receive, send):
    await Response(await Request(scope, receive).body())(scope, receive, send)


async def get_status_and_retry_after(app, receive):
    sent_messages = asyncio.Queue()
    await app({"type": "http", "path": "/", "method": "POST", "headers": []}, receive, sent_messages.put)
    start = await sent_messages.get()
    return start["status"], dict(start["headers"]).get(b"retry-after")


async def receive_full_body():
    return {"type": "http.request", "body": b"{}"}


async def test_middleware_times_out_stalled_body_and_sheds_load_with_retry_after(monkeypatch):
    monkeypatch.setattr(middleware, "BODY_READ_TIMEOUT_SECONDS", 0.05)
    app = middleware.RequestMiddleware(echo_body, 1, {})
    responses = await asyncio.gather(
        get_status_and_retry_after(app, asyncio.Event().wait),
        get_status_and_retry_after(app, receive_full_body),
    )
    assert responses == [(408, None), (503, b"1")]
    assert await get_status_and_retry_after(app, receive_full_body) == (200, None)
