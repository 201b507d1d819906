"""Autocomplete for dates, periods and timetables: each choice says how its text will be read.

Discord shows no timestamp markup in a choice, so these name their time zone.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import discord
from discord.app_commands import Choice

from bot.assistant.time_marks import readable_moment, readable_period
from bot.commands.options import CHOICE_CHARS, MAX_CHOICES
from bot.errors import UserError
from bot.options.times import (
    READ_AS,
    parse_moment,
    parse_past_period,
    parse_time_of_day,
    parse_zone,
)
from bot.schedules.timetable import parse_cron
from bot.storage.zones import Zones
from searchlib import Clock, SearchError
from searchlib.text.dates import MONTHS, WEEKDAYS

_PAST = (
    "24h", "3d", "7d", "30d", "today", "yesterday", "this week", "last week",
    "this month", "last month", "this year", "last year", *WEEKDAYS, *MONTHS,
)  # fmt: skip
_TIMES = tuple(f"{hour % 24:02}:00" for hour in range(7, 31))
_CRON_LINES = ("0 9 * * 1-5", "0 18 * * 5", "0 9 1 * *", "0 */6 * * *")

Reading = Callable[[str, datetime, ZoneInfo], str]  # raises UserError, as the command would


@dataclass(frozen=True, slots=True)
class TimeChoices:
    zones: Zones
    clock: Clock

    async def moment(self, interaction: discord.Interaction, typed: str) -> list[Choice[str]]:
        return await self._choices(interaction, typed, _moment, _PAST)

    async def period(self, interaction: discord.Interaction, typed: str) -> list[Choice[str]]:
        return await self._choices(interaction, typed, _period, _PAST)

    async def since(self, interaction: discord.Interaction, typed: str) -> list[Choice[str]]:
        return await self._choices(interaction, typed, _since, _PAST)

    async def time_of_day(self, interaction: discord.Interaction, typed: str) -> list[Choice[str]]:
        return await self._choices(interaction, typed, _time_of_day, _TIMES)

    async def cron(self, interaction: discord.Interaction, typed: str) -> list[Choice[str]]:
        return await self._choices(interaction, typed, _cron, _CRON_LINES)

    async def _choices(
        self, interaction: discord.Interaction, typed: str, read: Reading, examples: Sequence[str]
    ) -> list[Choice[str]]:
        """What is typed, then the examples that begin with it. Failing both, what is wrong."""
        try:
            zone = await self.zones.of(interaction.guild_id)
        except SearchError:
            return []
        if chosen := interaction.namespace.timezone:
            with suppress(UserError):
                zone = parse_zone(chosen)
        typed = " ".join(typed.partition(READ_AS)[0].split())
        if len(typed) > CHOICE_CHARS:  # No choice could carry it whole.
            return []
        begun = [each for each in examples if each.startswith(typed.lower())]
        texts = [each for each in (typed, *begun) if each]
        choices, refusals = [], []
        for text in {each.lower(): each for each in texts}.values():
            try:
                choices.append(_choice(text, read(text, self.clock(), zone)))
            except UserError as error:
                refusals.append(_choice(text, str(error).replace(f"“{text.lower()}”", "This")))
        return choices[:MAX_CHOICES] or refusals[:1]


def _choice(text: str, reading: str) -> Choice[str]:
    label = f"{text} {READ_AS} {reading}"
    if len(label) > CHOICE_CHARS:
        label = f"{label[: CHOICE_CHARS - 1].rpartition(' ')[0] or label[: CHOICE_CHARS - 1]}…"
    return Choice(name=label, value=text)


def _moment(typed: str, now: datetime, zone: ZoneInfo) -> str:
    return f"{readable_moment(parse_moment(typed, now, zone).astimezone(zone))} ({zone})"


def _period(typed: str, now: datetime, zone: ZoneInfo) -> str:
    period = parse_past_period(typed, now, zone)
    return f"{readable_period(period.start.astimezone(zone), period.end.astimezone(zone))} ({zone})"


def _since(typed: str, now: datetime, zone: ZoneInfo) -> str:
    start = parse_past_period(typed, now, zone).start
    return f"since {readable_moment(start.astimezone(zone))} ({zone})"


def _time_of_day(typed: str, _: datetime, zone: ZoneInfo) -> str:
    return f"at {parse_time_of_day(typed):%H:%M} ({zone})"


def _cron(typed: str, now: datetime, zone: ZoneInfo) -> str:
    timetable = parse_cron(typed, zone)
    first = timetable.after(now)
    due = [each.astimezone(zone) for each in (first, timetable.after(first))]
    return ", then ".join(f"{each:%a} {readable_moment(each)}" for each in due) + f" ({zone})"
