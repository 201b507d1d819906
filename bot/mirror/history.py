"""The order in which one channel's history is read, with a checkpoint after every page."""

from dataclasses import replace
from datetime import datetime, timedelta

from discord.utils import snowflake_time, time_snowflake

from bot.mirror.cursors import Cursor, CursorResetError, Cursors
from bot.mirror.jobs import LEISURELY, URGENT, Steps
from bot.mirror.pages import Pages, Source
from searchlib import Library
from searchlib.records import MAX_ID

RECENT = timedelta(days=7)
_REPAIR_PAGES = 10


class History:
    def __init__(self, library: Library, pages: Pages, rescan_every: timedelta) -> None:
        self._library = library
        self._pages = pages
        self._cursors = Cursors(library.database)
        self._rescan_every = rescan_every

    def next_position(
        self, cursor: Cursor | None, last_message_id: int, archived_at: datetime | None
    ) -> int | None:
        """Return where in the queue a channel belongs, or None if it needs no request at all."""
        if cursor is None or cursor.oldest_id is None:
            return last_message_id
        if archived_at is None or archived_at > cursor.repaired_at - RECENT:
            return URGENT if last_message_id > cursor.newest_id else last_message_id
        if cursor.oldest_id:
            return cursor.oldest_id
        return LEISURELY if self._rescan_due(cursor) else None

    async def read(self, source: Source) -> Steps:
        """Close the gap, repair recent messages, finish the backfill, and rescan when due."""
        try:
            for stage in (self._catch_up, self._backfill, self._rescan):
                cursor = await self._cursors.open(source.id, self._library.clock())
                if cursor is None:
                    return
                async for position in stage(source, cursor):
                    yield position
        except CursorResetError:
            return

    async def _catch_up(self, source: Source, cursor: Cursor) -> Steps:
        began = self._library.clock()
        top = await self._pages.read(source)
        known_to, oldest_id = cursor.newest_id, cursor.oldest_id
        if oldest_id is None or top.first_id == 0:
            await self._save_oldest(
                replace(cursor, newest_id=top.newest_id, repaired_at=began), top.first_id
            )
            return
        while cursor.newest_id + 1 < top.first_id:
            yield URGENT
            page = await self._pages.read(source, after=cursor.newest_id)
            reached = top.newest_id if page.last_id == MAX_ID else page.last_id
            cursor = await self._cursors.save(replace(cursor, newest_id=reached))
        cursor = await self._cursors.save(replace(cursor, newest_id=top.newest_id))

        position = min(known_to + 1, top.first_id)
        floor = max(oldest_id, time_snowflake(cursor.repaired_at - RECENT))
        for _ in range(_REPAIR_PAGES):
            if position <= floor:
                break
            yield position
            position = (await self._pages.read(source, before=position)).first_id
        await self._cursors.save(replace(cursor, repaired_at=began))

    async def _backfill(self, source: Source, cursor: Cursor) -> Steps:
        while cursor.oldest_id:
            yield cursor.oldest_id
            page = await self._pages.read(source, before=cursor.oldest_id)
            cursor = await self._save_oldest(cursor, page.first_id)

    async def _rescan(self, source: Source, cursor: Cursor) -> Steps:
        position = cursor.rescan_id or cursor.newest_id + 1
        while self._rescan_due(cursor):
            yield LEISURELY
            position = (await self._pages.read(source, before=position)).first_id
            ended_at = cursor.rescanned_at if position else self._library.clock()
            cursor = await self._cursors.save(
                replace(cursor, rescan_id=position or None, rescanned_at=ended_at)
            )

    def _rescan_due(self, cursor: Cursor) -> bool:
        return self._library.clock() - cursor.rescanned_at >= self._rescan_every

    async def _save_oldest(self, cursor: Cursor, oldest_id: int) -> Cursor:
        # Before the cursor: after its last page, nothing would correct a notice left by a crash.
        reached = snowflake_time(oldest_id) if oldest_id else None
        await self._library.writer.set_loaded_back_to({cursor.channel_id: reached})
        return await self._cursors.save(replace(cursor, oldest_id=oldest_id))
