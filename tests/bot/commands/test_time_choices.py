from zoneinfo import ZoneInfo

import discord

from bot.options.times import parse_moment, parse_past_period
from bot.schedules.timetable import parse_cron

TOKYO = ZoneInfo("Asia/Tokyo")
TIME_OPTIONS = {"after", "before", "during", "since", "period", "time", "cron", "timezone", "zone"}


async def test_every_option_for_a_time_shows_how_it_will_be_read(run_bot):
    async with run_bot(timezone=TOKYO.key) as sim:  # Thursday, 1 January 2026, 09:00 there
        guild = sim.create_guild()
        general = guild.create_text_channel("general")
        role = guild.create_role("admin", permissions=discord.Permissions(administrator=True))
        ana = guild.add_member(sim.create_user("ana"), roles=[role])
        await sim.settle()
        now = sim.library.clock()

        async def labels(command, option, typed, **filled):
            choices = await ana.autocomplete(general, command, option, typed, **filled)
            assert len(choices) <= 25
            assert all(len(each["name"]) <= 100 >= len(each["value"]) for each in choices)
            return [each["name"] for each in choices]

        assert await labels("search", "after", "Yes") == [
            "yesterday → 31 Dec 2025 00:00 (Asia/Tokyo)"
        ]
        assert await labels("search", "before", "3 dec") == [
            "3 dec → 3 Dec 2025 00:00 (Asia/Tokyo)"
        ]
        assert await labels("summary", "period", "last") == [
            "last week → 22 Dec 2025 to 28 Dec 2025 (Asia/Tokyo)",
            "last month → 1 Dec 2025 to 31 Dec 2025 (Asia/Tokyo)",
            "last year → 1 Jan 2025 to 31 Dec 2025 (Asia/Tokyo)",
        ]
        assert await labels("catchup", "since", "2d") == [
            "2d → since 30 Dec 2025 09:00 (Asia/Tokyo)"
        ]
        assert await labels("digest on", "time", "5pm", timezone="berlin") == [
            "5pm → at 17:00 (Europe/Berlin)"
        ]
        [cron] = await labels("schedule add", "cron", "0 8 * * 1-5")
        assert cron.endswith("Fri 2 Jan 2026 08:00, then Mon 5 Jan 2026 08:00 (Asia/Tokyo)")

        for typed, refusal in {
            "3/4/2025": "This could be 2025-04-03 or 2025-03-04. Write the one you mean",
            "2031": "This has not begun yet",
            "Soonish": "This is not a date or period that I can read",
        }.items():
            [label] = await labels("summary", "period", typed)
            assert label.startswith(f"{typed} → {refusal}")
        for typed in ("x" * 100, "x" * 6000, "→", "9" * 30 + "d", "0001-01-01"):
            await labels("summary", "period", typed)

        # Discord sends a choice's label in place of its value if the option is edited afterwards.
        for label in await labels("summary", "period", ""):
            for parse in (parse_moment, parse_past_period):
                assert parse(label, now, TOKYO) == parse(label.split(" →")[0], now, TOKYO)
        assert parse_cron(cron, TOKYO).cron == "0 8 * * 1-5"

        for command in sim.bot.tree.walk_commands():
            for option in getattr(command, "parameters", ()):
                assert option.autocomplete or option.name not in TIME_OPTIONS, command.name
