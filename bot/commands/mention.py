"""Questions asked by mentioning the bot."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

import discord
import structlog
from discord.ext import commands

from bot.access.control import AccessControl, asker_of
from bot.access.mentions import MentionChannels
from bot.access.served import mentions_bot
from bot.assistant.asking import Asking, QuestionChangedError
from bot.commands.ask import WORKING, answer_buttons, question_from
from bot.commands.errors import explain
from bot.errors import UserError
from bot.mirror.mirror import Mirror
from bot.posting.delivery import Publisher, framed, progress_in
from bot.posting.posts import Posts
from bot.posting.replies import MessageReply
from searchlib import Scope

log = structlog.get_logger()


@dataclass(eq=False)
class MentionQuestions(commands.Cog):
    _asking: Asking
    _access: AccessControl
    _publisher: Publisher
    _posts: Posts
    _channels: MentionChannels
    _mirror: Mirror
    # The latest version of each question.
    _being_answered: dict[int, discord.Message] = field(default_factory=dict, init=False)

    @commands.Cog.listener()
    async def on_message(self, message: discord.Message) -> None:
        if message.author.bot or message.is_system() or not mentions_bot(message):
            return
        self._being_answered[message.id] = message
        try:
            if await self._channels.allowed(message.channel) and self._access.can_post(message):
                await self._answer(message)
        finally:
            self._being_answered.pop(message.id, None)

    @commands.Cog.listener()
    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        asked = self._being_answered.get(event.message_id)
        if asked and asked.content != event.message.content:
            self._being_answered[asked.id] = event.message

    @commands.Cog.listener()
    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._on_deleted([event.message_id])

    @commands.Cog.listener()
    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._on_deleted(event.message_ids)

    async def _on_deleted(self, message_ids: Collection[int]) -> None:
        """Each may be a question, or one of the bot's own posts."""
        for message_id in message_ids:
            self._being_answered.pop(message_id, None)
        await self._posts.forget(sorted(message_ids))

    async def _answer(self, first: discord.Message) -> None:
        """Start again if the question is edited meanwhile, and give up if it is withdrawn."""
        reply = await MessageReply.begin(first, WORKING)
        try:
            while (message := self._being_answered.get(first.id)) and mentions_bot(message):
                with suppress(QuestionChangedError):
                    await self._answer_version(reply, message)
                    return
            with suppress(discord.NotFound):
                await reply.placeholder.delete()
        except Exception as error:
            server_id = asker_of(first).guild.id
            with suppress(discord.HTTPException):
                await reply.finish(explain(error, log.bind(command="mention", server=server_id)))

    async def _answer_version(self, reply: MessageReply, message: discord.Message) -> None:
        async def scopes() -> Scope:
            scope = await self._access.public_scope(message)
            if self._being_answered.get(message.id) is not message:
                raise QuestionChangedError
            return scope

        guild = asker_of(message).guild
        own = "|".join(str(each.id) for each in (guild.me, guild.self_role) if each)
        text = re.sub(rf"<@[!&]?(?:{own})>[,:]?", "", message.content)
        reply_to = message.reference.message_id if message.reference else None
        if reply_to and not text.strip():
            text = "What does the history say about this message?"
        parent_id = None
        if reply_to and (turn_id := await self._posts.turn_of(reply_to)):
            with suppress(UserError):  # Once that conversation is gone, this begins a new one.
                parent_id = (await self._asking.turn(turn_id, guild.id, message.author.id)).id
        question = question_from(message, text, None if parent_id else reply_to)
        await self._mirror.flush()  # Its turn is kept only if the message itself is stored.
        answered = await self._asking.ask(
            question,
            scopes,
            progress_in(reply),
            public=True,
            parent_id=parent_id,
            asked_in=message.id,
        )
        cited = framed(answered.response.cited, None, public=True)
        await self._publisher.send(reply, cited, guild.id, answered.turn, answer_buttons(answered))
