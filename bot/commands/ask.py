"""/ask, and the buttons under an answer, whose ids hold all their state to survive a restart."""

import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import partial
from uuid import UUID

import discord
from discord import app_commands
from discord.ext import commands

from bot.access.control import AccessControl, Origin, asker_of
from bot.access.errors import CannotPostError
from bot.assistant.asking import Answered, Asking
from bot.assistant.feedback import VOTING_FOR, Feedback
from bot.assistant.question import MAX_QUESTION_CHARS, Question
from bot.assistant.turns import Turn
from bot.commands.errors import report_error
from bot.errors import UserError
from bot.mirror.text import MessageParts, compose_text
from bot.posting.delivery import PRIVATE_INSTEAD, Publisher, echoed, framed, progress_in
from bot.posting.posts import Posts
from bot.posting.replies import Reply, send_private
from searchlib import Scope

WORKING = "Searching the history…"
FORGOT = "Earlier answers that cannot be used here any more were left out."
NOT_SHAREABLE = (
    "This answer drew on messages that not everyone here can read, or that have changed, so it "
    "cannot be shared. I can answer again from what this channel's readers can see."
)
THANKS = "Thanks. Admins see how many votes there are, and not whose."
_FORM_SECONDS = 3600


class Action(Enum):
    """The name goes in the button's id, and the value is its label."""

    FOLLOW_UP = "Follow up"
    SHARE = "Share"
    IN_PUBLIC = "Answer again for this channel"
    IN_PRIVATE = "Show me privately"
    DELETE = "Delete"
    HELPED = "Helped"
    NO_HELP = "Didn't help"


_VOTES = (Action.HELPED, Action.NO_HELP)
# The action, the turn and the asker, who can thus delete a post after its turn has expired.
_CUSTOM_ID = re.compile(rf"ask:({'|'.join(Action.__members__)}):([0-9a-f]{{32}}):([0-9]{{1,19}})")


@dataclass(eq=False)
class AskCommands(commands.Cog):
    _asking: Asking
    _access: AccessControl
    _publisher: Publisher
    _posts: Posts
    _feedback: Feedback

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
        click = _CUSTOM_ID.fullmatch(str(dict(interaction.data or {}).get("custom_id")))
        if click is None:
            return
        action, turn_id, asker_id = Action[click[1]], UUID(click[2]), int(click[3])
        try:
            if action is Action.DELETE:
                await self._delete(interaction, turn_id, asker_id)
            elif action in _VOTES:
                await self._vote(interaction, turn_id, action is Action.HELPED)
            elif action is Action.SHARE:
                await self._share(interaction, turn_id)
            elif action is Action.FOLLOW_UP:
                # A form must be the first response, which leaves no time to look the turn up.
                public = not (interaction.message and interaction.message.flags.ephemeral)
                follow_up = partial(self._ask, public=public, parent_id=turn_id)
                await interaction.response.send_modal(_FollowUpForm(follow_up, public=public))
            else:
                await self._ask_again(interaction, turn_id, action is Action.IN_PUBLIC)
        except Exception as error:
            await report_error(interaction, error)

    async def _ask(
        self,
        interaction: discord.Interaction,
        text: str,
        *,
        public: bool,
        parent_id: UUID | None = None,
    ) -> None:
        question = question_from(interaction, text)
        reply = await self._begin(interaction, public)
        if parent_id:
            await self._turn(interaction, parent_id)
        await self._respond(reply, question, parent_id, public)

    async def _ask_again(
        self, interaction: discord.Interaction, turn_id: UUID, public: bool
    ) -> None:
        """Answer the same question for another audience."""
        reply = await self._begin(interaction, public)
        turn = await self._turn(interaction, turn_id)
        question = question_from(interaction, turn.exchange.question, turn.reply_to)
        await self._respond(reply, question, turn.parent_id, public, repeats=turn)

    async def _begin(self, interaction: discord.Interaction, public: bool) -> Reply:
        public = public and self._access.can_post(interaction)
        return await Reply.begin(interaction, WORKING, public=public)

    async def _respond(
        self,
        reply: Reply,
        question: Question,
        parent_id: UUID | None,
        wanted_public: bool,
        repeats: Turn | None = None,
    ) -> None:
        """A question that `repeats` an earlier turn's ends with the message that first asked it."""
        scope_of = self._access.public_scope if reply.public else self._access.private_scope

        async def scopes() -> Scope:
            if repeats and repeats.message_id:
                await self._turn(reply.interaction, repeats.id)
            return await scope_of(reply.interaction)

        answered = await self._asking.ask(
            question,
            scopes,
            progress_in(reply),
            public=reply.public,
            parent_id=parent_id,
            asked_in=repeats.message_id if repeats else None,
        )
        notes = []
        if answered.response.forgot and not reply.public:  # It would hint at what is hidden.
            notes.append(FORGOT)
        if wanted_public != reply.public:
            notes.append(PRIVATE_INSTEAD)
        await self._send(reply, answered, notes)

    async def _send(
        self, reply: Reply, answered: Answered, notes: Sequence[str] = (), placeholder: bool = True
    ) -> None:
        response, turn = answered.response, answered.turn
        title = echoed(response.question, reply.interaction.user.display_name, reply.public)
        cited = framed(response.cited, title, notes, public=reply.public)
        view = answer_buttons(answered)
        await self._publisher.send(reply, cited, turn.server_id, turn, view, placeholder)

    async def _share(self, interaction: discord.Interaction, turn_id: UUID) -> None:
        await interaction.response.defer()
        turn = await self._turn(interaction, turn_id)
        if not self._access.can_post(interaction):
            raise CannotPostError("I cannot post for you here. Ask in another channel to share.")
        scope = await self._access.public_scope(interaction)
        shared = await self._asking.share(turn, scope, interaction.channel_id or 0)
        if shared is None:
            await send_private(interaction, NOT_SHAREABLE, _buttons(turn, Action.IN_PUBLIC))
            return
        try:
            await self._send(Reply(interaction, public=True), shared, placeholder=False)
        except Exception:
            await self._asking.forget(shared.turn.id)
            raise

    async def _vote(self, interaction: discord.Interaction, turn_id: UUID, helped: bool) -> None:
        await interaction.response.defer()
        member = asker_of(interaction)
        if not await self._feedback.vote(turn_id, member.guild.id, member.id, helped):
            raise UserError(f"Votes are taken for {VOTING_FOR.days} days after an answer.")
        await send_private(interaction, THANKS)

    async def _delete(self, interaction: discord.Interaction, turn_id: UUID, asker_id: int) -> None:
        if interaction.user.id != asker_id:
            raise UserError("Only the member who asked can delete this answer.")
        await interaction.response.defer()
        assert interaction.message is not None
        post_ids = sorted({*await self._posts.of_turn(turn_id), interaction.message.id})
        channel = interaction.client.get_partial_messageable(interaction.message.channel.id)
        for post_id in post_ids:
            with suppress(discord.NotFound):
                await channel.get_partial_message(post_id).delete()
        await self._posts.forget(post_ids)
        await self._asking.forget(turn_id)

    async def _turn(self, interaction: discord.Interaction, turn_id: UUID) -> Turn:
        return await self._asking.turn(turn_id, interaction.guild_id or 0, interaction.user.id)


