"""The schedules in Postgres."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID
from zoneinfo import ZoneInfo

from bot.errors import UserError
from bot.options.times import Period
from bot.schedules.timetable import Timetable
from searchlib import Database
from searchlib.store.database import Row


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

_COLUMNS = (
    "server_id, cron, zone, due_at, channel_id, member_id, source_ids, topics, "
    "id, covered_to, problem, removed"
)
_INSERT = """
    INSERT INTO schedules (server_id, cron, zone, due_at, channel_id, member_id, source_ids, topics)
    SELECT id, %(cron)s, %(zone)s, %(due)s, %(channel)s, %(member)s, %(sources)s, %(topics)s
    FROM servers WHERE id = %(server)s
"""
_NOT_LOADED = "I have not finished loading this server. Try again in a minute."


class ScheduleStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, schedule: Schedule) -> Schedule:
        async with self._database.transaction() as connection:
            # One admin at a time, so that the checks still hold when the row is written.
            await connection.execute(
                "SELECT FROM servers WHERE id = %s FOR NO KEY UPDATE", [schedule.server_id]
            )
            _check_new(schedule, await self.of_server(schedule.server_id))
            cursor = await connection.execute(
                f"{_INSERT} AND %(channel)s IN (SELECT id FROM channels) RETURNING {_COLUMNS}",
                _values(schedule),
            )
            if added := _first(await cursor.fetchall()):
                return added
        raise UserError(_NOT_LOADED)

    async def set_digest(self, digest: Schedule) -> None:
        """Start or change a member's digest. A changed one goes on from where it had got to."""
        if not await self._database.execute(
            f"""
            {_INSERT} ON CONFLICT (server_id, member_id) DO UPDATE
            SET cron = excluded.cron, zone = excluded.zone, due_at = excluded.due_at,
                source_ids = excluded.source_ids, topics = excluded.topics,
                claim = NULL, held_until = NULL
            """,
            _values(digest),
        ):
            raise UserError(_NOT_LOADED)

    async def of_server(self, server_id: int) -> list[Schedule]:
        """The schedules that post in channels."""
        rows = await self._database.rows(
            f"SELECT {_COLUMNS} FROM schedules WHERE server_id = %s AND member_id IS NULL "
            "AND NOT removed ORDER BY id",
            [server_id],
        )
        return [_schedule(row) for row in rows]

    async def digest(self, server_id: int, member_id: int) -> Schedule | None:
        return _first(
            await self._database.rows(
                f"SELECT {_COLUMNS} FROM schedules WHERE server_id = %s AND member_id = %s",
                [server_id, member_id],
            )
        )

    async def mark_removed(self, schedule_id: int) -> None:
        """Take the claim away but leave its lease, within which a send under way will end."""
        await self._database.execute(
            "UPDATE schedules SET removed = true, claim = NULL WHERE id = %s", [schedule_id]
        )

    async def remove(self, schedule_id: int) -> None:
        await self._database.execute("DELETE FROM schedules WHERE id = %s", [schedule_id])

    async def claim_due(
        self, server_ids: Collection[int], now: datetime, claim: UUID, until: datetime
    ) -> Schedule | None:
        """Take the schedule that has waited longest; a channel's goes before any digest."""
        return await self._claim(
            """
            server_id = ANY(%(servers)s::bigint[]) AND coalesce(held_until <= %(now)s, true)
            AND (due_at <= %(now)s OR id IN (SELECT schedule_id FROM drafts))
            ORDER BY member_id IS NOT NULL, due_at, id
            """,
            {"servers": list(server_ids), "now": now, "claim": claim, "until": until},
        )

    async def claim(
        self, schedule_id: int, now: datetime, claim: UUID, until: datetime
    ) -> Schedule | None:
        """Take one schedule, due or not, unless it is being sent."""
        return await self._claim(
            "id = %(id)s AND (claim IS NULL OR held_until <= %(now)s)",
            {"id": schedule_id, "now": now, "claim": claim, "until": until},
        )

    async def _claim(self, where: str, params: dict[str, object]) -> Schedule | None:
        return _first(
            await self._database.rows(
                f"""
                UPDATE schedules SET claim = %(claim)s, held_until = %(until)s
                WHERE id = (SELECT id FROM schedules WHERE {where} LIMIT 1 FOR UPDATE SKIP LOCKED)
                RETURNING {_COLUMNS}
                """,
                params,
            )
        )


def _check_new(schedule: Schedule, others: list[Schedule]) -> None:
    if len(others) >= MAX_SCHEDULES:
        raise UserError(
            f"A server may have up to {MAX_SCHEDULES} schedules. Remove one with /schedule remove."
        )
    wanted = (schedule.channel_id, schedule.source_ids, schedule.timetable)
    for other in others:
        if (other.channel_id, other.source_ids, other.timetable) == wanted:
            raise UserError(f"Schedule {other.id} already does that. See /schedule list.")


def _values(schedule: Schedule) -> dict[str, object]:
    return {
        "server": schedule.server_id,
        "cron": schedule.timetable.cron,
        "zone": schedule.timetable.zone.key,
        "due": schedule.due_at,
        "channel": schedule.channel_id,
        "member": schedule.member_id,
        "sources": None if schedule.source_ids is None else sorted(schedule.source_ids),
        "topics": list(schedule.topics),
    }


def _first(rows: list[Row]) -> Schedule | None:
    return _schedule(rows[0]) if rows else None


def _schedule(row: Row) -> Schedule:
    server_id, cron, zone, due_at, channel_id, member_id, source_ids, topics, *state = row
    timetable = Timetable(cron, ZoneInfo(zone))
    sources = None if source_ids is None else frozenset(source_ids)
    return Schedule(
        server_id, timetable, due_at, channel_id, member_id, sources, tuple(topics), *state
    )
