"""Connects to Valkey or Redis. In a cluster, all keys share one slot, so one node serves them."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import hiredis
import redis
from redis.asyncio import BlockingConnectionPool, Connection, Redis
from redis.asyncio.connection import AbstractConnection
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import MovedError

# Every key must start with this hash tag.
KEY_PREFIX = "{citewell}"
_TIMEOUT_SECONDS = 3
_TIMEOUTS = {"socket_timeout": _TIMEOUT_SECONDS, "socket_connect_timeout": _TIMEOUT_SECONDS}
_MAX_COMMAND_CONNECTIONS = 50
# A retry reconnects, and so follows a slot that has moved.
_RETRIED_ERRORS = (redis.ConnectionError, redis.TimeoutError, MovedError)


async def _connect_to_slot_owner(connection: Connection) -> None:
    await connection.on_connect()
    try:
        await connection.send_command("EXISTS", KEY_PREFIX)
        await connection.read_response()
    except MovedError as redirect:
        # The next reconnection starts at the configured address again, since the owner may have failed.
        configured_address = connection.host, connection.port
        await connection.disconnect()
        connection.host, connection.port = redirect.host or connection.host, redirect.port
        try:
            await connection.connect_check_health()
        finally:
            connection.host, connection.port = configured_address


def create_client(url: str) -> Redis:
    retry = Retry(NoBackoff(), 1, _RETRIED_ERRORS)
    return Redis.from_pool(
        BlockingConnectionPool.from_url(
            url, retry=retry, redis_connect_func=_connect_to_slot_owner, **_TIMEOUTS
        )
    )


class CommandPool:
    """Runs single commands on connections of its own to the server of `client`.

    It is for a command in every request: the client's pool and hooks take longer than the round trip.
    """

    def __init__(self, client: Redis) -> None:
        self._connection_class = client.connection_pool.connection_class
        # `_run_once` sets one timeout. The connection's own would start a task for each write.
        self._options: dict[str, Any] = client.connection_pool.connection_kwargs | {"socket_timeout": None}
        self._connections: list[AbstractConnection] = []
        self._idle_connections: list[AbstractConnection] = []
        self._semaphore = asyncio.Semaphore(_MAX_COMMAND_CONNECTIONS)

    async def run_command(self, *arguments: str | int) -> Any:
        """Return the server's undecoded response. The command is retried once on a new connection."""
        command = hiredis.pack_command(arguments)  # type: ignore[arg-type]  # Its stub allows only one element.
        try:
            return await self._run_once(command, reconnect=False)
        except _RETRIED_ERRORS:
            return await self._run_once(command, reconnect=True)

    async def aclose(self) -> None:
        for connection in self._connections:
            await connection.disconnect(nowait=True)

    def _add_connection(self) -> AbstractConnection:
        self._connections.append(connection := self._connection_class(**self._options))
        return connection

    async def _run_once(self, command: bytes, *, reconnect: bool) -> Any:
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS), self._semaphore:
                connection = (
                    self._idle_connections.pop() if self._idle_connections else self._add_connection()
                )
                try:
                    if reconnect:
                        await connection.disconnect(nowait=True)
                    # A cancelled call closes the connection, so no later command reads this one's response.
                    await connection.send_packed_command(command, check_health=False)
                    return await connection.read_response()
                finally:
                    self._idle_connections.append(connection)
        except TimeoutError:
            raise redis.TimeoutError(f"Valkey did not respond within {_TIMEOUT_SECONDS} s.") from None


def resolve_slot_owner(url: str) -> str:
    """Return `url` with the address of the node that serves the keys, for Celery, which follows no redirect."""
    parts = urlsplit(url)
    with suppress(redis.RedisError), redis.Redis.from_url(url, retry=None, **_TIMEOUTS) as client:
        try:
            client.exists(KEY_PREFIX)
        except MovedError as redirect:
            credentials, separator, _ = parts.netloc.rpartition("@")
            host = redirect.host or parts.hostname or ""
            address = f"{f'[{host}]' if ':' in host else host}:{redirect.port}"
            return parts._replace(netloc=f"{credentials}{separator}{address}").geturl()
    return url
