"""The HTTP server, which drains its connections on shutdown so that a rolling restart fails no request."""

import socket
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from citewell_common.settings import ServiceSettings


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Without a load balancer that checks readiness, only a closed port redirects clients to other replicas.
        for server in self.servers:
            server.close()
        await super().shutdown(sockets)


def run_server(app: FastAPI, settings: ServiceSettings) -> None:
    config = uvicorn.Config(
        app,
        host=settings.host,
        port=settings.port,
        loop="uvloop",
        http="httptools",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,
        # Closing an idle connection immediately would drop a request that is already in transit.
        timeout_lame_duck=settings.drain_seconds,
        timeout_graceful_shutdown=10,
    )
    with suppress(KeyboardInterrupt):
        _Server(config).run()
