"""`/admin`: what the bot stores of a server, and who may draw on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import discord
from discord import app_commands
from discord.app_commands import AppCommandChannel
from discord.ext import commands
from discord.utils import format_dt

from bot.access.control import AccessControl, asker_of
from bot.access.mentions import MentionChannels
from bot.access.scopes import Report
from bot.assistant.budget import Budget
from bot.assistant.turns import Turns
from bot.commands.confirmation import Confirmation
from bot.commands.options import (
    Place,
    channel_list,
    complete_zone,
    reasons,
    refuse_categories,
    require_admin,
    when,
)
from bot.commands.time_choices import TimeChoices
from bot.config.language_advice import language_advice
from bot.errors import UserError
from bot.helpdesk.insights import Insights
from bot.mirror.bookkeeping import ChannelProgress
from bot.mirror.mirror import Mirror
from bot.options.times import parse_past_period, parse_zone
from bot.plurals import count
from bot.posting.posts import Posts
from bot.posting.replies import send_private
from bot.storage.zones import Zones
from searchlib import Library, Status

Switch = Literal["on", "off"]

DEFAULT_INSIGHTS = "30d"
MAX_UNCORRECTED = 20
_UNCORRECTED = (
    "Each draws on a message that was edited or deleted, and Discord lets me neither correct nor "
    "delete it. Unlocking its thread, or giving me access again, also works."
)


@app_commands.guild_only()
@app_commands.default_permissions(manage_guild=True)
@dataclass(eq=False)
class AdminCommands(
    commands.GroupCog, group_name="admin", group_description="See and set what the bot reads"
):
    _library: Library
    _access: AccessControl
    _mirror: Mirror
    _budget: Budget
    _zones: Zones
    _turns: Turns
    _posts: Posts
    _mentions: MentionChannels
    _insights: Insights
    _times: TimeChoices
    _model_name: str | None

    @app_commands.command(description="Show what was asked, what helped and what is unanswered")
    @app_commands.describe(period=f"Such as 7d or last month (default: {DEFAULT_INSIGHTS})")
    async def insights(
        self, interaction: discord.Interaction, period: str = DEFAULT_INSIGHTS
    ) -> None:
        require_admin(interaction)
        await interaction.response.defer(ephemeral=True)
        server_id = asker_of(interaction).guild.id
        span = parse_past_period(period, self._library.clock(), await self._zones.of(server_id))

        async def readable() -> frozenset[int]:
            known = await self._access.explain_bot(interaction)
            return known.scope.channel_ids.union(known.blocked)

        scope = await self._access.private_scope(interaction)
        report = await self._insights.report(server_id, await readable(), scope, span)
        if not report.channel_ids <= await readable():
            raise UserError("Permissions have just changed. Try again.")
        title = f"**{when(span.start)} to {when(span.end)}, in the channels that you can read**"
        await send_private(interaction, "\n".join([title, *report.lines]))

    @insights.autocomplete("period")
    async def _period(
        self, interaction: discord.Interaction, typed: str
    ) -> list[app_commands.Choice[str]]:
        return await self._times.period(interaction, typed)

    @app_commands.command(description="Show what a member, a role or a channel can draw on")
    @app_commands.describe(
        member="What this member's private answers can draw on",
        role="The same for someone who has only this role",
        channel="What public answers there can draw on (default: here)",
        source="Check only this channel or thread",
    )
    async def access(
        self,
        interaction: discord.Interaction,
        member: discord.Member | None = None,
        role: discord.Role | None = None,
        channel: Place | None = None,
        source: Place | None = None,
    ) -> None:
        await _begin(interaction, channel, source)
        if sum(each is not None for each in (member, role, channel)) > 1:
            raise UserError("That names more than one reader. Give a member, a role or a channel.")
        refuse_categories(channel, source)
        only = {source.id} if source else None
        if member:
            subject = member.mention
            report = await self._access.explain_member(interaction, member, only)
        elif role:
            subject = f"someone with {'no role' if role.is_default() else f'only {role.mention}'}"
            report = await self._access.explain_role(interaction, role.id, only)
        else:
            channel_id = channel.id if channel else interaction.channel_id or 0
            subject = f"a public answer in <#{channel_id}>"
            report = await self._access.explain_audience(interaction, channel_id, only)
        await send_private(interaction, _access_text(subject, report))

    @app_commands.command(description="Show progress, the model's budget and unread channels")
    async def status(self, interaction: discord.Interaction) -> None:
        guild = await _begin(interaction)
        report = await self._access.explain_bot(interaction)
        visible = report.scope.channel_ids
        history = [h for h in await self._mirror.progress(guild) if h.channel_id in visible]
        stored = replace(report.scope, unconfirmed=True)
        store = await self._library.status(stored)
        embeddings_on = await self._library.rules.embeddings_on(guild.id)
        mention_channels = channel_list(await self._mentions.among(visible))
        lines = [
            f"**Stored:** {count(store.messages, 'message')} in {_places(store.channels)}.",
            f"**History:** {_history(history)}",
            f"**Embeddings:** {_embeddings(store, embeddings_on)}",
            f"**Model:** {self._model_name or 'none is set, so questions get search results'}.",
            f"**Budget:** {await self._budget.describe(guild.id)}",
            f"**Asking by mention:** {mention_channels or 'off everywhere'}.",
        ]
        if store.unconfirmed:
            lines[0] += f" Imported and hidden until I find them in Discord: {store.unconfirmed:,}."
        if embeddings_on and (advice := language_advice(self._library, stored)):
            lines.append(f"**Languages:** {advice}")
        if relays := await self._mirror.relays(guild.id):
            bots = " ".join(f"<@{bot_id}>" for bot_id in sorted(relays))
            lines.append(f"**Bots that relay people:** {bots}")
        if links := await self._uncorrected(interaction, guild.id):
            lines += ["", f"**Please delete {count(len(links), 'post')} of mine.** {_UNCORRECTED}"]
            lines += [f"- {link}" for link in links[:MAX_UNCORRECTED]]
        if report.blocked:
            lines += ["", "**Not read**", *reasons(report.blocked)]
        lines.append(
            "-# Only channels that you can read yourself are counted. Those hidden from the bot "
            "are listed only for members with Administrator."
        )
        await send_private(interaction, "\n".join(lines))

    async def _uncorrected(self, interaction: discord.Interaction, server_id: int) -> list[str]:
        """Links to the stale posts that the bot may not change, where this admin can read them."""
        posts = await self._posts.refused(server_id)
        if not posts:
            return []
        report = await self._access.explain_bot(interaction, {p.channel_id for p in posts})
        return [
            f"https://discord.com/channels/{server_id}/{post.channel_id}/{post.id}"
            for post in posts
            if post.channel_id in report.usable or post.channel_id in report.blocked
        ]

    @app_commands.command(description="Erase a channel or category and stop storing it")
    @app_commands.describe(channel="A channel, with its threads, or a category, with all in it")
    async def exclude(self, interaction: discord.Interaction, channel: AppCommandChannel) -> None:
        await _begin(interaction, channel)
        if channel.id in await self._library.rules.exclusions():
            raise UserError(f"{channel.mention} is already excluded. `/admin include` undoes that.")

        async def erase(press: discord.Interaction) -> str:
            require_admin(press)
            await self._library.rules.exclude(channel.id)
            await self._turns.prune()
            return f"{channel.mention} is excluded, and what I had stored of it is erased."

        is_category = channel.type is discord.ChannelType.category
        await send_private(
            interaction,
            f"Erase my copy of {channel.mention} and "
            f"{'every channel in it' if is_category else 'its threads'}? Nothing is deleted in "
            "Discord, but lines that cite it are removed from my own posts for good.",
            Confirmation("Erase and exclude", erase),
        )

    @app_commands.command(description="Store an excluded channel or category again")
    @app_commands.describe(channel="The channel or category that was excluded")
    async def include(self, interaction: discord.Interaction, channel: AppCommandChannel) -> None:
        guild = await _begin(interaction, channel)
        exclusions = await self._library.rules.exclusions()
        if self._mirror.settings.excluded_channels & {channel.id, channel.category_id}:
            raise UserError(
                f"{channel.mention} is excluded by the EXCLUDED_CHANNELS setting. "
                "Ask the bot's operator to take it off that list."
            )
        if channel.category_id in exclusions:
            raise UserError(
                f"{channel.mention} is in <#{channel.category_id}>, which is excluded. "
                "Include that category, or move the channel out of it."
            )
        if channel.id not in exclusions:
            raise UserError(
                f"{channel.mention} is not excluded. `/admin status` shows what I do not read."
            )
        await self._library.rules.include(channel.id)
        self._mirror.survey(guild.id)
        await send_private(
            interaction, f"{channel.mention} is included again, and I am loading its history."
        )

    @app_commands.command(description="Switch search by meaning on or off for this server")
    @app_commands.describe(state="While off, no message goes to the embedding model")
    async def embeddings(self, interaction: discord.Interaction, state: Switch) -> None:
        guild = await _begin(interaction)
        if state == "on" and self._library.embedder is None:
            raise UserError(
                "The bot's operator has embeddings off, so they cannot be on here. "
                "Ask them to check EMBEDDINGS_ENABLED and the provider's key."
            )
        await self._library.rules.set_embeddings(guild.id, state == "on")
        effect = {
            "on": "Messages that lack one are being embedded; `/admin status` shows progress.",
            "off": "Search goes by words alone, and nothing is sent to the embedding model.",
        }
        await send_private(interaction, f"Embeddings are {state} for this server. {effect[state]}")

    @app_commands.command(description="Count a bot's messages as people's, as for a chat bridge")
    @app_commands.describe(bot="The bot that relays people", state="Off ignores it like any bot")
    async def relay(
        self, interaction: discord.Interaction, bot: discord.User, state: Switch
    ) -> None:
        guild = await _begin(interaction)
        if not bot.bot or bot.id == guild.me.id:
            raise UserError(f"{bot.mention} cannot be a relay. Choose a bot other than me.")
        await self._mirror.set_relay(guild.id, bot.id, state == "on")
        counted_as = "a person's" if state == "on" else "a bot's, which searches leave out"
        await send_private(interaction, f"Messages from {bot.mention} now count as {counted_as}.")

    @app_commands.command(description="Let members ask in public by mentioning the bot")
    @app_commands.describe(channel="A channel, with its threads", state="Off until you turn it on")
    async def mentions(
        self, interaction: discord.Interaction, channel: AppCommandChannel, state: Switch
    ) -> None:
        guild = await _begin(interaction, channel)
        refuse_categories(channel)
        if state == "on":
            self._access.check_answerable(guild.id, channel.id)
        await self._mentions.set(channel.id, state == "on")
        await send_private(interaction, f"Asking by mention is {state} in {channel.mention}.")

    @app_commands.command(description="Show or set the time zone of dates in this server")
    @app_commands.describe(zone="Such as Europe/Berlin")
    @app_commands.autocomplete(zone=complete_zone)
    async def timezone(self, interaction: discord.Interaction, zone: str | None = None) -> None:
        guild = await _begin(interaction)
        if zone:
            await self._zones.set(guild.id, parse_zone(zone))
        await send_private(
            interaction,
            f"This server's time zone is `{(await self._zones.of(guild.id)).key}`. "
            "Schedules and digests keep the zone that they were set up with.",
        )


async def _begin(interaction: discord.Interaction, *named: Place | None) -> discord.Guild:
    """Check the admin and the channels that they name, and acknowledge."""
    require_admin(interaction)
    # Discord's own verdict, which is right even for a channel that is hidden from the bot.
    if any(place and not place.permissions.view_channel for place in named):
        raise UserError("You cannot see that channel. Ask an admin who can.")
    await interaction.response.defer(ephemeral=True)
    return asker_of(interaction).guild


def _access_text(subject: str, report: Report) -> str:
    lines = [f"**What {subject} can draw on**"]
    if report.usable:
        threads = len(report.scope.channel_ids) - len(report.usable)
        with_threads = f", and {count(threads, 'thread')}" if threads else ""
        lines.append(f"{channel_list(report.usable)}{with_threads}")
    else:
        lines.append("Nothing.")
    if report.blocked:
        lines += ["", "**Left out**", *reasons(report.blocked)]
    return "\n".join([*lines, "-# Only channels that you can read yourself are listed."])


def _places(number: int) -> str:
    return "1 channel or thread" if number == 1 else f"{number:,} channels and threads"


def _history(history: Sequence[ChannelProgress]) -> str:
    unfinished = [each for each in history if not each.complete]
    if not unfinished:
        return "all loaded." if history else "nothing to load yet."
    done = f"{len(history) - len(unfinished):,} of {_places(len(history))} fully loaded."
    dates = [each.loaded_back_to for each in unfinished if each.loaded_back_to]
    if len(dates) < len(unfinished):
        return done
    return f"{done} The others are loaded back to {format_dt(max(dates), 'D')} or earlier."


def _embeddings(store: Status, on: bool) -> str:
    if store.model is None:
        return "switched off by the bot's operator."
    if not on:
        return "off for this server. `/admin embeddings` turns them on."
    waiting = f", {store.waiting:,} waiting" if store.waiting else ""
    return f"{store.embedded:,} of {count(store.messages, 'message')} done{waiting}."
