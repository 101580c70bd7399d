"""Rejects replayed signatures across all replicas of a service."""

import asyncio
import hashlib
import time

from redis.asyncio import Redis
from redis.exceptions import NoScriptError

from citewell_common.valkey import KEY_PREFIX, CommandPool
from citewell_contracts.signing import (
    CLOCK_SKEW_SECONDS,
    WINDOW_SECONDS,
    SignaturePredatesStore,
    SignatureReplayed,
)

# KEYS[1] records the time since which the store has every nonce, and older signatures are rejected. A flush
# deletes that key. A restart from an old snapshot keeps it but empties the script cache, so the call that
# loads the script again resets the time with ARGV[4].
_CONSUME_NONCE_SCRIPT = """
local since = redis.call('GET', KEYS[1])
if not since or ARGV[4] then
  since = ARGV[1]
  redis.call('SET', KEYS[1], since)
end
if tonumber(ARGV[2]) <= tonumber(since) then return -1 end
return redis.call('SET', KEYS[2], 1, 'NX', 'EX', ARGV[3]) and 1 or 0
"""


class NonceStore:
    def __init__(self, redis: Redis, service_name: str) -> None:
        self._commands = CommandPool(redis)
        self._prefix = f"{KEY_PREFIX}:{service_name}:nonce"
        # A server has one script cache, so each store that shares the server needs a script of its own.
        database = redis.connection_pool.connection_kwargs.get("db", 0)
        self._script = f"-- {self._prefix} in database {database}{_CONSUME_NONCE_SCRIPT}"
        self._script_digest = hashlib.sha1(self._script.encode(), usedforsecurity=False).hexdigest()
        self._load_lock = asyncio.Lock()

    async def _run_script(self, nonce: str, signed_at_millis: int) -> int:
        def build_arguments() -> list[str | int]:
            keys = [f"{self._prefix}s-since", f"{self._prefix}:{nonce}"]
            ttl_seconds = WINDOW_SECONDS + 2 * CLOCK_SKEW_SECONDS
            return [len(keys), *keys, int(time.time() * 1000), signed_at_millis, ttl_seconds]

        try:
            return int(await self._commands.run_command("EVALSHA", self._script_digest, *build_arguments()))
        except NoScriptError:
            # Of concurrent requests, only the first resets the time.
            async with self._load_lock:
                try:
                    return int(
                        await self._commands.run_command("EVALSHA", self._script_digest, *build_arguments())
                    )
                except NoScriptError:
                    return int(
                        await self._commands.run_command("EVAL", self._script, *build_arguments(), "reset")
                    )

    async def check_connection(self) -> None:
        """Raise if Valkey is unavailable. Otherwise initialize the store's start time, if it is not set."""
        await self._run_script("probe", 0)

    async def consume_nonce(self, nonce: str, signed_at_millis: int) -> None:
        result = await self._run_script(nonce, signed_at_millis)
        if result < 0:
            raise SignaturePredatesStore(
                "The request was signed before the nonce store was reset. Sign it again."
            )
        if result == 0:
            raise SignatureReplayed("The request's nonce was already used.")

    async def aclose(self) -> None:
        await self._commands.aclose()
