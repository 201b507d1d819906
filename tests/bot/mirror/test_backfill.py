from dataclasses import replace

import discord
import pytest
from simcord.enums import ChannelType

from searchlib import Author, Channel, ChannelKind, Message, Server
from tests.fakes.discord_history import in_store, on_server
from tests.fakes.discord_loopback import until

DAY = 24 * 3600


def pages_read(sim):
    return [r for r in sim.http_requests if r.method == "GET" and r.path.endswith("/messages")]


async def assert_faithful(sim):
    assert await in_store(sim.library.database) == on_server(sim.backend)


async def test_every_place_with_messages_is_read(sim, server, stored):
    guild, ana, backend = server.guild, server.ana, sim.backend
    async with sim.offline():
        forum, media = guild.create_forum_channel("forum"), guild.create_forum_channel("media")
        backend.channels[media.id].type = discord.ChannelType.media.value
        news = guild.create_news_channel("news")
        threads = [
            sim.create_thread(parent, "thread", ana, private=private)
            for parent, private in 2 * [(server.general, False), (server.general, True)]
            + 2 * [(forum, False), (media, False), (news, False)]
        ]
        voice, stage = guild.create_voice_channel("voice"), guild.create_stage_channel("stage")
        for place in (news, voice, stage, *threads):
            sim.post_many(place, ana, 1)
        for thread in threads[2:7]:
            backend.archive(thread.id)
        sim.post_many(server.general, ana, 250)
    assert len(await stored()) == 263
    await assert_faithful(sim)
    assert all(each.complete for each in await sim.bot.mirror.progress(sim.bot.guilds[0]))
    assert set(await stored("loaded_back_to", "channels")) == {None}


async def test_old_archived_threads_are_all_listed_and_read_again_only_after_a_gap(
    sim, server, stored
):
    async with sim.offline():
        for _ in range(103):
            thread = sim.create_thread(server.general, "thread", server.ana)
            sim.post_many(thread, server.ana, 1)
            sim.backend.archive(thread.id)
        sim.backend.advance_clock(8 * DAY)
    assert len(await stored()) == 103
    sim.http_requests.clear()
    sim.bot.mirror.survey(server.guild.id)
    await sim.settle()
    assert [r.path for r in pages_read(sim)] == [f"/channels/{server.general.id}/messages"]

    async with sim.offline():
        sim.backend.delete_message(thread.id, thread.history()[0].id)
    assert len(await stored()) == 102


async def test_without_manage_threads_only_joined_private_threads_are_read(sim, server, stored):
    backend, bot_id = sim.backend, sim.backend.bot_user.id
    async with sim.offline():
        backend.deny(server.general.id, bot_id, manage_threads=True)
        joined, secret = (
            sim.create_thread(server.general, name, server.ana, private=True)
            for name in ("joined", "secret")
        )
        for thread in (joined, secret):
            sim.post_many(thread, server.ana, 1)
        backend.add_thread_member(joined.id, bot_id)
        backend.archive(joined.id)
    assert await stored() == ["joined 0"]
    backend.add_thread_member(secret.id, bot_id)
    await sim.settle()
    assert await stored() == ["joined 0", "secret 0"]


async def test_the_newest_messages_come_first_across_channels(
    sim, server, small_pages, monkeypatch
):
    monkeypatch.setattr("bot.mirror.jobs._AT_ONCE", 1)
    async with sim.offline():
        channels = [server.guild.create_text_channel(name) for name in ("a", "b")]
        for channel in (*channels, *channels):
            sim.post_many(channel, server.ana, 12)
    positions = [int(r.params["before"]) for r in pages_read(sim) if "before" in r.params]
    assert len(positions) == 8
    assert positions == sorted(positions, reverse=True)


