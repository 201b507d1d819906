"""Keep each author's name and message count, channel by channel."""

import json
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from searchlib.records import LONG_AGO, Author, Message
from searchlib.store.database import fetch, id_array
from searchlib.store.feed import Write
from searchlib.text.names import aliases
from searchlib.text.references import storable

_NEWER = "(excluded.seen_at, excluded.named_by) >= (a.seen_at, a.named_by)"
_NAMING = ", ".join(
    f"{name} = CASE WHEN {_NEWER} THEN excluded.{name} ELSE a.{name} END"
    for name in ("name", "handle", "aliases", "bot", "seen_at", "named_by")
)
_NAMELESS = Message(0, 0, Author(0, ""), "", LONG_AGO, seen_at=LONG_AGO.replace(year=1))


class Tally:
    """How one write changes the counts of all messages and of confirmed ones."""

    def __init__(self) -> None:
        self.changes: dict[tuple[int, int], list[int]] = defaultdict(lambda: [0, 0])

    def count(self, channel_id: int, author_id: int, confirmed: bool, change: int) -> None:
        counts = self.changes[channel_id, author_id]
        counts[0] += change
        counts[1] += change * confirmed


async def record(write: Write, tally: Tally, sightings: Iterable[Message] = ()) -> None:
    """Apply the tally and the latest names, and forget authors who have no message left."""
    naming: dict[tuple[int, int], Message] = {}
    for message in sightings:
        key = message.channel_id, message.author.id
        known = naming.get(key, _NAMELESS)
        if (message.seen_at, message.id) > (known.seen_at, known.id):
            naming[key] = message
    rows = [
        _row(*key, naming.get(key, _NAMELESS), *tally.changes[key])
        for key in naming.keys() | tally.changes.keys()
    ]
    if not rows:
        return
    counted = await fetch(
        write.connection,
        f"""
        INSERT INTO authors AS a SELECT * FROM json_populate_recordset(NULL::authors, %s)
        ON CONFLICT (id, channel_id) DO UPDATE SET {_NAMING},
            messages = a.messages + excluded.messages, confirmed = a.confirmed + excluded.confirmed
        RETURNING id, channel_id, messages
        """,
        [json.dumps(rows)],
    )
    if gone := [row for row in counted if not row[2]]:
        await write.connection.execute(
            "DELETE FROM authors WHERE (id, channel_id) IN "
            "(SELECT * FROM unnest(%s::bigint[], %s::bigint[]))",
            [id_array([row[0] for row in gone]), id_array([row[1] for row in gone])],
        )


async def rename(write: Write, server_id: int, author: Author, seen_at: datetime) -> None:
    await write.connection.execute(
        """
        UPDATE authors SET (name, handle, aliases, seen_at) =
            (%(name)s, %(handle)s, %(aliases)s, %(seen_at)s)
        WHERE id = %(id)s AND seen_at <= %(seen_at)s
            AND channel_id IN (SELECT id FROM channels WHERE server_id = %(server)s)
        """,
        {**_names(author), "id": author.id, "server": server_id, "seen_at": seen_at},
    )


def _names(author: Author) -> dict[str, object]:
    name, handle = storable(author.name), storable(author.handle)
    return {"name": name, "handle": handle, "aliases": aliases(name, handle)}


def _row(
    channel_id: int, author_id: int, sighting: Message, messages: int, confirmed: int
) -> dict[str, object]:
    return {
        **_names(sighting.author),
        "channel_id": channel_id,
        "id": author_id,
        "bot": sighting.author.bot,
        "seen_at": sighting.seen_at.isoformat(),
        "named_by": sighting.id,
        "messages": messages,
        "confirmed": confirmed,
    }
