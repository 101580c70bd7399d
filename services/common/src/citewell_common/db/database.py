"""Connection pools and transactions for a service's PostgreSQL database."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import orjson
import psycopg
import psycopg_pool
import sqlalchemy.exc
from psycopg.rows import TupleRow
from psycopg.types.json import set_json_loads
from sqlalchemy import URL, make_url
from sqlalchemy.ext.asyncio import AsyncSession, async_sessionmaker, create_async_engine

from citewell_common.settings import DatabaseSettings

Connection = psycopg.AsyncConnection[TupleRow]
Parameters = Sequence[Any] | Mapping[str, Any]

OUTAGE_ERRORS = (psycopg.OperationalError, sqlalchemy.exc.OperationalError, sqlalchemy.exc.TimeoutError)
_POOL_TIMEOUT_SECONDS = 10


def build_engine_url(database_url: str) -> URL:
    return make_url(database_url).set(drivername="postgresql+psycopg")


def run_after_commit(session: AsyncSession, action: Callable[["Database"], None]) -> None:
    session.info.setdefault("after_commit", []).append(action)


@contextmanager
def translate_unique_violation(problem: Exception) -> Iterator[None]:
    """Raise `problem` if the block violates a unique constraint."""
    try:
        yield
    except sqlalchemy.exc.IntegrityError as error:
        if isinstance(error.orig, psycopg.errors.UniqueViolation):
            raise problem from None
        raise


async def get_driver_connection(session: AsyncSession) -> Connection:
    """Flush `session` and return its psycopg connection, for COPY and binary parameters."""
    await session.flush()
    pooled = await (await session.connection()).get_raw_connection()
    connection: Connection = pooled.driver_connection  # type: ignore[assignment]
    return connection


async def _configure_connection(connection: Connection) -> None:
    set_json_loads(orjson.loads, connection)
    # JIT compilation takes longer than any of these short statements.
    await connection.execute("SET jit = off")


class Database:
    def __init__(self, settings: DatabaseSettings, notify_queue: Callable[[str], None]) -> None:
        self.notify_queue = notify_queue
        # Behind a pooler, a later transaction may run on a connection that lacks the prepared statement.
        pooler_options = {"prepare_threshold": None} if settings.direct_database_url else {}
        self.engine = create_async_engine(
            build_engine_url(settings.database_url),
            pool_size=4,
            max_overflow=max(settings.database_pool_size - 4, 0),
            pool_timeout=_POOL_TIMEOUT_SECONDS,
            pool_pre_ping=True,
            hide_parameters=True,
            connect_args={"connect_timeout": 5, **pooler_options},
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
        )
        self._write_sessions = async_sessionmaker(self.engine, expire_on_commit=False)
        self._snapshot_sessions = async_sessionmaker(
            self.engine.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True),
            expire_on_commit=False,
        )
        self.pool: psycopg_pool.AsyncConnectionPool[Connection] = psycopg_pool.AsyncConnectionPool(
            settings.database_url,
            min_size=1,
            max_size=settings.database_pool_size,
            kwargs={"autocommit": True, "prepare_threshold": 1, "connect_timeout": 5, **pooler_options},
            configure=_configure_connection,
            timeout=_POOL_TIMEOUT_SECONDS / 2,
            # With a short timeout, the next request reconnects immediately instead of waiting for a backoff.
            reconnect_timeout=2,
            open=False,
        )

    @asynccontextmanager
    async def begin_transaction(self) -> AsyncIterator[AsyncSession]:
        """Begin a transaction that commits when the block ends, and rolls back if it raises."""
        async with self._write_sessions.begin() as session:
            yield session
        for action in session.info.get("after_commit", ()):
            action(self)

    @asynccontextmanager
    async def begin_snapshot(self) -> AsyncIterator[AsyncSession]:
        """Begin a read-only REPEATABLE READ transaction, whose statements all see one snapshot."""
        async with self._snapshot_sessions.begin() as session:
            yield session

    async def fetch_rows(
        self, statement: str, parameters: Parameters = (), *, binary: bool = False
    ) -> list[TupleRow]:
        """Execute an idempotent prepared `statement` in one round trip, without the ORM. It may be retried once."""
        try:
            return await self._execute_query(statement, parameters, binary)
        except psycopg_pool.PoolTimeout:
            raise
        except psycopg.OperationalError:
            # After a server restart, all idle connections in the pool are broken.
            await self.pool.check()
            return await self._execute_query(statement, parameters, binary)

    async def _execute_query(self, statement: str, parameters: Parameters, binary: bool) -> list[TupleRow]:
        connection = await self.pool.getconn()
        try:
            cursor = await connection.execute(statement, parameters, binary=binary)
            return await cursor.fetchall() if cursor.rownumber is not None else []
        finally:
            await self.pool.putconn(connection)

    async def aclose(self) -> None:
        await self.pool.close()
        await self.engine.dispose()
