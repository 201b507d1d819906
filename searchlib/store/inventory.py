"""What the store holds, for the program that fills it: ids, counts and names, but no message text.

These reads take no scope, so the caller decides who may be told the result.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from searchlib.records import Channel, ChannelKind
from searchlib.store.database import Connection, Database, fetch, id_array


@dataclass(frozen=True, slots=True)
class Holdings:
    """What is stored of one author in one server."""

    messages: int
    first: datetime | None  # when the oldest was sent; None if there are no messages
    last: datetime | None
    names: tuple[str, ...]  # nicknames, display names and handles, sorted


async def holdings(database: Database, server_id: int, author_id: int) -> Holdings:
    [(messages, first, last, names)] = await database.rows(
        """
        SELECT count(*), min(m.sent_at), max(m.sent_at), ARRAY(
            SELECT DISTINCT unnest(ARRAY[a.name, a.handle, a.display_name]) FROM authors a
            JOIN channels c ON c.id = a.channel_id
            WHERE a.id = %(author)s AND c.server_id = %(server)s ORDER BY 1
        )
        FROM messages m JOIN channels c ON c.id = m.channel_id
        WHERE m.author_id = %(author)s AND c.server_id = %(server)s
        """,
        {"server": server_id, "author": author_id},
    )
    return Holdings(messages, first, last, tuple(name for name in names if name))


async def server_ids(database: Database) -> set[int]:
    return {server_id for (server_id,) in await database.rows("SELECT id FROM servers")}


async def channels(
    database: Database,
    *,
    ids: Collection[int] | None = None,
    server_id: int | None = None,
    parent_id: int | None = None,
    thread: bool | None = None,
    excluded: bool | None = None,
) -> list[Channel]:
    """The channels, threads and categories that match all that is given, without topic or tags."""
    given = {"server_id": server_id, "parent_id": parent_id, "thread": thread, "excluded": excluded}
    conditions = [f"{name} = %({name})s" for name, value in given.items() if value is not None]
    conditions.append("true" if ids is None else "id = ANY(%(ids)s)")
    rows = await database.rows(
        "SELECT id, server_id, name, kind, parent_id, seen_at FROM channels "
        f"WHERE {' AND '.join(conditions)}",
        {**given, "ids": id_array(ids or ())},
    )
    return [
        Channel(channel_id, server, name, ChannelKind(kind), parent, seen_at=seen_at)
        for channel_id, server, name, kind, parent, seen_at in rows
    ]


async def lock_channel(connection: Connection, channel_id: int) -> bool:
    """Whether a channel is stored and not excluded. If so, it stays so for this transaction."""
    sql = "SELECT FROM channels WHERE id = %s AND NOT excluded FOR SHARE"
    return bool(await fetch(connection, sql, [channel_id]))


async def author_names(database: Database, server_id: int) -> list[tuple[int, str, str, str]]:
    """Each id, name, handle and display name that some channel of the server knows an author by."""
    return await database.rows(
        "SELECT DISTINCT authors.id, authors.name, handle, display_name FROM authors "
        "JOIN channels ON channels.id = channel_id WHERE server_id = %s",
        [server_id],
    )


async def pinned_ids(database: Database, channel_id: int) -> set[int]:
    sql = "SELECT id FROM messages WHERE channel_id = %s AND pinned"
    return {message_id for (message_id,) in await database.rows(sql, [channel_id])}


async def any_between(database: Database, channel_id: int, after: int, before: int) -> bool:
    """Whether the channel has a message between two ids."""
    sql = "SELECT FROM messages WHERE channel_id = %s AND id > %s AND id < %s LIMIT 1"
    return bool(await database.rows(sql, [channel_id, after, before]))


async def confirmed_versions(
    database: Database, ids: Collection[int]
) -> set[tuple[int, datetime | None, bool]]:
    """The id, edit time and pin of those of the messages that are confirmed."""
    sql = "SELECT id, edited_at, pinned FROM messages WHERE id = ANY(%s) AND confirmed"
    return set(await database.rows(sql, [id_array(ids)]))
