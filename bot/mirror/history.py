"""The order in which one channel's history is read, with a checkpoint after every page."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

import discord
from discord.utils import snowflake_time, time_snowflake

from bot.mirror.bookkeeping import Cursor, CursorResetError, Cursors
from bot.mirror.convert import Place
from bot.mirror.gaps import Gaps, MonotonicClock
from bot.mirror.jobs import BACKGROUND, URGENT, Job
from bot.mirror.pages import ChannelRef, Pages
from searchlib import Library
from searchlib.records import MAX_ID

RECENT = timedelta(days=7)
_REPAIR_PAGES = 10


@dataclass(eq=False)
class History:
    _library: Library
    _pages: Pages
    _clock: MonotonicClock
    _gaps: Gaps
    _cursors: Cursors
    _rescan_every: timedelta

    def priority(self, place: Place, cursor: Cursor | None) -> int | None:
        """Return where in the queue a channel belongs, or None if it needs no request at all."""
        last_message_id = getattr(place, "last_message_id", None) or place.id
        if cursor is None or cursor.oldest_id is None:
            return last_message_id
        dormant = (
            isinstance(place, discord.Thread)
            and place.archived
            and place.archive_timestamp <= cursor.repaired_at - RECENT
        )
        if not dormant:
            return URGENT if last_message_id > cursor.newest_id else last_message_id
        if cursor.oldest_id:
            return cursor.oldest_id
        return BACKGROUND if self._rescan_due(place, cursor) else None

    async def read(self, place: Place) -> Job:
        """Close the gap, repair recent messages, finish the backfill, and rescan when due."""
        ref = replace(ChannelRef.of(place), cut_off=self._gaps.cut_off(*_ids(place)))
        try:
            for stage in (self._catch_up, self._backfill, partial(self._rescan, place)):
                cursor = await self._cursors.open(ref.id, self._clock.now())
                if cursor is None:
                    return
                async for position in stage(ref, cursor):
                    yield position
        except CursorResetError:
            return

    async def _catch_up(self, ref: ChannelRef, cursor: Cursor) -> Job:
        began = self._clock.now()
        top = await self._pages.read(ref)
        known_to, oldest_id = cursor.newest_id, cursor.oldest_id
        if oldest_id is None or top.first_id == 0:  # the first page, or the only one
            cursor = replace(cursor, newest_id=top.newest_id, repaired_at=began)
            await self._save_oldest(
                replace(cursor, rescan_id=None, rescanned_at=began), top.first_id
            )
            return
        while cursor.newest_id + 1 < top.first_id:
            yield URGENT
            page = await self._pages.read(ref, after=cursor.newest_id)
            reached = top.newest_id if page.last_id == MAX_ID else page.last_id
            cursor = await self._cursors.save(replace(cursor, newest_id=reached))
        cursor = await self._cursors.save(replace(cursor, newest_id=top.newest_id))

        position = min(known_to + 1, top.first_id)
        floor = max(oldest_id, time_snowflake(cursor.repaired_at - RECENT))
        for _ in range(_REPAIR_PAGES):
            if position <= floor:
                break
            yield position
            position = (await self._pages.read(ref, before=position)).first_id
        await self._cursors.save(replace(cursor, repaired_at=began))

    async def _backfill(self, ref: ChannelRef, cursor: Cursor) -> Job:
        while cursor.oldest_id:
            yield cursor.oldest_id
            page = await self._pages.read(ref, before=cursor.oldest_id)
            cursor = await self._save_oldest(cursor, page.first_id)

    async def _rescan(self, place: Place, ref: ChannelRef, cursor: Cursor) -> Job:
        """A gap during a rescan does not restart it. Another one follows it instead."""
        while self._rescan_due(place, cursor):
            yield BACKGROUND
            if cursor.rescan_id is None:
                cursor = replace(cursor, rescanned_at=self._clock.now())
            page = await self._pages.read(ref, before=cursor.rescan_id or cursor.newest_id + 1)
            cursor = await self._cursors.save(replace(cursor, rescan_id=page.first_id or None))

    def _rescan_due(self, place: Place, cursor: Cursor) -> bool:
        return (
            cursor.rescan_id is not None
            or cursor.rescanned_at < self._gaps.last(*_ids(place))
            or self._library.clock() - cursor.rescanned_at >= self._rescan_every
        )

    async def _save_oldest(self, cursor: Cursor, oldest_id: int) -> Cursor:
        # Before the cursor: after its last page, nothing would correct a notice left by a crash.
        reached = snowflake_time(oldest_id) if oldest_id else None
        await self._library.writer.set_loaded_back_to({cursor.channel_id: reached})
        return await self._cursors.save(replace(cursor, oldest_id=oldest_id))


def _ids(place: Place) -> tuple[int, int, int | None]:
    """Those of its server, itself and a thread's parent."""
    return place.guild.id, place.id, place.parent_id if isinstance(place, discord.Thread) else None
