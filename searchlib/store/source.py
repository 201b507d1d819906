"""The store's current state, read in batches for an index."""

from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from searchlib.records import MAX_ID
from searchlib.store import vectors
from searchlib.store.database import Database, Row, id_array
from searchlib.store.feed import Changes
from searchlib.text.tags import says_solved

BATCH = 4000  # messages


class Flag(IntEnum):
    """The bits of a message's flags. The index works out QUESTION to ADDRESSED from its text."""

    BOT = 1
    UNCONFIRMED = 2
    PINNED = 4
    LINK = 8
    FILE = 16
    OUTDATED = 32
    QUESTION = 64
    BLANK = 128
    ADDRESSED = 256
    ANSWER = 512
    SOLVED = 1024


# A join, unlike a subquery, lets Postgres remember the names that it has looked up.
_SELECT = f"""
    SELECT id, revision, (extract(epoch FROM sent_at) * 1000000)::bigint, author_id,
        coalesce(reply_to, 0), channel_id,
        {Flag.BOT} * bot::int + {Flag.UNCONFIRMED} * (NOT confirmed)::int
            + {Flag.PINNED} * pinned::int + {Flag.LINK} * has_link::int
            + {Flag.FILE} * has_file::int + {Flag.OUTDATED} * outdated::int
            + {Flag.ANSWER} * answer::int,
        text, name
    FROM messages m LEFT JOIN LATERAL (
        SELECT name FROM authors WHERE id = m.author_id AND channel_id = m.channel_id LIMIT 1
    ) author ON true
"""


class MessageColumns(NamedTuple):
    """The columns of `_SELECT`."""

    ids: list[int]
    revisions: list[int]
    times: list[int]  # microseconds since 1970
    authors: list[int]
    replied_to: list[int]  # or 0
    channel_ids: list[int]
    flags: list[int]
    texts: list[str]
    names: list[str | None]


def _columns(rows: list[Row]) -> MessageColumns:
    places = range(len(MessageColumns._fields))
    return MessageColumns(*(list(map(itemgetter(place), rows)) for place in places))


@dataclass(frozen=True, slots=True)
class Batch:
    """What now stands in place of these messages, and of these other messages' vectors."""

    replaced: Collection[int] = ()
    revectored: Collection[int] = ()
    messages: MessageColumns = field(default_factory=lambda: _columns([]))
    titles: dict[int, str] = field(default_factory=dict)  # by thread
    solved: Collection[int] = ()  # those threads whose tags say so
    chunks: vectors.Chunks = field(default_factory=lambda: vectors.NO_CHUNKS)
    last_vectors: bool = False  # of all the store's


async def all_vectors(database: Database, model: str | None) -> AsyncIterator[Batch]:
    async for chunks, last in vectors.pages(database, model):
        yield Batch(chunks=chunks, last_vectors=last)


async def all_messages(database: Database) -> AsyncIterator[Batch]:
    """In order of id."""
    after = -MAX_ID
    while rows := await database.rows(
        f"{_SELECT} WHERE id > %s ORDER BY id LIMIT {BATCH}", [after]
    ):
        messages = _columns(rows)
        titles, solved = await _threads(database, messages)
        yield Batch(messages=messages, titles=titles, solved=solved)
        if len(rows) < BATCH:  # the feed brings the rest; under steady traffic there is always more
            return
        after = messages.ids[-1]


async def changed(database: Database, model: str | None, changes: Changes) -> AsyncIterator[Batch]:
    ids = iter(sorted(changes.messages | changes.vectors))
    while some := set(islice(ids, BATCH)):
        replaced = some & changes.messages
        revectored = some - replaced
        sql = f"{_SELECT} WHERE id = ANY(%s) ORDER BY id"
        messages = _columns(await database.rows(sql, [id_array(replaced)]))
        chunks = await vectors.load(database, model, [*revectored, *messages.ids])
        yield Batch(replaced, revectored, messages, *await _threads(database, messages), chunks)


async def _threads(database: Database, messages: MessageColumns) -> tuple[dict[int, str], set[int]]:
    """The titles of the messages' threads, and which of those are solved."""
    sql = "SELECT id, name, tags FROM channels WHERE thread AND id = ANY(%s)"
    rows = await database.rows(sql, [id_array(set(messages.channel_ids))])
    titles = {thread_id: name for thread_id, name, _ in rows}
    return titles, {thread_id for thread_id, _, tags in rows if says_solved(tags)}
