from types import SimpleNamespace

import discord
import pytest

from bot.helpdesk.responder import MENTION_POINTER
from searchlib import Query
from searchlib.embeddings.local import MULTILINGUAL_MODEL
from tests.searchlib.chat import WordEmbedder


@pytest.fixture
async def town(sim):
    return await found_town(sim)


async def found_town(sim):
    """An admin with Manage Server alone, who cannot read the staff's office."""
    guild = sim.create_guild()
    staff = guild.create_role("staff")
    admins = guild.create_role("admins", permissions=discord.Permissions(manage_guild=True))
    sees = discord.PermissionOverwrite(view_channel=True)
    hidden = {
        guild.default_role: discord.PermissionOverwrite(view_channel=False),
        sim.bot.user: sees,
    }
    category = guild.create_category("hobbies")
    town = SimpleNamespace(
        guild=guild,
        admins=admins,
        category=category,
        general=guild.create_text_channel("general"),
        garden=guild.create_text_channel("garden", category=category),
        desk=guild.create_text_channel("desk", overwrites={**hidden, admins: sees}),
        office=guild.create_text_channel("office", overwrites={**hidden, staff: sees}),
        ana=guild.add_member(sim.create_user("ana")),
        sam=guild.add_member(sim.create_user("sam"), roles=[staff]),
        admin=guild.add_member(sim.create_user("ada"), roles=[admins]),
    )
    await sim.settle()
    return town


async def admin(town, command, **options):
    result = await town.admin.slash(town.general, f"admin {command}", **options)
    assert all(part.ephemeral for part in (result.response, *result.followups))
    return result.response


async def finds(sim, words):
    answer = await sim.library.search(await sim.library.reader.everything(), Query((words,)))
    return bool(answer.hits)


async def test_every_command_checks_manage_server_even_when_opened_to_everyone(sim, town):
    synced = discord.utils.get(await sim.bot.tree.fetch_commands(), name="admin")
    town.guild.set_command_permissions(synced, {town.guild.default_role: True})
    calls = {
        "access": {},
        "status": {},
        "insights": {},
        "timezone": {"zone": "UTC"},
        "exclude": {"channel": town.garden},
        "include": {"channel": town.garden},
        "embeddings": {"state": "off"},
        "relay": {"bot": town.sam, "state": "on"},
        "mentions": {"channel": town.garden, "state": "on"},
    }
    assert set(calls) == {each.name for each in sim.bot.tree.get_command("admin").commands}
    for command, options in calls.items():
        result = await town.ana.slash(town.general, f"admin {command}", **options)
        assert result.response.ephemeral
        assert "needs the Manage Server permission" in result.response.content


async def test_access_names_what_blocks_each_source_that_the_admin_can_read(sim, town):
    muted = town.guild.create_role("muted")
    sim.backend.deny(town.garden.id, muted.id, read_message_history=True)
    by_role = f"the overwrite for {muted.mention} denies Read Message History"
    by_everyone = "the overwrite for `@everyone` denies View Channel"

    audience = (await admin(town, "access")).content
    assert f"{town.garden.mention}: a reader with only {muted.mention}" in audience
    assert f"{town.desk.mention}: a reader with no role cannot read it: {by_everyone}" in audience
    role = (await admin(town, "access", role=muted)).content
    assert f"{town.garden.mention}: {by_role}" in role
    member = (await admin(town, "access", member=town.sam)).content
    assert f"{town.general.mention} {town.garden.mention}\n" in member
    assert f"{town.desk.mention}: {by_everyone}" in member
    assert town.office.mention not in audience + role + member

    one = (await admin(town, "access", channel=town.desk, source=town.garden)).content
    assert by_role in one
    assert town.general.mention not in one
    assert "is a category" in (await admin(town, "access", source=town.category)).content
    assert "more than one" in (await admin(town, "access", member=town.sam, role=muted)).content


async def test_status_counts_only_what_the_admin_can_read(sim, town):
    await town.ana.send(town.general, "hello")
    await town.sam.send(town.office, "secret")
    sim.backend.deny(town.garden.id, sim.bot.user.id, read_message_history=True)
    await sim.settle()
    text = (await admin(town, "status")).content
    assert "**Stored:** 1 message in 1 channel" in text
    assert "**History:** all loaded." in text
    assert "tokens used today" in text
    assert "requests an hour" in text
    assert f"{town.garden.mention}: the bot cannot read it" in text
    assert town.office.mention not in text