async def test_downtime_is_repaired_however_old_the_damage(sim, server, small_pages):
    backend, general = sim.backend, server.general
    async with sim.offline():
        old = sim.post_many(general, server.ana, 20)
        backend.advance_clock(10 * DAY)
        recent = sim.post_many(general, server.ana, 20)
        doomed = sim.create_thread(general, "doomed", server.ana)
        gone = server.guild.create_text_channel("gone")
        for place in (doomed, gone):
            sim.post_many(place, server.ana, 1)
    async with sim.offline():
        for messages in (old, recent):
            backend.edit_message(general.id, messages[0].id, {"content": "edited"})
            backend.delete_message(general.id, messages[1].id)
        backend.delete_message(general.id, recent[-1].id)
        backend.delete_channel(doomed.id)
        backend.delete_channel(gone.id)
        sim.post_many(general, server.ana, 23)
        brief = sim.create_thread(general, "brief", server.ana)
        sim.post_many(brief, server.ana, 7)
        backend.archive(brief.id)
    await assert_faithful(sim)

    del backend.messages[general.id][old[2].id]  # An event is lost, with no gap to show for it.
    backend.advance_clock(31 * DAY)
    sim.bot.mirror.upkeep()
    await sim.settle()
    await assert_faithful(sim)


async def test_a_gap_does_not_restart_a_rescan_and_is_followed_by_another(sim, server, small_pages):
    async with sim.offline():
        old = sim.post_many(server.general, server.ana, 30)
        sim.backend.advance_clock(10 * DAY)
    await sim.restart()
    async with sim.offline():
        await sim.library.database.execute("UPDATE history_cursors SET rescan_id = %s", [old[8].id])
        sim.backend.delete_message(server.general.id, old[20].id)
        sim.http_requests.clear()
    starts = [int(r.params["before"]) for r in pages_read(sim) if "before" in r.params]
    assert starts[0] == old[8].id
    await assert_faithful(sim)


async def test_a_channel_emptied_during_downtime_is_emptied_in_the_store(sim, server, stored):
    message = await server.ana.send(server.general, "regretted")
    async with sim.offline():
        sim.backend.delete_message(server.general.id, message.id)
    assert await stored() == []


async def test_lost_access_erases_nothing_and_regained_access_closes_the_gap(sim, server, stored):
    backend, general, bot_id = sim.backend, server.general, sim.backend.bot_user.id
    thread = sim.create_thread(general, "thread", server.ana)
    for place in (general, thread):
        await server.ana.send(place, "before")
    backend.deny(general.id, bot_id, view_channel=True)
    for place in (general, thread):
        await server.ana.send(place, "hidden")
    await sim.restart()
    assert await stored() == ["before", "before"]
    assert await stored("name", "channels") == ["general", "thread"]

    backend.delete_overwrite(general.id, bot_id)
    await sim.settle()
    assert await stored() == ["before", "before", "hidden", "hidden"]


async def test_an_empty_page_is_not_believed_without_access(sim, server, stored):
    await server.ana.send(server.general, "stays")
    sim.backend.subscribers.clear()  # so the bot still thinks that it may read history
    sim.backend.deny(server.general.id, sim.backend.bot_user.id, read_message_history=True)
    sim.backend.advance_clock(2 * DAY)
    sim.http_requests.clear()
    sim.bot.mirror.upkeep()
    await sim.settle()
    assert pages_read(sim)
    assert await stored() == ["stays"]


@pytest.mark.parametrize("shown", [0, 3])
@pytest.mark.parametrize("direction", ["before", "after"])
async def test_one_short_page_erases_nothing_and_skips_nothing(
    sim, server, small_pages, monkeypatch, direction, shown
):
    logs_from, shortened = discord.http.HTTPClient.logs_from, []

    async def short_once(self, *arguments, **options):
        listed = await logs_from(self, *arguments, **options)
        if shortened or options.get(direction) is None:
            return listed
        shortened.append(listed)
        return listed[:shown] if direction == "before" else listed[len(listed) - shown :]

    async with sim.offline():
        sim.post_many(server.general, server.ana, 12)
    async with sim.offline():
        sim.post_many(server.general, server.ana, 12)
        monkeypatch.setattr(discord.http.HTTPClient, "logs_from", short_once)
    assert shortened
    await assert_faithful(sim)


