"""The schedules in Postgres."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, Select, delete, func, select, update
from sqlalchemy.dialects.postgresql import Insert

from bot.errors import UserError
from bot.options.times import Period
from bot.schedules.timetable import Timetable
from bot.storage.schema import drafts, schedules
from searchlib import Database
from searchlib.store.expressions import has_channel, has_server, lock_server
from searchlib.store.queries import Queries, insert_if


@dataclass(frozen=True, slots=True)
class Schedule:
    """Posts in a channel or, as a digest, writes to a member."""

    server_id: int
    timetable: Timetable
    due_at: datetime
    channel_id: int | None = None
    member_id: int | None = None
    source_ids: frozenset[int] | None = None  # channels or categories; None is all
    topics: tuple[str, ...] = ()
    id: int = 0  # given by the store
    covered_to: datetime | None = None  # the end of the last period; None before the first
    problem: str | None = None  # why the last attempt failed
    removed: bool = False  # kept only until it is known whether Discord took its last part

    def period(self, now: datetime, *, on_request: bool) -> Period:
        """From where the last period ended, however many due times have been missed since."""
        end = now if on_request else self.timetable.latest(self.due_at, now)
        if self.covered_to:
            return Period(self.covered_to, end)
        # A first summary that is asked for early is still of the usual length.
        early = max(self.due_at - end, timedelta())
        return Period(self.timetable.before(self.due_at) - early, end)


MAX_SCHEDULES = 25  # in one server, digests apart; Discord lists no more choices than this
_NOT_LOADED = "I have not finished loading this server. Try again in a minute."


class ScheduleStore:
    def __init__(self, database: Database) -> None:
        self._queries = Queries(database)

    async def add(self, schedule: Schedule) -> Schedule:
        stored = has_server(schedule.server_id) & has_channel(schedule.channel_id)
        async with self._queries.transaction() as queries:
            # One admin at a time, so that the checks still hold when the row is written.
            await queries.execute(lock_server(schedule.server_id))
            _check_new(schedule, await self.of_server(schedule.server_id))
            added = await queries.rows(_insert_if(stored, schedule).returning(schedules))
        if not added:
            raise UserError(_NOT_LOADED)
        return _schedule(added[0])

    async def set_digest(self, digest: Schedule) -> None:
        """Start or change a member's digest. A changed one goes on from where it had got to."""
        add = _insert_if(has_server(digest.server_id), digest)
        changes = {
            name: add.excluded[name] for name in ("cron", "zone", "due_at", "source_ids", "topics")
        }
        add = add.on_conflict_do_update(
            index_elements=["server_id", "member_id"],
            set_={**changes, "claim": None, "held_until": None},
        )
        if not await self._queries.execute(add):
            raise UserError(_NOT_LOADED)

    async def of_server(self, server_id: int) -> list[Schedule]:
        """The schedules that post in channels."""
        found = select(schedules).filter_by(server_id=server_id, member_id=None, removed=False)
        return [_schedule(row) for row in await self._queries.rows(found.order_by(schedules.c.id))]

    async def digest(self, server_id: int, member_id: int) -> Schedule | None:
        found = select(schedules).filter_by(server_id=server_id, member_id=member_id)
        rows = await self._queries.rows(found)
        return _schedule(rows[0]) if rows else None

    async def mark_removed(self, schedule_id: int) -> None:
        """Take the claim away but leave its lease, within which a send under way will end."""
        mark = update(schedules).filter_by(id=schedule_id).values(removed=True, claim=None)
        await self._queries.execute(mark)

    async def remove(self, schedule_id: int) -> None:
        await self._queries.execute(delete(schedules).filter_by(id=schedule_id))

    async def claim_due(
        self, server_ids: Collection[int], now: datetime, claim: UUID, until: datetime
    ) -> Schedule | None:
        """Take the schedule that has waited longest; a channel's goes before any digest."""
        due = select(schedules.c.id).where(
            schedules.c.server_id.in_(list(server_ids)),
            func.coalesce(schedules.c.held_until <= now, True),
            (schedules.c.due_at <= now) | schedules.c.id.in_(select(drafts.c.schedule_id)),
        )
        is_digest = schedules.c.member_id.is_not(None)
        due = due.order_by(is_digest, schedules.c.due_at, schedules.c.id)
        return await self._claim_first(due, claim, until)

    async def claim(
        self, schedule_id: int, now: datetime, claim: UUID, until: datetime
    ) -> Schedule | None:
        """Take one schedule, due or not, unless it is being sent."""
        is_free = schedules.c.claim.is_(None) | (schedules.c.held_until <= now)
        wanted = select(schedules.c.id).filter_by(id=schedule_id).where(is_free)
        return await self._claim_first(wanted, claim, until)

    async def _claim_first(self, ids: Select[Any], claim: UUID, until: datetime) -> Schedule | None:
        first = ids.limit(1).with_for_update(skip_locked=True).scalar_subquery()
        take = update(schedules).filter_by(id=first).values(claim=claim, held_until=until)
        rows = await self._queries.rows(take.returning(schedules))
        return _schedule(rows[0]) if rows else None


def _check_new(schedule: Schedule, others: list[Schedule]) -> None:
    if len(others) >= MAX_SCHEDULES:
        raise UserError(
            f"A server may have up to {MAX_SCHEDULES} schedules. Remove one with /schedule remove."
        )
    wanted = (schedule.channel_id, schedule.source_ids, schedule.timetable)
    for other in others:
        if (other.channel_id, other.source_ids, other.timetable) == wanted:
            raise UserError(f"Schedule {other.id} already does that. See /schedule list.")


def _insert_if(condition: ColumnElement[bool], schedule: Schedule) -> Insert:
    return insert_if(
        condition,
        schedules,
        server_id=schedule.server_id,
        cron=schedule.timetable.cron,
        zone=schedule.timetable.zone.key,
        due_at=schedule.due_at,
        channel_id=schedule.channel_id,
        member_id=schedule.member_id,
        source_ids=None if schedule.source_ids is None else sorted(schedule.source_ids),
        topics=list(schedule.topics),
    )


def _schedule(row: Any) -> Schedule:
    return Schedule(
        server_id=row.server_id,
        timetable=Timetable(row.cron, ZoneInfo(row.zone)),
        due_at=row.due_at,
        channel_id=row.channel_id,
        member_id=row.member_id,
        source_ids=None if row.source_ids is None else frozenset(row.source_ids),
        topics=tuple(row.topics),
        id=row.id,
        covered_to=row.covered_to,
        problem=row.problem,
        removed=row.removed,
    )
