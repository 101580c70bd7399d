"""Runs bulk statements on the psycopg connection of the caller's transaction."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from psycopg.rows import TupleRow
from sqlalchemy.ext.asyncio import AsyncSession

from citewell_common.db.database import Parameters, get_driver_connection


async def execute_sql(
    session: AsyncSession, statement: str, parameters: Parameters | None = None
) -> list[TupleRow]:
    # Not prepared: an import grows these tables so fast that a cached plan would become stale.
    cursor = await (await get_driver_connection(session)).execute(
        statement, parameters, prepare=False, binary=True
    )
    return await cursor.fetchall() if cursor.rownumber is not None else []


async def copy_rows(
    session: AsyncSession, table: str, column_types: Mapping[str, str], rows: Iterable[Sequence[Any]]
) -> None:
    """Insert `rows` into `table` with a binary COPY. `column_types` maps column names to PostgreSQL types."""
    statement = f"COPY {table} ({', '.join(column_types)}) FROM STDIN (FORMAT BINARY)"
    async with (await get_driver_connection(session)).cursor() as cursor, cursor.copy(statement) as copy:
        copy.set_types(list(column_types.values()))
        for row_count, row in enumerate(rows, 1):
            await copy.write_row(row)
            if row_count % 1000 == 0:
                # Yield to the event loop, which also renews job leases.
                await asyncio.sleep(0)
