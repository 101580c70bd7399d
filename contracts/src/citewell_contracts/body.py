"""Reads an HTTP body into memory under a size limit."""

from collections.abc import AsyncIterable, Callable


async def read_limited_body(
    chunks: AsyncIterable[bytes], max_bytes: int, create_error: Callable[[], Exception]
) -> bytes:
    """Concatenate `chunks`. Raise `create_error()` as soon as their total size exceeds `max_bytes`."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > max_bytes:
            raise create_error()
    return bytes(body)
