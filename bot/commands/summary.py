"""/summary and /catchup."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import discord
from discord import app_commands
from discord.ext import commands

from bot.access.gatekeeper import Gatekeeper
from bot.assistant.budget import Payer
from bot.assistant.lines import Kind, Line
from bot.assistant.loop import Progress
from bot.assistant.posts import Posts
from bot.assistant.summaries.brief import Brief
from bot.assistant.summaries.summariser import DEFAULT_PERIOD, Summariser
from bot.commands.admin import Place
from bot.commands.ask import PRIVATE_INSTEAD
from bot.commands.ask_delivery import AUDIENCE_NOTE
from bot.commands.ask_render import parts
from bot.commands.replies import Reply
from bot.commands.summary_channels import find_channels
from bot.errors import UserError
from bot.times import Period

READING = "Reading the messages…"


class SummaryCommands(commands.Cog):
    def __init__(self, summariser: Summariser, gatekeeper: Gatekeeper) -> None:
        self._summariser = summariser
        self._gatekeeper = gatekeeper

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
        place_id = channel.id if channel else interaction.channel_id or 0
        span = self._summariser.period(period or DEFAULT_PERIOD)
        place = channel or interaction.channel
        if not period and isinstance(place, discord.Thread | app_commands.AppCommandThread):
            span = Period(discord.utils.snowflake_time(place_id), span.end)
        can_post = public and self._gatekeeper.can_post(interaction)
        reply = await Reply.begin(interaction, READING, public=can_post)

        scope = await self._gatekeeper.private_scope(interaction)
        inside = (each.id for each in _guild(interaction).channels if each.category_id == place_id)
        channel_ids = scope.channel_ids & {place_id, *inside}
        if not channel_ids:
            raise UserError(
                f"I cannot summarise <#{place_id}> for you here. We both need to be able to read "
                "its history, and it must not be excluded or age-restricted."
            )
        if reply.public:
            scope = await self._gatekeeper.public_scope(interaction)
            if not channel_ids & scope.channel_ids:
                raise UserError(
                    f"Not everyone here can read <#{place_id}>. Ask again without public."
                )
        brief = Brief(await self._summariser.title(scope, channel_ids), span, channel_ids)
        note = AUDIENCE_NOTE if reply.public else PRIVATE_INSTEAD if public else None
        await show_summary(reply, self._summariser, self._gatekeeper, brief, note)

    @app_commands.command(description="See what happened since you were last here")
    @app_commands.describe(
        since="Such as 3d, monday or 2026-12-01 (default: your last message before today)",
        channels="Only these, such as #general #help (default: all that you can read)",
    )
    @app_commands.guild_only()
    async def catchup(
        self,
        interaction: discord.Interaction,
        since: str | None = None,
        channels: str | None = None,
    ) -> None:
        reply = await Reply.begin(interaction, READING)
        scope = await self._gatekeeper.private_scope(interaction)
        brief = Brief(
            "While you were away",
            await self._summariser.absence(scope, interaction.user.id, since),
            await find_channels(self._summariser.library.reader, scope, channels),
            interaction.user.id,
        )
        await show_summary(reply, self._summariser, self._gatekeeper, brief)


async def show_summary(
    reply: Reply,
    summariser: Summariser,
    gatekeeper: Gatekeeper,
    brief: Brief,
    note: str | None = None,
) -> None:
    """Make a summary at a member's request, for whoever will see the reply, and send it."""
    interaction = reply.interaction
    server_id = _guild(interaction).id
    await summariser.assistant.budget.admit(server_id, interaction.user.id)
    scope_of = gatekeeper.public_scope if reply.public else gatekeeper.private_scope
    summary = await summariser.summarise(
        brief, partial(scope_of, interaction), Payer(server_id), progress_in(reply)
    )
    closing = (Line(note, Kind.NOTE),) if note else ()
    cited = replace(summary.cited, lines=summary.cited.lines + closing)
    for number, part in enumerate(parts(cited, summariser.assistant.zone)):
        [sent] = await (reply.add if number else reply.finish)(part.content)
        if reply.public:
            await Posts(summariser.library).record(server_id, sent.channel.id, sent.id, part.lines)


def progress_in(reply: Reply) -> Progress:
    async def progress(text: str) -> None:
        with suppress(discord.HTTPException):  # a lost report is no reason to stop the work
            await reply.progress(text)

    return progress


def _guild(interaction: discord.Interaction) -> discord.Guild:
    assert interaction.guild is not None, "a scope has been given, so this is a server"
    return interaction.guild
