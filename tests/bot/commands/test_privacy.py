import pytest

from searchlib import Filters


@pytest.fixture
async def chat(sim):
    guild = sim.create_guild()
    general = guild.create_text_channel("general")
    ana = guild.add_member(sim.create_user("ana"), nick="**Ana**")
    bob = guild.add_member(sim.create_user("bob"))
    await ana.send(general, "the picnic is on Sunday")
    await bob.send(general, "bring lemonade")
    return general, ana, bob


async def stored(sim):
    listing = await sim.library.reader.recent(await sim.library.reader.everything(), Filters())
    return sorted(message.text for message in listing.messages)


async def press(member, channel, *labels):
    message = (await member.slash(channel, "privacy")).response
    assert message.ephemeral
    for label in labels:
        message = (await member.click(message, label=label)).response
    return message.content


async def test_a_member_sees_what_is_stored_about_them_in_this_server_alone(sim, chat):
    general, ana, _ = chat
    other = sim.create_guild()
    await other.add_member(ana.user, nick="Alias").send(other.create_text_channel("c"), "hi")
    await ana.slash(general, "ask", question="when is the picnic?")
    text = await press(ana, general)
    assert "- 1 message, from" in text
    assert r"\*\*Ana\*\*" in text
    assert "Alias" not in text
    assert "- 1 question" in text


async def test_nothing_is_erased_without_confirmation(sim, chat):
    general, ana, _ = chat
    assert await press(ana, general, "Erase me and stop storing me", "Cancel") == (
        "Nothing was changed."
    )
    assert len(await stored(sim)) == 2


async def test_erasing_removes_everything_holds_through_backfill_and_can_be_undone(sim, chat):
    general, ana, bob = chat
    await ana.slash(general, "ask", question="who brings lemonade?")
    await bob.slash(general, "ask", question="when is the picnic?")
    await ana.slash(general, "digest on")
    assert "digest" in await press(ana, general)
    assert "Sunday" in str(await sim.library.database.rows("SELECT answer FROM turns"))

    outcome = await press(ana, general, "Erase me and stop storing me", "Erase me")
    assert "I erased 1 message" in outcome
    await ana.send(general, "or Monday")
    await sim.restart()
    assert await stored(sim) == ["bring lemonade"]
    assert "Sunday" not in str(await sim.library.database.rows("SELECT answer FROM turns"))
    assert (await press(ana, general)).splitlines()[1:] == [
        "- No messages, questions or digest",
        "You have opted out, so I store none of your messages.",
    ]

    await press(ana, general, "Opt back in", "Store my messages")
    await sim.settle()
    assert await stored(sim) == ["bring lemonade", "or Monday", "the picnic is on Sunday"]


async def test_a_member_cannot_keep_restarting_the_backfill(sim, chat):
    general, ana, _ = chat
    for _ in range(2):
        await press(ana, general, "Erase me and stop storing me", "Erase me")
        await press(ana, general, "Opt back in", "Store my messages")
    assert "once a day" in general.history(viewer=ana)[-1].content
    assert await sim.library.rules.opted_out(general.guild.id, ana.id)
    sim.backend.advance_clock(24 * 3600)
    assert "You are back in" in await press(ana, general, "Opt back in", "Store my messages")
