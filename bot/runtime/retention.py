"""Erase what is kept only for a time."""

import asyncio
import itertools
from dataclasses import dataclass

import structlog

from bot.assistant.budget import prune_use
from bot.assistant.feedback import Feedback
from bot.assistant.summaries.stages import StageStore
from bot.assistant.turns import Turns
from bot.helpdesk.store import HelpdeskStore
from bot.posting.posts import Posts
from searchlib import Library, StoreError

INTERVAL_SECONDS = 5
_ROUNDS_AN_HOUR = 720

log = structlog.get_logger()


@dataclass(eq=False)
class Retention:
    _library: Library
    _posts: Posts
    _turns: Turns
    _stages: StageStore
    _helpdesk: HelpdeskStore
    _feedback: Feedback

    async def run(self) -> None:
        for number in itertools.count():
            await asyncio.sleep(INTERVAL_SECONDS)
            try:
                await self.sweep()
                if number % _ROUNDS_AN_HOUR == 0:
                    await self._stages.prune()
                    await self._helpdesk.prune()
                    await self._feedback.prune()
            except StoreError as error:
                log.warning("Expired data could not be erased yet", reason=str(error))

    async def sweep(self) -> None:
        await self._posts.prune()
        await self._turns.prune()
        await prune_use(self._library)
