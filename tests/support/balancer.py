"""A round-robin TCP load balancer that simulates a cluster's service address."""

import asyncio
import contextlib
import threading
from collections import deque

from citewell_cli.launcher.ports import LOOPBACK, allocate_port


async def _copy_stream(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


class Balancer:
    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._servers = []
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def add_listener(self, ports):
        """Listen on a free port and return it. Each connection goes to the next of `ports` that accepts it."""
        replica_ports, port = deque(ports), allocate_port()

        async def handle_connection(reader, writer):
            replica_ports.rotate()
            for replica_port in list(replica_ports):
                with contextlib.suppress(OSError):
                    upstream_reader, upstream_writer = await asyncio.open_connection(LOOPBACK, replica_port)
                    await asyncio.gather(
                        _copy_stream(reader, upstream_writer), _copy_stream(upstream_reader, writer)
                    )
                    return
            writer.close()

        start_coroutine = asyncio.start_server(handle_connection, LOOPBACK, port)
        self._servers.append(asyncio.run_coroutine_threadsafe(start_coroutine, self._loop).result())
        return port

    def close(self):
        for server in self._servers:
            self._loop.call_soon_threadsafe(server.close)
