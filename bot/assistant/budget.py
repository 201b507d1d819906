"""Limits on the use of the model: tokens for each server and day, requests for each member."""

import math
from dataclasses import dataclass
from datetime import UTC, date, timedelta

from sqlalchemy import delete, func, select, update

from bot.assistant.models.chat import Failure, NoAnswerError
from bot.config.settings import AssistantSettings
from bot.errors import UserError
from bot.storage.schema import member_requests, token_use
from searchlib import Library
from searchlib.store.expressions import has_server
from searchlib.store.queries import Queries, insert_if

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
        self._queries = Queries(library.database)
        self._clock = library.clock
        self._settings = settings
        self._total = settings.daily_token_budget
        self._reserved = round(self._total * settings.schedule_budget_share)

    async def reserve(self, payer: Payer, tokens: int) -> Reservation:
        """Take an estimate before a request, so that requests in flight cannot overdraw."""
        reservation = Reservation(payer, self._today(), tokens)
        if payer.server_id is None:
            return reservation
        new_day = insert_if(
            has_server(payer.server_id), token_use, server_id=payer.server_id, day=reservation.day
        )
        await self._queries.execute(new_day.on_conflict_do_nothing())
        if not await self._add(reservation, tokens, within_budget=True):
            raise NoAnswerError(Failure.BUDGET)
        return reservation

    async def settle(self, reservation: Reservation, tokens: int | None) -> None:
        """Replace the estimate by what the provider counted, where it said."""
        if reservation.payer.server_id is not None and tokens is not None:
            await self._add(reservation, tokens - reservation.tokens, within_budget=False)

    async def _add(self, reservation: Reservation, tokens: int, *, within_budget: bool) -> int:
        members, schedules = token_use.c.members, token_use.c.schedules
        add = update(token_use).filter_by(
            server_id=reservation.payer.server_id, day=reservation.day
        )
        if reservation.payer.scheduled:
            add = add.values(schedules=schedules + tokens)
            taken = members + func.greatest(schedules + tokens, 0)
        else:  # Members may not use what is reserved for schedules.
            add = add.values(members=members + tokens)
            taken = members + tokens + func.greatest(schedules, self._reserved)
        if within_budget:
            add = add.where(taken <= self._total)
        return await self._queries.execute(add)

    async def admit(self, server_id: int, member_id: int) -> None:
        """Count one request by a member, or raise UserError if it is one too many."""
        now, limit = self._clock(), self._settings.requests_per_hour
        member = {"server_id": server_id, "member_id": member_id}
        times = member_requests.c.times  # the last `limit`, newest first; Postgres counts from 1
        add = insert_if(has_server(server_id), member_requests, **member, times=[now])
        add = add.on_conflict_do_update(
            index_elements=list(member),
            set_={times: add.excluded.times + times[1 : limit - 1]},
            where=func.coalesce(times[limit] <= now - _WINDOW, True),
        )
        if await self._queries.execute(add):
            return
        oldest = await self._queries.value(select(times[limit]).filter_by(**member))
        if oldest:  # There is none in a server that is not stored.
            minutes = max(1, math.ceil((oldest + _WINDOW - now) / timedelta(minutes=1)))
            raise UserError(
                f"You have reached the limit of {limit} an hour for questions and summaries. "
                f"Try again in {minutes} min; /search still works."
            )

    async def describe(self, server_id: int) -> str:
        use = select(token_use.c.members, token_use.c.schedules)
        rows = await self._queries.rows(use.filter_by(server_id=server_id, day=self._today()))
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
    now, queries = library.clock(), Queries(library.database)
    await queries.execute(
        delete(member_requests).where(member_requests.c.times[1] <= now - _WINDOW)
    )
    # Two days, because it may still be yesterday in the operator's zone.
    past = now.astimezone(UTC).date() - timedelta(days=2)
    await queries.execute(delete(token_use).where(token_use.c.day <= past))
