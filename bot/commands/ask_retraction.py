"""Take lines out of the bot's public posts when the messages that they cite are erased."""

import asyncio

import aiohttp
import discord
import structlog

from bot.assistant.budget import prune_use
from bot.assistant.posts import Posts, Stale
from bot.assistant.turns import Turns
from bot.commands.ask_render import RETRACTED
from bot.commands.replies import NOBODY
from searchlib import Library, StoreError

INTERVAL_SECONDS = 5
THREAD_ARCHIVED = 50083  # Discord's error code

log = structlog.get_logger()


class Retraction:
    def __init__(self, client: discord.Client, library: Library) -> None:
        self._client = client
        self._library = library
        self._posts = Posts(library)
        self._turns = Turns(library)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(INTERVAL_SECONDS)
            try:
                if self._client.is_ready():
                    await self.sweep()
            except StoreError as error:
                log.warning("Posts could not be checked for erased sources", reason=str(error))

    async def sweep(self) -> None:
        """Correct the posts that are due, and erase what is kept only for a time."""
        while stale := await self._posts.claim_stale():
            for post in stale:
                try:
                    await self._correct(post)
                except discord.NotFound:
                    await self._posts.forget([post.id])
                except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
                    log.warning(
                        "A post with an erased source could not be edited yet",
                        channel=post.channel_id,
                        raised=type(error).__name__,
                    )
        await self._posts.prune()
        await self._turns.prune()
        await prune_use(self._library)

    async def _correct(self, post: Stale) -> None:
        message = self._client.get_partial_messageable(post.channel_id).get_partial_message(post.id)
        try:
            await message.edit(content="\n".join((*post.lines, RETRACTED)), allowed_mentions=NOBODY)
        except discord.HTTPException as error:
            if error.code != THREAD_ARCHIVED:
                raise
            # In an archived thread a message can be deleted, but not edited.
            await message.delete()
            await self._posts.forget([post.id])
        else:
            await self._posts.corrected(post)
