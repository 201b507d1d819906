"""/schedule: summaries that the bot posts by itself."""

from contextlib import suppress
from dataclasses import dataclass

import discord
from discord import app_commands
from discord.app_commands import Choice
from discord.ext import commands

from bot.access.control import AccessControl, asker_of
from bot.access.errors import CannotPostError
from bot.access.gate import NewGate
from bot.access.scopes import Report
from bot.access.snapshot import with_categories
from bot.assistant.budget import Budget
from bot.commands import options
from bot.commands.options import CHOICE_CHARS, Place, Repeat, channel_list, reasons, require_admin
from bot.commands.summary import READING
from bot.commands.time_choices import TimeChoices
from bot.errors import UserError
from bot.options.names import find_channels
from bot.posting.delivery import progress_in
from bot.posting.replies import Reply
from bot.schedules.scheduler import Scheduler
from bot.schedules.store import Schedule, ScheduleStore
from bot.storage.zones import Zones
from searchlib import Clock


@app_commands.guild_only()
@app_commands.default_permissions(manage_guild=True)
@dataclass(eq=False)
class ScheduleCommands(
    commands.GroupCog, group_name="schedule", group_description="Post summaries on a timetable"
):
    _scheduler: Scheduler
    _store: ScheduleStore
    _access: AccessControl
    _budget: Budget
    _zones: Zones
    _new_gate: NewGate
    _clock: Clock
    _times: TimeChoices

    @app_commands.command(description="Post a summary in a channel daily, weekly or by cron")
    @app_commands.describe(
        destination="Where to post it",
        sources="Channels or categories, such as #help #news (default: all its readers can read)",
        cron="Instead of repeat, time and weekday: a cron line, such as 0 9 * * 1-5",
        **options.DESCRIPTIONS,
    )
    @app_commands.choices(weekday=options.WEEKDAYS)
    @app_commands.autocomplete(timezone=options.complete_zone)
    async def add(
        self,
        interaction: discord.Interaction,
        destination: Place,
        sources: str | None = None,
        repeat: Repeat | None = None,
        time: str | None = None,
        weekday: int | None = None,
        cron: str | None = None,
        timezone: str | None = None,
    ) -> None:
        require_admin(interaction)
        options.refuse_categories(destination)
        reply = await Reply.begin(interaction)
        guild = asker_of(interaction).guild
        zone = await self._zones.of(guild.id)
        timetable = options.timetable_from(zone, repeat, time, weekday, timezone, cron)
        scope = await self._access.private_scope(interaction)
        schedule = Schedule(
            destination.guild_id,
            timetable,
            timetable.after(self._clock()),
            channel_id=destination.id,
            source_ids=await find_channels(self._new_gate().reader, scope, guild, sources),
        )
        if not await self._reads_destination(interaction, schedule):
            raise UserError("You cannot read that channel. Ask an admin who can.")
        await self._scheduler.recipient(schedule).scope()
        report = await self._report(interaction, schedule)
        if not report.usable:
            refusal = f"I added nothing, because no source may be posted in {destination.mention}."
            await reply.finish("\n".join([refusal, *reasons(report.blocked)]))
            return
        await reply.finish(f"Added {_describe(await self._store.add(schedule), report)}")

    @app_commands.command(name="list", description="Show the schedules and what each leaves out")
    async def list_(self, interaction: discord.Interaction) -> None:
        require_admin(interaction)
        reply = await Reply.begin(interaction)
        texts = []
        for schedule in await self._schedules(interaction):
            try:
                texts.append(_describe(schedule, await self._report(interaction, schedule)))
            except CannotPostError as error:
                texts.append(f"{_headline(schedule)}\nIt is waiting: {error}")
        await reply.finish("\n\n".join(texts) or "There are no schedules. Try `/schedule add`.")

    @app_commands.command(description="Stop a schedule")
    @app_commands.describe(schedule="Its number in /schedule list")
    async def remove(self, interaction: discord.Interaction, schedule: int) -> None:
        require_admin(interaction)
        reply = await Reply.begin(interaction)
        found = await self._numbered(interaction, schedule)
        await self._scheduler.remove(found)
        await reply.finish(f"Removed {_headline(found)} Its earlier posts stay.")

    @app_commands.command(description="Post a schedule's summary now; the next starts from here")
    @app_commands.describe(schedule="Its number in /schedule list")
    async def run(self, interaction: discord.Interaction, schedule: int) -> None:
        require_admin(interaction)
        reply = await Reply.begin(interaction, READING)
        found = await self._numbered(interaction, schedule)
        await self._budget.admit(found.server_id, interaction.user.id)
        if await self._scheduler.send_now(found, progress_in(reply)):
            outcome = f"Posted in <#{found.channel_id}>. The next summary starts from here."
        else:
            outcome = "Nothing has been written since the last summary, so I posted nothing."
        await reply.finish("\n".join([outcome, *_left_out(await self._report(interaction, found))]))

    @add.autocomplete("time")
    async def _times_of_day(
        self, interaction: discord.Interaction, typed: str
    ) -> list[Choice[str]]:
        return await self._times.time_of_day(interaction, typed)

    @add.autocomplete("cron")
    async def _cron_lines(self, interaction: discord.Interaction, typed: str) -> list[Choice[str]]:
        return await self._times.cron(interaction, typed)

    @remove.autocomplete("schedule")
    @run.autocomplete("schedule")
    async def _complete(self, interaction: discord.Interaction, typed: str) -> list[Choice[int]]:
        choices = []
        with suppress(UserError):
            require_admin(interaction)
            for schedule in await self._schedules(interaction):
                name = f"{schedule.id}: {_place(interaction, schedule)}{schedule.timetable}"
                choices.append(Choice(name=name[:CHOICE_CHARS], value=schedule.id))
        return [each for each in choices if str(typed).lower() in each.name.lower()]

    async def _numbered(self, interaction: discord.Interaction, number: int) -> Schedule:
        for schedule in await self._store.of_server(interaction.guild_id or 0):
            if schedule.id == number and await self._visible(interaction, schedule):
                return schedule
        raise UserError(f"There is no schedule {number}. See /schedule list for the numbers.")

    async def _schedules(self, interaction: discord.Interaction) -> list[Schedule]:
        schedules = await self._store.of_server(interaction.guild_id or 0)
        return [each for each in schedules if await self._visible(interaction, each)]

    async def _visible(self, interaction: discord.Interaction, schedule: Schedule) -> bool:
        """Whether the admin is known to be able to read its destination."""
        try:
            return await self._reads_destination(interaction, schedule)
        except CannotPostError:
            # Discord hides the permissions of a channel that the bot cannot see.
            inside = interaction.channel_id == schedule.channel_id
            return inside or interaction.permissions.administrator

    async def _reads_destination(
        self, interaction: discord.Interaction, schedule: Schedule
    ) -> bool:
        channel_id = schedule.channel_id or 0
        report = await self._access.explain_audience(interaction, channel_id, {channel_id})
        return bool(report.usable or report.blocked)

    async def _report(self, interaction: discord.Interaction, schedule: Schedule) -> Report:
        channel_id = schedule.channel_id or 0
        guild = asker_of(interaction).guild
        sources = schedule.source_ids and with_categories(guild, schedule.source_ids)
        return await self._access.explain_audience(interaction, channel_id, sources)


def _place(interaction: discord.Interaction, schedule: Schedule) -> str:
    guild = interaction.guild
    channel = guild.get_channel_or_thread(schedule.channel_id or 0) if guild else None
    readable = guild and channel and channel.permissions_for(guild.me).view_channel
    return f"#{channel.name}, " if channel and readable else ""


def _headline(schedule: Schedule) -> str:
    return f"**Schedule {schedule.id}**, in <#{schedule.channel_id}> {schedule.timetable}."


def _describe(schedule: Schedule, report: Report) -> str:
    sources = "all that its readers can read"
    if schedule.source_ids is not None:
        sources = channel_list(report.usable) or "none at present"
    lines = [_headline(schedule), f"Due {options.when(schedule.due_at)}. Sources: {sources}."]
    if schedule.problem:
        lines.append(f"The last attempt failed, and I will try again: {schedule.problem}")
    return "\n".join([*lines, *_left_out(report)])


def _left_out(report: Report) -> list[str]:
    return ["Left out:", *reasons(report.blocked)] if report.blocked else []
