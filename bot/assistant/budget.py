"""Limits on the use of the model: tokens for each server and day, requests for each member."""

import math
from dataclasses import dataclass
from datetime import date, timedelta

from bot.assistant.models.chat import Failure, NoAnswerError
from bot.config.settings import AssistantSettings
from bot.errors import UserError
from searchlib import Library

_WINDOW = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class Payer:
    server_id: int | None  # None for the operator, whose use is not metered
    scheduled: bool = False


@dataclass(frozen=True, slots=True)
class Reservation:
    payer: Payer
    day: date
    tokens: int


class Budget:
    """Kept in Postgres, so that it holds across restarts and processes."""

    def __init__(self, library: Library, settings: AssistantSettings) -> None:
        self._database = library.database
        self._clock = library.clock
        self._settings = settings
        self._total = settings.daily_token_budget
        self._reserved = round(self._total * settings.schedule_budget_share)

    async def reserve(self, payer: Payer, tokens: int) -> Reservation:
        """Take an estimate before a request, so that requests in flight cannot overdraw."""
        reservation = Reservation(payer, self._today(), tokens)
        if payer.server_id is None:
            return reservation
        await self._database.execute(
            "INSERT INTO token_use (server_id, day) SELECT id, %s FROM servers WHERE id = %s "
            "ON CONFLICT DO NOTHING",
            (reservation.day, payer.server_id),
        )
        if not await self._add(reservation, tokens, within_budget=True):
            raise NoAnswerError(Failure.BUDGET)
        return reservation

    async def settle(self, reservation: Reservation, tokens: int | None) -> None:
        """Replace the estimate by what the provider counted, where it said."""
        if reservation.payer.server_id is not None and tokens is not None:
            await self._add(reservation, tokens - reservation.tokens, within_budget=False)

    async def _add(self, reservation: Reservation, tokens: int, *, within_budget: bool) -> int:
        scheduled = reservation.payer.scheduled
        return await self._database.execute(
            """
            UPDATE token_use
            SET members = members + %(members)s, schedules = schedules + %(schedules)s
            WHERE server_id = %(server)s AND day = %(day)s AND (
                NOT %(within_budget)s
                OR members + %(members)s + greatest(schedules + %(schedules)s, %(kept)s)
                    <= %(total)s
            )
            """,
            {
                "members": 0 if scheduled else tokens,
                "schedules": tokens if scheduled else 0,
                "server": reservation.payer.server_id,
                "day": reservation.day,
                "within_budget": within_budget,
                "kept": 0 if scheduled else self._reserved,
                "total": self._total,
            },
        )

    async def admit(self, server_id: int, member_id: int) -> None:
        """Count one request by a member, or raise UserError if it is one too many."""
        now, limit = self._clock(), self._settings.requests_per_hour
        params = {
            "server": server_id,
            "member": member_id,
            "now": now,
            "since": now - _WINDOW,
            "limit": limit,
        }
        refused = await self._database.rows(
            """
            WITH admitted AS (
                INSERT INTO member_requests AS known
                SELECT id, %(member)s, ARRAY[%(now)s] FROM servers WHERE id = %(server)s
                ON CONFLICT (server_id, member_id) DO UPDATE
                SET times = EXCLUDED.times || known.times[:%(limit)s - 1]
                WHERE coalesce(known.times[%(limit)s] <= %(since)s, true)
                RETURNING 1
            )
            SELECT coalesce(
                (SELECT times[%(limit)s] FROM member_requests
                 WHERE server_id = %(server)s AND member_id = %(member)s),
                %(now)s
            )
            FROM servers WHERE id = %(server)s AND NOT EXISTS (SELECT FROM admitted)
            """,
            params,
        )
        if refused:
            minutes = max(1, math.ceil((refused[0][0] + _WINDOW - now) / timedelta(minutes=1)))
            raise UserError(
                f"You have reached the limit of {limit} an hour for questions and summaries. "
                f"Try again in {minutes} min; /search still works."
            )

    async def describe(self, server_id: int) -> str:
        rows = await self._database.rows(
            "SELECT members, schedules FROM token_use WHERE server_id = %s AND day = %s",
            (server_id, self._today()),
        )
        members, schedules = rows[0] if rows else (0, 0)
        return (
            f"{members + schedules:,} of {self._total:,} tokens used today ({schedules:,} by "
            f"schedules, which have {self._reserved:,} reserved). Each member may make "
            f"{self._settings.requests_per_hour} requests an hour."
        )

    def _today(self) -> date:
        """In the operator's zone, or a server could get a new day by changing its own."""
        return self._clock().astimezone(self._settings.zone).date()


async def prune_use(library: Library) -> None:
    """Forget what no limit depends on any more."""
    now = library.clock()
    await library.database.execute(
        "DELETE FROM member_requests WHERE times[1] <= %s", (now - _WINDOW,)
    )
    # Two days, because it may still be yesterday in the operator's zone.
    await library.database.execute("DELETE FROM token_use WHERE day <= %s::date - 2", (now,))
