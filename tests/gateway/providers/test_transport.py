"""Tests of the provider transport's retries, timeouts, concurrency limits and parsing."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from itertools import pairwise

import numpy as np
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell_contracts.events import EventParser
from citewell_gateway.providers.transport import parse_retry_after
from tests.gateway.support import assert_error, post_chat
from tests.support.api import get_success_json
from tests.support.provider import Fault, ScriptedProvider
from tests.support.waiting import wait_until


def test_transport_waits_for_retry_after(admin, provider):
    arrival_times = []

    def reject_first_request(request):
        arrival_times.append(time.monotonic())
        return Fault(429, headers={"Retry-After": "1"}) if request.number == 1 else None

    provider.fault = reject_first_request
    get_success_json(post_chat(admin, provider.register_instance(admin)))
    assert arrival_times[1] - arrival_times[0] > 0.9


def test_transport_returns_long_retry_after_to_caller(admin, provider):
    provider.fault = lambda request: Fault(429, headers={"Retry-After": "300"})
    response = post_chat(admin, provider.register_instance(admin))
    assert_error(response, 503, "PROVIDER_UNAVAILABLE")
    assert (response.headers["retry-after"], len(provider.calls)) == ("300", 1)


def test_parse_retry_after_accepts_milliseconds_seconds_and_dates():
    assert parse_retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert 50 < parse_retry_after({"retry-after": formatdate(time.time() + 600, usegmt=True)}) <= 600
    assert [parse_retry_after({"retry-after": text}) for text in ("-1", "soon", "nan")] == [0, None, None]


@pytest.mark.parametrize(
    ("fault", "expected_status", "expected_request_count"),
    [
        (Fault(529), 503, 3),
        (Fault(403), 424, 1),
        (Fault(404), 424, 1),
        (Fault(429, "insufficient_quota"), 424, 1),
    ],
)
def test_transport_retries_only_transient_errors(
    admin, provider, fault, expected_status, expected_request_count
):
    fault.headers = {"retry-after-ms": "1"}
    provider.fault = lambda request: fault
    assert post_chat(admin, provider.register_instance(admin, maxRetries=2)).status_code == expected_status
    assert len(provider.calls) == expected_request_count


def test_transport_does_not_follow_redirect(admin, provider):
    with ScriptedProvider() as redirect_target:
        provider.fault = lambda request: Fault(
            307, headers={"Location": f"{redirect_target.url}{request.path}"}
        )
        response = post_chat(admin, provider.register_instance(admin))
        assert "redirect" in assert_error(response, 424, "PROVIDER_REFUSED")["message"]
        assert not redirect_target.calls


def test_transport_times_out_when_provider_sends_no_data(admin, provider):
    with provider.hold_requests():
        response = post_chat(admin, provider.register_instance(admin, timeoutSeconds=0.3))
    assert "timed out" in assert_error(response, 503, "PROVIDER_UNAVAILABLE")["message"]


def test_transport_detects_error_body_with_status_200(admin, provider):
    provider.fault = lambda request: Fault(200)
    assert_error(post_chat(admin, provider.register_instance(admin)), 503, "PROVIDER_UNAVAILABLE")


def test_transport_limits_concurrency_and_reserves_slot_for_queries(admin, gateway, provider):
    instance_id = provider.register_instance(admin, "EMBEDDING", maxConcurrency=3, batchSize=1)
    with ThreadPoolExecutor() as executor:
        with provider.hold_requests(lambda request: len(request.body["input"][0]) == 1):
            bulk_future = executor.submit(gateway.embed_texts, instance_id, list("abcdef"))
            wait_until(lambda: provider.held_count == 2)
            [query_vector] = gateway.embed_texts(instance_id, ["query"], "plain")
            np.testing.assert_allclose(query_vector, provider.embed_text("query"), atol=1e-6)
            assert len(provider.calls) == 3
        assert len(bulk_future.result()) == 6


@settings(max_examples=100, database=None)
@given(st.lists(st.integers(0, 80)), st.sampled_from([b"\n", b"\r\n"]))
def test_event_parser_is_independent_of_chunk_boundaries(offsets, newline):
    stream = ": keep-alive\n\nevent: x\ndata: 年假\n\ndata:a\ndata: b\n\ndata: [DONE]\n\n".encode()
    stream, parser = stream.replace(b"\n", newline), EventParser()
    chunks = [stream[start:end] for start, end in pairwise([0, *sorted(offsets), 200])]
    payloads = [event.data for chunk in chunks for event in parser.parse_chunk(chunk)]
    assert payloads == ["年假".encode(), b"a\nb", b"[DONE]"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "keep_alive", [b" \n", b": keep-alive\n\n", b'event: ping\ndata: {"type": "ping"}\n\n']
)
async def test_transport_times_out_provider_that_sends_only_keep_alives(admin, stream, keep_alive):
    async def send_keep_alives(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for _ in range(100):
            await response.write(keep_alive)
            await asyncio.sleep(0.1)
        return response

    def post_chat_to(url):
        with ScriptedProvider() as provider:
            account = provider.add_account(admin, baseUrl=url)
            return post_chat(
                admin, provider.register_instance(admin, account=account, timeoutSeconds=1), stream=stream
            )

    app = web.Application()
    app.router.add_post("/{path:.*}", send_keep_alives)
    async with TestServer(app) as server:
        response = await asyncio.to_thread(post_chat_to, str(server.make_url("/v1")))
    assert_error(response, 503, "PROVIDER_UNAVAILABLE")
    assert "timed out" in response.text
