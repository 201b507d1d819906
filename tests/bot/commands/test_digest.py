import pytest

from tests.bot.commands.ask_world import MARK
from tests.bot.commands.summary_world import DAY, HOUR, news_in, posted, private, world


@pytest.fixture
async def w(simulate):
    async with world(simulate) as w:
        yield w


def digests(member):
    return [text for text in posted(member.user.dm_channel) if "will come here" not in text]


def digest_of(w, member):
    return w.sim.bot.schedules.digest(w.guild.id, member.id)


async def test_a_digest_comes_at_the_members_time_with_their_channels_and_topics(w):
    reply = await private(
        w.ana,
        w.general,
        "digest on",
        time="7:30",
        timezone="America/New_York",
        channels="general",
        topics="tomatoes, *bees*,, tomatoes",
    )
    assert "every day at 07:30 (America/New_York)" in reply
    assert r"Topics: tomatoes, \*bees\*." in reply
    w.say("NEWS one")
    w.say("The tomato seedlings are up")
    w.say("NEWS elsewhere about tomatoes", w.news)
    w.say(f"{MARK} tomatoes", w.staff)

    await w.tick(12 * HOUR)
    assert not digests(w.ana)
    await w.tick(HOUR)

    [text] = digests(w.ana)
    assert "<t:1767184200:f> to <t:1767270600:f>" in text  # 07:30 in New York
    assert "**About “tomatoes”**\n• Sam: The tomato seedlings are up" in text
    assert "bees" not in text
    assert news_in(text) == ["one"]
    assert text.endswith("use /digest off in the server.")
    assert MARK not in w.model.sent
    await w.tick(DAY)
    assert len(digests(w.ana)) == 1


async def test_now_is_a_sample_while_off_and_ends_the_period_while_on(w):
    w.say("NEWS one")
    await w.wait(HOUR)
    sample = await private(w.ana, w.general, "digest now")
    assert news_in(sample) == ["one"]
    assert "this is a sample" in sample
    assert not posted(w.ana.user.dm_channel)

    await private(w.ana, w.general, "digest on")
    assert "have sent" in await private(w.ana, w.general, "digest now")
    assert "nothing new" in await private(w.ana, w.general, "digest now")
    w.say("NEWS two")
    await private(w.ana, w.general, "digest on", time="3:00")
    await w.tick(2 * HOUR)
    assert [news_in(each) for each in digests(w.ana)] == [["one"], ["two"]]

    assert await private(w.ana, w.general, "digest off") == "Your digest is off."
    w.say("NEWS three")
    await w.tick(DAY)
    assert len(digests(w.ana)) == 2
    assert "up to 10 topics" in await private(w.ana, w.general, "digest on", topics="x" * 81)


async def test_the_scope_is_the_members_at_sending_time_without_age_restricted_channels(w):
    adults = w.guild.create_text_channel("adults")
    w.sim.backend.restrict_by_age(adults.id)
    await private(w.sam, adults, "digest on")
    w.say(f"NEWS {MARK}", adults)
    w.say("NEWS open")
    w.sim.backend.remove_member_role(w.guild.id, w.sam.id, w.role.id)

    await w.tick(9 * HOUR)

    assert news_in(*digests(w.sam)) == ["open"]
    assert MARK not in w.model.sent


async def test_closed_dms_and_leaving_stop_a_digest_and_an_outage_does_not(w):
    for member in (w.ana, w.sam, w.bo, w.ada):
        await private(member, w.general, "digest on")
    w.sim.close_dms(w.ana)
    w.guild.remove_member(w.sam)
    await w.sim.settle()
    assert not await digest_of(w, w.sam)
    async with w.sim.offline():
        w.guild.remove_member(w.bo)
    w.sim.inject_error("GET", f"/guilds/*/members/{w.ada.id}", status=503)

    await w.tick(9 * HOUR)
    assert not await digest_of(w, w.ana)
    assert not await digest_of(w, w.bo)
    assert not digests(w.ada)
    await w.tick(120)
    assert len(digests(w.ada)) == 1

    assert "cannot send you direct messages" in await private(w.ana, w.general, "digest on")
    assert not await digest_of(w, w.ana)
