"""The client's retries, stream errors and server discovery, with a mock transport."""

import inspect
import json

import httpx
import pytest

from citewell import AsyncClient, Client, NotConfigured, Problem, Retries, Unreachable
from citewell_contracts import events
from citewell_contracts.knowledge.bases import DELETE_BASE, InBase
from citewell_contracts.problems import RateLimited, Unavailable
from citewell_contracts.runtime.answers import RAG_STREAM, RagQuery


def create_error_response(problem):
    return httpx.Response(problem.status, json=problem.to_document())


def create_scripted_client(client_class, *outcomes):
    sent_requests = []

    def handle_request(request):
        sent_requests.append(request)
        outcome = outcomes[min(len(sent_requests), len(outcomes)) - 1]
        if isinstance(outcome, Exception):
            raise outcome
        return httpx.Response(outcome.status_code, content=outcome.content)

    retries = Retries(first_pause=0)
    return client_class(
        "http://127.0.0.1:1", "key", retries=retries, transport=httpx.MockTransport(handle_request)
    ), sent_requests


@pytest.mark.parametrize("client_class", [Client, AsyncClient])
@pytest.mark.parametrize(
    ("fault", "write_attempts", "repeatable_attempts"),
    [
        (httpx.ConnectError("refused"), 4, 4),
        (create_error_response(RateLimited("Slow down.")), 4, 4),
        (create_error_response(RateLimited("Come back in an hour.", retry_after=3600)), 1, 1),
        (httpx.ReadError("reset"), 1, 4),
        (create_error_response(Unavailable("Down.")), 1, 4),
        (httpx.Response(502, text="<html>Bad gateway</html>"), 1, 4),
        (httpx.Response(404, json=["not", "a problem"]), 1, 1),
    ],
)
async def test_call_retries_only_idempotent_or_unprocessed_requests(
    client_class, fault, write_attempts, repeatable_attempts
):
    for repeatable, expected_attempts in ((False, write_attempts), (True, repeatable_attempts)):
        client, sent_requests = create_scripted_client(client_class, fault)
        with pytest.raises(Unreachable if isinstance(fault, Exception) else Problem):
            result = client.call(DELETE_BASE, InBase(kb_code="a"), repeatable=repeatable)
            if inspect.isawaitable(result):
                await result
        assert len(sent_requests) == expected_attempts


def test_compute_delay_respects_retry_after():
    assert Retries().compute_delay(1, 7) == 7


def test_stream_without_end_event_raises_after_received_events():
    frame = events.encode_data_frame(b'{"type": "text", "text": "Hal"}')
    client, _ = create_scripted_client(Client, httpx.Response(200, content=frame))
    stream = client.stream(RAG_STREAM, RagQuery(bases=["a"], question="?"))
    assert next(stream).text == "Hal"
    with pytest.raises(Unavailable):
        next(stream)


def test_client_does_not_use_local_key_for_another_server(tmp_path, monkeypatch):
    (tmp_path / "client.json").write_text(json.dumps({"url": "http://127.0.0.1:1", "apiKey": "local"}))
    monkeypatch.setenv("CITEWELL_HOME", str(tmp_path))
    monkeypatch.delenv("CITEWELL_API_KEY", raising=False)
    monkeypatch.delenv("CITEWELL_URL", raising=False)
    assert Client().url == "http://127.0.0.1:1"
    with pytest.raises(NotConfigured, match="CITEWELL_API_KEY"):
        Client("http://127.0.0.1:2")
