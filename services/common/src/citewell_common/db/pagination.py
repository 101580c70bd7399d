"""Keyset pagination, whose cost does not depend on the page's position."""

import base64
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from sqlalchemy import Select
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import InstrumentedAttribute

from citewell_contracts.problems import InvalidRequest
from citewell_contracts.wire import Page, PageRequest

RowT = TypeVar("RowT")
ItemT = TypeVar("ItemT")


def encode_cursor(key: str | int) -> str:
    return base64.urlsafe_b64encode(str(key).encode()).decode()


def decode_cursor(cursor: str, key_type: type[Any] = str) -> Any:
    try:
        key = key_type(base64.b64decode(cursor, altchars=b"-_", validate=True).decode())
        if "\0" in key if isinstance(key, str) else abs(key) >= 2**31:
            raise ValueError(cursor)
    except ValueError as error:
        raise InvalidRequest(
            "The `cursor` was not returned by this list. Request the first page without it."
        ) from error
    return key


def build_page(
    rows: Sequence[RowT], limit: int, key: Callable[[RowT], str | int], to_item: Callable[[RowT], ItemT]
) -> Page[ItemT]:
    """Build a page from `rows`, which were fetched with `limit + 1` to detect whether another page follows."""
    cursor = encode_cursor(key(rows[limit - 1])) if len(rows) > limit else None
    return Page(items=[to_item(row) for row in rows[:limit]], next_cursor=cursor)


async def paginate_query(
    session: AsyncSession,
    statement: Select[RowT],
    key: InstrumentedAttribute[Any],
    request: PageRequest,
    to_item: Callable[[RowT], ItemT],
    *,
    descending: bool = False,
) -> Page[ItemT]:
    """Return one page of `statement`, ordered by `key`, a text or integer column that is unique in its rows."""
    if request.cursor:
        last_key = decode_cursor(request.cursor, key.type.python_type)
        statement = statement.where(key < last_key if descending else key > last_key)
    rows = list(
        await session.scalars(statement.order_by(key.desc() if descending else key).limit(request.limit + 1))
    )
    return build_page(rows, request.limit, attrgetter(key.key), to_item)
