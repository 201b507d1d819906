"""/summary and /catchup."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import discord
from discord import app_commands
from discord.app_commands import Choice
from discord.ext import commands

from bot.access.control import AccessControl, asker_of
from bot.access.gate import NewGate
from bot.access.snapshot import with_categories
from bot.assistant.budget import Budget, Payer
from bot.assistant.summaries.reading import Brief
from bot.assistant.summaries.summariser import DEFAULT_PERIOD, Summariser
from bot.commands.options import Place
from bot.commands.time_choices import TimeChoices
from bot.errors import UserError
from bot.options.names import find_channels
from bot.options.times import Period
from bot.posting.delivery import PRIVATE_INSTEAD, Publisher, framed, progress_in
from bot.posting.replies import Reply

READING = "Reading the messages…"


@dataclass(frozen=True, slots=True)
class SummaryReplies:
    """Makes a summary at a member's request, for whoever will see the reply, and sends it."""

    summariser: Summariser
    access: AccessControl
    budget: Budget
    publisher: Publisher

    async def send(self, reply: Reply, brief: Brief, notes: Sequence[str] = ()) -> None:
        interaction = reply.interaction
        server_id = asker_of(interaction).guild.id
        await self.budget.admit(server_id, interaction.user.id)
        scope_of = self.access.public_scope if reply.public else self.access.private_scope
        summary = await self.summariser.summarise(
            brief, partial(scope_of, interaction), Payer(server_id), progress_in(reply)
        )
        cited = framed(summary.cited, None, notes, public=reply.public)
        await self.publisher.send(reply, cited, server_id)


@dataclass(eq=False)
class SummaryCommands(commands.Cog):
    _summariser: Summariser
    _replies: SummaryReplies
    _access: AccessControl
    _new_gate: NewGate
    _times: TimeChoices

    @app_commands.command(description="Summarise a channel or thread, with links to the messages")
    @app_commands.describe(
        channel="A channel with its threads, one thread, or a category (default: here)",
        period="Such as 24h, 7d, yesterday or 2026-12-01 (default: 24h, or all of a thread)",
        public="Post it here, if everyone here can read that channel (default: only to you)",
    )
    @app_commands.guild_only()
    async def summary(
        self,
        interaction: discord.Interaction,
        channel: Place | None = None,
        period: str | None = None,
        public: bool = False,
    ) -> None:
        guild = asker_of(interaction).guild
        can_post = public and self._access.can_post(interaction)
        reply = await Reply.begin(interaction, READING, public=can_post)
        place_id = channel.id if channel else interaction.channel_id or 0
        span = await self._summariser.period(period or DEFAULT_PERIOD, guild.id)
        place = channel or interaction.channel
        if not period and isinstance(place, discord.Thread | app_commands.AppCommandThread):
            span = Period(discord.utils.snowflake_time(place_id), span.end)

        scope = await self._access.private_scope(interaction)
        channel_ids = scope.channel_ids & with_categories(guild, {place_id})
        if not channel_ids:
            raise UserError(
                f"I cannot summarise <#{place_id}> for you here. We both need to be able to read "
                "its history, and it must not be excluded or age-restricted."
            )
        if reply.public:
            scope = await self._access.public_scope(interaction)
            channel_ids &= scope.channel_ids
            if not channel_ids:
                raise UserError(
                    f"Not everyone here can read <#{place_id}>. Ask again without public."
                )
        brief = Brief("", span, channel_ids)
        notes = [PRIVATE_INSTEAD] if public != reply.public else []
        await self._replies.send(reply, brief, notes)

    @app_commands.command(description="See what happened since you were last here")
    @app_commands.describe(
        since="Such as 3d, monday or 2026-12-01 (default: your last message before today)",
        channels="Channels or categories, such as #general #help (default: all that you can read)",
    )
    @app_commands.guild_only()
    async def catchup(
        self,
        interaction: discord.Interaction,
        since: str | None = None,
        channels: str | None = None,
    ) -> None:
        reply = await Reply.begin(interaction, READING)
        scope = await self._access.private_scope(interaction)
        guild = asker_of(interaction).guild
        chosen = await find_channels(self._new_gate().reader, scope, guild, channels)
        brief = Brief(
            "While you were away",
            await self._summariser.absence(scope, guild.id, interaction.user.id, since),
            with_categories(guild, chosen) if chosen else None,
            interaction.user.id,
        )
        await self._replies.send(reply, brief)

    @summary.autocomplete("period")
    async def _periods(self, interaction: discord.Interaction, typed: str) -> list[Choice[str]]:
        return await self._times.period(interaction, typed)

    @catchup.autocomplete("since")
    async def _starts(self, interaction: discord.Interaction, typed: str) -> list[Choice[str]]:
        return await self._times.since(interaction, typed)
