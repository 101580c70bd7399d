"""Building blocks of test sources: an HTTP server, and a TCP proxy that injects faults."""

import json
import math
import socket
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from citewell_cli.launcher.ports import LOOPBACK


def serve_in_thread(exit_stack, server):
    """Run a `socketserver` server until `exit_stack` closes, and return its port."""
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    exit_stack.callback(server.server_close)
    exit_stack.callback(server.shutdown)
    return server.server_address[1]


def find_free_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as connection:
        return connection.connect_ex((LOOPBACK, port)) == 0


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes


@dataclass
class Response:
    """`body` is bytes, text or a JSON value."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class ScriptedServer:
    """Answers each `Request` with `fault(request)` if that is not None, and otherwise with `handler(request)`."""

    def __init__(self, exit_stack, handler):
        self.requests = []
        self.fault = lambda request: None
        scripted = self

        class RequestHandler(BaseHTTPRequestHandler):
            def send_scripted_response(self):
                url = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                request = Request(
                    self.command, unquote(url.path), dict(parse_qsl(url.query)), self.headers, body
                )
                scripted.requests.append(request)
                response = scripted.fault(request) or handler(request)
                response = response if isinstance(response, Response) else Response(response)
                content = (
                    response.body if isinstance(response.body, str | bytes) else json.dumps(response.body)
                )
                content = content.encode() if isinstance(content, str) else content
                self.send_response(response.status)
                for name, value in (response.headers | {"content-length": len(content)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = do_PROPFIND = send_scripted_response

            def log_message(self, *_):
                pass

        self.port = serve_in_thread(exit_stack, ThreadingHTTPServer((LOOPBACK, 0), RequestHandler))
        self.url = f"http://{LOOPBACK}:{self.port}"


class FaultProxy:
    """Forwards TCP connections to `target_port`, and counts the bytes of the responses."""

    def __init__(self, exit_stack, target_port):
        self.is_down = False
        self.response_bytes = 0
        # Responses are held once `response_bytes` exceeds this, until `release_responses` is called.
        self.hold_after_bytes = math.inf
        self.is_holding = False
        self._released = threading.Event()
        self._target_port = target_port
        server = socketserver.ThreadingTCPServer(
            (LOOPBACK, 0), lambda client, *_: self._forward_connection(client)
        )
        self.port = serve_in_thread(exit_stack, server)
        self.url = f"http://{LOOPBACK}:{self.port}"
        exit_stack.callback(self.release_responses)

    def release_responses(self):
        self._released.set()

    def _forward_connection(self, client):
        if not self.is_down:
            with socket.create_connection((LOOPBACK, self._target_port)) as target:
                threading.Thread(target=self._copy_bytes, args=[client, target, False], daemon=True).start()
                self._copy_bytes(target, client, True)

    def _copy_bytes(self, sender, receiver, is_response):
        with suppress(OSError):
            receiver.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := sender.recv(16_384):
                if is_response:
                    self.response_bytes += len(chunk)
                    if self.response_bytes > self.hold_after_bytes:
                        self.is_holding = True
                        self._released.wait()
                receiver.sendall(chunk)
        with suppress(OSError):
            receiver.shutdown(socket.SHUT_WR)
