"""The entry point of a sandbox child. Its only argument is the file descriptor of its connection to the pool."""

import gc
import json
import os
import signal
import sys
import threading
from multiprocessing.connection import Connection

from citewell_knowledge.parsers import messages
from citewell_knowledge.parsers.base import progress_listeners
from citewell_knowledge.parsers.dispatch import parse_file, probe_dependencies, to_parse_error
from citewell_knowledge.parsers.errors import OcrRequired, ParseError


def connect_to_parent() -> Connection:
    """Set up this process as a child that exits with its parent, and return its connection."""
    os.nice(10)
    # Most objects that a parser allocates stay alive, so the default threshold would scan them repeatedly.
    gc.set_threshold(100_000)
    threading.Thread(target=_watch_parent, daemon=True).start()
    return Connection(int(sys.argv[1]))


def main() -> None:
    connection = connect_to_parent()
    progress_listeners.append(lambda: connection.send_bytes(messages.PROGRESS))
    while True:
        request = messages.SandboxRequest.model_validate_json(connection.recv_bytes())
        connection.send_bytes(_build_response(request))


def _watch_parent() -> None:
    """Kill this process group when the parent exits."""
    # Only the parent has the write end of standard input, so the read returns even if the parent is killed.
    os.read(0, 1)
    os.killpg(os.getpid(), signal.SIGKILL)


def _build_response(request: messages.SandboxRequest) -> bytes:
    try:
        return messages.SUCCEEDED + _execute_request(request)
    except OcrRequired:
        return messages.OCR_REQUIRED
    except Exception as error:
        parse_error = error if isinstance(error, ParseError) else to_parse_error(error)
        return messages.FAILED + json.dumps([parse_error.code, parse_error.detail]).encode()


def _execute_request(request: messages.SandboxRequest) -> bytes:
    if request.action == "render":
        from citewell_knowledge.parsers.pdf.rendering import render_page

        return render_page(
            request.path, request.page_number, request.passage, request.width, request.options.password
        )
    if request.action == "probe":
        return json.dumps(probe_dependencies()).encode()
    return parse_file(request.path, request.file_name, request.options).to_bytes()


if __name__ == "__main__":
    main()
