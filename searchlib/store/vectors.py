"""Vectors, and the queue of messages that wait for one."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from searchlib.errors import EmbeddingError
from searchlib.records import MAX_ID, Vectors
from searchlib.request import SHORT_CHARS
from searchlib.store.database import Database, column, id_array
from searchlib.store.feed import Feed, Write
from searchlib.store.models import is_held
from searchlib.store.visible import onward

LEASE = timedelta(minutes=5)  # for a frozen worker; a dead one's claims end with its connection
_PAGE_VALUES = 6_000_000  # enough that a rebuild has the vectors long before the messages
_HEADER = 2  # a halfvec's width and a spare field, each the size of one value

# Messages that should have a vector.
EMBEDDABLE = r"""
    messages m JOIN channels c ON c.id = m.channel_id
    JOIN servers s ON s.id = c.server_id AND s.embeddings AND m.text ~ '\S'
"""
LACKS_VECTOR = "NOT EXISTS (SELECT FROM vectors WHERE message_id = m.id AND model = %(model)s)"
# A job for each (message_id, position) in `chosen`, newest first.
_JOBS = f"""
    SELECT m.id, chosen.position, m.text, CASE
        WHEN before.text IS NULL AND c.thread THEN c.name
        WHEN length(m.text) < {SHORT_CHARS} THEN coalesce(before.text, '')
        ELSE '' END
    FROM chosen JOIN messages m ON m.id = message_id JOIN channels c ON c.id = m.channel_id
    LEFT JOIN LATERAL (
        SELECT left(text, 1000) AS text FROM messages
        WHERE {onward("m.channel_id", "m.id", earlier=True)} LIMIT 1
    ) before ON true
    ORDER BY m.id DESC
"""


@dataclass(frozen=True, slots=True)
class Job:
    message_id: int
    position: int
    text: str
    lead_in: str  # what precedes a short message, or the title above a thread's first


@dataclass(frozen=True, slots=True)
class Chunks:
    """Stored vectors, in order of message and then of start."""

    message_ids: list[int]
    starts: list[int]
    vectors: Vectors


NO_CHUNKS = Chunks([], [], np.empty((0, 0), np.float32))


async def invalidate(write: Write, places: Sequence[tuple[int, int]]) -> None:
    """Redo the vectors that read the messages at these (channel id, message id) places."""
    await redo(write, await readers(write, places))


async def readers(write: Write, places: Sequence[tuple[int, int]]) -> set[int]:
    """The messages whose vectors read these places: their own, and some that come next."""
    if not places or write.model is None:
        return set()
    channel_ids, message_ids = zip(*places, strict=True)
    followers = await column(
        write.connection,
        f"""
        SELECT next.id FROM unnest(%s::bigint[], %s::bigint[]) p (channel_id, id)
        JOIN channels c ON c.id = p.channel_id, LATERAL (
            SELECT id, text FROM messages
            WHERE {onward("p.channel_id", "p.id", earlier=False)} LIMIT 1
        ) next
        WHERE c.thread OR length(next.text) < {SHORT_CHARS}
        """,
        [id_array(channel_ids), id_array(message_ids)],
    )
    return {*followers, *message_ids}


async def redo(write: Write, message_ids: set[int]) -> None:
    """Delete these messages' vectors, and queue those that still exist."""
    if not message_ids:
        return
    ids = {"ids": id_array(message_ids)}
    write.vectors.update(
        await column(
            write.connection,
            """
            WITH unqueued AS (DELETE FROM embedding_queue WHERE message_id = ANY(%(ids)s))
            DELETE FROM vectors WHERE message_id = ANY(%(ids)s) RETURNING message_id
            """,
            ids,
        )
    )
    await enqueue(write, "m.id = ANY(%(ids)s)", ids)


async def enqueue(write: Write, where: str, params: Mapping[str, object]) -> None:
    await write.connection.execute(
        f"""
        INSERT INTO embedding_queue (message_id, position)
        SELECT m.id, %(position)s FROM {EMBEDDABLE} WHERE {where} ON CONFLICT DO NOTHING
        """,
        {**params, "position": write.position, "model": write.model},
    )


async def adopt(feed: Feed, model: str, *, replace: bool) -> str | None:
    """Queue all that lacks a vector from `model`, and return the model that it replaced, if any.

    Another model gives way only with `replace`, and never while a running service holds it.
    """
    async with feed.write() as write:
        replaced = write.model if write.model != model else None
        if replaced and not replace:
            raise EmbeddingError(
                f"The store's embedding model is {replaced}, and this process has {model}, so it "
                "embeds nothing. Give it the bot's embedding settings."
            )
        if replaced and await is_held(write):
            raise EmbeddingError(
                f"A running bot embeds with {replaced}, and these settings give {model}. Use the "
                "bot's settings, or restart the bot with these, and it embeds everything again."
            )
        if write.model != model:
            await write.connection.execute("UPDATE store SET model = %s", [model])
            await write.connection.execute("DELETE FROM embedding_queue")
            write.model = model
        await enqueue(write, LACKS_VECTOR, {})
        return replaced


