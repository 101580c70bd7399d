"""The gRPC server of Milvus Lite, as a child process of a stack or a deployment."""

import contextlib
import os
import socket
import sys

from citewell_cli.launcher.ports import LOOPBACK, allocate_port
from citewell_cli.launcher.supervisor import ChildProcess


class MilvusServer:
    def __init__(self, directory, thread_count=1):
        """Milvus Lite does not support concurrent writers, so several workers require `thread_count` 1."""
        self._directory, self._thread_count, self._port = directory, thread_count, allocate_port()
        self.uri = f"http://{LOOPBACK}:{self._port}"
        self.environment = {"CITEWELL_SEARCH_BACKEND": "milvus", "CITEWELL_MILVUS_URI": self.uri}

    def build_child(self):
        self._directory.mkdir(parents=True, exist_ok=True)
        options = f"{str(self._directory)!r}, {LOOPBACK!r}, {self._port}, {self._thread_count}"
        script = f"from milvus_lite.adapter.grpc.server import run_server; run_server({options})"
        command = [sys.executable, "-c", script]
        return ChildProcess("milvus", command, self._directory, dict(os.environ), self._is_listening)

    @contextlib.contextmanager
    def open_client(self):
        from pymilvus import MilvusClient

        with contextlib.closing(MilvusClient(self.uri, dedicated=True)) as client:
            yield client

    def _is_listening(self):
        with socket.socket() as connection:
            return connection.connect_ex((LOOPBACK, self._port)) == 0
