"""The store's current state, read in batches for an index."""

from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass
from itertools import islice

from searchlib.store import vectors
from searchlib.store.database import Database, Row, id_array
from searchlib.store.feed import Changes

BATCH = 5000  # messages

# The flags are those of `searchlib.index.messages.Flag`.
_SELECT = r"""
    SELECT id, revision, (extract(epoch FROM sent_at) * 1000000)::bigint, author_id,
        coalesce(reply_to, 0), channel_id,
        bot::int + 2 * (NOT confirmed)::int + 4 * pinned::int + 8 * has_link::int
            + 16 * has_file::int + 32 * outdated::int,
        text, (SELECT name FROM authors WHERE id = m.author_id AND channel_id = m.channel_id)
    FROM messages m
"""


@dataclass(frozen=True, slots=True)
class Batch:
    """What now stands in place of these messages, and of these other messages' vectors."""

    replaced: Collection[int]
    revectored: Collection[int]
    messages: list[Row]
    titles: dict[int, str]  # by thread
    chunks: vectors.Chunks


async def everything(database: Database, model: str | None) -> AsyncIterator[Batch]:
    after = -1
    while rows := await database.rows(
        f"{_SELECT} WHERE id > %s ORDER BY id LIMIT {BATCH}", [after]
    ):
        yield await _batch(database, model, rows, (), ())
        if len(rows) < BATCH:  # the feed brings the rest; under steady traffic there is always more
            return
        after = rows[-1][0]


async def changed(database: Database, model: str | None, changes: Changes) -> AsyncIterator[Batch]:
    ids = iter(sorted(changes.messages | changes.vectors))
    while some := set(islice(ids, BATCH)):
        replaced = some & changes.messages
        rows = await database.rows(
            f"{_SELECT} WHERE id = ANY(%s) ORDER BY id", [id_array(replaced)]
        )
        yield await _batch(database, model, rows, replaced, some - replaced)


async def _batch(
    database: Database,
    model: str | None,
    rows: list[Row],
    replaced: Collection[int],
    revectored: Collection[int],
) -> Batch:
    titles = await database.rows(
        "SELECT id, name FROM channels WHERE thread AND id = ANY(%s)",
        [id_array({row[5] for row in rows})],
    )
    chunks = await vectors.load(database, model, [*revectored, *(row[0] for row in rows)])
    return Batch(replaced, revectored, rows, {row[0]: row[1] for row in titles}, chunks)
