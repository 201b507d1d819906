"""/digest: a member's own summary, by direct message."""

import re
from dataclasses import dataclass

import discord
from discord import app_commands
from discord.app_commands import Choice
from discord.ext import commands

from bot.access.control import AccessControl, asker_of
from bot.access.gate import NewGate
from bot.assistant.budget import Budget
from bot.assistant.summaries.reading import Brief
from bot.assistant.summaries.summariser import DEFAULT_PERIOD, Summariser
from bot.commands import options
from bot.commands.options import Repeat, channel_list, timetable_from, when
from bot.commands.summary import READING, SummaryReplies
from bot.commands.time_choices import TimeChoices
from bot.errors import UserError
from bot.options.names import find_channels
from bot.posting.delivery import progress_in
from bot.posting.markup import escape_name
from bot.posting.replies import Reply, post
from bot.schedules.recipients import UnreachableError, is_unreachable
from bot.schedules.scheduler import Scheduler
from bot.schedules.store import Schedule, ScheduleStore
from bot.storage.zones import Zones
from searchlib import Clock
from searchlib.text.references import storable

MAX_TOPICS = 10
MAX_TOPIC_CHARS = 80
PREVIEW = "Your digest is off, so this is a sample. Use /digest on to get one by direct message."


@app_commands.guild_only()
@dataclass(eq=False)
class DigestCommands(
    commands.GroupCog, group_name="digest", group_description="Your own summary by direct message"
):
    _scheduler: Scheduler
    _store: ScheduleStore
    _summariser: Summariser
    _replies: SummaryReplies
    _access: AccessControl
    _budget: Budget
    _zones: Zones
    _new_gate: NewGate
    _clock: Clock
    _times: TimeChoices

    @app_commands.command(description="Get a digest by direct message, or replace its settings")
    @app_commands.describe(
        channels="Channels or categories, such as #general #help (default: all that you can read)",
        topics="Subjects to put first, with commas between them",
        **options.DESCRIPTIONS,
    )
    @app_commands.choices(weekday=options.WEEKDAYS)
    @app_commands.autocomplete(timezone=options.complete_zone)
    async def on(
        self,
        interaction: discord.Interaction,
        time: str | None = None,
        timezone: str | None = None,
        channels: str | None = None,
        topics: str | None = None,
        repeat: Repeat | None = None,
        weekday: int | None = None,
    ) -> None:
        subjects = _topics(topics or "")
        reply = await Reply.begin(interaction)
        guild = asker_of(interaction).guild
        server_id, member_id = guild.id, interaction.user.id
        zone = await self._zones.of(server_id)
        timetable = timetable_from(zone, repeat, time, weekday, timezone)
        scope = await self._access.dm_scope(server_id, member_id)
        digest = Schedule(
            server_id,
            timetable,
            timetable.after(self._clock()),
            member_id=member_id,
            source_ids=await find_channels(self._new_gate().reader, scope, guild, channels),
            topics=subjects,
        )
        if await self._store.digest(server_id, member_id) is None:
            # Turning it off and on again would otherwise be a way round the limit.
            await self._budget.admit(server_id, member_id)
            await self._greet(digest)
        await self._store.set_digest(digest)
        await reply.finish(_describe(digest))

    @app_commands.command(description="Stop your digest")
    async def off(self, interaction: discord.Interaction) -> None:
        reply = await Reply.begin(interaction)
        had = await self._scheduler.forget_member(interaction.guild_id or 0, interaction.user.id)
        await reply.finish("Your digest is off." if had else "Your digest is off already.")

    @app_commands.command(description="Get your digest now; the next one starts from here")
    async def now(self, interaction: discord.Interaction) -> None:
        reply = await Reply.begin(interaction, READING)
        server_id, member_id = interaction.guild_id or 0, interaction.user.id
        digest = await self._store.digest(server_id, member_id)
        if digest is None:
            period = await self._summariser.period(DEFAULT_PERIOD, server_id)
            brief = Brief("Your digest", period, None, member_id)
            await self._replies.send(reply, brief, [PREVIEW])
            return
        await self._budget.admit(server_id, member_id)
        if await self._scheduler.send_now(digest, progress_in(reply)):
            await reply.finish("I have sent your digest by direct message.")
        else:
            await reply.finish("There is nothing new for your digest.")

    @on.autocomplete("time")
    async def _times_of_day(
        self, interaction: discord.Interaction, typed: str
    ) -> list[Choice[str]]:
        return await self._times.time_of_day(interaction, typed)

    @commands.Cog.listener()
    async def on_raw_member_remove(self, event: discord.RawMemberRemoveEvent) -> None:
        await self._scheduler.forget_member(event.guild_id, event.user.id)

    async def _greet(self, digest: Schedule) -> None:
        """Find out now, while the member is here to be told, whether their DMs are open."""
        recipient = self._scheduler.recipient(digest)
        try:
            await post(
                await recipient.channel(), f"{escape_name(recipient.title())} will come here."
            )
        except discord.HTTPException as error:
            if is_unreachable(error):
                raise UnreachableError from error
            raise


def _topics(text: str) -> tuple[str, ...]:
    typed = (" ".join(each.split()) for each in re.split(r"[,;，、]", storable(text)))
    topics = tuple(dict.fromkeys(filter(None, typed)))
    if len(topics) > MAX_TOPICS or any(len(each) > MAX_TOPIC_CHARS for each in topics):
        raise UserError(
            f"A digest takes up to {MAX_TOPICS} topics of up to {MAX_TOPIC_CHARS} characters. "
            "Put commas between them."
        )
    return topics


def _describe(digest: Schedule) -> str:
    channels = channel_list(sorted(digest.source_ids or ())) or "all that you can read"
    lines = [
        f"Your digest is on, {digest.timetable}. The next is due {when(digest.due_at)}.",
        f"Channels: {channels}.",
    ]
    if digest.topics:
        lines.append(f"Topics: {escape_name(', '.join(digest.topics))}.")
    return "\n".join([*lines, "-# Nothing is sent for a period without messages."])