async def test_status_names_the_model_for_a_history_that_is_not_english(run_bot):
    embedder = WordEmbedder()
    embedder.languages = {"en"}
    async with run_bot(embedder=embedder) as sim:
        town = await found_town(sim)
        await town.ana.send(town.general, "What is the plan for the weekend, and who is coming?")
        for _ in range(3):
            await town.sam.send(
                town.office, "Wir treffen uns am Freitag, und ich bringe den Kuchen"
            )
        assert "Languages" not in (await admin(town, "status")).content

        for _ in range(2):
            await town.ana.send(town.garden, "¿Qué día es la reunión? Porque no tengo los papeles")
        text = (await admin(town, "status")).content
        assert "**Languages:** Most of the history is in Spanish, which" in text
        assert f"`EMBEDDINGS_MODEL={MULTILINGUAL_MODEL}`" in text

        for embedder.languages in ({"en", "es"}, None):
            assert "Languages" not in (await admin(town, "status")).content


async def test_exclude_asks_first_then_erases_and_include_loads_it_again(sim, town):
    await town.ana.send(town.garden, "tomatoes")
    await town.admin.click(await admin(town, "exclude", channel=town.category), label="Cancel")
    question = await admin(town, "exclude", channel=town.category)
    assert await finds(sim, "tomatoes")
    await town.admin.click(question, label="Erase and exclude")
    await town.ana.send(town.garden, "cucumbers")
    assert not await finds(sim, "tomatoes or cucumbers")
    assert f"{town.garden.mention}: it is excluded" in (await admin(town, "status")).content

    assert "already excluded" in (await admin(town, "exclude", channel=town.category)).content
    assert "Include that category" in (await admin(town, "include", channel=town.garden)).content
    assert "is not excluded" in (await admin(town, "include", channel=town.general)).content
    await admin(town, "include", channel=town.category)
    await sim.settle()
    assert await finds(sim, "tomatoes")
    assert await finds(sim, "cucumbers")


async def test_an_admin_demoted_before_confirming_erases_nothing(sim, town):
    question = await admin(town, "exclude", channel=town.garden)
    sim.backend.remove_member_role(town.guild.id, town.admin.id, town.admins.id)
    result = await town.admin.click(question, label="Erase and exclude")
    assert "Manage Server" in result.followups[0].content
    assert not await sim.library.rules.exclusions()


async def test_what_the_operator_excluded_cannot_be_included(sim, town):
    mirror = sim.bot.mirror
    mirror.settings = mirror.settings.model_copy(update={"excluded_channels": {town.garden.id}})
    await sim.library.rules.exclude(town.garden.id)
    assert "EXCLUDED" in (await admin(town, "include", channel=town.garden)).content
    assert await sim.library.rules.exclusions() == {town.garden.id}


async def test_embeddings_switch_at_once_and_stay_switched(run_bot, embedder):
    async with run_bot(embedder=embedder) as sim:
        town = await found_town(sim)
        await town.ana.send(town.general, "hello")
        await admin(town, "embeddings", state="off")
        assert await sim.library.embed() == 0
        await sim.restart()
        assert "off for this server" in (await admin(town, "status")).content
        await admin(town, "embeddings", state="on")
        assert "0 of 1 message done, 1 waiting" in (await admin(town, "status")).content


async def test_embeddings_cannot_be_on_while_the_operator_has_them_off(sim, town):
    await admin(town, "embeddings", state="off")
    assert "operator has embeddings off" in (await admin(town, "embeddings", state="on")).content
    assert not await sim.library.rules.embeddings_on(town.guild.id)


async def test_a_relay_bots_messages_count_as_a_persons(sim, town):
    bridge = town.guild.add_member(sim.create_user("bridge", bot=True))
    await bridge.send(town.general, "greetings from irc")
    assert not await finds(sim, "greetings")
    await admin(town, "relay", bot=bridge, state="on")
    assert await finds(sim, "greetings")
    assert bridge.mention in (await admin(town, "status")).content
    await admin(town, "relay", bot=bridge, state="off")
    assert not await finds(sim, "greetings")
    assert "cannot be a relay" in (await admin(town, "relay", bot=town.ana, state="on")).content


async def test_asking_by_mention_is_off_until_allowed_where_the_bot_can_answer(sim, town):
    async def is_answered(place):
        await town.ana.send(place, f"{sim.bot.user.mention} what grows here?")
        last = place.last_message
        return last.author.id == sim.bot.user.id and last.content != MENTION_POINTER

    thread = sim.create_thread(town.garden, "beans", town.ana)
    assert not await is_answered(town.garden)
    await admin(town, "mentions", channel=town.garden, state="on")
    assert await is_answered(thread)
    assert not await is_answered(town.general)
    await admin(town, "mentions", channel=town.garden, state="off")
    assert not await is_answered(town.garden)

    sim.backend.deny(town.garden.id, sim.bot.user.id, send_messages=True)
    refusal = await admin(town, "mentions", channel=town.garden, state="on")
    assert "without the Send Messages permission" in refusal.content
