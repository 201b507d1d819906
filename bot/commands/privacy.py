"""`/privacy`: what is stored about a member, and the way out and back in."""

from datetime import datetime, timedelta
from typing import Any

import discord
from discord import app_commands
from discord.ext import commands

from bot.access.control import asker_of
from bot.assistant.feedback import VOTING_FOR, Feedback
from bot.assistant.turns import Turns
from bot.commands.confirmation import TIMEOUT_S, Confirmation
from bot.errors import UserError
from bot.mirror.mirror import Mirror
from bot.plurals import count
from bot.posting.markup import escape_name
from bot.posting.replies import send_private
from bot.schedules.scheduler import Scheduler
from bot.schedules.store import ScheduleStore
from searchlib import Library
from searchlib.store.inventory import holdings

MAX_NAMES = 10
OPT_IN_EVERY = timedelta(days=1)  # each one starts the whole server's backfill again

_WARNING = (
    "Erase everything that I have stored from you in this server, and store no more of your "
    "messages? Your digest stops, and lines that cite you are removed from my posts for good. "
    "Your messages stay in Discord, and so does what others wrote about you."
)


class PrivacyCommands(commands.Cog):
    def __init__(
        self,
        library: Library,
        mirror: Mirror,
        turns: Turns,
        feedback: Feedback,
        schedules: ScheduleStore,
        scheduler: Scheduler,
        model_name: str | None,
    ) -> None:
        self._library = library
        self._mirror = mirror
        self._turns = turns
        self._feedback = feedback
        self._schedules = schedules
        self._scheduler = scheduler
        self._model_name = model_name
        self._opted_in_at: dict[tuple[int, int], datetime] = {}

    @app_commands.command(description="See what is stored about you, erase it, or opt back in")
    @app_commands.guild_only()
    async def privacy(self, interaction: discord.Interaction) -> None:
        server_id, member_id = _who(interaction)
        await interaction.response.defer(ephemeral=True)
        opted_out = await self._library.rules.opted_out(server_id, member_id)
        lines = ["**What I store about you in this server**"]
        lines += await self._holdings(server_id, member_id)
        if opted_out:
            lines.append("You have opted out, so I store none of your messages.")
        elif self._model_name:
            lines.append(
                "Your messages are used only for people who can read them in Discord. When they "
                f"help with a question or a summary, they go to {escape_name(self._model_name)}."
            )
        else:
            lines.append("Your messages are shown only to people who can read them in Discord.")
        choices = _Choices(self, opted_out)
        await send_private(interaction, "\n".join(lines), choices)

    async def erase(self, interaction: discord.Interaction) -> str:
        server_id, member_id = _who(interaction)
        erased = await self._library.rules.opt_out(server_id, member_id)
        await self._turns.forget(server_id, member_id)
        await self._feedback.forget(server_id, member_id)
        await self._turns.prune()  # other people's answers that cite the erased messages
        await self._scheduler.forget_member(server_id, member_id)
        return (
            f"I erased {count(erased, 'message')} of yours, with your questions and your digest, "
            "and will store no more of your messages. `/privacy` lets you opt back in."
        )

    async def opt_in(self, interaction: discord.Interaction) -> str:
        server_id, member_id = _who(interaction)
        if await self._library.rules.opted_out(server_id, member_id):
            now, last = self._library.clock(), self._opted_in_at.get((server_id, member_id))
            if last and now - last < OPT_IN_EVERY:
                raise UserError("You can opt back in once a day. Try again tomorrow.")
            await self._library.rules.opt_in(server_id, member_id)
            self._opted_in_at[server_id, member_id] = now
            self._mirror.survey(server_id)
        return "You are back in. Your earlier messages return as I read the history again."

    async def _holdings(self, server_id: int, member_id: int) -> list[str]:
        held = await holdings(self._library.database, server_id, member_id)
        questions = await self._turns.count(server_id, member_id)
        lines = []
        if held.first and held.last:
            period = " to ".join(discord.utils.format_dt(t, "D") for t in (held.first, held.last))
            lines.append(f"- {count(held.messages, 'message')}, from {period}, with any embeddings")
        if shown := [escape_name(name) for name in held.names[:MAX_NAMES]]:
            lines.append(f"- Your id and names: {', '.join(shown)}")
        if questions:
            lines.append(f"- {count(questions, 'question')} with my answers, kept for 24 hours")
        if votes := await self._feedback.count_votes(server_id, member_id):
            days = VOTING_FOR.days
            lines.append(
                f"- {count(votes, 'vote')} on public answers, with your id for {days} days"
            )
        if await self._schedules.digest(server_id, member_id):
            lines.append("- Your digest's time, channels and topics")
        return lines or ["- No messages, questions or digest"]


class _Choices(discord.ui.View):
    """Each button leads to a confirmation, so that a slip of the finger changes nothing."""

    def __init__(self, privacy: PrivacyCommands, opted_out: bool) -> None:
        super().__init__(timeout=TIMEOUT_S)
        self._privacy = privacy
        if opted_out:
            self.erase.label = "Erase what is left"
        else:
            self.remove_item(self.opt_in)

    @discord.ui.button(label="Opt back in", style=discord.ButtonStyle.primary)
    async def opt_in(self, interaction: discord.Interaction, _: discord.ui.Button[Any]) -> None:
        self.stop()
        await interaction.response.edit_message(
            content="Store your messages again, the earlier ones included?",
            view=Confirmation("Store my messages", self._privacy.opt_in, destructive=False),
        )

    @discord.ui.button(label="Erase me and stop storing me", style=discord.ButtonStyle.danger)
    async def erase(self, interaction: discord.Interaction, _: discord.ui.Button[Any]) -> None:
        self.stop()
        await interaction.response.edit_message(
            content=_WARNING, view=Confirmation("Erase me", self._privacy.erase)
        )


def _who(interaction: discord.Interaction) -> tuple[int, int]:
    member = asker_of(interaction)
    return member.guild.id, member.id
