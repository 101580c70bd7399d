"""Fixed-window rate limits that all replicas share."""

import hashlib
import math
from collections.abc import Iterable, Mapping

from citewell_common.context import AppContext
from citewell_common.valkey import KEY_PREFIX
from citewell_contracts.problems import RateLimited

# A rejected request increments no counter, so one user cannot exhaust a shared limit.
_CONSUME_SCRIPT = """
local wait = 0
for index, key in ipairs(KEYS) do
  if tonumber(redis.call('GET', key) or 0) >= tonumber(ARGV[index + 1]) then
    wait = math.max(wait, 1, redis.call('PTTL', key))
  end
end
if wait > 0 then return wait end
for _, key in ipairs(KEYS) do
  if redis.call('INCR', key) == 1 then redis.call('EXPIRE', key, ARGV[1]) end
end
return 0
"""
_RESTORE_SCRIPT = """
for _, key in ipairs(KEYS) do
  if redis.call('DECR', key) <= 0 then redis.call('DEL', key) end
end
"""


def _build_counter_keys(names: Iterable[str]) -> list[str]:
    return [f"{KEY_PREFIX}:control:rate:{hashlib.sha256(name.encode()).hexdigest()[:32]}" for name in names]


class RateLimiter:
    def __init__(self, app: AppContext) -> None:
        self._consume_script = app.redis.register_script(_CONSUME_SCRIPT)
        self._restore_script = app.redis.register_script(_RESTORE_SCRIPT)

    async def consume_quota(self, limits: Mapping[str, int], window_seconds: int, message: str) -> None:
        """Count one request against each of `limits` in one round trip, or raise `RateLimited` with `message`."""
        if wait_millis := await self._consume_script(
            _build_counter_keys(limits), [window_seconds, *limits.values()]
        ):
            wait_seconds = math.ceil(wait_millis / 1000)
            raise RateLimited(f"{message} Try again in {wait_seconds} s.", retry_after=wait_seconds)

    async def restore_quota(self, limit_names: Iterable[str]) -> None:
        """Undo one `consume_quota` call."""
        await self._restore_script(_build_counter_keys(limit_names))
