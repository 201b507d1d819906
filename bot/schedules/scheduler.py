"""Finding the schedules that are due, and deciding what a failure means for each."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from uuid import uuid4

import aiohttp
import discord
import structlog

from bot.access.control import AccessControl
from bot.access.errors import AccessUnknownError, CannotPostError
from bot.assistant.loop import Progress
from bot.errors import UserError
from bot.mirror.mirror import Mirror
from bot.schedules.claim import LEASE, Claim, ClaimLostError
from bot.schedules.delivery import Delivery
from bot.schedules.recipients import Recipient, UnreachableError, is_unreachable, recipient_of
from bot.schedules.store import Schedule, ScheduleStore
from searchlib import Library, SearchError

WORKERS = 3  # so that one long summary does not hold up the others
POLL_SECONDS = 20
PACE_SECONDS = 2  # between one worker's deliveries: Discord blocks bots that send DMs in bursts
ARRIVAL = timedelta(seconds=5)  # for a period's last messages to reach the bot
SHORT_PAUSE = timedelta(minutes=1)  # after a failure that passes by itself
LONG_PAUSE = timedelta(minutes=30)

_PASSING = (
    AccessUnknownError,
    SearchError,
    discord.DiscordServerError,
    aiohttp.ClientError,
    OSError,
)
_FORESEEN = (UserError, discord.HTTPException, *_PASSING)

log = structlog.get_logger()


@dataclass(eq=False)
class Scheduler:
    _client: discord.Client
    _library: Library
    _store: ScheduleStore
    _new_delivery: Callable[[Claim, Recipient], Delivery]
    _access: AccessControl
    _mirror: Mirror

    async def run(self) -> None:
        async with asyncio.TaskGroup() as workers:
            for _ in range(WORKERS):
                workers.create_task(self._work())

    async def tick(self) -> None:
        """Deliver everything that is due now."""
        while await self._deliver_next():
            pass

    async def send_now(self, schedule: Schedule, progress: Progress | None = None) -> bool:
        """End the current period here and send it. False if it was quiet."""
        if not self._mirror.caught_up(schedule.server_id):
            raise UserError("I am still reading this server's latest messages. Try again shortly.")
        now, token = self._library.clock(), uuid4()
        claimed = await self._store.claim(schedule.id, now, token, now + LEASE)
        if claimed is None:
            raise UserError("It is being sent right now. Give it a few minutes.")
        return await self._deliver(Claim(self._library, claimed, token), True, progress)

    async def remove(self, schedule: Schedule) -> None:
        """Stop a schedule. If Discord may have an unrecorded part, a worker goes on looking."""
        await self._store.mark_removed(schedule.id)
        unclaimed = Claim(self._library, schedule, uuid4())
        with suppress(*_FORESEEN):
            draft = await unclaimed.draft()
            if not (draft and draft.sending_at) or await self._delivery(unclaimed).find_sent(draft):
                await self._store.remove(schedule.id)

    def _delivery(self, claim: Claim) -> Delivery:
        return self._new_delivery(claim, self.recipient(claim.schedule))

    def recipient(self, schedule: Schedule) -> Recipient:
        return recipient_of(schedule, self._client, self._access)

    async def forget_member(self, server_id: int, member_id: int) -> bool:
        """Remove a member's digest, and say whether they had one."""
        if digest := await self._store.digest(server_id, member_id):
            await self._store.remove(digest.id)
        return digest is not None

    async def _work(self) -> None:
        while True:
            try:
                delivered = await self._deliver_next()
            except SearchError as error:
                log.warning("Could not look for due summaries", reason=str(error))
                delivered = False
            await asyncio.sleep(PACE_SECONDS if delivered else POLL_SECONDS)

    async def _deliver_next(self) -> bool:
        # Until the mirror has closed a gap, a busy period would pass for a quiet one.
        servers = [guild.id for guild in self._client.guilds if self._mirror.caught_up(guild.id)]
        now, token = self._library.clock(), uuid4()
        schedule = await self._store.claim_due(servers, now - ARRIVAL, token, now + LEASE)
        if schedule is None:
            return False
        try:
            await self._deliver(Claim(self._library, schedule, token))
        except _FORESEEN as error:
            log.warning("A summary was not sent", schedule=schedule.id, raised=type(error).__name__)
        except Exception:
            log.exception("A scheduled summary failed", schedule=schedule.id)
        return True

    async def _deliver(
        self, claim: Claim, on_request: bool = False, progress: Progress | None = None
    ) -> bool:
        schedule = claim.schedule
        try:
            now = self._library.clock() - ARRIVAL
            await self._mirror.flush()
            sent = await self._delivery(claim).run(now, on_request=on_request, progress=progress)
        except asyncio.CancelledError:
            with suppress(SearchError):  # then the lease runs out instead
                await claim.release(problem=schedule.problem)
            raise
        except ClaimLostError:
            raise
        except Exception as error:
            if schedule.member_id is not None and is_unreachable(error):
                await self._store.remove(schedule.id)
                raise UnreachableError from error
            await claim.release(*_setback(error))
            raise
        if schedule.removed:
            await self._store.remove(schedule.id)
            return False
        await claim.release()
        log.info("Sent a summary" if sent else "A period was quiet", schedule=schedule.id)
        return sent


def _setback(error: Exception) -> tuple[timedelta, str]:
    """How long to wait before the next attempt, and what to tell the admins meanwhile."""
    if isinstance(error, AccessUnknownError):
        return SHORT_PAUSE, str(error)
    if isinstance(error, _PASSING):
        return SHORT_PAUSE, "Discord or the database did not answer."
    if isinstance(error, CannotPostError):
        return LONG_PAUSE, str(error)
    if isinstance(error, discord.HTTPException):
        return LONG_PAUSE, (
            f"Discord refused the post (error {error.code}). Check my permissions there, and that "
            "it is not a locked thread."
        )
    return LONG_PAUSE, "Something went wrong on my side. The bot's log has the details."
