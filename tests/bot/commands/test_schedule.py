import discord
import pytest

from bot.schedules import store
from tests.bot.commands.ask_world import MARK
from tests.bot.commands.summary_world import DAY, HOUR, news_in, posted, private, world


@pytest.fixture
async def w(simulate):
    async with world(simulate) as w:
        yield w


def command(w, name, admin=None, **options):
    return private(admin or w.ada, w.general, f"schedule {name}", **options)


async def test_add_list_run_and_remove(w):
    sources = f"#general {w.staff.mention}"
    added = await command(
        w, "add", destination=w.news, sources=sources, time="9am", timezone="berlin"
    )
    headline, due, *left_out = added.splitlines()
    assert headline == (
        f"Added **Schedule 1**, in {w.news.mention} every day at 09:00 (Europe/Berlin)."
    )
    assert due == f"Due <t:1767254400:f>. Sources: {w.general.mention}."
    assert left_out[0] == "Left out:"
    assert w.staff.mention in left_out[1]
    assert "everyone" in left_out[1]
    assert await command(w, "list") == added.removeprefix("Added ")
    [choice] = await w.ada.autocomplete(w.general, "schedule run", "schedule", "")
    assert choice["name"] == "1: #news, every day at 09:00 (Europe/Berlin)"

    w.say("NEWS early")
    await w.wait(HOUR)
    assert (await command(w, "run", schedule=1)).splitlines()[1:] == left_out
    assert "posted nothing" in await command(w, "run", schedule=1)
    w.say("NEWS later")
    await w.tick(7 * HOUR)
    assert [news_in(each) for each in posted(w.news)] == [["early"], ["later"]]
    assert posted(w.news)[1].startswith("**Daily summary**")

    assert "Removed" in await command(w, "remove", schedule=1)
    w.say("NEWS unheard")
    await w.tick(DAY)
    assert len(posted(w.news)) == 2
    assert "no schedules" in await command(w, "list")
    assert MARK not in w.model.sent


async def test_only_admins_and_only_what_they_can_read_in_their_own_server(w):
    await command(w, "add", destination=w.staff)
    await command(w, "add", destination=w.news, sources=f"general, {MARK}-room")
    synced = discord.utils.get(await w.sim.bot.tree.fetch_commands(), name="schedule")
    w.guild.set_command_permissions(synced, {w.guild.default_role: True})
    numbered = {"run": {"schedule": 2}, "remove": {"schedule": 2}}
    for name, options in {"add": {"destination": w.news}, "list": {}, **numbered}.items():
        assert "Manage Server" in await command(w, name, w.ana, **options)
    assert not await w.ana.autocomplete(w.general, "schedule run", "schedule", "")

    listed = await command(w, "list", w.bo)
    assert "Schedule 2" in listed
    assert "Schedule 1" not in listed
    assert str(w.staff.id) not in listed
    assert "no schedule 1" in await command(w, "run", w.bo, schedule=1)
    w.sim.backend.deny(w.news.id, w.bo.id, read_message_history=True)
    await w.sim.settle()
    assert "cannot read that channel" in await command(w, "add", w.bo, destination=w.news)

    other = w.sim.create_guild(owner=w.ada.user)
    lobby, owner = other.create_text_channel("lobby"), other.add_member(w.ada.user)
    await w.sim.settle()
    assert "no schedule 2" in await private(owner, lobby, "schedule remove", schedule=2)


async def test_a_schedule_that_could_not_work_is_refused(w, monkeypatch):
    mute, blind = (w.guild.create_text_channel(name) for name in ("mute", "blind"))
    w.sim.backend.deny(mute.id, w.sim.bot.user.id, send_messages=True)
    w.sim.backend.deny(blind.id, w.sim.bot.user.id, read_message_history=True)
    forum = w.guild.create_forum_channel("forum")
    await w.sim.settle()
    await command(w, "add", destination=w.news)

    for options, cause in [
        ({"destination": mute}, "Send Messages"),
        ({"destination": blind}, "Read Message History"),
        ({"destination": forum}, "is a forum"),
        ({"destination": w.news, "sources": w.staff.mention}, "no source may be posted"),
        ({"destination": w.news, "time": "09:00"}, "Schedule 1 already does that"),
    ]:
        assert cause in await command(w, "add", **options)
    monkeypatch.setattr(store, "MAX_SCHEDULES", 1)
    assert "up to 1 schedules" in await command(w, "add", destination=w.general)
    assert len(await w.sim.bot.schedules.of_server(w.guild.id)) == 1


