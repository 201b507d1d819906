"""The store's current state, read in batches for an index."""

from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice

from searchlib.store import vectors
from searchlib.store.database import Database, Row, id_array
from searchlib.store.feed import Changes

BATCH = 4000  # messages

# The flags are those of `searchlib.index.messages.Flag`. A join, unlike a subquery, lets Postgres
# remember the names that it has looked up.
_SELECT = r"""
    SELECT id, revision, (extract(epoch FROM sent_at) * 1000000)::bigint, author_id,
        coalesce(reply_to, 0), channel_id,
        bot::int + 2 * (NOT confirmed)::int + 4 * pinned::int + 8 * has_link::int
            + 16 * has_file::int + 32 * outdated::int,
        text, name
    FROM messages m LEFT JOIN LATERAL (
        SELECT name FROM authors WHERE id = m.author_id AND channel_id = m.channel_id LIMIT 1
    ) author ON true
"""


@dataclass(frozen=True, slots=True)
class Batch:
    """What now stands in place of these messages, and of these other messages' vectors."""

    replaced: Collection[int] = ()
    revectored: Collection[int] = ()
    messages: Sequence[Row] = ()
    titles: dict[int, str] = field(default_factory=dict)  # by thread
    chunks: vectors.Chunks = field(default_factory=lambda: vectors.NO_CHUNKS)
    last_vectors: bool = False  # of all the store's


async def all_vectors(database: Database, model: str | None) -> AsyncIterator[Batch]:
    async for chunks, last in vectors.pages(database, model):
        yield Batch(chunks=chunks, last_vectors=last)


async def all_messages(database: Database) -> AsyncIterator[Batch]:
    """In order of id."""
    after = -1
    while rows := await database.rows(
        f"{_SELECT} WHERE id > %s ORDER BY id LIMIT {BATCH}", [after]
    ):
        yield Batch(messages=rows, titles=await _titles(database, rows))
        if len(rows) < BATCH:  # the feed brings the rest; under steady traffic there is always more
            return
        after = rows[-1][0]


async def changed(database: Database, model: str | None, changes: Changes) -> AsyncIterator[Batch]:
    ids = iter(sorted(changes.messages | changes.vectors))
    while some := set(islice(ids, BATCH)):
        replaced = some & changes.messages
        revectored = some - replaced
        rows = await database.rows(
            f"{_SELECT} WHERE id = ANY(%s) ORDER BY id", [id_array(replaced)]
        )
        chunks = await vectors.load(database, model, [*revectored, *(row[0] for row in rows)])
        yield Batch(replaced, revectored, rows, await _titles(database, rows), chunks)


async def _titles(database: Database, messages: list[Row]) -> dict[int, str]:
    rows = await database.rows(
        "SELECT id, name FROM channels WHERE thread AND id = ANY(%s)",
        [id_array({message[5] for message in messages})],
    )
    return {row[0]: row[1] for row in rows}
