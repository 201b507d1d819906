"""Messages that must be read from Discord again: the store's version may not be current."""

from collections.abc import Collection, Iterable
from datetime import datetime

from searchlib import Database
from searchlib.store.database import id_array


class StaleMessages:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def note(self, channel_ids: dict[int, int], noted_at: datetime) -> None:
        """`channel_ids` gives each message's channel."""
        await self._database.execute(
            """INSERT INTO stale_messages (message_id, channel_id, noted_at)
            SELECT *, %s FROM unnest(%s::bigint[], %s::bigint[])
            ON CONFLICT (channel_id, message_id)
            DO UPDATE SET noted_at = greatest(stale_messages.noted_at, excluded.noted_at)""",
            (noted_at, list(channel_ids), list(channel_ids.values())),
        )

    async def channels(self) -> list[int]:
        rows = await self._database.rows("SELECT DISTINCT channel_id FROM stale_messages")
        return [channel_id for (channel_id,) in rows]

    async def among(self, message_ids: Collection[int]) -> set[int]:
        """Those that have changed since they were read. A file that is unread does not count."""
        rows = await self._database.rows(
            "SELECT message_id FROM stale_messages JOIN messages m ON m.id = message_id "
            "WHERE message_id = ANY(%s) AND noted_at > m.seen_at",
            [id_array(message_ids)],
        )
        return {message_id for (message_id,) in rows}

    async def first_after(self, channel_id: int, message_id: int) -> int | None:
        rows = await self._database.rows(
            "SELECT min(message_id) FROM stale_messages WHERE channel_id = %s AND message_id > %s",
            (channel_id, message_id),
        )
        first: int | None = rows[0][0]
        return first

    async def clear(self, channel_id: int, first_id: int, last_id: int, read_at: datetime) -> None:
        await self._database.execute(
            """DELETE FROM stale_messages
            WHERE channel_id = %s AND message_id BETWEEN %s AND %s AND noted_at < %s""",
            (channel_id, first_id, last_id, read_at),
        )

    async def current(self, ids: Iterable[int]) -> set[tuple[int, datetime | None, bool]]:
        """Return the id, edit time and pin of those that came from Discord and are not stale."""
        rows = await self._database.rows(
            """SELECT id, edited_at, pinned FROM messages
            WHERE id = ANY(%s::bigint[]) AND confirmed AND NOT EXISTS (
                SELECT FROM stale_messages s
                WHERE s.channel_id = messages.channel_id AND s.message_id = messages.id)""",
            (list(ids),),
        )
        return set(rows)
