"""Connections to Postgres, with the driver's failures turned into the library's."""

import asyncio
import selectors
import struct
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from typing import Any

import numpy as np
import psycopg
from psycopg.abc import AdaptContext
from psycopg.adapt import Dumper
from psycopg.pq import Format
from psycopg_pool import AsyncConnectionPool

from searchlib.errors import StoreError
from searchlib.records import MAX_ID

Connection = psycopg.AsyncConnection[tuple[Any, ...]]
Params = Sequence[Any] | Mapping[str, Any] | None
Row = tuple[Any, ...]

CONNECT_SECONDS = 10
STEP_SECONDS = 5.0  # for each database or index step of a read
READERS = 4
_OTHERS = 6
_RECONNECT_SECONDS = 0.5
_BY_INDEX_ALONE = "SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan"
# The default, epoll, takes four system calls to look at one socket.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except (psycopg.OperationalError, psycopg.InterfaceError, psycopg.InternalError) as error:
        # Only the first line: the details that follow may quote a row.
        reason = str(error).partition("\n")[0]
        raise StoreError(f"Postgres could not be used: {reason}") from error


async def fetch(connection: Connection, sql: str, params: Params = None) -> list[Row]:
    cursor = await connection.execute(sql, params, binary=True)
    return await cursor.fetchall()


async def column(connection: Connection, sql: str, params: Params = None) -> list[Any]:
    return [row[0] for row in await fetch(connection, sql, params)]


class IdArray(bytes):
    """A `bigint[]` in Postgres's binary form."""


class _IdArrayDumper(Dumper):
    format = Format.BINARY

    def __init__(self, cls: type, context: AdaptContext | None = None) -> None:
        super().__init__(cls, context)
        # Set on the class, this would also replace the dumper that COPY uses for lists.
        self.oid = psycopg.postgres.types["int8"].array_oid

    def dump(self, obj: IdArray) -> bytes:
        return obj


def id_array(ids: Collection[int]) -> IdArray:
    """Ids as a parameter, far quicker than a list. One that no bigint can hold matches nothing."""
    items = np.empty(len(ids), [("size", ">i4"), ("id", ">i8")])
    items["size"] = 8
    try:
        items["id"] = np.fromiter(ids, np.int64, len(ids))
    except OverflowError:
        return id_array([each for each in ids if abs(each) <= MAX_ID])
    header = struct.pack(">5i", 1, 0, psycopg.postgres.types["int8"].oid, len(ids), 1)
    return IdArray(header + items.tobytes())


def _hung_up(connection: Connection) -> bool:
    """An idle connection has nothing to read, unless it is the server's goodbye."""
    with _Selector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))


class Database:
    """Reads have pools of their own, so that a burst of them leaves writers their connections."""

    def __init__(self, url: str) -> None:
        self.url = url
        limit = f"SET statement_timeout = {round(STEP_SECONDS * 1000)}"
        self._general = self._pool(_OTHERS, "SET statement_timeout = 0")
        self._readers = self._pool(READERS, limit)
        self._keyed = self._pool(READERS, f"{limit}; {_BY_INDEX_ALONE}", prepare=True)
        self._reading = asyncio.Semaphore(READERS)

    def _pool(
        self, size: int, settings: str, *, prepare: bool = False
    ) -> AsyncConnectionPool[Connection]:
        async def configure(connection: Connection) -> None:
            connection.adapters.register_dumper(IdArray, _IdArrayDumper)
            await connection.execute(
                f"{settings}; SET jit = off; SET timezone = 'UTC'", prepare=False
            )

        return AsyncConnectionPool(
            self.url,
            min_size=1,
            max_size=size,
            open=False,
            configure=configure,
            timeout=CONNECT_SECONDS,
            # The pool backs off without bound, and once it gives up, those who wait are forgotten.
            # So it gives up early, and `check` makes it start again.
            reconnect_timeout=_RECONNECT_SECONDS,
            reconnect_failed=AsyncConnectionPool.check,
            kwargs={
                "autocommit": True,
                # A prepared statement keeps the plan made for an empty table or another scope.
                "prepare_threshold": 0 if prepare else None,
                "connect_timeout": CONNECT_SECONDS,
            },
        )

    async def open(self) -> None:
        for pool in (self._general, self._readers, self._keyed):
            await pool.open()

    async def close(self) -> None:
        for pool in (self._general, self._readers, self._keyed):
            await pool.close()

    @asynccontextmanager
    async def _lease(self, pool: AsyncConnectionPool[Connection]) -> AsyncIterator[Connection]:
        with translated():
            connection = await pool.getconn()
            if _hung_up(connection):  # the server restarted, so the other idle ones are dead too
                await connection.close()
                await pool.putconn(connection)
                await pool.drain()
                connection = await pool.getconn()
            try:
                yield connection
            finally:
                await pool.putconn(connection)

    def connection(self) -> AbstractAsyncContextManager[Connection]:
        """A connection on which each statement commits by itself, and has no time limit."""
        return self._lease(self._general)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        async with self.connection() as connection, connection.transaction():
            yield connection

    async def rows(self, sql: str, params: Params = None) -> list[Row]:
        async with self.connection() as connection:
            return await fetch(connection, sql, params)

    async def execute(self, sql: str, params: Params = None) -> int:
        async with self.connection() as connection:
            return (await connection.execute(sql, params)).rowcount

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[Connection]:
        """One of the few connections for searches, on which a statement has one step's time."""
        async with self._reading, self._lease(self._readers) as connection:
            yield connection

    async def read(self, sql: str, params: Params = None) -> list[Row]:
        async with self.reading() as connection:
            return await fetch(connection, sql, params)

    async def read_by_key(self, sql: str, params: Params, messages: int) -> list[Row]:
        """`read` for statements that fetch by key, planned anew only when the messages double."""
        async with self._reading, self._lease(self._keyed) as connection:
            return await fetch(connection, f"{sql} -- {messages.bit_length()}", params)
