"""Polling helpers for conditions that become true asynchronously."""

import asyncio
import time


def wait_until(check, *, timeout=120, interval=0.1):
    """Poll `check` until it returns a truthy value, and return it. Retry assertion errors until `timeout`."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {timeout} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(interval)


async def wait_until_async(check, **options):
    """Run `wait_until` with a coroutine function as `check`."""
    loop = asyncio.get_running_loop()
    return await asyncio.to_thread(
        wait_until, lambda: asyncio.run_coroutine_threadsafe(check(), loop).result(), **options
    )
