"""Run SQLAlchemy statements on a `Database`'s own connections, with its limits and errors."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from psycopg import AsyncCursor
from psycopg.rows import AsyncRowFactory, class_row, namedtuple_row, scalar_row, tuple_row
from sqlalchemy import ClauseElement, ColumnElement, Table, TableValuedAlias, func, literal, select
from sqlalchemy.dialects.postgresql import Insert, insert
from sqlalchemy.dialects.postgresql.psycopg import dialect

from searchlib.store.database import Connection, Database
from searchlib.store.schema import Ids

T = TypeVar("T")
_DIALECT = dialect()  # type: ignore[no-untyped-call]


class Queries:
    """Each statement commits by itself, except on the `Queries` that `transaction` yields."""

    def __init__(self, database: Database, connection: Connection | None = None) -> None:
        self._database = database
        self._connection = connection

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator["Queries"]:
        async with self._database.transaction() as connection:
            yield Queries(self._database, connection)

    async def execute(self, statement: ClauseElement) -> int:
        """Return the number of rows that the statement changed."""
        return (await self._run(statement, tuple_row)).rowcount

    async def rows(self, statement: ClauseElement) -> list[Any]:
        """Return named tuples, for a caller that converts them at once."""
        return await (await self._run(statement, namedtuple_row)).fetchall()

    async def records(self, record: type[T], statement: ClauseElement) -> list[T]:
        """Return instances of a dataclass whose fields are named as the columns are."""
        return await (await self._run(statement, class_row(record))).fetchall()

    async def column(self, statement: ClauseElement) -> list[Any]:
        return await (await self._run(statement, scalar_row)).fetchall()

    async def value(self, statement: ClauseElement) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        return await (await self._run(statement, scalar_row)).fetchone()

    async def _run(self, statement: ClauseElement, row: AsyncRowFactory[T]) -> AsyncCursor[T]:
        """The cursor holds the whole result, so it can be read after the connection is back."""
        compiled = statement.compile(dialect=_DIALECT, compile_kwargs={"render_postcompile": True})
        sql, params = str(compiled), compiled.params
        if self._connection:
            return await self._connection.cursor(row_factory=row).execute(sql, params)
        async with self._database.connection() as connection:
            return await connection.cursor(row_factory=row).execute(sql, params)


def insert_if(condition: ColumnElement[bool], table: Table, **values: Any) -> Insert:
    """Insert one row, or none if the condition fails: `INSERT ... SELECT values WHERE ...`."""
    row = [
        value if isinstance(value, ColumnElement) else literal(value, table.c[name].type)
        for name, value in values.items()
    ]
    return insert(table).from_select(list(values), select(*row).where(condition))


def unnest(**columns: Iterable[int]) -> TableValuedAlias:
    """A table made of equally long lists of integers, each named for the column that it fills."""
    arrays = [literal(list(numbers), Ids) for numbers in columns.values()]
    return func.unnest(*arrays).table_valued(*columns).render_derived()