async def claim(feed: Feed, model: str, count: int) -> list[Job]:
    """Take the newest messages that nobody is working on."""
    rows = await feed.database.rows(
        f"""
        WITH free AS MATERIALIZED (
            SELECT message_id FROM embedding_queue
            WHERE (SELECT model FROM store) = %(model)s AND (
                claimed_by IS NULL OR claimed_until < %(now)s
                OR claimed_by NOT IN (SELECT pid FROM pg_stat_activity)
            )
            ORDER BY message_id DESC LIMIT %(count)s FOR UPDATE SKIP LOCKED
        ), chosen AS (
            UPDATE embedding_queue
            SET claimed_by = pg_backend_pid(), claimed_until = %(now)s + %(lease)s
            WHERE message_id = ANY(ARRAY(SELECT message_id FROM free))
            RETURNING message_id, position
        )
        {_JOBS}
        """,
        {"model": model, "count": count, "now": feed.clock(), "lease": LEASE},
    )
    return [Job(*row) for row in rows]


async def release(feed: Feed, jobs: Sequence[Job]) -> None:
    async with feed.write() as write:
        await write.connection.execute(
            "UPDATE embedding_queue SET claimed_by = NULL WHERE message_id = ANY(%s)",
            [id_array([job.message_id for job in jobs])],
        )


async def any_queued(database: Database) -> bool:
    return bool(await database.rows("SELECT FROM embedding_queue LIMIT 1"))


async def any_stored(database: Database, model: str) -> bool:
    return bool(await database.rows("SELECT FROM vectors WHERE model = %s LIMIT 1", [model]))


async def sample(database: Database, model: str, count: int) -> list[Job]:
    """Embedded messages that may go to the provider, evenly from the oldest to the newest."""
    rows = await database.rows(
        f"""
        WITH embedded AS (
            SELECT message_id, row_number() OVER (ORDER BY message_id) - 1 AS place,
                count(*) OVER () - 1 AS last
            FROM (
                SELECT DISTINCT message_id FROM {EMBEDDABLE}
                JOIN vectors ON message_id = m.id AND model = %(model)s
            ) ids
        ), chosen AS (
            SELECT message_id, 0 AS position FROM embedded
            WHERE place = last OR mod(place, last / %(count)s + 1) = 0
        )
        {_JOBS}
        """,
        {"model": model, "count": count},
    )
    return [Job(*row) for row in rows]


async def finish(feed: Feed, model: str, jobs: Sequence[Job], chunks: Chunks) -> int:
    """Store the vectors whose input is still current, and return for how many messages."""
    values = np.zeros((len(chunks.starts), _HEADER + chunks.vectors.shape[1]), ">f2")
    values[:, _HEADER:] = chunks.vectors
    values.view(">i2")[:, 0] = chunks.vectors.shape[1]
    async with feed.write() as write:
        if write.model != model:
            return 0
        current = await column(
            write.connection,
            """
            DELETE FROM embedding_queue WHERE (message_id, position) IN
                (SELECT * FROM unnest(%(ids)s::bigint[], %(positions)s::bigint[]))
                AND message_id = ANY(%(ids)s)
            RETURNING message_id
            """,
            {
                "ids": id_array([job.message_id for job in jobs]),
                "positions": id_array([job.position for job in jobs]),
            },
        )
        write.vectors = set(current).intersection(chunks.message_ids)
        statement = "COPY vectors (message_id, model, start, vector) FROM STDIN (FORMAT BINARY)"
        async with write.connection.cursor().copy(statement) as copy:
            copy.set_types(["int8", "text", "int4", "bytea"])
            for key, start, row in zip(chunks.message_ids, chunks.starts, values, strict=True):
                if key in write.vectors:
                    await copy.write_row((key, model, start, row.tobytes()))
        return len(write.vectors)


async def load(database: Database, model: str | None, ids: Collection[int]) -> Chunks:
    params = {"ids": id_array(ids), "model": model}
    return await _load(database, "message_id = ANY(%(ids)s)", params)


async def pages(database: Database, model: str | None) -> AsyncIterator[tuple[Chunks, bool]]:
    """All of a model's vectors, and whether each page is the last. A message's may lie in two."""
    params, size = {"id": -MAX_ID, "start": 0, "model": model}, 1  # the first gives their width
    while True:
        page = await _load(database, "(message_id, start) > (%(id)s, %(start)s)", params, size)
        last = len(page.starts) < size
        yield page, last
        if last:
            return
        params |= {"id": page.message_ids[-1], "start": page.starts[-1]}
        size = _PAGE_VALUES // page.vectors.shape[1]


async def _load(
    database: Database, where: str, params: Mapping[str, object], most: int | None = None
) -> Chunks:
    [(message_ids, starts, packed)] = await database.rows(
        f"""
        SELECT array_agg(message_id), array_agg(start), string_agg(halfvec_send(vector), '') FROM (
            SELECT * FROM vectors WHERE {where} AND model = %(model)s
            ORDER BY message_id, start LIMIT %(most)s
        ) v
        """,
        {**params, "most": most},
    )
    if not packed:
        return NO_CHUNKS
    values = np.frombuffer(packed, ">f2").reshape(len(starts), -1)
    return Chunks(message_ids, starts, values[:, _HEADER:])
