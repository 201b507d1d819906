"""Store new versions of messages, so that the order of arrival makes no difference."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from searchlib.errors import InvalidRequestError
from searchlib.records import LONG_AGO, Message
from searchlib.store import authors, limits, vectors
from searchlib.store.database import column, fetch, id_array
from searchlib.store.feed import Write
from searchlib.text.references import has_link, linked_messages, storable


class Version(NamedTuple):
    """A row of `messages`, less what the store itself keeps."""

    id: int
    channel_id: int
    author_id: int
    sent_at: datetime
    edited_at: datetime | None
    reply_to: int | None
    bot: bool
    pinned: bool
    has_link: bool
    has_file: bool
    confirmed: bool
    mentions: list[int] | None
    links_to: list[int] | None
    text: str
    seen_at: datetime

    @property
    def precedence(self) -> tuple[object, ...]:
        # A thread shares its id with the message that began it, and an export of the thread
        # repeats that message. It belongs to the parent channel.
        at_home = self.channel_id != self.id
        edited_at = self.edited_at or LONG_AGO
        return (
            self.confirmed,
            at_home,
            edited_at,
            self.seen_at,
            self.text,
            self.pinned,
            self.author_id,
        )


_COLUMNS = ", ".join(Version._fields)
_TYPES = "int8 int8 int8 timestamptz timestamptz int8 bool bool bool bool bool int8[] int8[] text"
_UPDATE = f"""
    UPDATE messages SET ({_COLUMNS}) = ({", ".join(["%s"] * len(Version._fields))}),
        revision = coalesce(%s, revision)
    WHERE id = %s
"""


def version_of(message: Message) -> Version:
    limits.check(
        message.id,
        (message.channel_id, message.author.id, message.reply_to, *message.mentions),
        (message.sent_at, message.edited_at, message.seen_at),
        message.author.names,
        message.text,
    )
    text = storable(message.text)
    return Version(
        message.id,
        message.channel_id,
        message.author.id,
        message.sent_at,
        message.edited_at,
        message.reply_to,
        message.author.bot,
        message.pinned,
        has_link(text),
        message.has_file,
        message.confirmed,
        list(message.mentions) or None,
        linked_messages(text) or None,
        text,
        message.seen_at,
    )


def latest(versions: Iterable[Version]) -> dict[int, Version]:
    kept: dict[int, Version] = {}
    for version in versions:
        if version.id not in kept or version.precedence > kept[version.id].precedence:
            kept[version.id] = version
    return kept


async def put(write: Write, messages: Sequence[Message], offered: dict[int, Version]) -> int:
    """Store those `offered` versions of `messages` that the rules allow and nothing beats."""
    messages = await _allowed(write, messages)
    places = {(message.id, message.channel_id) for message in messages}
    offered = {key: each for key, each in offered.items() if (key, each.channel_id) in places}
    rows = await fetch(
        write.connection,
        f"SELECT {_COLUMNS} FROM messages WHERE id = ANY(%s)",
        [id_array(offered)],
    )
    stored = [Version(*row) for row in rows]
    pairs = [(old, offered.pop(old.id)) for old in stored]
    beaten = [(old, new) for old, new in pairs if new.precedence > old.precedence]
    changed = [(old, new) for old, new in beaten if not _only_seen_again(old, new)]
    added = list(offered.values())

    await _insert(write, added)
    await _update(write, changed)
    await _note_seen(write, [new for old, new in beaten if _only_seen_again(old, new)])
    counts = authors.MessageCounts()
    for version in (*added, *(new for _, new in changed)):
        counts.add(version.channel_id, version.author_id, version.confirmed, +1)
        write.messages.add(version.id)
    for old, _ in changed:
        counts.add(old.channel_id, old.author_id, old.confirmed, -1)
    await authors.record(write, counts, messages)

    reworded = [version for pair in changed if _reworded(*pair) for version in pair]
    write.withdrawn.update(version.id for version in reworded)
    await vectors.invalidate(write, [(each.channel_id, each.id) for each in (*added, *reworded)])
    return len(added) + len(changed)


def _only_seen_again(old: Version, new: Version) -> bool:
    return old._replace(seen_at=new.seen_at) == new


def _reworded(old: Version, new: Version) -> bool:
    return (old.text, old.channel_id) != (new.text, new.channel_id)


async def _allowed(write: Write, messages: Sequence[Message]) -> list[Message]:
    channel_ids = {message.channel_id for message in messages}
    rows = await fetch(
        write.connection,
        """
        SELECT id, excluded, ARRAY(
            SELECT author_id FROM opt_outs o
            WHERE o.server_id = c.server_id AND author_id = ANY(%(authors)s)
        )
        FROM channels c WHERE id = ANY(%(channels)s)
        UNION ALL
        SELECT channel_id, true, '{}' FROM channel_tombstones WHERE channel_id = ANY(%(channels)s)
        """,
        {
            "channels": id_array(channel_ids),
            "authors": id_array({message.author.id for message in messages}),
        },
    )
    if unknown := channel_ids - {channel_id for channel_id, _, _ in rows}:
        raise InvalidRequestError(f"Channel {min(unknown)} is unknown. Put it before its messages.")
    opted_out = {channel_id: set(ids) for channel_id, excluded, ids in rows if not excluded}
    deleted = set(
        await column(
            write.connection,
            "SELECT message_id FROM tombstones WHERE message_id = ANY(%s)",
            [id_array([message.id for message in messages])],
        )
    )
    return [
        message
        for message in messages
        if message.id not in deleted
        and message.channel_id in opted_out
        and message.author.id not in opted_out[message.channel_id]
    ]


async def _insert(write: Write, versions: Sequence[Version]) -> None:
    if not versions:
        return
    statement = f"COPY messages ({_COLUMNS}, revision) FROM STDIN (FORMAT BINARY)"
    async with write.connection.cursor().copy(statement) as copy:
        copy.set_types([*_TYPES.split(), "timestamptz", "int8"])
        for version in versions:
            await copy.write_row((*version, write.position))


async def _update(write: Write, pairs: Sequence[tuple[Version, Version]]) -> None:
    if pairs:
        await write.connection.cursor().executemany(
            _UPDATE,
            [(*new, write.position if _reworded(old, new) else None, new.id) for old, new in pairs],
        )


async def _note_seen(write: Write, versions: Sequence[Version]) -> None:
    if versions:
        await write.connection.execute(
            """
            UPDATE messages m SET seen_at = s.seen_at
            FROM unnest(%s::bigint[], %b::timestamptz[]) s (id, seen_at) WHERE m.id = s.id
            """,
            [id_array([each.id for each in versions]), [each.seen_at for each in versions]],
        )
