"""The embedding models that a store has met, and the lock that a running service has on its own.

Vectors are stored under a tag. The first model of a name has that name as its tag, and later ones
add `#` and eight digits.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from searchlib.records import Vectors
from searchlib.store.database import (
    CONNECT_SECONDS,
    Connection,
    Database,
    column,
    fetch,
    translated,
)
from searchlib.store.feed import Feed, Write

_LOCK = 0x6D6F646C  # with a tag's hash, the key of an advisory lock


@dataclass(frozen=True, slots=True)
class Model:
    """A tag, and its model's vectors for the probe. They are empty until it has been recognised."""

    tag: str
    document: Vectors
    query: Vectors


def name_of(tag: str) -> str:
    return re.sub(r"#[0-9a-f]{8}$", "", tag)


def likely_tag(name: str, stored: str | None) -> str:
    """The tag of the model with this name, as far as can be told without asking its provider."""
    return stored if stored and name_of(stored) == name else name


async def named(connection: Connection, name: str) -> list[Model]:
    """Those that may be behind a name. The name itself is always among their tags."""
    rows = await fetch(
        connection,
        "SELECT tag, coalesce(document, '{}'), coalesce(query, '{}') "
        "FROM models FULL JOIN (SELECT %s::text AS tag) bare USING (tag) ORDER BY tag",
        [name],
    )
    return [
        Model(tag, np.array(document, np.float32), np.array(query, np.float32))
        for tag, document, query in rows
        if name in (tag, name_of(tag))
    ]


async def record(feed: Feed, name: str, choose: Callable[[list[Model]], Model]) -> Model:
    """Store what `choose` makes of a name's models. Two processes cannot both add the same one."""
    async with feed.write() as write:
        model = choose(await named(write.connection, name))
        await write.connection.execute(
            "INSERT INTO models (tag, document, query) VALUES (%s, %s, %s) "
            "ON CONFLICT (tag) DO UPDATE SET document = excluded.document, query = excluded.query",
            [model.tag, model.document.tolist(), model.query.tolist()],
        )
        return model


async def is_held(write: Write) -> bool:
    """Whether a running service embeds with the store's model."""
    [free] = await column(
        write.connection, "SELECT pg_try_advisory_xact_lock(%s, hashtext(%s))", [_LOCK, write.model]
    )
    return not free


class ModelLock:
    """Keeps others from replacing a model. It ends with its connection, and so with its process."""

    def __init__(self, database: Database) -> None:
        self._url = database.url
        self._connection: Connection | None = None
        self._tag: str | None = None

    async def keep(self, tag: str) -> None:
        """Take the lock, or take it again if Postgres has restarted. Any on another tag ends."""
        with translated():
            if not self._connection or self._connection.closed:
                self._tag = None
                self._connection = await Connection.connect(
                    self._url,
                    autocommit=True,
                    prepare_threshold=None,
                    connect_timeout=CONNECT_SECONDS,
                )
            if tag == self._tag:
                await self._connection.execute("SELECT")
                return
            await self._connection.execute("SELECT pg_advisory_unlock_all()")
            await self._connection.execute(
                "SELECT pg_advisory_lock_shared(%s, hashtext(%s))", [_LOCK, tag]
            )
            self._tag = tag

    async def aclose(self) -> None:
        if self._connection:
            await self._connection.close()
