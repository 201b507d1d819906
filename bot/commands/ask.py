"""/ask, its buttons, and questions asked by mentioning the bot."""

import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from uuid import UUID, uuid4, uuid5

import discord
import structlog
from discord import app_commands
from discord.ext import commands

from bot.access.control import AccessControl, Origin, asker_of
from bot.access.errors import CannotPostError
from bot.access.gate import Gate
from bot.access.mentions import MentionChannels
from bot.assistant.answerer import Answerer
from bot.assistant.basis import stands
from bot.assistant.lines import Cited, Kind, source_ids
from bot.assistant.loop import Progress
from bot.assistant.question import MAX_QUESTION_CHARS, Exchange, Question, Response
from bot.assistant.turns import Turn, Turns
from bot.commands.ask_buttons import Action, Click, FollowUpForm, answer_buttons, buttons, clicked
from bot.commands.errors import explain, report_error
from bot.errors import UserError
from bot.mirror.mirror import Mirror
from bot.mirror.text import MessageParts, compose_text
from bot.posting.delivery import (
    PRIVATE_INSTEAD,
    MessageReply,
    deliver,
    echoed,
    framed,
    progress_in,
)
from bot.posting.posts import Posts
from bot.posting.replies import Reply, send_private
from searchlib import Scope
from tools.loading import loading_note
from tools.toolbox import Scopes

WORKING = "Searching the history…"
FORGOT = "Earlier answers that cannot be used here any more were left out."
NOT_SHAREABLE = (
    "This answer drew on messages that not everyone here can read, or that have changed, so it "
    "cannot be shared. I can answer again from what this channel's readers can see."
)
EXPIRED = (
    "I keep a conversation for 24 hours, unless part of it is edited or deleted, and this one is "
    "gone. Ask again with /ask."
)
UNCHECKED = "I could not check this answer's sources with Discord just now. Try again in a minute."

log = structlog.get_logger()


class _QuestionChangedError(Exception):
    """The message that asked was edited or deleted while it was being answered."""


class _HistoryChangedError(Exception):
    """An earlier turn was withdrawn while its follow-up was being answered."""


