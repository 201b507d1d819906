from datetime import datetime
from zoneinfo import ZoneInfo

from tests.bot.commands.summary_world import HOUR, private, world
from tests.fakes.discord_markdown import citation


async def test_a_servers_own_zone_holds_for_every_date_there_and_nowhere_else(run_bot):
    async with world(run_bot, timezone="Asia/Tokyo") as w:

        def admin(**options):
            return private(w.ada, w.general, "admin timezone", **options)

        assert "Asia/Tokyo" in await admin()
        assert "does not name one time zone" in await admin(zone="Atlantis")
        await admin(zone="berlin")
        assert "America/Denver" in await admin(zone="denver")
        await w.sim.restart()
        await w.wait(8 * HOUR)  # 01:01 in Denver, where the one message is of yesterday

        w.model.script("It is Friday [m1]")
        answer = await private(w.ana, w.general, "ask", question=f"Is {w.fact.jump_url} so?")
        assert citation(w.fact) in answer
        assert "America/Denver" in w.model.requests[-1].text
        assert "#general 2025-12-31\nm1 17:00" in w.model.requests[-1].text
        summary = await private(w.ana, w.general, "summary", period="yesterday")
        midnight = int(datetime(2025, 12, 31, tzinfo=ZoneInfo("America/Denver")).timestamp())
        assert f"1 message, <t:{midnight}:f> to <t:{midnight + 24 * HOUR}:f>" in summary
        assert w.fact.jump_url in summary
        assert "Friday" in await private(w.ana, w.general, "search", query="during:yesterday")
        assert "Denver" in await private(w.ana, w.general, "digest on")
        assert "Denver" in await private(w.ada, w.general, "schedule add", destination=w.news)

        other = w.sim.create_guild(owner=w.ada.user)
        lobby, owner = other.create_text_channel("lobby"), other.add_member(w.ada.user)
        await w.sim.settle()
        assert "Asia/Tokyo" in await private(owner, lobby, "admin timezone")
