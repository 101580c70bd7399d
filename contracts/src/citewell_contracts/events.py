"""Server-sent events: a general parser, and the framing of Citewell's streamed responses.

Each response item is one `data:` line. A stream ends with an `end` event, or with an `error` event that holds
a problem document, so a client can distinguish a dropped connection from a complete response.
"""

from typing import NamedTuple

from pydantic_core import from_json, to_json

from citewell_contracts.problems import Problem, Unavailable

MEDIA_TYPE = "text/event-stream"
END_FRAME = b"event: end\ndata: {}\n\n"


def encode_data_frame(payload: bytes) -> bytes:
    return b"data: " + payload + b"\n\n"


def encode_error_frame(problem: Problem) -> bytes:
    return b"event: error\n" + encode_data_frame(to_json(problem.to_document()))


class ServerSentEvent(NamedTuple):
    name: bytes
    data: bytes


class EventParser:
    """An incremental parser of server-sent events, independent of chunk boundaries."""

    def __init__(self) -> None:
        self._partial_line = b""
        self._event_name = b""
        self._data_lines: list[bytes] = []

    def parse_chunk(self, chunk: bytes) -> list[ServerSentEvent]:
        """Return the events that `chunk` completes. Events without data are skipped."""
        *lines, self._partial_line = (self._partial_line + chunk).split(b"\n")
        events = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data_lines.append(line.removeprefix(b"data:").strip())
            elif line.startswith(b"event:"):
                self._event_name = line.removeprefix(b"event:").strip()
            elif not line.strip():
                if data := b"\n".join(self._data_lines):
                    events.append(ServerSentEvent(self._event_name, data))
                self._event_name, self._data_lines = b"", []
        return events


class EventReader:
    """Extracts the JSON payloads from one streamed Citewell response."""

    def __init__(self) -> None:
        self._parser = EventParser()
        self._has_ended = False
        self._problem: Problem | None = None

    def read_payloads(self, chunk: bytes) -> list[bytes]:
        payloads = []
        for event in self._parser.parse_chunk(chunk):
            if event.name == b"error":
                self._problem = Problem.from_document(from_json(event.data))
            elif event.name == b"end":
                self._has_ended = True
            else:
                payloads.append(event.data)
        return payloads

    def check_complete(self) -> None:
        """Raise the stream's error, or `Unavailable`, unless the `end` event was received."""
        if not self._has_ended:
            raise self._problem or Unavailable("The stream closed before its `end` event. Retry the request.")
