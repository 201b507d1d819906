"""What several commands share: their options, and the check that an admin is asking."""

import calendar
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
MAX_CHOICES = 25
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
