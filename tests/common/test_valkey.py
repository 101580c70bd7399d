"""The pool of connections for single Valkey commands."""

import asyncio
from contextlib import aclosing

import pytest
import redis

from citewell_common import valkey


@pytest.fixture
async def client(infra):
    async with valkey.create_client(infra.allocate_redis_url()) as client:
        yield client


@pytest.fixture
async def commands(client):
    async with aclosing(valkey.CommandPool(client)) as commands:
        yield commands


async def test_run_command_gives_each_concurrent_caller_its_own_response(commands):
    responses = await asyncio.gather(*(commands.run_command("ECHO", number) for number in range(200)))
    assert list(map(int, responses)) == list(range(200))


async def test_run_command_uses_database_of_client(client, commands):
    await commands.run_command("SET", "key", "value")
    assert await client.get("key") == b"value"


async def test_run_command_discards_response_of_cancelled_command(client, commands):
    await commands.run_command("PING")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(commands.run_command("BLPOP", "list", 0), 0.1)
    await client.rpush("list", "late")
    assert await commands.run_command("ECHO", "next") == b"next"


async def test_run_command_reconnects_after_server_closes_connection(client, commands):
    await client.client_kill_filter(_id=await commands.run_command("CLIENT", "ID"))
    assert await commands.run_command("ECHO", "next") == b"next"


async def test_run_command_raises_redis_error_on_timeout(commands, monkeypatch):
    monkeypatch.setattr(valkey, "_TIMEOUT_SECONDS", 0.1)
    with pytest.raises(redis.TimeoutError):
        await commands.run_command("BLPOP", "list", 0)