async def test_sources_are_narrowed_at_every_run_and_the_admin_can_see_why(w):
    await command(w, "add", destination=w.news)
    w.say("NEWS open", w.news)
    w.say(f"NEWS {MARK}")
    muted = w.guild.create_role("muted")
    w.sim.backend.deny(w.general.id, muted.id, view_channel=True)

    await w.tick(9 * HOUR)

    assert news_in(*posted(w.news)) == ["open"]
    assert MARK not in w.model.sent
    [line] = [each for each in (await command(w, "list")).splitlines() if w.general.mention in each]
    assert muted.mention in line


async def test_a_blocked_destination_waits_at_no_cost_and_a_deleted_one_ends_it(w):
    await command(w, "add", destination=w.news)
    w.say("NEWS one")
    w.sim.backend.deny(w.news.id, w.sim.bot.user.id, send_messages=True)
    await w.tick(9 * HOUR)
    w.say("NEWS two")
    await w.tick(DAY)
    assert "Send Messages" in await command(w, "list")
    assert not w.model.requests

    w.sim.backend.deny(w.news.id, w.sim.bot.user.id)
    await w.tick(HOUR)
    assert [news_in(each) for each in posted(w.news)] == [["one", "two"]]
    assert "failed" not in await command(w, "list")

    w.sim.backend.delete_channel(w.news.id)
    await w.sim.settle()
    assert "no schedules" in await command(w, "list")


async def test_schedules_keep_their_share_when_members_have_spent_theirs(run_bot):
    async with world(run_bot, daily_token_budget=20_000) as w:
        await command(w, "add", destination=w.news)
        await private(w.ana, w.general, "digest on")
        w.say("NEWS one")
        await w.wait(HOUR)
        w.model.tokens = 15_000
        await private(w.ana, w.general, "summary")

        assert "budget is spent" in await private(w.ana, w.general, "summary")
        await w.tick(8 * HOUR)
        assert news_in(*posted(w.news)) == ["one"]
        assert "budget is spent" in posted(w.ana.user.dm_channel)[-1]


async def test_a_category_stands_for_its_channels_at_every_run(w):
    team, vault = (w.guild.create_category(name) for name in ("Team Talk", "Vault"))
    w.sim.backend.edit_channel(w.general.id, {"parent_id": team.id})
    w.sim.backend.edit_channel(w.staff.id, {"parent_id": vault.id})
    await w.sim.settle()
    for name in ("vault", f"<#{vault.id}>"):
        assert "No channel that you" in await private(w.ana, w.general, "catchup", channels=name)

    added = await command(w, "add", destination=w.news, sources=f"team talk, <#{vault.id}>")
    assert f"Sources: {w.general.mention}.\nLeft out:\n- {w.staff.mention}" in added
    await private(w.ana, w.general, "digest on", channels="Team Talk")
    later = w.guild.create_text_channel("later")
    w.sim.backend.edit_channel(later.id, {"parent_id": team.id})
    for channel in (w.general, later, w.news, w.staff):
        w.say(f"NEWS {channel.name}", channel)
    await w.tick(9 * HOUR)

    caught_up = await private(w.ana, w.general, "catchup", channels="team talk")
    summary = await private(w.ana, w.general, "summary", channel=team)
    for texts in (posted(w.news), posted(w.ana.user.dm_channel), [caught_up], [summary]):
        assert news_in(*texts) == ["general", "later"]
    assert MARK not in w.model.sent


async def test_a_destination_hidden_from_the_bot_stays_hidden_from_admins_outside_it(w):
    await command(w, "add", destination=w.staff)
    w.sim.backend.deny(w.staff.id, w.sim.bot.user.id, view_channel=True)
    await w.sim.settle()

    assert "There are no schedules" in await command(w, "list", w.bo)
    for name in ("remove", "run"):
        assert "There is no schedule 1" in await command(w, name, w.bo, schedule=1)
        assert await w.bo.autocomplete(w.general, f"schedule {name}", "schedule", "") == []

    role = w.guild.create_role("boss", permissions=discord.Permissions(administrator=True))
    boss = w.guild.add_member(w.sim.create_user("Cy"), roles=[role])
    assert "Schedule 1" in await command(w, "list", boss)
    assert "Removed" in await private(w.ada, w.staff, "schedule remove", schedule=1)
