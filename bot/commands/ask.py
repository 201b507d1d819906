"""/ask, its buttons, and questions asked by mentioning the bot."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from uuid import UUID, uuid4, uuid5

import discord
import structlog
from discord import app_commands
from discord.ext import commands

from bot.access.errors import CannotPostError
from bot.access.gatekeeper import Gatekeeper, Origin, asker_of
from bot.access.mentions import MentionChannels
from bot.assistant.answerer import Answerer
from bot.assistant.citations import verify
from bot.assistant.exposure import covers
from bot.assistant.lines import Cited, Kind
from bot.assistant.posts import Posts
from bot.assistant.question import MAX_QUESTION_CHARS, Exchange, Question
from bot.assistant.turns import Turn, Turns
from bot.commands.ask_buttons import Action, Click, FollowUpForm, answer_buttons, buttons, clicked
from bot.commands.ask_delivery import (
    PRIVATE_INSTEAD,
    MessageReply,
    deliver,
    echoed,
    framed,
    progress_in,
)
from bot.commands.errors import explain, report_error
from bot.commands.replies import Reply, send_private
from bot.errors import UserError
from bot.mirror.text import Carriers, compose_text
from tools.loading import loading_note
from tools.toolbox import Scopes

WORKING = "Searching the history…"
FORGOT = "Earlier answers that cannot be used here any more were left out."
NOT_SHAREABLE = (
    "This answer drew on messages that not everyone here can read, or that are gone, so it "
    "cannot be shared. I can answer again from what this channel's readers can see."
)
EXPIRED = "I keep a conversation for 24 hours, and this one is gone. Ask again with /ask."

log = structlog.get_logger()


class AskCommands(commands.Cog):
    def __init__(self, client: commands.Bot, answerer: Answerer, gatekeeper: Gatekeeper) -> None:
        self._client = client
        self._answerer = answerer
        self._gatekeeper = gatekeeper
        self._reader = answerer.library.reader
        self._zones = answerer.assistant.zones
        self._turns = Turns(answerer.library)
        self._posts = Posts(answerer.library)
        self._mention_channels = MentionChannels(answerer.library.database)

    @app_commands.command(description="Ask about this server's history, and get cited answers")
    @app_commands.describe(
        question="What you would like to know, in your own words",
        public="Answer in the channel, from what all its readers can see (default: only to you)",
    )
    @app_commands.guild_only()
    async def ask(
        self,
        interaction: discord.Interaction,
        question: app_commands.Range[str, 1, MAX_QUESTION_CHARS],
        public: bool = False,
    ) -> None:
        await self._ask(interaction, question, public=public)

    @commands.Cog.listener()
    async def on_interaction(self, interaction: discord.Interaction) -> None:
        if (click := clicked(interaction)) is None:
            return
        try:
            await self._on_click(interaction, click)
        except Exception as error:
            await report_error(interaction, error)

    @commands.Cog.listener()
    async def on_message(self, message: discord.Message) -> None:
        if (
            message.guild is None
            or message.author.bot
            or message.is_system()
            or not _mentions_bot(message, message.guild)
            or not self._gatekeeper.can_post(message)
            or not await self._mention_channels.allowed(message.channel)
        ):
            return
        server_id = message.guild.id
        own = "|".join(str(each.id) for each in (message.guild.me, message.guild.self_role) if each)
        text = re.sub(rf"<@[!&]?(?:{own})>[,:]?", "", message.content)
        reply = await MessageReply.begin(message, WORKING)
        try:
            reply_to = message.reference.message_id if message.reference else None
            turn_id = await self._posts.turn_of(reply_to) if reply_to else None
            parent = await self._turns.get(turn_id, server_id, message.author.id)
            if reply_to and not text.strip():
                text = "What does the history say about this message?"
            question = _question(message, text, None if parent else reply_to)
            scopes = partial(self._gatekeeper.public_scope, message)
            await self._respond(reply, question, scopes, turn_id if parent else None)
        except Exception as error:
            await reply.abandon(explain(error, log.bind(command="mention", server=server_id)))

    @commands.Cog.listener()
    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._posts.forget([event.message_id])

    @commands.Cog.listener()
    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._posts.forget(sorted(event.message_ids))

    async def _on_click(self, interaction: discord.Interaction, click: Click) -> None:
        if click.action is Action.DELETE:
            await self._delete(interaction, click)
        elif click.action is Action.SHARE:
            await self._share(interaction, click)
        elif click.action is Action.FOLLOW_UP:
            # A form must be the first response, which leaves no time to look the turn up.
            public = not (interaction.message and interaction.message.flags.ephemeral)
            follow_up = partial(self._ask, public=public, parent_id=click.turn_id)
            await interaction.response.send_modal(FollowUpForm(follow_up, public=public))
        else:
            await self._ask_again(interaction, click)

    async def _ask(
        self,
        interaction: discord.Interaction,
        text: str,
        *,
        public: bool,
        parent_id: UUID | None = None,
    ) -> None:
        question = _question(interaction, text)
        reply = await self._begin(interaction, public)
        if parent_id:
            await self._turn(interaction, parent_id)
        await self._respond_to(reply, question, parent_id, wanted_public=public)

    async def _ask_again(self, interaction: discord.Interaction, click: Click) -> None:
        """Answer the same question for another audience."""
        public = click.action is Action.IN_PUBLIC
        reply = await self._begin(interaction, public)
        turn = await self._turn(interaction, click.turn_id)
        question = _question(interaction, turn.exchange.question, turn.reply_to)
        await self._respond_to(reply, question, turn.parent_id, wanted_public=public)

    async def _begin(self, interaction: discord.Interaction, public: bool) -> Reply:
        public = public and self._gatekeeper.can_post(interaction)
        return await Reply.begin(interaction, WORKING, public=public)

    async def _respond_to(
        self, reply: Reply, question: Question, parent_id: UUID | None, *, wanted_public: bool
    ) -> None:
        scope_of = self._gatekeeper.public_scope if reply.public else self._gatekeeper.private_scope
        notes = [PRIVATE_INSTEAD] * (wanted_public != reply.public)
        scopes = partial(scope_of, reply.interaction)
        await self._respond(reply, question, scopes, parent_id, notes)

    async def _respond(
        self,
        reply: Reply | MessageReply,
        question: Question,
        scopes: Scopes,
        parent_id: UUID | None,
        notes: Sequence[str] = (),
    ) -> None:
        server_id, asker_id, public = question.server_id, question.asker_id, reply.public
        assert server_id is not None
        assert asker_id is not None
        await self._answerer.assistant.budget.admit(server_id, asker_id)
        history = await self._turns.history(parent_id, server_id, None if public else asker_id)
        response = await self._answerer.answer(question, scopes, history, progress_in(reply))

        kept = tuple(line for line in response.cited.lines if line.kind is not Kind.CAVEAT)
        exchange = Exchange(question.text, kept, response.shown)
        turn = Turn(
            uuid4(),
            parent_id,
            server_id,
            asker_id,
            public,
            question.reply_to,
            exchange,
            question.message_id,
        )
        await self._turns.add(turn)
        echo = None if question.message_id else echoed(response.question, question.asker, public)
        if response.forgot and not public:  # in public it would hint at what hidden channels hold
            notes = [FORGOT, *notes]
        await self._deliver(reply, turn, framed(response.cited, echo, notes, public=public))

    async def _deliver(
        self, reply: Reply | MessageReply, turn: Turn, cited: Cited, *, placeholder: bool = True
    ) -> None:
        zone, view = await self._zones.of(turn.server_id), answer_buttons(turn)
        await deliver(
            reply, cited, zone, self._posts, turn.server_id, turn.id, view, placeholder=placeholder
        )

    async def _share(self, interaction: discord.Interaction, click: Click) -> None:
        await interaction.response.defer()
        turn = await self._turn(interaction, click.turn_id)
        if not self._gatekeeper.can_post(interaction):
            raise CannotPostError("I cannot post for you here. Ask in another channel to share.")
        scope = await self._gatekeeper.public_scope(interaction)
        if not await covers(self._reader, scope, turn.exchange.shown):
            await send_private(interaction, NOT_SHAREABLE, buttons(turn, Action.IN_PUBLIC))
            return

        # A turn of its own, so that whoever follows it up never reaches the private ones before it.
        shared = replace(turn, id=uuid5(turn.id, "shared"), parent_id=None, public=True)
        if not await self._turns.add(shared):
            raise UserError("This answer has been shared already.")
        try:
            cited = await verify(self._reader, scope, turn.exchange.lines)
            asked, _ = await self._answerer.named(turn.exchange.question, scope)
            echo = echoed(asked, interaction.user.display_name, public=True)
            loading = await loading_note(self._reader, scope, await self._zones.of(turn.server_id))
            cited = framed(cited, echo, [loading] if loading else [], public=True)
            await self._deliver(Reply(interaction, public=True), shared, cited, placeholder=False)
        except Exception:
            await self._turns.remove(shared.id)
            raise

    async def _delete(self, interaction: discord.Interaction, click: Click) -> None:
        if interaction.user.id != click.asker_id:
            raise UserError("Only the member who asked can delete this answer.")
        await interaction.response.defer()
        assert interaction.message is not None
        post_ids = sorted({*await self._posts.of_turn(click.turn_id), interaction.message.id})
        channel = self._client.get_partial_messageable(interaction.message.channel.id)
        for post_id in post_ids:
            with suppress(discord.NotFound):
                await channel.get_partial_message(post_id).delete()
        await self._posts.forget(post_ids)
        await self._turns.remove(click.turn_id)

    async def _turn(self, interaction: discord.Interaction, turn_id: UUID) -> Turn:
        turn = await self._turns.get(turn_id, interaction.guild_id or 0, interaction.user.id)
        if turn is None:
            raise UserError(EXPIRED)
        return turn


def _mentions_bot(message: discord.Message, guild: discord.Guild) -> bool:
    """Discord offers the bot's own role under the same name, and members pick either."""
    return guild.me in message.mentions or guild.self_role in message.role_mentions


def _question(origin: Origin, text: str, reply_to: int | None = None) -> Question:
    asker = asker_of(origin)
    names = {role.id: role.name for role in asker.guild.roles}
    for member in map(asker.guild.get_member, map(int, re.findall(r"<@!?([0-9]{1,20})>", text))):
        if member:
            names[member.id] = member.display_name
    return Question(
        compose_text(Carriers(text), names),
        asker.display_name,
        asker.guild.id,
        asker.id,
        channel=getattr(origin.channel, "name", None),
        reply_to=reply_to,
        message_id=origin.id if isinstance(origin, discord.Message) else None,
    )
