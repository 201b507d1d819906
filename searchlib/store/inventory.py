"""What the store holds, for the program that fills it: ids, counts and names, but no message text.

These reads take no scope, so the caller decides who may be told the result.
"""

from dataclasses import dataclass
from datetime import datetime

from searchlib.store.database import Database


@dataclass(frozen=True, slots=True)
class Holdings:
    """What is stored of one author in one server."""

    messages: int
    first: datetime | None  # when the oldest was sent; None if there are no messages
    last: datetime | None
    names: tuple[str, ...]  # display names and handles, sorted


async def holdings(database: Database, server_id: int, author_id: int) -> Holdings:
    [(messages, first, last, names)] = await database.rows(
        """
        SELECT count(*), min(m.sent_at), max(m.sent_at), ARRAY(
            SELECT DISTINCT unnest(ARRAY[a.name, a.handle]) FROM authors a
            JOIN channels c ON c.id = a.channel_id
            WHERE a.id = %(author)s AND c.server_id = %(server)s ORDER BY 1
        )
        FROM messages m JOIN channels c ON c.id = m.channel_id
        WHERE m.author_id = %(author)s AND c.server_id = %(server)s
        """,
        {"server": server_id, "author": author_id},
    )
    return Holdings(messages, first, last, tuple(name for name in names if name))
