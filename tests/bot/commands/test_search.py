import re
from types import SimpleNamespace

import discord
import pytest

from bot.options.filters import TypedFilters, lift_operators
from tests.bot.commands.ask_world import labels

HIDDEN = "zorblax"
DAY = 24 * 60 * 60


@pytest.fixture
async def server(sim):
    """Sam can open the staff's channel and Ana cannot."""
    guild = sim.create_guild()
    role = guild.create_role("staff")
    general = guild.create_text_channel("general")
    overwrites = {
        guild.default_role: discord.PermissionOverwrite(view_channel=False),
        role: discord.PermissionOverwrite(view_channel=True),
    }
    staff = guild.create_text_channel(f"{HIDDEN}-room", overwrites=overwrites)
    sim.backend.add_member_role(guild.id, sim.backend.bot_user.id, role.id)
    ana = guild.add_member(sim.create_user("ana"))
    sam = guild.add_member(sim.create_user("sam"), roles=[role])
    spy = guild.add_member(sim.create_user(f"{HIDDEN}-author"), roles=[role])
    await sim.settle()

    async def search(member, query, **options):
        result = await member.slash(general, "search", query=query, **options)
        assert (result.response.ephemeral, result.followups) == (True, [])
        return result.response

    return SimpleNamespace(**locals())


def linked(reply):
    return [int(found) for found in re.findall(r"\[Jump\]\(https://\S+/(\d+)\)", reply.content)]


async def test_a_hit_has_bold_words_its_context_and_a_link(server):
    await server.ana.send(server.general, "when is the *launch*?")
    hit = await server.sam.send(server.general, "Shipping Friday @everyone [x](https://a.example)")
    reply = await server.search(server.ana, "ship -monday")
    assert linked(reply)[0] == hit.id
    assert "> **Shipping** Friday @\u200beveryone \\[x\\](<https://a.example>)" in reply.content
    assert "-# Earlier, ana: when is the \\*launch\\*?" in reply.content
    assert "Left out: messages with monday" in reply.content
    assert "switched off" not in reply.content
    assert labels(reply) == []


async def test_nothing_hidden_shows_in_hits_suggestions_or_refusals(server, sim):
    ana, general = server.ana, server.general
    tag = {"id": "7", "name": HIDDEN, "emoji_id": None, "emoji_name": None}
    forum = server.guild.create_forum_channel("plans")
    sim.backend.edit_channel(forum.id, {"available_tags": [tag]})
    sim.backend.deny(forum.id, ana.id, view_channel=True)
    await server.spy.send(sim.create_thread(forum, "Plan", server.spy, applied_tags=[7]), "launch")
    public = await server.sam.send(general, f"launch is discussed in <#{server.staff.id}>")
    await server.spy.send(server.staff, f"launch is on {HIDDEN} day")

    reply = await server.search(ana, "launch")
    assert (linked(reply), HIDDEN in reply.content) == ([public.id], False)
    assert len(linked(await server.search(server.sam, "launch"))) == 3
    assert len(linked(await server.search(server.sam, "launch", tag=HIDDEN))) == 1

    for option in ("channel", "author", "tag"):
        assert HIDDEN in str(await server.sam.autocomplete(general, "search", option, "zor"))
        assert HIDDEN not in str(await ana.autocomplete(general, "search", option, ""))
    [choice] = await ana.autocomplete(general, "search", "author", "sa")
    assert linked(await server.search(ana, "launch", author=choice["value"])) == [public.id]

    async def refusal(name):
        return (await server.search(ana, f"launch in:{name}")).content.replace(str(name), "")

    assert await refusal(server.staff.id) == await refusal(10**17) == await refusal(HIDDEN)


async def test_filters_work_as_options_and_as_discords_operators(server, sim):
    old = await server.ana.send(server.general, "launch plan https://example.org")
    sim.backend.advance_clock(3 * DAY)
    new = await server.sam.send(server.general, "launch party")
    inside = await server.sam.send(server.staff, "launch budget")

    for query, options, expected in [
        ("launch from:ana", {}, [old]),
        ("from: me launch in:#general", {}, [new]),
        (f"launch in:<#{server.staff.id}>", {}, [inside]),
        ("launch before:yesterday", {}, [old]),
        ("launch during:2026-01-01", {}, [old]),
        ("launch on:2026-01-01", {}, [old]),
        ("launch has:link", {}, [old]),
        ("from:sam", {}, [inside, new]),
        ("launch", {"after": "24h", "channel": "general"}, [new]),
        ("launch", {"order": "Newest first"}, [inside, new, old]),
        ("launch", {"pinned": True}, []),
    ]:
        reply = await server.search(server.sam, query, **options)
        assert linked(reply) == [each.id for each in expected], query
    assert "is not a date" in (await server.search(server.sam, "a after:soonish")).content
    for refused in ("-from:ana", "-in:general", "has:none", "has:link or has:file"):
        reply = await server.search(server.sam, f"launch {refused}")
        assert f"“{refused}” is not supported" in reply.content
    reply = await server.search(server.sam, "launch on:2026-01-01 after:2026-01-02")
    assert "fits the other dates" in reply.content
    assert "limit is 400" in (await server.search(server.sam, "a" * 401)).content