class _FollowUpForm(discord.ui.Modal):
    def __init__(
        self, submit: Callable[[discord.Interaction, str], Awaitable[None]], *, public: bool
    ) -> None:
        super().__init__(
            title=f"Follow up {'in this channel' if public else 'privately'}", timeout=_FORM_SECONDS
        )
        self._submit = submit
        self._question: discord.ui.TextInput[_FollowUpForm] = discord.ui.TextInput(
            custom_id="question", style=discord.TextStyle.paragraph, max_length=MAX_QUESTION_CHARS
        )
        self.add_item(discord.ui.Label(text="Your question", component=self._question))

    async def on_submit(self, interaction: discord.Interaction) -> None:
        try:
            await self._submit(interaction, self._question.value)
        except Exception as error:
            await report_error(interaction, error)


def answer_buttons(answered: Answered) -> discord.ui.View:
    turn = answered.turn
    if turn.public and not answered.kept:
        return _buttons(turn, Action.DELETE, *_VOTES)
    if turn.public:
        return _buttons(turn, Action.FOLLOW_UP, Action.IN_PRIVATE, Action.DELETE, *_VOTES)
    return _buttons(turn, Action.FOLLOW_UP, Action.SHARE, *_VOTES)


def _buttons(turn: Turn, *actions: Action) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for action in actions:
        custom_id = f"ask:{action.name}:{turn.id.hex}:{turn.asker_id}"
        view.add_item(discord.ui.Button(label=action.value, custom_id=custom_id))
    view.stop()  # or discord.py would keep it in memory for good
    return view


def question_from(origin: Origin, text: str, reply_to: int | None = None) -> Question:
    asker = asker_of(origin)
    names = {role.id: role.name for role in asker.guild.roles}
    for member_id in re.findall(r"<@!?([0-9]{1,20})>", text):
        if member := asker.guild.get_member(int(member_id)):
            names[member.id] = member.display_name
    return Question(
        compose_text(MessageParts(text), names),
        asker.display_name,
        asker.guild.id,
        asker.id,
        channel=getattr(origin.channel, "name", None),
        channel_id=getattr(origin.channel, "id", None),
        reply_to=reply_to,
        message_id=origin.id if isinstance(origin, discord.Message) else None,
    )
