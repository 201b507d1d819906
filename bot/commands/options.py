"""What several commands share: their options and checks, and how they list channels."""

import calendar
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

import discord
from discord import app_commands

from bot.errors import UserError
from bot.options.times import matching_zones, parse_time_of_day, parse_zone
from bot.schedules.timetable import Timetable, parse_cron, repeating

Place = app_commands.AppCommandChannel | app_commands.AppCommandThread
Repeat = Literal["daily", "weekly"]

DEFAULT_TIME = "09:00"
MAX_CHOICES = 25  # Discord's limit, as is the next
CHOICE_CHARS = 100
MAX_REASONS = 40  # about four messages
WEEKDAYS = [app_commands.Choice(name=name, value=day) for day, name in enumerate(calendar.day_name)]
DESCRIPTIONS = {
    "repeat": "How often (default: daily)",
    "time": f"The time of day, such as 17:30 or 5pm (default: {DEFAULT_TIME})",
    "weekday": "For a weekly one (default: Monday)",
    "timezone": "Such as Europe/Berlin (default: the server's)",
}


def require_admin(interaction: discord.Interaction) -> None:
    """A command's default permissions only hide it, and a server can open it to anyone."""
    permissions = interaction.permissions
    if not (permissions.manage_guild or permissions.administrator):
        raise UserError("This needs the Manage Server permission. Ask an admin to do it.")


def refuse_categories(*places: Place | None) -> None:
    for place in places:
        if place and place.type is discord.ChannelType.category:
            raise UserError(f"{place.mention} is a category. Choose one of its channels.")


def timetable_from(
    default_zone: ZoneInfo,
    repeat: Repeat | None,
    time: str | None,
    weekday: int | None,
    timezone: str | None,
    cron: str | None = None,
) -> Timetable:
    zone = parse_zone(timezone) if timezone else default_zone
    if cron:
        if repeat or time or weekday is not None:
            raise UserError("A cron line sets the days and the time itself. Give one or the other.")
        return parse_cron(cron, zone)
    if repeat == "daily" and weekday is not None:
        raise UserError("A daily summary has no weekday. Choose weekly, or leave the weekday out.")
    if repeat == "weekly" and weekday is None:
        weekday = calendar.MONDAY
    return repeating(parse_time_of_day(time or DEFAULT_TIME), zone, weekday)


async def complete_zone(_: discord.Interaction, typed: str) -> list[app_commands.Choice[str]]:
    zones = matching_zones(typed)[:MAX_CHOICES]
    return [app_commands.Choice(name=zone, value=zone) for zone in zones]


def when(moment: datetime) -> str:
    """A time that Discord shows on each reader's own clock."""
    return discord.utils.format_dt(moment, "f")


def channel_list(channel_ids: Iterable[int]) -> str:
    return " ".join(f"<#{channel_id}>" for channel_id in channel_ids)


def reasons(blocked: Mapping[int, str]) -> list[str]:
    by_reason: defaultdict[str, list[int]] = defaultdict(list)
    for channel_id, reason in blocked.items():
        by_reason[reason].append(channel_id)
    groups = sorted(by_reason.items(), key=lambda group: -len(group[1]))
    lines = [f"- {channel_list(ids)}: {reason}." for reason, ids in groups[:MAX_REASONS]]
    if rest := [each for _, ids in groups[MAX_REASONS:] for each in ids]:
        lines.append(f"- {channel_list(rest)}: other reasons. Name one in `/admin access source:`.")
    return lines