@pytest.mark.parametrize(
    ("query", "words", "filters"),
    [
        ('FROM:"Ana B" hi from:@bo from:me', "hi", {"authors": ("Ana B", "@bo", "<@7>")}),
        ("after:7d has:images pinned:true", "", {"after": "7d", "has_file": True, "pinned": True}),
        ('"error in: main" `from:x` has: none', '"error in: main" `from:x` has: none', {}),
        ("on:click on: push on:Monday", "on:click on: push", {"during": "Monday"}),
        ("x from:ana OR from:«Bo D» y or z", "x y or z", {"authors": ("ana", "Bo D")}),
        ("login:root", "login:root", {}),
    ],
)
def test_only_an_unquoted_operator_is_a_filter(query, words, filters):
    assert lift_operators(query, TypedFilters(), 7) == (words, TypedFilters(**filters))


async def test_a_mode_that_cannot_be_served_is_explained(server):
    await server.ana.send(server.general, "launch")
    hybrid = await server.search(server.ana, "launch", mode="hybrid")
    assert (len(linked(hybrid)), "switched off" in hybrid.content) == (1, True)
    meaning = await server.search(server.ana, "launch", mode="semantic")
    assert ("Could not search" in meaning.content, "Nothing" in meaning.content) == (True, False)


async def test_pages_cover_every_hit_and_recheck_access_and_deletions(server, sim):
    backend, sam = sim.backend, server.sam
    secrets = [
        backend.create_message(server.staff.id, sam.id, f"launch {HIDDEN}{n}") for n in range(6)
    ]
    hostile = "launch " + "*launch*_" * 200
    public = [backend.create_message(server.general.id, sam.id, f"{n} {hostile}") for n in range(6)]
    await sim.settle()

    reply = await server.search(sam, "launch", order="Newest first")
    seen = linked(reply)
    for _ in range(int(re.search(r"Page 1 of (\d+)", reply.content)[1]) - 1):
        await sam.click(reply.message, label="Next")
        seen += linked(reply)
    assert seen == [each.id for each in reversed(secrets + public)]

    backend.remove_member_role(server.guild.id, sam.id, server.role.id)
    for message in public[1:]:
        backend.delete_message(server.general.id, message.id)
    await sim.settle()
    await sam.click(reply.message, label="Previous")
    assert (linked(reply), HIDDEN in reply.content) == ([public[0].id], False)


async def test_a_moderator_marks_a_message_outdated_and_takes_it_back(server, sim):
    general, permissions = server.general, discord.Permissions(manage_messages=True)
    role = server.guild.create_role("mods", permissions=permissions)
    mod = server.guild.add_member(sim.create_user("mod"), roles=[role])
    await sim.settle()
    message = await server.ana.send(general, "launch is Monday")

    async def flagged():
        return "marked outdated" in (await server.search(server.ana, "launch")).content

    marked = (await mod.context_menu(general, "Mark outdated", message)).response
    assert (marked.ephemeral, await flagged()) == (True, True)
    again = (await mod.context_menu(general, "Mark outdated", message)).response
    assert "already" in again.content
    await mod.click(again.message, label="Mark as current")
    assert not await flagged()

    await mod.context_menu(general, "Mark outdated", message)
    sim.backend.remove_member_role(server.guild.id, mod.id, role.id)
    await sim.settle()
    refused = await mod.click(marked.message, label="Mark as current")
    assert "Manage Messages" in refused.followups[0].content
    assert await flagged()


async def test_a_member_is_found_by_username_display_name_and_nickname(server, sim):
    user = sim.create_user("nemo1870", global_name="Dákkar")
    said = await server.guild.add_member(user, nick="Captain").send(server.general, "launch")

    async def found_as(*names):
        for name in names:
            [choice] = await server.ana.autocomplete(server.general, "search", "author", name)
            assert linked(await server.search(server.ana, f"launch from:{name}")) == [said.id]
        return choice["name"]

    assert await found_as("nemo1870", "dakkar", "captain") == "Captain (Dákkar, @nemo1870)"
    async with sim.offline():
        sim.backend.users[user.id].global_name = "Prince"
    assert await found_as("prince") == "Captain (Prince, @nemo1870)"
