import pytest

from citewell_contracts.body import read_limited_body


async def iter_chunks(chunks):
    for chunk in chunks:
        yield chunk


async def test_read_limited_body_accepts_body_of_exactly_max_bytes():
    assert await read_limited_body(iter_chunks([b"ab", b"cd"]), 4, OverflowError) == b"abcd"


async def test_read_limited_body_stops_reading_once_limit_is_exceeded():
    chunks = iter([b"abc", b"de", b"unread"])
    with pytest.raises(OverflowError):
        await read_limited_body(iter_chunks(chunks), 4, OverflowError)
    assert list(chunks) == [b"unread"]
