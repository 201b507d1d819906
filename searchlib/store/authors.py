"""Keep each author's name and message count, channel by channel."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from searchlib.records import LONG_AGO, Author, Message
from searchlib.store.database import fetch, id_array
from searchlib.store.feed import Write
from searchlib.text.names import aliases, fold_name
from searchlib.text.references import storable

_NAMES = ("name", "handle", "display_name", "folded_names", "aliases")
_NAMED_BY_LATEST = (*_NAMES, "bot", "seen_at", "named_by")
_COLUMNS = ", ".join(("channel_id", "id", *_NAMED_BY_LATEST, "messages", "confirmed"))
_NEWER = "(excluded.seen_at, excluded.named_by) >= (a.seen_at, a.named_by)"
_NAMING = ", ".join(
    f"{name} = CASE WHEN {_NEWER} THEN excluded.{name} ELSE a.{name} END"
    for name in _NAMED_BY_LATEST
)
_NAMELESS = Message(0, 0, Author(0, ""), "", LONG_AGO, seen_at=LONG_AGO.replace(year=1))


class MessageCounts:
    """How one write changes each (channel id, author id)'s counts of messages."""

    def __init__(self) -> None:
        self.messages: Counter[tuple[int, int]] = Counter()
        self.confirmed: Counter[tuple[int, int]] = Counter()

    def add(self, channel_id: int, author_id: int, confirmed: bool, change: int) -> None:
        self.messages[channel_id, author_id] += change
        if confirmed:
            self.confirmed[channel_id, author_id] += change


async def record(write: Write, counts: MessageCounts, messages: Iterable[Message] = ()) -> None:
    """Apply the counts and the latest names, and forget authors who have no message left."""
    naming: dict[tuple[int, int], Message] = {}
    for message in messages:
        key = message.channel_id, message.author.id
        known = naming.get(key, _NAMELESS)
        if (message.seen_at, message.id) > (known.seen_at, known.id):
            naming[key] = message
    await _keep_display_names(write, naming)
    rows = [
        _row(*key, naming.get(key, _NAMELESS), counts.messages[key], counts.confirmed[key])
        for key in naming.keys() | counts.messages.keys()
    ]
    if not rows:
        return
    counted = await fetch(
        write.connection,
        f"""
        INSERT INTO authors AS a ({_COLUMNS})
        SELECT {_COLUMNS} FROM json_populate_recordset(NULL::authors, %s)
        ON CONFLICT (id, channel_id) DO UPDATE SET {_NAMING},
            messages = a.messages + excluded.messages, confirmed = a.confirmed + excluded.confirmed
        RETURNING id, channel_id, messages
        """,
        [json.dumps(rows)],
    )
    gone = [(author_id, channel_id) for author_id, channel_id, left in counted if not left]
    if gone:
        await write.connection.execute(
            "DELETE FROM authors WHERE (id, channel_id) IN "
            "(SELECT * FROM unnest(%s::bigint[], %s::bigint[]))",
            [id_array(ids) for ids in zip(*gone, strict=True)],
        )


async def _keep_display_names(write: Write, naming: dict[tuple[int, int], Message]) -> None:
    """A copy, such as an export, does not tell the display name behind a nickname."""
    untold = {key for key, m in naming.items() if not m.confirmed and not m.author.display_name}
    if not untold:
        return
    known = await fetch(
        write.connection,
        "SELECT channel_id, id, display_name FROM authors "
        "JOIN unnest(%s::bigint[], %s::bigint[]) untold (channel_id, id) USING (channel_id, id) "
        "WHERE display_name <> ''",
        [id_array(ids) for ids in zip(*untold, strict=True)],
    )
    for channel_id, author_id, display_name in known:
        message = naming[channel_id, author_id]
        author = replace(message.author, display_name=display_name)
        naming[channel_id, author_id] = replace(message, author=author)


async def rename(write: Write, server_id: int, author: Author, seen_at: datetime) -> None:
    await write.connection.execute(
        f"""
        UPDATE authors SET {", ".join(f"{name} = %({name})s" for name in (*_NAMES, "seen_at"))}
        WHERE id = %(id)s AND seen_at <= %(seen_at)s
            AND channel_id IN (SELECT id FROM channels WHERE server_id = %(server)s)
        """,
        {**_names(author), "id": author.id, "server": server_id, "seen_at": seen_at},
    )


def derived_names(name: str, handle: str, display_name: str) -> dict[str, object]:
    """A row's names with what is made from them. `folded_names` has one a line."""
    return {
        "name": name,
        "handle": handle,
        "display_name": display_name,
        "folded_names": "\n".join(dict.fromkeys(map(fold_name, (name, handle, display_name)))),
        "aliases": aliases(name, handle, display_name),
    }


def _names(author: Author) -> dict[str, object]:
    return derived_names(*map(storable, author.names))


def _row(
    channel_id: int, author_id: int, named_by: Message, messages: int, confirmed: int
) -> dict[str, object]:
    return {
        **_names(named_by.author),
        "channel_id": channel_id,
        "id": author_id,
        "bot": named_by.author.bot,
        "seen_at": named_by.seen_at.isoformat(),
        "named_by": named_by.id,
        "messages": messages,
        "confirmed": confirmed,
    }
