"""Take lines out of the bot's public posts when the messages that they cite change or go."""

import asyncio
from dataclasses import dataclass

import aiohttp
import discord
import structlog

from bot.access.gate import NewGate, Wanted
from bot.posting.posts import Posts, Stale
from bot.posting.render import RETRACTED
from bot.posting.replies import NOBODY
from searchlib import Scope, StoreError

INTERVAL_SECONDS = 5
THREAD_ARCHIVED = 50083  # Discord's error code

log = structlog.get_logger()


@dataclass(eq=False)
class Retraction:
    _client: discord.Client
    _posts: Posts
    _new_gate: NewGate

    async def run(self) -> None:
        while True:
            await asyncio.sleep(INTERVAL_SECONDS)
            try:
                if self._client.is_ready():
                    await self.sweep()
            except StoreError as error:
                log.warning("Posts could not be checked for erased sources", reason=str(error))

    async def sweep(self) -> None:
        while stale := await self._claim():
            for post in stale:
                try:
                    await self._correct(post)
                except discord.NotFound:
                    await self._posts.forget([post.id])
                except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
                    if _is_refusal(error):
                        await self._posts.mark_refused(post.id)
                    log.warning(
                        "A post with an erased source could not be corrected yet",
                        channel=post.channel_id,
                        raised=type(error).__name__,
                    )

    async def _claim(self) -> list[Stale]:
        """A correction sends the other lines again, so their sources are confirmed first."""
        sources = await self._posts.sources_of_due()
        await self._new_gate().confirm(Scope(frozenset(sources.values())), Wanted(list(sources)))
        return await self._posts.claim_stale()

    async def _correct(self, post: Stale) -> None:
        message = self._client.get_partial_messageable(post.channel_id).get_partial_message(post.id)
        if not post.orphaned and await _edit(message, post):
            await self._posts.corrected(post)
        else:
            await message.delete()
            await self._posts.forget([post.id])


async def _edit(message: discord.PartialMessage, post: Stale) -> bool:
    """In an archived or locked thread Discord refuses an edit, but may still allow a deletion."""
    try:
        await message.edit(content="\n".join((*post.lines, RETRACTED)), allowed_mentions=NOBODY)
    except discord.HTTPException as error:
        if not _is_refusal(error):
            raise
        return False
    return True


def _is_refusal(error: Exception) -> bool:
    return isinstance(error, discord.HTTPException) and (
        isinstance(error, discord.Forbidden) or error.code == THREAD_ARCHIVED
    )