async def test_a_message_that_history_does_not_list_yet_is_kept(sim, server, stored):
    first, late = sim.post_many(server.general, server.ana, 2)
    await sim.settle()
    del sim.backend.messages[server.general.id][late.id]
    sim.backend.set_pinned(server.general.id, first.id, True)
    await sim.settle()
    assert await stored("pinned") == [True, False]


async def test_a_failed_request_is_tried_again(sim, server, stored):
    async with sim.offline():
        sim.post_many(server.general, server.ana, 1)
        sim.inject_error("GET", "/channels/*/messages", status=503)
    assert not sim.bot.mirror.caught_up(server.guild.id)
    assert await until(stored, 10) == ["general 0"]


async def test_imported_messages_are_confirmed_or_deleted(sim, server, stored):
    writer, guild, general = sim.library.writer, server.guild, server.general
    async with sim.offline():
        starter, deleted, edited = sim.post_many(general, server.ana, 3)
        thread = sim.create_thread(general, "thread", server.ana, message_id=starter.id)
        sim.post_many(thread, server.ana, 1)
        sim.backend.delete_message(general.id, deleted.id)
        await writer.put_servers([Server(guild.id, "Club")])
        await writer.put_channels(
            [Channel(thread.id, guild.id, "", ChannelKind.THREAD, general.id)]
        )
        copy = Message(0, general.id, Author(1, "ana"), "exported", sim.now(), confirmed=False)
        await writer.put_messages(
            [replace(copy, id=each.id) for each in (deleted, edited)]
            + [replace(copy, id=starter.id, channel_id=thread.id)]
        )
        sim.backend.channels[general.id].last_message_id = None  # The thread is read first.
    assert await stored("confirmed") == [True] * 3
    await assert_faithful(sim)


async def test_lifting_a_rule_brings_history_back(sim, server, stored):
    rules, guild, ana = sim.library.rules, server.guild, server.ana
    category = guild.create_category("staff")
    sim.backend.edit_channel(server.general.id, {"parent_id": category.id})
    thread = sim.create_thread(server.general, "old", ana)
    sim.post_many(thread, ana, 1)
    sim.backend.archive(thread.id)
    sim.backend.advance_clock(8 * DAY)
    await sim.restart()

    async def include():
        await rules.include(category.id)
        sim.bot.mirror.survey(guild.id)

    async def opt_in():
        await rules.opt_in(guild.id, ana.id)
        await sim.restart()  # as if the bot had crashed before it could act on that

    async def move_out():
        sim.backend.edit_channel(server.general.id, {"parent_id": None})

    for impose, lift in (
        (lambda: rules.exclude(category.id), include),
        (lambda: rules.opt_out(guild.id, ana.id), opt_in),
        (lambda: rules.exclude(category.id), move_out),
    ):
        await impose()
        await sim.restart()
        assert await stored() == []
        await lift()
        await sim.settle()
        assert await stored() == ["old 0"]


async def test_the_setting_keeps_a_category_from_ever_being_read(run_bot):
    category_id = 1234567890123456789
    async with run_bot(excluded_channels=str(category_id)) as sim:
        async with sim.offline():
            guild = sim.create_guild()
            ana = guild.add_member(sim.create_user("ana"))
            category = sim.backend.create_channel(guild.id, "staff", type=ChannelType.CATEGORY)
            sim.backend.guilds[guild.id].channel_ids = [category_id]
            sim.backend.channels[category_id] = replace(category, id=category_id)
            secret, public = (guild.create_text_channel(name) for name in ("secret", "public"))
            sim.backend.channels[secret.id].parent_id = category_id
            for channel in (secret, public):
                sim.post_many(channel, ana, 1)
        await ana.send(secret, "live")
        assert await sim.library.database.rows("SELECT text FROM messages") == [("public 0",)]
        assert not [r for r in sim.http_requests if str(secret.id) in r.path]