class AskCommands(commands.Cog):
    def __init__(
        self, client: commands.Bot, answerer: Answerer, access: AccessControl, mirror: Mirror
    ) -> None:
        self._client = client
        self._answerer = answerer
        self._access = access
        self._mirror = mirror
        self._zones = answerer.assistant.zones
        self._turns = Turns(answerer.library, mirror.confirmer)
        self._posts = Posts(answerer.library)
        self._mention_channels = MentionChannels(answerer.library.database)
        self._being_answered: dict[int, discord.Message] = {}  # each question's latest version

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
        if message.author.bot or message.is_system() or not _mentions_bot(message):
            return
        self._being_answered[message.id] = message
        try:
            allowed = await self._mention_channels.allowed(message.channel)
            if allowed and self._access.can_post(message):
                await self._answer_mention(message)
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
        await self._on_deleted(sorted(event.message_ids))

    async def _on_deleted(self, message_ids: Sequence[int]) -> None:
        for message_id in message_ids:
            self._being_answered.pop(message_id, None)
        await self._posts.forget(message_ids)

    async def _answer_mention(self, first: discord.Message) -> None:
        """Start again if the question is edited meanwhile, and give up if it is withdrawn."""
        reply = await MessageReply.begin(first, WORKING)
        try:
            while (message := self._being_answered.get(first.id)) and _mentions_bot(message):
                with suppress(_QuestionChangedError):
                    await self._answer_version(reply, message)
                    return
            with suppress(discord.NotFound):
                await reply.placeholder.delete()
        except Exception as error:
            server_id = asker_of(first).guild.id
            await reply.abandon(explain(error, log.bind(command="mention", server=server_id)))

    async def _answer_version(self, reply: MessageReply, message: discord.Message) -> None:
        async def scopes() -> Scope:
            scope = await self._access.public_scope(message)
            if self._being_answered.get(message.id) is not message:
                raise _QuestionChangedError
            return scope

        guild = asker_of(message).guild
        own = "|".join(str(each.id) for each in (guild.me, guild.self_role) if each)
        text = re.sub(rf"<@[!&]?(?:{own})>[,:]?", "", message.content)
        reply_to = message.reference.message_id if message.reference else None
        turn_id = await self._posts.turn_of(reply_to) if reply_to else None
        parent = await self._turns.get(turn_id, guild.id, message.author.id)
        if reply_to and not text.strip():
            text = "What does the history say about this message?"
        question = _question(message, text, None if parent else reply_to)
        await self._mirror.flush()  # Its turn is kept only if the message itself is stored.
        await self._respond(reply, question, scopes, turn_id if parent else None, message.id)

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
        await self._respond_to(reply, question, turn.parent_id, wanted_public=public, repeats=turn)

    async def _begin(self, interaction: discord.Interaction, public: bool) -> Reply:
        public = public and self._access.can_post(interaction)
        return await Reply.begin(interaction, WORKING, public=public)

    async def _respond_to(
        self,
        reply: Reply,
        question: Question,
        parent_id: UUID | None,
        *,
        wanted_public: bool,
        repeats: Turn | None = None,
    ) -> None:
        """A question that `repeats` an earlier turn's ends with the message that first asked it."""
        scope_of = self._access.public_scope if reply.public else self._access.private_scope
        notes = [PRIVATE_INSTEAD] * (wanted_public != reply.public)

        async def scopes() -> Scope:
            if repeats and repeats.message_id:
                await self._turn(reply.interaction, repeats.id)
            return await scope_of(reply.interaction)

        asked_in = repeats.message_id if repeats else None
        await self._respond(reply, question, scopes, parent_id, asked_in, notes)

    async def _respond(
        self,
        reply: Reply | MessageReply,
        question: Question,
        scopes: Scopes,
        parent_id: UUID | None,
        asked_in: int | None,
        notes: Sequence[str] = (),
    ) -> None:
        """`asked_in` is the message that the question's words come from, if any."""
        server_id, asker_id, public = question.server_id, question.asker_id, reply.public
        assert server_id is not None
        assert asker_id is not None
        await self._answerer.assistant.budget.admit(server_id, asker_id)
        reader_id = None if public else asker_id
        history = partial(self._turns.history, parent_id, server_id, reader_id)
        response = await self._answer(question, scopes, history, progress_in(reply))

        kept = tuple(line for line in response.cited.lines if line.kind is not Kind.CAVEAT)
        exchange = Exchange(question.text, kept, response.basis)
        turn = Turn(
            uuid4(),
            parent_id,
            server_id,
            asker_id,
            public,
            question.reply_to,
            exchange,
            asked_in,
        )
        is_kept = await self._turns.add(turn)
        try:
            if asked_in:
                await scopes()  # Any later edit finds the turn, and deletes it.
        except (_QuestionChangedError, UserError):
            await self._turns.remove(turn.id)
            raise
        echo = None if question.message_id else echoed(response.question, question.asker, public)
        if response.forgot and not public:  # in public it would hint at what hidden channels hold
            notes = [FORGOT, *notes]
        view = answer_buttons(turn) if is_kept or not public else buttons(turn, Action.DELETE)
        await self._deliver(reply, turn, framed(response.cited, echo, notes, public=public), view)

    async def _answer(
        self,
        question: Question,
        scopes: Scopes,
        history: Callable[[], Awaitable[list[Exchange]]],
        progress: Progress,
    ) -> Response:
        earlier = await history()

        async def checked_scopes() -> Scope:
            if earlier and await history() != earlier:
                raise _HistoryChangedError
            return await scopes()

        try:
            return await self._answerer.answer(question, checked_scopes, earlier, progress)
        except _HistoryChangedError:
            return await self._answer(question, scopes, history, progress)

    async def _deliver(
        self,
        reply: Reply | MessageReply,
        turn: Turn,
        cited: Cited,
        view: discord.ui.View,
        *,
        placeholder: bool = True,
    ) -> None:
        zone = await self._zones.of(turn.server_id)
        await deliver(
            reply,
            cited,
            zone,
            self._posts,
            turn.server_id,
            turn.id,
            view,
            question_id=turn.message_id,
            placeholder=placeholder,
        )

    async def _share(self, interaction: discord.Interaction, click: Click) -> None:
        await interaction.response.defer()
        turn = await self._turn(interaction, click.turn_id)
        if not self._access.can_post(interaction):
            raise CannotPostError("I cannot post for you here. Ask in another channel to share.")
        scope = await self._access.public_scope(interaction)
        gate, lines = Gate(self._answerer.library, self._mirror.confirmer), turn.exchange.lines
        asked, _ = await gate.name_channels(scope, turn.exchange.question)
        sources = await gate.reader.messages(scope, source_ids(lines))
        standing = await stands(gate, scope, turn.exchange.basis)
        if gate.left_out:
            raise UserError(UNCHECKED)
        if not standing:
            await send_private(interaction, NOT_SHAREABLE, buttons(turn, Action.IN_PUBLIC))
            return

        # A turn of its own, so that whoever follows it up never reaches the private ones before it.
        shared = replace(turn, id=uuid5(turn.id, "shared"), parent_id=None, public=True)
        if not await self._turns.add(shared):
            raise UserError("This answer has been shared already.")
        try:
            cited = Cited(lines, {message.id: message for message in sources})
            echo = echoed(asked, interaction.user.display_name, public=True)
            loading = await loading_note(gate.reader, scope, await self._zones.of(turn.server_id))
            cited = framed(cited, echo, [loading] if loading else [], public=True)
            reply, view = Reply(interaction, public=True), answer_buttons(shared)
            await self._deliver(reply, shared, cited, view, placeholder=False)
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


def _mentions_bot(message: discord.Message) -> bool:
    """Discord offers the bot's own role under the same name, and members pick either."""
    guild = message.guild
    return guild is not None and (
        guild.me in message.mentions or guild.self_role in message.role_mentions
    )


def _question(origin: Origin, text: str, reply_to: int | None = None) -> Question:
    asker = asker_of(origin)
    names = {role.id: role.name for role in asker.guild.roles}
    for member in map(asker.guild.get_member, map(int, re.findall(r"<@!?([0-9]{1,20})>", text))):
        if member:
            names[member.id] = member.display_name
    return Question(
        compose_text(MessageParts(text), names),
        asker.display_name,
        asker.guild.id,
        asker.id,
        channel=getattr(origin.channel, "name", None),
        reply_to=reply_to,
        message_id=origin.id if isinstance(origin, discord.Message) else None,
    )
